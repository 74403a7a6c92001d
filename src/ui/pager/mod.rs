//! The pager: less's keys over a file of any size, with search, sections and links.

mod document;
mod page;
pub mod paint;
mod seek;
mod view;

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::text::Line;

use self::document::Document;
use self::page::{Page, Shape};
use self::paint::Syntax;
use self::seek::Goal;
pub use self::seek::{Seek, Sought};
use super::keymap::Key;
use super::keys::Action;
use super::links::{Link, Reach};
use crate::board::search::Pattern;
use crate::rundir::personal::Edition;
use crate::rundir::{AtPath, Result};

/// What the pager cannot do for itself.
pub enum Request {
    Close,
    /// There is no earlier page to go back to.
    Back,
    /// The report after this one, or before it.
    Neighbour(isize),
    /// Have the user type what this action needs.
    Ask(Action),
    Run(Seek),
    Say(String),
}

pub struct Pager {
    page: Page,
    /// The pages that links were followed from.
    trail: Vec<Page>,
    reach: Reach,
    pub banner: Option<Line<'static>>,
    wrap: bool,
    pub pattern: Option<Pattern>,
    backward: bool,
    /// Digits typed before a command.
    count: Option<usize>,
    /// Present while a search is running.
    seeking: Option<Arc<()>>,
    /// The line to go to once the page has a size.
    pending_line: Option<usize>,
    /// The file is gone, or can no longer be opened.
    is_unreadable: bool,
    body: Rect,
}

impl Pager {
    fn new(page: Page, reach: Reach) -> Self {
        Self {
            pending_line: page.cited.as_ref().map(|lines| *lines.start()),
            page,
            trail: Vec::new(),
            reach,
            banner: None,
            wrap: true,
            pattern: None,
            backward: false,
            count: None,
            seeking: None,
            is_unreadable: false,
            body: Rect::ZERO,
        }
    }

    pub fn open(link: &Link, reach: Reach) -> Result<Self> {
        Ok(Self::new(page_of(link, &reach)?, reach))
    }

    pub fn of_text(title: String, text: &str, reach: Reach) -> Self {
        Self::new(Page::new(Document::of_text(text), title, Syntax::Markdown), reach)
    }

    /// For a pager that was opened before its run was read.
    pub fn set_reach(&mut self, reach: Reach) {
        self.page.document.file.iter().for_each(|(path, _)| self.page.name = reach.name(path));
        self.page.forget_layout();
        self.reach = reach;
    }

    pub fn name_in_run(&self) -> Option<&str> {
        self.reach.name_in_run(&self.page.document.file.as_ref()?.0)
    }

    /// The state of the file, if its end is on screen.
    pub fn read_to_end(&self) -> Option<Edition> {
        self.page.document.edition().filter(|_| self.page.at_end)
    }

    /// Shows another file in place of this one, and returns this one's page.
    fn swap(&mut self, link: &Link) -> Result<Page> {
        let page = page_of(link, &self.reach)?;
        self.pending_line = link.lines.as_ref().map(|lines| *lines.start());
        self.seeking = None;
        Ok(std::mem::replace(&mut self.page, page))
    }

    pub fn turn_to(&mut self, link: &Link) -> Result<()> {
        self.swap(link).map(drop)
    }

    fn follow_link(&mut self, link: &Link) -> Result<Option<Request>> {
        let left = self.swap(link)?;
        self.trail.push(left);
        Ok(None)
    }

    /// Looks at the file again, and says whether there is anything new to show.
    pub fn refresh(&mut self) -> bool {
        let refreshed = self.page.document.refresh();
        let changed = refreshed == Ok(true);
        if changed {
            self.page.forget_layout();
        }
        std::mem::replace(&mut self.is_unreadable, refreshed.is_err()) != refreshed.is_err() || changed
    }

    /// Fits the page to `area`. To be called after every change and before drawing.
    pub fn settle(&mut self, area: Rect) -> Result<Option<Request>> {
        self.body = self.body_within(area);
        self.page.resize(Shape { size: self.body.as_size(), wrap: self.wrap });
        let request = self.pending_line.take().map_or(Ok(None), |line| self.seek(Goal::Line(line)));
        self.page.lay_out(&self.reach);
        request
    }

    pub fn press(&mut self, key: Key, action: Option<Action>) -> Result<Option<Request>> {
        let count = self.count.take();
        if let Some(action) = action {
            return self.act(action, count);
        }
        let digit = key.typed().and_then(|c| c.to_digit(10));
        self.count = digit.map(|digit| count.unwrap_or(0).saturating_mul(10).saturating_add(digit as usize));
        Ok(None)
    }

    /// Takes what was typed for a [`Request::Ask`].
    pub fn submit(&mut self, asked: Action, typed: &str) -> Result<Option<Request>> {
        if asked == Action::GoToLine {
            return typed.trim().parse().map_or(Ok(None), |line| self.seek(Goal::Line(line)));
        }
        if !typed.is_empty() {
            self.pattern = Some(Pattern::new(typed)?);
            self.page.spot = None;
        }
        self.backward = asked == Action::SearchBack;
        self.act(Action::NextMatch, None)
    }

    pub fn scroll(&mut self, rows: isize) {
        self.seeking = None;
        self.page.scroll(rows);
    }

    fn act(&mut self, action: Action, count: Option<usize>) -> Result<Option<Request>> {
        use Action::*;
        match (action, count) {
            (Top | Bottom, Some(line)) => return self.seek(Goal::Line(line)),
            (Down | Forward | PageDown, _) if self.page.at_end && self.trail.is_empty() => {
                return Ok(Some(Request::Neighbour(1)));
            }
            (NextReport, _) => return Ok(Some(Request::Neighbour(1))),
            (PreviousReport, _) => return Ok(Some(Request::Neighbour(-1))),
            (Search | SearchBack | GoToLine, _) => return Ok(Some(Request::Ask(action))),
            (NextMatch | PreviousMatch, _) => {
                let Some(pattern) = self.pattern.clone() else { return Ok(None) };
                return self.find(pattern, (action == NextMatch) != self.backward);
            }
            (NextSection | PreviousSection, _) => {
                return self.find(Pattern::new(self.page.syntax.sections())?, action == NextSection);
            }
            (Next | Previous, _) => return Ok(self.choose_link(action == Next)),
            (Open, _) => {
                let chosen = self.page.links().find(|(at, _)| Some(*at) == self.page.chosen_link);
                match chosen.map(|(_, link)| link.clone()) {
                    Some(link) => return self.follow_link(&link),
                    None => self.scroll(1),
                }
            }
            (Back, _) if self.seeking.is_some() => self.seeking = None,
            (Back, _) => match self.trail.pop() {
                Some(page) => self.page = page,
                None => return Ok(Some(Request::Back)),
            },
            (Close, _) => return Ok(Some(Request::Close)),
            (Follow, _) => self.page.following ^= true,
            (Numbers, _) => self.page.numbers ^= true,
            (Wrap, _) => (self.wrap, self.page.shift) = (!self.wrap, 0),
            (Left | Right, _) => {
                let step = isize::try_from(self.body.width / 2).unwrap_or(0);
                self.wrap &= action == Left;
                self.page.shift =
                    self.page.shift.saturating_add_signed(if action == Left { -step } else { step });
                self.page.forget_layout();
            }
            (Down | Up, Some(rows)) => self.scroll(rows.min(10_000) as isize * action.rows(0).unwrap_or(0)),
            _ => action.rows(self.page.height()).into_iter().for_each(|rows| self.scroll(rows)),
        }
        Ok(None)
    }

    fn choose_link(&mut self, forward: bool) -> Option<Request> {
        let mut anchors: Vec<_> = self.page.links().map(|(at, _)| at).collect();
        if !forward {
            anchors.reverse();
        }
        let after_chosen = anchors.iter().skip_while(|&&at| Some(at) != self.page.chosen_link).nth(1);
        self.page.chosen_link = after_chosen.or(anchors.first()).copied();
        anchors
            .is_empty()
            .then(|| Request::Say("Nothing on this screen cites a file that can be opened".into()))
    }

    fn find(&mut self, pattern: Pattern, forward: bool) -> Result<Option<Request>> {
        let origin = self.page.search_origin(forward);
        self.seek(if forward { Goal::After(pattern, origin) } else { Goal::Before(pattern, origin) })
    }

    fn seek(&mut self, goal: Goal) -> Result<Option<Request>> {
        let seek = Seek::new(&self.page.document, goal, self.seeking.insert(Arc::new(())));
        if seek.is_quick() { self.arrive(seek.run()) } else { Ok(Some(Request::Run(seek))) }
    }

    pub fn arrive(&mut self, Sought { seek, offset }: Sought) -> Result<Option<Request>> {
        if !seek.is_wanted() {
            return Ok(None);
        }
        self.seeking = None;
        let Some(offset) = offset.at_path(&self.page.name)? else {
            let sought = |pattern: &Pattern| {
                if pattern.source() == self.page.syntax.sections() { "section" } else { "match" }
            };
            return Ok(Some(Request::Say(match &seek.goal {
                Goal::After(pattern, _) => format!("No {} below", sought(pattern)),
                Goal::Before(pattern, _) => format!("No {} above", sought(pattern)),
                Goal::Line(line) => format!("{} has no line {line}", self.page.name),
            })));
        };
        if let Goal::Line(line) = seek.goal {
            self.page.document.known_line = (offset, line.max(1));
        }
        self.page.reveal(offset);
        Ok(None)
    }
}

fn page_of(link: &Link, reach: &Reach) -> Result<Page> {
    let path = &link.path;
    let mut page = Page::new(Document::open(path)?, reach.name(path), Syntax::of(path));
    page.numbers = link.lines.is_some();
    page.cited.clone_from(&link.lines);
    Ok(page)
}
