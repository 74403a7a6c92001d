//! The pager in its run: what it may open, the next report, banners and read marks.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{App, Event, Layer};
use crate::board::Board;
use crate::board::search::{Found, Pattern};
use crate::rundir::layout::PARTIALS;
use crate::rundir::{Id, Place, Result, report};
use crate::ui::dashboard::{Dashboard, Pane};
use crate::ui::editor::Editor;
use crate::ui::links::Link;
use crate::ui::listings;
use crate::ui::pager::{Pager, Request};
use crate::ui::theme::{BOLD, REVERSED, Theme};

/// The id whose report the pager shows, if it shows one.
fn report_in(pager: &Pager) -> Option<Id> {
    pager.name_in_run().filter(|name| !name.contains('/')).and_then(report::id_of)
}

/// The report that reading on in this direction leads to.
pub fn neighbour<'a>(dashboard: &'a Dashboard, pager: &Pager, direction: isize) -> Option<&'a Id> {
    let is_selected = report_in(pager).is_some_and(|id| dashboard.id() == Some(&id));
    (is_selected && dashboard.focus != Pane::Batch).then(|| dashboard.neighbour(direction))?
}

/// Why the report in the pager cannot be taken at its word.
fn banner(board: &Board, pager: &Pager, theme: &Theme) -> Option<Line<'static>> {
    let show = |style: ratatui::style::Style, text: String| {
        Some(Line::styled(text, style.patch(REVERSED).patch(BOLD)))
    };
    if pager.name_in_run()?.strip_prefix(PARTIALS).is_some_and(|rest| rest.starts_with('/')) {
        return show(
            theme.attention,
            "Partial: set aside when its agent gave no result. It is not used.".into(),
        );
    }
    let (id, log) = (report_in(pager)?, &board.run.log);
    let stop = log.stop_of(&id).or_else(|| log.stop_of(id.verifies()?.0));
    if let Some((n, event)) = stop.and_then(|event| Some((event.stop()?, event))) {
        let whose = if event.id == id { "Stopped".to_owned() } else { format!("{} is stopped", event.id) };
        return show(theme.bad, format!("{whose} ({n}, {}). This report is not used.", event.place()));
    }
    let digest = board.run.report(&id)?.digest()?;
    match (digest.stopped_line, log.hold_of(&id).or_else(|| log.no_result_of(&id))) {
        (Some(line), _) => {
            show(theme.bad, format!("Line {line} says STOPPED, and the log has no such stop."))
        }
        (_, Some(event)) => {
            show(theme.held, format!("Not released ({}). This report is not used.", event.place()))
        }
        _ if digest.open_line.is_none() => {
            show(theme.attention, "Partial: it has no OPEN: section yet.".into())
        }
        _ => None,
    }
}

impl App {
    /// Works on the pager in front, if one is, and does what it asks.
    pub(super) fn with_pager(
        &mut self,
        work: impl FnOnce(&mut Pager) -> Result<Option<Request>>,
    ) -> Result<()> {
        let Some(Layer::Pager(pager)) = self.layers.last_mut() else { return Ok(()) };
        match work(pager)? {
            Some(Request::Close) => self.close(),
            Some(Request::Back) if !self.is_pager_only => self.close(),
            Some(Request::Ask(action)) => self.prompt = Some((action, Editor::new(""))),
            Some(Request::Run(seek)) => self.work(move || Event::Sought(seek.run())),
            Some(Request::Say(text)) => self.say(text),
            Some(Request::Neighbour(direction)) => {
                let Some(dashboard) = &mut self.dashboard else { return Ok(()) };
                if let Some(id) = neighbour(dashboard, pager, direction).cloned() {
                    pager.turn_to(&Link::new(dashboard.reach.need(&id.report_name())?, None))?;
                    dashboard.show_id(&id);
                }
            }
            Some(Request::Back) | None => {}
        }
        Ok(())
    }

    pub(super) fn read_place(&mut self, place: &Place, pattern: Option<Pattern>) -> Result<()> {
        let Some(dashboard) = &self.dashboard else { return Ok(()) };
        let link = Link::new(dashboard.reach.need(&place.file)?, place.line);
        let mut pager = Pager::open(&link, dashboard.reach.clone())?;
        pager.pattern = pattern;
        self.layers.push(Layer::Pager(pager.into()));
        Ok(())
    }

    pub(super) fn read_text(&mut self, title: &str, text: &str) {
        self.notice = None;
        if let Some(dashboard) =
            self.dashboard.as_ref().filter(|_| self.layers.is_empty() && self.prompt.is_none())
        {
            self.layers
                .push(Layer::Pager(Pager::of_text(title.to_owned(), text, dashboard.reach.clone()).into()));
        }
    }

    pub(super) fn show_hits(&mut self, pattern: Pattern, found: &Found) {
        let left_out = found.more.then(|| format!("Only the first {} lines are listed", found.hits.len()));
        self.say(crate::rundir::text::join(left_out.iter().chain(&found.unreadable), " "));
        if self.prompt.is_none() && matches!(self.layers.last(), None | Some(Layer::Menu(_))) {
            self.layers.pop();
            self.layers.push(Layer::Menu(listings::hits(pattern, found, &self.settings.theme)));
        }
    }

    pub(super) fn give_pager_its_run(&mut self) {
        if let (Some(Layer::Pager(pager)), Some(dashboard)) = (self.layers.last_mut(), &mut self.dashboard) {
            pager.set_reach(dashboard.reach.clone());
            report_in(pager).into_iter().for_each(|id| dashboard.show_id(&id));
        }
    }

    /// Says whether the file has changed.
    pub(super) fn refresh_pager(&mut self) -> bool {
        if let Some(Layer::Pager(pager)) = self.layers.last_mut() { pager.refresh() } else { false }
    }

    pub(super) fn settle_pager(&mut self, area: Rect) -> Result<()> {
        if let (Some(Layer::Pager(pager)), Some(dashboard)) = (self.layers.last_mut(), &self.dashboard) {
            pager.banner = banner(&dashboard.board, pager, &self.settings.theme);
        }
        self.with_pager(|pager| pager.settle(area))?;
        if let (Some(Layer::Pager(pager)), Some(dashboard)) = (self.layers.last(), &mut self.dashboard)
            && let Some((id, edition)) = report_in(pager).zip(pager.read_to_end())
        {
            dashboard.marks.mark(&id.report_name(), edition)?;
        }
        Ok(())
    }
}
