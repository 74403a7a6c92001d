//! Doing what an answered question leaves to be done.

use super::{gaps, log, record, release, work};
use crate::board;
use crate::rules::launch;
use crate::rules::questions::{Question, Questions};
use crate::rules::release::Vouched;
use crate::rules::steps::{self, Step};
use crate::rundir::log::Release;
use crate::rundir::receipts::Subject;
use crate::rundir::specs::{Pointers, Spec};
use crate::rundir::{Error, Id, Lock, QuestionId, Result, Run, RunDir};

/// Each answered question that leaves something to do.
pub fn waiting(dir: &RunDir) -> Result<Vec<(QuestionId, Step)>> {
    let run = board::read_for(dir, []);
    let questions = Questions::of(&run);
    let step = |question: &Question| Some((question.id.clone(), steps::next(&run, &questions, question)?));
    Ok(questions.all.iter().filter_map(step).collect())
}

/// Takes the step of each question in turn. One step may do another's work, as deriving a launch's gaps does.
pub fn take_each(dir: &RunDir, names: &[String], say: impl Fn(Vec<String>) -> Result<()>) -> Result<()> {
    if let [name] = names {
        return say(take(dir, name)?);
    }
    let run = board::read_for(dir, []);
    let questions = Questions::of(&run);
    let named = names.iter().map(|name| questions.need(name)).collect::<Result<Vec<_>>>()?;
    let mut taken = Vec::new();
    for (name, question) in names.iter().zip(named) {
        let step = steps::next(&run, &questions, question);
        if step.is_none() || !taken.contains(&step) {
            say(take(dir, name)?)?;
            taken.push(step);
        }
    }
    Ok(())
}

/// Takes the next step of `question`, on the strength of its receipt alone. Returns what was done.
pub fn take(dir: &RunDir, question: &str) -> Result<Vec<String>> {
    let lock = dir.lock()?;
    let mut run = board::read(&lock)?;
    run.log.sound()?;
    run.batch.sound()?;
    run.receipts.sound()?;
    let questions = Questions::of(&run);
    let question = questions.need(question)?;
    let id = &question.id;
    let refuse = |problem, remedy| Err(Error::refused(problem, remedy).at(question.place.clone()));
    match (steps::next(&run, &questions, question), &question.answer) {
        (None, None) => refuse(format!("{id} has no answer"), "Have the owner answer it"),
        (None, _) => refuse(format!("the answer to {id} leaves nothing to do"), "See `unitboard status`"),
        (Some(Step::Confirm), answer) => {
            let words = answer.as_ref().map_or_default(|answer| answer.words());
            let problem = format!("the answer to {id} has no receipt, and may say no: \"{words}\"");
            refuse(problem, "Have the owner confirm it in the dashboard")
        }
        (Some(Step::Release(unit)), _) => {
            Ok(vec![release::release_with(&lock, &mut run, &unit, Release::Owner, Vouched::No)?])
        }
        (Some(Step::LogStop(unit)), _) => {
            let lines = log::stop_with(&lock, &mut run, &unit, None)?.lines;
            super::batch::update_with(&lock, &run)?;
            Ok(lines)
        }
        (Some(Step::MakeOwnerSpec(_)), _) => {
            Ok(vec![owner_spec(&lock, &mut run, &questions, question, Vouched::No)?])
        }
        (Some(Step::DeriveGaps(tag)), _) => gaps::derive(&lock, &mut run, &tag, Vouched::No),
        (Some(Step::LogRerun(..)), _) => {
            // It locks and decides afresh for itself.
            drop(lock);
            Ok(log::rerun(dir, id, None)?.1)
        }
    }
}

/// Makes the owner spec that the answer to a stop allows.
pub fn rescope(dir: &RunDir, question: &str, vouched: Vouched) -> Result<String> {
    let lock = dir.lock()?;
    let mut run = board::read_for(&lock, []);
    run.log.sound()?;
    run.batch.sound()?;
    run.receipts.sound()?;
    let questions = Questions::of(&run);
    owner_spec(&lock, &mut run, &questions, questions.need(question)?, vouched)
}

fn owner_spec(
    lock: &Lock,
    run: &mut Run,
    questions: &Questions,
    question: &Question,
    vouched: Vouched,
) -> Result<String> {
    let refuse = |problem, remedy| Err(Error::refused(problem, remedy).at(question.place.clone()));
    let Subject::Stop { n, unit } = &question.subject else {
        return refuse(format!("{} is not about a stop", question.id), "Name a stop, such as STOP-1");
    };
    if let Some(id) = run.work.rescope_of(*n) {
        return refuse(format!("{n} already has the owner spec {id}"), "One stop allows one");
    }
    let (scope, answer) = (question.answer.as_ref().map_or_default(|answer| answer.words()), n.to_string());
    launch::owner_spec(questions, unit, &scope, &answer, vouched)?;
    let number = (1..).find(|number| run.work.get(&format!("OW-{number}")).is_none()).unwrap_or(1);
    let (id, cluster) = (Id::new(format!("OW-{number}")), record::free_name(run, &format!("owner-{number}")));
    let done = format!("Made {id} in the cluster {cluster}, with the scope \"{scope}\"");
    let pointers = Pointers::Owner { unit: unit.clone(), scope, answer: answer.into() };
    work::add_specs(lock, run, &cluster, &[Spec { id, pointers }])?;
    Ok(done)
}
