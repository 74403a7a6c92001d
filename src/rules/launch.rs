//! Which ids a launch may start. The runner asks again just before each agent starts.

use foldhash::HashMap;

use super::gaps::{self, Approval};
use super::holds;
use super::questions::Questions;
use super::release::{self, Vouched};
use super::standing::Answer;
use crate::rundir::agent::Outcome;
use crate::rundir::batch::{AnswerLine, Head};
use crate::rundir::log::{Event, Kind};
use crate::rundir::receipts::{Effect, Subject};
use crate::rundir::specs::{Cluster, Key, Pointers, Spec};
use crate::rundir::{Error, Id, RerunNo, Result, Run, StopNo, Tag};

/// Why each id that may not start may not.
#[derive(Clone, Debug, Default)]
pub struct Bars(HashMap<Id, Error>);

impl Bars {
    pub fn of(run: &Run, questions: &Questions, vouched: Vouched) -> Result<Self> {
        let log = run.log.sound()?;
        run.receipts.sound()?;
        run.batch.sound()?;
        let mut bars = Self::default();
        for (_, event) in log.stops() {
            bars.add(&event.id, release::stopped(event));
        }
        for event in log.ids().filter_map(|id| log.hold_of(id).or(log.no_result_of(id))) {
            let state = if event.kind == Kind::NoResult { "had no result" } else { "is held" };
            bars.add(
                &event.id,
                Error::refused(format!("{} {state}", event.id), "It needs a release").at(event.place()),
            );
        }
        holds::doubts(run).for_each(|(id, event)| bars.add(id, release::doubted(id, event)));
        for question in
            questions.all.iter().filter(|question| questions.about(&question.subject) == Some(question))
        {
            if let Some((id, no)) = question.subject.unit().zip(release::recorded_no(question)) {
                bars.add(id, no);
            }
        }
        for overlap in holds::overlaps(run)
            .iter()
            .filter(|overlap| !holds::was_held_under(run, &overlap.unit, overlap.stop))
        {
            let problem =
                format!("{} shares {} with the stopped {}", overlap.unit, overlap.shared[0], overlap.stopped);
            bars.add(&overlap.unit, Error::refused(problem, format!("It is decided under {}", overlap.stop)));
        }
        let undetermined = undetermined_objectives(run);
        let held_list = holds::held_list(run);
        let mut approvals = HashMap::default();
        for spec in run.work.specs() {
            let allowed = match &spec.pointers {
                _ if spec.id.is_reserved() => {
                    Err(Error::refused(format!("{} is a reserved id", spec.id), "Give the spec another"))
                }
                Pointers::Owner { unit, scope, answer } => {
                    owner_spec(questions, unit, scope, answer, vouched)
                }
                Pointers::Gap { g, from } => {
                    gap_spec(run, questions, (g, from), &held_list, &mut approvals, vouched)
                }
                _ => spec.keys().find_map(|key| undetermined.get(&key)).map_or(Ok(()), |event| {
                    let problem = format!(
                        "{} had no result, and {} is an attempt at the same thing",
                        event.id, spec.id
                    );
                    Err(Error::refused(problem, "Have the owner decide that one first").at(event.place()))
                }),
            };
            allowed.unwrap_or_else(|error| bars.add(&spec.id, error));
        }
        Ok(bars)
    }

    fn add(&mut self, id: &Id, why: Error) {
        self.0.entry(id.clone()).or_insert(why);
    }

    pub fn on(&self, id: &str) -> Option<&Error> {
        self.0.get(id)
    }
}

/// The objectives at which an attempt has ended for no known cause. It may have been a stop.
fn undetermined_objectives(run: &Run) -> HashMap<Key<'_>, &Event> {
    let is_being_retried = |id: &Id| {
        let first = run
            .attempt(id)
            .filter(|(_, attempt)| attempt.start.as_ref().is_some_and(|start| start.attempt == 1));
        first
            .and_then(|(_, attempt)| attempt.end.as_ref())
            .is_some_and(|end| matches!(end.outcome, Outcome::Transient { .. }))
    };
    let open = run
        .log
        .ids()
        .filter(|id| !is_being_retried(id))
        .filter_map(|id| run.work.get(id).zip(run.log.no_result_of(id)));
    open.filter_map(|(spec, event)| Some((spec.keys().find(|key| matches!(key, Key::Objective(_)))?, event)))
        .collect()
}

/// Passes a scope that the owner's standing answer to this stop gives, word for word, as a re-scope.
pub fn owner_spec(questions: &Questions, unit: &Id, scope: &str, stop: &str, vouched: Vouched) -> Result<()> {
    let question = StopNo::read(stop).and_then(|n| questions.about(&Subject::Stop { n, unit: unit.clone() }));
    let Some(question) = question.filter(|question| question.event.is_some()) else {
        return Err(Error::refused(
            format!("{stop} is not a logged stop of {unit}"),
            "Cite that unit's own stop",
        ));
    };
    let remedy = format!("Have the owner answer {} with a new scope", question.id);
    let Some(answer) = &question.answer else {
        return Err(Error::refused(format!("{stop} has no answer"), remedy).at(question.place.clone()));
    };
    let words = answer.words();
    let error = match answer {
        _ if words != scope => {
            let remedy = format!("An owner spec runs only while its scope is the answer to {}", question.id);
            Error::refused(format!("the scope is not the owner's words, \"{words}\""), remedy)
        }
        Answer::Found(_) if vouched == Vouched::ByLead => return Ok(()),
        Answer::Found(_) => Error::refused(
            format!("this line has no receipt, and may say no: \"{words}\""),
            format!(
                "Have the owner confirm {} in the dashboard, or vouch for it with --unverified",
                question.id
            ),
        ),
        _ if answer.granting(Effect::Rescope).is_some() => return Ok(()),
        _ => Error::refused(format!("the owner did not choose to re-scope: \"{words}\""), remedy),
    };
    Err(error.at(answer.place()))
}

fn gap_spec<'a>(
    run: &'a Run,
    questions: &Questions,
    (gap, from): (&Id, &str),
    held_list: &[Id],
    approvals: &mut HashMap<&'a Tag, Result<Approval>>,
    vouched: Vouched,
) -> Result<()> {
    let set = from.strip_circumfix("gaps/", ".json").and_then(|name| run.gaps.get(name));
    let Some((set, gap)) = set.and_then(|set| Some((set, set.get(gap)?))) else {
        return Err(
            Error::refused(format!("{gap} is not in this file"), "Restore the gaps file").in_file(from)
        );
    };
    let approval = approvals.entry(&set.tag).or_insert_with(|| {
        gaps::can_be_approved(set)?;
        gaps::second_read_is_current(set, held_list)?;
        let base = if vouched == Vouched::ByLead { Approval::in_files(set) } else { Approval::default() };
        Ok(base.with_receipts(questions, &set.tag))
    });
    if approval.as_ref().map_err(Error::clone)?.derives(set, gap) {
        return Ok(());
    }
    Err(Error::refused(
        format!("no answer of the owner's approves {}", gap.id),
        "Have the owner answer or confirm it",
    )
    .in_file(from))
}

/// Whether a `RERUN` line names `id` for the launch `tag`, and the owner's answer of that number names it too.
pub fn may_rerun(run: &Run, questions: &Questions, id: &Id, tag: &Tag, vouched: Vouched) -> bool {
    let is_answered = |n| {
        let reruns =
            questions.all.iter().filter(|question| matches!(question.subject, Subject::Rerun { .. }));
        let mut standing = reruns.filter_map(|question| question.answer.as_ref());
        let has_number =
            |line: &AnswerLine| matches!(line.head, Head::Rerun { n: answered, .. } if answered == n);
        let by_receipt = |answer: &Answer| {
            let receipt = answer.granting(Effect::Rerun).filter(|receipt| receipt.ids.contains(id));
            receipt
                .and_then(|receipt| receipt.answer())
                .is_some_and(|line| has_number(&line) || matches!(line.head, Head::Entry(_)))
        };
        let is_vouched = |line: &AnswerLine| {
            let Head::Rerun { tag, .. } = &line.head else { return false };
            let receipt = questions
                .about(&Subject::Rerun { tag: tag.clone() })
                .and_then(|question| question.answer.as_ref()?.receipt());
            vouched == Vouched::ByLead && has_number(line) && receipt.is_none()
        };
        standing.any(by_receipt) || run.batch.answers.iter().any(is_vouched)
    };
    // One answer allows one launch: the first that a line of its number names.
    let first_tag = |n| {
        run.log.of(id).find_map(|event| match &event.kind {
            Kind::Rerun(logged, tag) if *logged == n => Some(tag),
            _ => None,
        })
    };
    run.log
        .of(id)
        .any(|event| matches!(event.kind, Kind::Rerun(n, _) if first_tag(n) == Some(tag) && is_answered(n)))
}

/// Whether the answer `n` named `id` for a re-run, even if a later answer has taken its place.
pub fn was_rerun_allowed(run: &Run, id: &Id, n: RerunNo) -> bool {
    let granting =
        run.receipts.all.iter().filter(|receipt| receipt.effect == Effect::Rerun && !receipt.is_suspect);
    let mut lines =
        granting.filter(|receipt| receipt.ids.contains(id)).filter_map(|receipt| receipt.answer());
    lines.any(|line| matches!(line.head, Head::Rerun { n: answered, .. } if answered == n))
}

/// Whether an earlier launch has left this tag on anything.
pub fn is_used(run: &Run, tag: &Tag) -> bool {
    run.journals.contains_key(tag)
        || run.gaps.contains_key(tag)
        || run.reports.keys().any(|id| id.critic_tag() == Some(tag))
}

/// The first `R<n>` that no launch has used and no `RERUN` line has reserved.
pub fn fresh_tag(run: &Run) -> Tag {
    let reserved = run
        .log
        .events
        .iter()
        .filter_map(|event| if let Kind::Rerun(_, tag) = &event.kind { Some(&**tag) } else { None });
    let tags = run.journals.keys().chain(run.gaps.keys()).map(|tag| &**tag);
    let all = tags.chain(run.reports.keys().chain(run.log.ids()).filter_map(Id::critic_tag)).chain(reserved);
    let last = all.filter_map(|tag| crate::rundir::ids::number::<u64>(tag.strip_prefix('R')?)).max();
    Tag::new(format!("R{}", last.map_or(1, |last| last.saturating_add(1))))
}

/// A cluster, sorted into what runs and what does not.
#[derive(Clone, Debug, Default)]
pub struct Plan<'a> {
    pub runs: Vec<&'a Spec>,
    pub barred: Vec<(&'a Id, Error)>,
    /// Reported already, and not named for a re-run under this tag.
    pub skipped: Vec<&'a Id>,
}

/// Whether work that has reported is launched again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reported {
    #[default]
    Skip,
    /// Run it again, which the procedure allows until the job's first stop or no-result.
    RunAgain,
}

pub fn plan<'a>(
    run: &Run,
    questions: &Questions,
    cluster: &'a Cluster,
    tag: &Tag,
    reported: Reported,
    vouched: Vouched,
) -> Result<Plan<'a>> {
    run.work.sound()?;
    let bars = Bars::of(run, questions, vouched)?;
    let has_stop = run.log.events.iter().any(|event| matches!(event.kind, Kind::Stop(_) | Kind::NoResult));
    let mut plan = Plan::default();
    for spec in &cluster.specs {
        let id = &spec.id;
        let is_skipped = run.report(id).is_some()
            && (has_stop || reported == Reported::Skip)
            && !may_rerun(run, questions, id, tag, vouched);
        plan.skipped.extend(is_skipped.then_some(id));
        match bars.on(id) {
            Some(why) => plan.barred.push((id, why.clone())),
            None => plan.runs.extend((!is_skipped).then_some(spec)),
        }
    }
    Ok(plan)
}
