//! The changes to a run that a key can ask for. Each calls the action that its command calls.

use super::keys::Action;
use crate::actions::answer::{self, Answered, Shown};
use crate::actions::{log, steps};
use crate::board::Board;
use crate::methods::{self, Target};
use crate::rules::compose::{self, Composed, Reply};
use crate::rules::questions::{Opt, Question};
use crate::rundir::receipts::{Origin, Subject};
use crate::rundir::{Error, Id, QuestionId, Result, RunDir, Tag, text, today};
use crate::runner::control;

/// An answer, with what the owner had on screen when giving it.
pub struct Submission {
    question: QuestionId,
    reply: Reply,
    shown: Shown,
}

impl Submission {
    pub fn new(question: &Question, reply: Reply, composed: Composed) -> Box<Self> {
        let shown = Shown { question_sha256: question.sha256_with_answer(), composed };
        Box::new(Self { question: question.id.clone(), reply, shown })
    }

    pub fn record(&self, dir: &RunDir) -> Result<Answered> {
        answer::answer(dir, &self.question, &self.reply, Some(&self.shown))
    }
}

pub enum Order {
    Step(QuestionId),
    Restore,
    MergeStranded,
    Decide(Box<Submission>),
    Hold(Id),
    Stop(Id),
    /// With no cluster, it resumes a launch or takes the next cluster.
    Launch(Option<String>),
    SetPaused(Vec<Tag>, bool),
}

/// An order that waits for a yes, with what the owner should know first.
pub struct Proposal {
    pub title: String,
    pub lines: Vec<String>,
    pub order: Order,
}

impl Order {
    /// Returns what to tell the owner.
    pub fn carry_out(self, dir: &RunDir) -> Result<Vec<String>> {
        Ok(match self {
            Self::Step(question) => steps::take(dir, &question)?,
            Self::Restore => {
                vec![format!("Restored {}.", text::count(answer::restore(dir)?.len(), "answer"))]
            }
            Self::MergeStranded => answer::merge_stranded(dir).map(|()| Vec::new())?,
            Self::Decide(submission) => match submission.record(dir)? {
                Answered::Written(composed) => vec![composed.line],
                Answered::Changed => {
                    return Err(Error::refused(
                        format!("{} has changed", submission.question),
                        "Read it again",
                    ));
                }
            },
            Self::Hold(id) => log::hold(dir, &[id], None)?,
            Self::Stop(id) => {
                log::stop(dir, &id, Some("reviewer")).map(|_| vec![format!("{id} is stopped.")])?
            }
            Self::Launch(cluster) => {
                control::launch_detached(dir, cluster.as_deref())?;
                vec![format!("Launching. It outlives this screen, and prints to {}.", control::OUTPUT)]
            }
            Self::SetPaused(tags, is_paused) => {
                tags.iter().try_for_each(|tag| control::set_paused(dir, tag, is_paused))?;
                let said =
                    if is_paused { "Pausing. Agents under way run to their end." } else { "Resuming." };
                vec![said.to_owned()]
            }
        })
    }
}

pub fn hold(id: &Id) -> Proposal {
    let lines = vec![format!("{id} will not be launched until you answer its question with a release.")];
    Proposal { title: format!("Hold {id}?"), lines, order: Order::Hold(id.clone()) }
}

pub fn stop(id: &Id) -> Proposal {
    let lines = vec![
        format!(
            "A stop is final. {id} is ended if it is running, its report is not used, and it never runs again."
        ),
        String::new(),
        "Specs that share its pointers are held. Only your own words can give the work a new scope."
            .to_owned(),
    ];
    Proposal { title: format!("Stop {id}?"), lines, order: Order::Stop(id.clone()) }
}

pub fn launch(dir: &RunDir, cluster: Option<String>) -> Result<Proposal> {
    let lines = methods::preview(dir, &Target { cluster: cluster.clone(), ..Target::default() })?;
    Ok(Proposal { title: "Launch this?".to_owned(), lines, order: Order::Launch(cluster) })
}

/// Resumes the launches if any is paused, and otherwise pauses them.
pub fn pause(board: &Board) -> Result<Order> {
    let live: Vec<_> = board.run.journals.iter().filter(|(_, journal)| journal.is_live).collect();
    if live.is_empty() {
        return Err(Error::refused("no launch is running", "Select a cluster and launch it"));
    }
    let is_paused = live.iter().any(|(_, journal)| journal.paused.is_some());
    Ok(Order::SetPaused(live.into_iter().map(|(tag, _)| tag.clone()).collect(), !is_paused))
}

/// The option of a lesson that the accept or reject key takes.
pub fn lesson_option(question: &Question, action: Action) -> Option<&Opt> {
    let is_lesson = matches!(&question.subject, Subject::Decision { key } if key.starts_with("lesson-"));
    let word = [(Action::Accept, "accept"), (Action::Reject, "reject")]
        .into_iter()
        .find(|(key, _)| *key == action)?
        .1;
    question.options.iter().find(|option| is_lesson && option.text.starts_with(word))
}

pub fn lesson(board: &Board, question: &Question, action: Action) -> Option<Result<Order>> {
    let option = Some(lesson_option(question, action)?.key.clone());
    let reply = Reply { option, words: String::new(), effect: None, ids: Vec::new(), origin: Origin::Typed };
    let composed = compose::compose(&board.run, question, &reply, today());
    Some(composed.map(|composed| Order::Decide(Submission::new(question, reply, composed))))
}
