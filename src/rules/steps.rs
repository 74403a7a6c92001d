//! What is left to do about an answered question.

use super::gaps::Approval;
use super::questions::{Question, Questions};
use super::standing::Answer;
use crate::rundir::batch::Head;
use crate::rundir::log::Kind;
use crate::rundir::receipts::{Effect, Subject};
use crate::rundir::{Id, RerunNo, Run, StopNo, Tag};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// The owner reads a line found in the file and says what its effect is.
    Confirm,
    Release(Id),
    LogStop(Id),
    MakeOwnerSpec(StopNo),
    DeriveGaps(Tag),
    LogRerun(RerunNo, Vec<Id>),
}

impl Step {
    pub fn label(&self) -> String {
        match self {
            Self::Confirm => "confirm its effect".to_owned(),
            Self::Release(id) => format!("release {id}"),
            Self::LogStop(id) => format!("log {id} as a stop"),
            Self::MakeOwnerSpec(_) => "make the owner spec".to_owned(),
            Self::DeriveGaps(_) => "derive the gaps".to_owned(),
            Self::LogRerun(..) => "log the re-run".to_owned(),
        }
    }
}

pub fn next(run: &Run, questions: &Questions, question: &Question) -> Option<Step> {
    let answer = question.answer.as_ref().filter(|_| !question.is_moot)?;
    let grants = |effect| matches!(answer, Answer::Found(_)) || answer.granting(effect).is_some();
    let step = match &question.subject {
        Subject::NoResult { unit } if answer.granting(Effect::CountAsStop).is_some() => {
            Step::LogStop(unit.clone())
        }
        Subject::NoResult { unit } | Subject::Held { unit, .. }
            if grants(Effect::Release) && !answer.refuses_release() =>
        {
            Step::Release(unit.clone())
        }
        Subject::Stop { n, .. } if grants(Effect::Rescope) && run.work.rescope_of(*n).is_none() => {
            Step::MakeOwnerSpec(*n)
        }
        Subject::Rerun { .. } if grants(Effect::Rerun) => {
            let head = crate::rundir::batch::AnswerLine::parse(answer.line(), 0).ok()?.head;
            let logged = run
                .log
                .events
                .iter()
                .filter_map(|event| if let Kind::Rerun(n, _) = event.kind { Some(n) } else { None });
            let n = if let Head::Rerun { n, .. } = head { n } else { RerunNo(1) };
            if logged.into_iter().any(|logged| logged == n) {
                return None;
            }
            Step::LogRerun(n, answer.receipt().map_or_default(|receipt| receipt.ids.clone()))
        }
        Subject::GapTopic { tag, .. } | Subject::GapsApart { tag }
            if grants(Effect::ApproveTopic) || grants(Effect::ApproveIds) =>
        {
            let set = run.gaps.get(tag)?;
            let is_left = match answer {
                Answer::Found(_) => question.gaps.iter().all(|id| run.work.get(id).is_none()),
                _ => Approval::in_receipts(questions, tag)
                    .underived(run, set)
                    .any(|gap| question.gaps.contains(&gap.id)),
            };
            is_left.then(|| Step::DeriveGaps(tag.clone()))?
        }
        _ => return None,
    };
    Some(if let Answer::Found(_) = answer { Step::Confirm } else { step })
}
