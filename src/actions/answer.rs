//! Recording the owner's answers, and putting back those that a stale save wiped out.

use crate::board::{self, Area};
use crate::rules::compose::{self, Composed, Reply};
use crate::rules::gaps::Approval;
use crate::rules::questions::Questions;
use crate::rules::standing::Answers;
use crate::rundir::batch::{self, replace};
use crate::rundir::gaps::{GapFile, GapSet};
use crate::rundir::layout::{BATCH, RECEIPTS};
use crate::rundir::receipts::{self, Effect, Origin, Receipt};
use crate::rundir::{AtPath, Error, Lock, Result, RunDir, text, today};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answered {
    Written(Composed),
    /// The question, or what the reply would do, is no longer what the owner saw. Call
    /// [`Board::derive_questions`](board::Board::derive_questions) and show it again.
    Changed,
}

/// What the owner had on screen when confirming.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shown {
    /// Of the question and of any answer that had a receipt.
    pub question_sha256: String,
    pub composed: Composed,
}

/// Records an answer: first its receipt, then any gap approval, then its line.
///
/// With [`Origin::Confirmed`], it gives a receipt to the line already in the file.
pub fn answer(dir: &RunDir, question: &str, reply: &Reply, shown: Option<&Shown>) -> Result<Answered> {
    let lock = dir.lock()?;
    // A question with no entry speaks of the reports, so comparing it with the screen takes their listing.
    let run = if shown.is_some() { board::read(&lock)? } else { board::read_for(&lock, &reply.ids) };
    run.batch.sound()?;
    run.receipts.sound()?;
    let questions = Questions::of(&run);
    let asked = questions.need(question)?;
    let under_stop = compose::redirected(&questions, asked, reply)
        .map(|held| (held, Reply { option: None, ids: Vec::new(), ..reply.clone() }));
    let (question, reply) = under_stop.as_ref().map_or((asked, reply), |(held, reply)| (*held, reply));
    if shown.is_some_and(|shown| shown.question_sha256 != question.sha256_with_answer()) {
        return Ok(Answered::Changed);
    }
    let composed = compose::compose(&run, question, reply, today())?;
    if shown.is_some_and(|shown| shown.composed != composed) {
        return Ok(Answered::Changed);
    }
    let adds_line = reply.origin != Origin::Confirmed;
    if adds_line {
        batch::with_answers(&lock.read(BATCH)?.unwrap_or_default(), &[&composed.line])?;
    }
    let receipt = Receipt {
        version: receipts::VERSION,
        at: jiff::Timestamp::now(),
        question: question.id.clone(),
        subject: question.subject.clone(),
        round: question.round,
        log_line: question.event.as_ref().map(|event| event.text.clone()),
        line: composed.line.clone(),
        option: composed.option.clone(),
        effect: composed.effect,
        ids: composed.ids.clone(),
        origin: reply.origin.clone(),
        question_sha256: question.sha256(),
        previous_sha256: run.receipts.last_sha256.clone(),
        number: 0,
        is_suspect: false,
    };
    lock.append(RECEIPTS, &serde_json::to_string(&receipt).at_path(RECEIPTS)?)?;
    let finish = || {
        if let Some(set) = question.subject.gaps_tag().and_then(|tag| run.gaps.get(tag)) {
            let mut approval = Approval::in_files(set);
            approval.answer(&question.subject, &question.gaps, composed.effect, &composed.ids);
            write_approval(&lock, set, &approval, composed.effect != Effect::None)?;
        }
        if adds_line {
            replace::edit(&lock, |bytes| batch::with_answers(bytes, &[&composed.line]))
        } else {
            Ok(())
        }
    };
    finish().map_err(|error| Error {
        remedy: format!("The answer is safe in {RECEIPTS}. {}, then run `unitboard restore`", error.remedy),
        ..error
    })?;
    Ok(Answered::Written(composed))
}

/// Writes whichever of the two `approved` files differs. An approval makes both.
fn write_approval(lock: &Lock, set: &GapSet, approval: &Approval, makes_both: bool) -> Result<()> {
    let before = Approval::in_files(set);
    let lines = |items: Vec<&str>| text::join(items.into_iter().map(|item| format!("{item}\n")), "");
    let files = [
        (
            GapFile::ApprovedTopics,
            before.topics != approval.topics,
            lines(approval.topics.iter().map(|topic| &**topic).collect()),
        ),
        (
            GapFile::ApprovedGaps,
            before.ids != approval.ids,
            lines(approval.ids.iter().map(|id| &**id).collect()),
        ),
    ];
    for (file, differs, text) in files {
        let name = file.name(&set.tag);
        if differs || (makes_both && !lock.join(&name).exists()) {
            lock.write(&name, text)?;
        }
    }
    Ok(())
}

/// Merges stranded text, and writes again each answer that has a receipt and no line. Returns those lines.
pub fn restore(dir: &RunDir) -> Result<Vec<String>> {
    let lock = dir.lock()?;
    replace::merge(&lock)?;
    let run = board::read_areas(&lock, &[Area::Log, Area::Specs, Area::Answers, Area::Gaps])?;
    run.batch.sound()?;
    run.receipts.sound()?;
    let questions = Questions::of(&run);
    for set in run.gaps.values().filter(|set| set.errors.is_empty()) {
        let approval = Approval::in_files(set).with_receipts(&questions, &set.tag);
        write_approval(
            &lock,
            set,
            &approval,
            Approval::in_receipts(&questions, &set.tag) != Approval::default(),
        )?;
    }
    let answers = Answers::new(&run);
    let mut lines: Vec<&str> = Vec::new();
    for receipt in answers.missing() {
        if receipt.origin != Origin::Confirmed || !lines.contains(&&*receipt.line) {
            lines.push(&receipt.line);
        }
    }
    if !lines.is_empty() {
        replace::edit(&lock, |bytes| batch::with_answers(bytes, &lines))?;
    }
    Ok(lines.into_iter().map(str::to_owned).collect())
}

/// Appends to the batch what a lead has written to a replaced copy of it.
pub fn merge_stranded(dir: &RunDir) -> Result<()> {
    replace::merge(&dir.lock()?)
}
