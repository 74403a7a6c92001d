//! The dashboard's keys that open another screen or change the run.

use ratatui::text::Line;

use super::{App, Event, Layer};
use crate::actions::answer::Answered;
use crate::actions::coverage;
use crate::board::Board;
use crate::rules::steps::{self, Step};
use crate::rundir::config::Method;
use crate::rundir::receipts::Origin;
use crate::rundir::{Error, Place, Result, RunDir, layout, text};
use crate::ui::answer::{Form, Request};
use crate::ui::dashboard::Pane;
use crate::ui::editor::Editor;
use crate::ui::keys::Action;
use crate::ui::listings;
use crate::ui::menu::Topic;
use crate::ui::orders::{self, Order, Proposal};
use crate::ui::popup::{self, Popup};

const WAIT: &str = "Reading the run…";

impl App {
    /// A key that is `rushed` may be part of a paste, and changes nothing in the run.
    pub(super) fn act(&mut self, action: Action, rushed: bool) -> Result<()> {
        use Action::*;
        let Some(dashboard) = &mut self.dashboard else { return Ok(()) };
        let report = dashboard
            .id()
            .filter(|id| dashboard.board.run.report(id).is_some())
            .map(|id| Place::file(id.report_name()));
        match (action, dashboard.focus, report) {
            (Close, ..) => self.close(),
            (Filter, ..) => self.prompt = Some((action, Editor::new(dashboard.filter()))),
            (SearchReports, ..) => self.prompt = Some((action, Editor::new(""))),
            (Warnings, ..) => self.open_menu(Topic::Warnings, "Warnings"),
            (Activity, ..) => self.open_menu(Topic::Activity, "Activity"),
            (Findings, ..) => self.open_menu(Topic::Findings, "Findings"),
            (Outcome, ..) if dashboard.board.run.config.method != Method::Review => {
                match dashboard.result() {
                    Some(file) => self.read_place(&Place::file(file), None)?,
                    None => self.say("The job has no result yet"),
                }
            }
            (Coverage | Outcome, ..) => {
                let dir = dashboard.board.dir.clone();
                self.work(move || Event::Covered(Board::load(&dir).map(|board| coverage::statement(&board))));
                self.say(WAIT);
            }
            (NextQuestion, ..) if !dashboard.next_question() => self.say("Nothing needs you"),
            (NextQuestion, ..) => {}
            (Open, Pane::Clusters, _) => dashboard.act(Units),
            (Open, Pane::Batch, _) if !dashboard.is_read_only() => self.begin_answer(Origin::Typed)?,
            (Open, Pane::Units | Pane::Verifiers | Pane::Critics, Some(report)) => {
                self.read_place(&report, None)?
            }
            (Open | Details, ..) => {
                let detail = dashboard.describe(&self.settings);
                self.read_text(&detail.title.to_string(), &text::join(detail.lines, "\n"));
            }
            (Prompt | Transcript | Attachments, ..) => self.read_agent_file(action)?,
            (Answer, ..) => self.begin_answer(Origin::Typed)?,
            (NextStep | Restore | Accept | Reject | Pause | Hold | StopUnit | Launch, ..) if !rushed => {
                self.order(action)?
            }
            _ => dashboard.act(action),
        }
        Ok(())
    }

    fn read_agent_file(&mut self, action: Action) -> Result<()> {
        let Some(dashboard) = &self.dashboard else { return Ok(()) };
        let (run, id) = (&dashboard.board.run, dashboard.id());
        let started =
            id.and_then(|id| run.attempt(id)).and_then(|(tag, attempt)| Some((tag, attempt.start.as_ref()?)));
        let files = match (action, started) {
            (Action::Attachments, _) => {
                id.and_then(|id| run.note(id)).map_or_default(|note| note.files.clone())
            }
            (Action::Prompt, Some((tag, start))) => vec![layout::prompt(tag, &start.id)],
            (_, Some((tag, start))) => vec![layout::transcript(tag, &start.id, start.attempt)],
            (_, None) => Vec::new(),
        };
        match &files[..] {
            [] if action == Action::Attachments => self.say("Nothing is attached to this row"),
            [] => self.say("unitboard has launched no agent for this row"),
            [file] => self.read_place(&Place::file(file), None)?,
            _ => self.layers.push(Layer::Menu(listings::attachments(files))),
        }
        Ok(())
    }

    /// The run, if this dashboard may change it.
    fn writable(&self) -> Result<RunDir> {
        match &self.dashboard {
            Some(dashboard) if !dashboard.is_read_only() => Ok(dashboard.board.dir.clone()),
            _ if self.options.read_only => Err(Error::refused(
                "this dashboard is read-only",
                "Start it without --read-only to change the run",
            )),
            _ => Err(Error::refused(
                "you may not write to the run directory",
                "Change its permissions, or start unitboard as its owner",
            )),
        }
    }

    fn begin_answer(&mut self, origin: Origin) -> Result<()> {
        self.writable()?;
        let Some(dashboard) = &self.dashboard else { return Ok(()) };
        match dashboard.question() {
            Some(question) => {
                self.layers.push(Layer::Answer(Form::new(question, origin, &dashboard.drafts).into()))
            }
            None => self.say(format!(
                "This row has no question; {} goes to the next",
                self.settings.keymap.first(Action::NextQuestion)
            )),
        }
        Ok(())
    }

    /// Works on the answer in front, if one is, and keeps its draft whatever happens.
    pub(super) fn with_form(
        &mut self,
        work: impl FnOnce(&mut Form, &Board) -> Result<Option<Request>>,
    ) -> Result<()> {
        let (Some(Layer::Answer(form)), Some(dashboard)) = (self.layers.last_mut(), &mut self.dashboard)
        else {
            return Ok(());
        };
        let request = work(form, &dashboard.board);
        let kept = form.keep_draft(&mut dashboard.drafts);
        match request? {
            Some(Request::Close) => self.close(),
            Some(Request::Evidence(place)) => self.read_place(&place, None)?,
            Some(Request::Write(submission)) => {
                // Whatever stands in the way now is for the write to find, since the form waits for its end.
                let dir = dashboard.board.dir.clone();
                self.writes += 1;
                self.work(move || Event::Answered(submission.record(&dir)));
            }
            None => {}
        }
        kept.map_err(|error| Error { problem: format!("the draft is not saved: {}", error.problem), ..error })
    }

    pub(super) fn after_answer(&mut self, answered: Result<Answered>) -> Result<()> {
        let (Some(Layer::Answer(form)), Some(dashboard)) = (self.layers.last_mut(), &mut self.dashboard)
        else {
            return Ok(());
        };
        let Ok(Answered::Written(composed)) = answered else {
            dashboard.rederive_questions();
            form.not_written(&dashboard.board, answered.is_ok());
            return answered.map(drop);
        };
        let dropped = form.drop_draft(&mut dashboard.drafts);
        self.has_answered = true;
        self.close();
        self.say(format!("Recorded. {}", composed.says.first().map_or("", String::as_str)));
        dropped
    }

    fn order(&mut self, action: Action) -> Result<()> {
        let dir = self.writable()?;
        let Some(dashboard) = &mut self.dashboard else { return Ok(()) };
        let (board, question) = (&dashboard.board, dashboard.question());
        let step = question
            .and_then(|question| Some((question, steps::next(&board.run, &board.questions, question)?)));
        let lesson = question.and_then(|question| orders::lesson(board, question, action));
        match (action, step, dashboard.id(), dashboard.cluster_to_launch()) {
            (Action::NextStep, Some((_, Step::Confirm)), ..) => self.begin_answer(Origin::Confirmed)?,
            (Action::NextStep, Some((question, _)), ..) => {
                let order = Order::Step(question.id.clone());
                self.obey(order)?;
            }
            (Action::Restore, ..) => self.obey(Order::Restore)?,
            (Action::Pause, ..) => {
                let order = orders::pause(board)?;
                self.obey(order)?;
            }
            (Action::Hold, _, Some(id), _) => {
                let proposal = orders::hold(id);
                self.propose(proposal);
            }
            (Action::StopUnit, _, Some(id), _) => {
                let proposal = orders::stop(id);
                self.propose(proposal);
            }
            (Action::Launch, .., cluster) => {
                let cluster = cluster.filter(|_| board.run.config.method == Method::Review);
                let cluster = cluster.map(|cluster| board.run.work.clusters[cluster].name().to_owned());
                self.work(move || Event::Proposed(orders::launch(&dir, cluster)));
                self.say(WAIT);
            }
            _ => match lesson {
                Some(order) => {
                    dashboard.next_question();
                    self.obey(order?)?;
                }
                None => self.say("That key does nothing on this row"),
            },
        }
        Ok(())
    }

    pub(super) fn propose(&mut self, Proposal { title, lines, order }: Proposal) {
        self.notice = None;
        // A preview that took a while must not land on someone who has gone on to type.
        if self.layers.is_empty() && self.prompt.is_none() {
            self.popup = Some((
                Popup::new(title, popup::WIDTH, lines.into_iter().map(Line::raw).collect()),
                Some(order),
            ));
        }
    }

    pub(super) fn obey(&mut self, order: Order) -> Result<()> {
        let dir = self.writable()?;
        self.writes += 1;
        self.work(move || Event::Obeyed(order.carry_out(&dir)));
        Ok(())
    }
}
