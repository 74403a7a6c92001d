//! The five panes over one run: what each lists, and what is selected.

mod detail;
mod header;
mod layout;
mod moves;
mod rows;
mod view;

use std::time::{Duration, SystemTime};

use ratatui::layout::Rect;
use ratatui::text::Line;
use rayon::prelude::*;
use rustix::fs::Access;
use rustix::io::Errno;

pub use self::detail::Detail;
use self::layout::Layout;
use super::chrome::{inside, padded, split_top};
use super::filter::Filter;
use super::keys::Action;
use super::links::Reach;
use super::list::{Cursor, Scroll};
use super::settings::Settings;
use super::theme::Theme;
use super::{Options, cells};
use crate::board::warnings::Warning;
use crate::board::{Applied, Board, STALL, Tally, Update};
use crate::methods::demo;
use crate::rules::questions::Question;
use crate::rules::states::UnitState;
use crate::rundir::config::Method;
use crate::rundir::personal::{Drafts, ReadMarks};
use crate::rundir::task::Stage;
use crate::rundir::{Id, investigate, partition, race};

/// How stale the warnings may get while only reports are changing.
const WARNINGS_AGE: Duration = Duration::from_millis(900);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Clusters,
    Units,
    Verifiers,
    Critics,
    Batch,
}

impl Pane {
    pub const ALL: [Self; 5] = [Self::Clusters, Self::Units, Self::Verifiers, Self::Critics, Self::Batch];
    const KEYS: [Action; 5] =
        [Action::Clusters, Action::Units, Action::Verifiers, Action::Critics, Action::Batch];
}

#[derive(Default)]
struct List {
    /// Indexes into the board's own list. In the clusters pane, 0 is the whole job and cluster `n` is `n + 1`.
    rows: Vec<usize>,
    cursor: Cursor,
    /// The name of the selected item, which outlasts any change of rows.
    selected: Option<String>,
    /// Until the user has been in the pane or pointed at a row of it, its cursor stays at the top.
    is_placed: bool,
    filter: String,
    state: Option<&'static str>,
}

pub struct Dashboard {
    pub board: Board,
    pub reach: Reach,
    pub marks: ReadMarks,
    pub drafts: Drafts,
    pub warnings: Vec<Warning>,
    pub focus: Pane,
    options: Options,
    is_demo: bool,
    lists: [List; 5],
    zoomed: bool,
    layout: Layout,
    header: Vec<header::Row>,
    /// Wrapped to its pane, or absent when it has to be built again.
    detail: Option<(Line<'static>, Vec<Line<'static>>)>,
    detail_scroll: Scroll,
    pub now: SystemTime,
    warned: Option<SystemTime>,
}

impl Dashboard {
    pub fn new(board: Board, options: Options, now: SystemTime) -> Self {
        let root = board.dir.root();
        let mut dashboard = Self {
            reach: Reach::new(root, board.run.config.repo.as_deref()),
            marks: ReadMarks::load(root),
            drafts: Drafts::load(root),
            warnings: Vec::new(),
            is_demo: board.dir.join(demo::SCRIPT).exists(),
            focus: if board.questions.all.iter().any(Question::needs_owner) {
                Pane::Batch
            } else {
                Pane::Units
            },
            board,
            options,
            lists: Default::default(),
            zoomed: false,
            layout: Layout::default(),
            header: Vec::new(),
            detail: None,
            detail_scroll: Scroll::default(),
            now,
            warned: None,
        };
        Pane::ALL.into_iter().for_each(|pane| dashboard.relist(pane));
        dashboard.select(0);
        dashboard.set_time(now);
        dashboard
    }

    fn list(&self, pane: Pane) -> &List {
        &self.lists[pane as usize]
    }

    fn item(&self, pane: Pane) -> Option<usize> {
        self.list(pane).rows.get(self.list(pane).cursor.index).copied()
    }

    /// The selected cluster, unless the whole job is selected.
    pub fn cluster(&self) -> Option<usize> {
        self.item(Pane::Clusters)?.checked_sub(1)
    }

    /// The cluster that the focus is in, unless that is done and another is not.
    pub fn cluster_to_launch(&self) -> Option<usize> {
        let of_unit = self.item(Pane::Units).map(|unit| self.board.run.work.cluster_of(unit));
        let has_pending = |tally: &Tally| tally.count(UnitState::Pending) > 0;
        self.cluster()
            .or(of_unit.filter(|_| self.focus == Pane::Units))
            .filter(|&cluster| has_pending(&self.board.clusters[cluster]) || !has_pending(&self.board.total))
    }

    /// The unit, verifier or critic that the focus is on.
    pub fn id(&self) -> Option<&Id> {
        self.id_at(self.focus, self.item(self.focus)?)
    }

    /// The selected question, or the latest about the selected id.
    pub fn question(&self) -> Option<&Question> {
        match self.focus {
            Pane::Batch => self.board.questions.all.get(self.item(Pane::Batch)?),
            _ => self.board.questions.of_id(self.id()?).max_by_key(|question| question.needs_owner()),
        }
    }

    /// Asked of the system each time, so that the owner is refused before typing an answer and not after.
    pub fn is_read_only(&self) -> bool {
        self.options.read_only
            || matches!(
                rustix::fs::access(self.board.dir.root(), Access::WRITE_OK),
                Err(Errno::ACCESS | Errno::ROFS)
            )
    }

    /// The page in which the method sums the job up, once it is written. A review has its coverage statement.
    pub fn result(&self) -> Option<String> {
        let name = match self.board.run.config.method {
            Method::Review => return None,
            Method::Investigate => investigate::ANSWER.to_owned(),
            Method::Partition => partition::WORK_MAP.to_owned(),
            Method::Race => race::RECORD.to_owned(),
            Method::Task => Stage::Handoff.artifact(),
        };
        self.board.dir.join(&name).is_file().then_some(name)
    }

    pub fn open_questions(&self) -> usize {
        self.board.questions.all.iter().filter(|question| question.needs_owner()).count()
    }

    pub fn apply(&mut self, updates: Vec<Update>, now: SystemTime) -> Applied {
        let shown = self.id().cloned();
        let applied = self.board.apply(updates, now);
        let concerns = |id: &Id| shown.as_ref().is_none_or(|shown| id.contains(shown.as_str()));
        if applied.is_broad {
            self.reach = Reach::new(self.board.dir.root(), self.board.run.config.repo.as_deref());
            self.warned = None;
        }
        if applied.is_broad || applied.ids.is_empty() || applied.ids.iter().any(concerns) {
            self.detail = None;
        }
        Pane::ALL
            .into_iter()
            .filter(|&pane| applied.is_broad || pane != Pane::Batch)
            .for_each(|pane| self.relist(pane));
        applied
    }

    /// Asks the questions afresh, with what the reports say now.
    pub fn rederive_questions(&mut self) {
        self.board.derive_questions();
        self.relist(Pane::Batch);
    }

    /// Everything that a pane lists when it has no filter.
    fn candidates(&self, pane: Pane) -> Vec<usize> {
        let (board, work) = (&self.board, &self.board.run.work);
        match (pane, self.cluster()) {
            (Pane::Clusters, _) => (usize::from(work.clusters.len() < 2)..=work.clusters.len()).collect(),
            (Pane::Units, Some(cluster)) => work.range(cluster).collect(),
            (Pane::Units, None) => (0..work.len()).collect(),
            (Pane::Verifiers, Some(cluster)) if work.clusters.len() > 1 => {
                board.verifier_range(work.range(cluster)).collect()
            }
            (Pane::Verifiers, _) => (0..board.verifiers.len()).collect(),
            (Pane::Critics, _) => (0..board.critics.len()).collect(),
            (Pane::Batch, _) => board.questions.in_order(),
        }
    }

    fn relist(&mut self, pane: Pane) {
        let (mut rows, list) = (self.candidates(pane), self.list(pane));
        let filter = Filter::new(&list.filter);
        let kept = |filter: &mut Filter, item: usize| {
            let has_state = list.state.is_none_or(|state| self.states(pane, item).any(|word| word == state));
            (has_state && filter.passes(|| self.searchable(pane, item))).then_some(item)
        };
        if list.state.is_some() || !list.filter.is_empty() {
            rows = rows.into_par_iter().with_min_len(2048).map_with(filter, kept).flatten_iter().collect();
        }
        // A question is renamed when the lead writes it up.
        let renamed = list
            .selected
            .as_ref()
            .filter(|_| pane == Pane::Batch)
            .and_then(|id| self.board.questions.named(id));
        let selected = renamed.map(|question| question.id.as_str()).or(list.selected.as_deref());
        let is_selected = |&item: &usize| Some(self.name(pane, item)) == selected;
        let has_stayed = rows.get(list.cursor.index).is_some_and(is_selected);
        let index = if has_stayed { Some(list.cursor.index) } else { rows.iter().position(is_selected) };
        let list = &mut self.lists[pane as usize];
        list.cursor.follow(if list.is_placed { index.unwrap_or(list.cursor.index) } else { 0 });
        list.cursor.fit(rows.len(), list.cursor.area);
        list.rows = rows;
        self.note_selection(pane);
    }

    fn note_selection(&mut self, pane: Pane) {
        // A sole cluster stands for the whole job, and must not narrow the panes once a second arrives.
        let is_sole = pane == Pane::Clusters && self.board.clusters.len() < 2;
        let selected = self.item(pane).map(|item| self.name(pane, if is_sole { 0 } else { item }).to_owned());
        if selected != self.list(pane).selected && pane == self.focus {
            self.forget_detail();
        }
        self.lists[pane as usize].selected = selected;
    }

    fn forget_detail(&mut self) {
        (self.detail, self.detail_scroll) = (None, Scroll::default());
    }

    /// Brings what depends on the time up to date, and says whether the warnings were looked at again.
    pub fn set_time(&mut self, now: SystemTime) -> bool {
        self.now = now;
        let is_stale =
            self.warned.is_none_or(|then| now.duration_since(then).map_or(true, |age| age >= WARNINGS_AGE));
        if is_stale {
            (self.warnings, self.warned) = (self.board.warnings(now, STALL), Some(now));
        }
        is_stale
    }

    pub fn settle_header(&mut self, width: u16, theme: &Theme) {
        self.header = self.header_rows(width, theme);
    }

    pub fn below_header(&self, area: Rect) -> Rect {
        split_top(area, self.header.len()).1
    }

    pub fn settle(&mut self, area: Rect, settings: &Settings) {
        let board = &self.board;
        let clusters = board.clusters.len() + usize::from(board.clusters.len() > 1);
        let wants = [
            clusters,
            board.units.len(),
            board.verifiers.len(),
            board.critics.len(),
            board.questions.all.len(),
        ];
        let before = std::mem::replace(&mut self.layout, Layout::new(area, self.focus, self.zoomed, wants));
        for (list, area) in self.lists.iter_mut().zip(self.layout.panes) {
            list.cursor.fit(list.rows.len(), inside(area));
        }
        let text_area = padded(inside(self.layout.detail));
        if (self.detail.is_none() && !text_area.is_empty()) || before.detail != self.layout.detail {
            let Detail { title, lines } = self.describe(settings);
            self.detail = Some((title, cells::wrap_all(&lines, text_area.width)));
        }
        self.detail_scroll.fit(self.detail.as_ref().map_or(0, |(_, lines)| lines.len()), text_area);
    }
}
