//! The reports and notes by which the dashboard shows a task. All of them follow from its history.

use foldhash::HashMap;
use jiff::Timestamp;

use super::desk::Desk;
use crate::board::{self, Area};
use crate::rules::task::ladder::{self, Need, Standing};
use crate::rules::task::proof::{self, Found, State};
use crate::rules::task::review;
use crate::rundir::agent::{Outcome, Usage};
use crate::rundir::journal::{End, Note, Record, Tone};
use crate::rundir::task::contract::Criterion;
use crate::rundir::task::{Stage, Task, word};
use crate::rundir::{AtPath, Id, QuestionId, Result, report, text};

const SELF_AUDIT: &str = "self-audit";

/// An agent's or a command's text, set off so that no line of it can pass for a section or an instruction.
pub fn quoted(text: &str) -> impl Iterator<Item = String> {
    text.trim_end().lines().map(|line| format!("│ {line}").trim_end().to_owned())
}

fn report(verdict: &str, evidence: &str, body: &str) -> String {
    let body = text::join(quoted(body).map(|line| line + "\n"), "");
    format!("VERDICT: {verdict}\n\nEVIDENCE: {evidence}\n{body}\nOPEN: none\n")
}

/// A criterion, the state of its proof, and what that rests on.
pub fn proof_line(criterion: &Criterion, found: &Found<'_>) -> String {
    let basis = found.proof.map(|proof| {
        let by = match &proof.command {
            Some(argv) => {
                let typed =
                    || shlex::try_join(argv.iter().map(String::as_str)).unwrap_or_else(|_| argv.join(" "));
                let fixed = criterion.command.clone().filter(|fixed| argv.last() == Some(fixed));
                format!("`{}`", fixed.unwrap_or_else(typed))
            }
            None => proof.evidence.file.clone(),
        };
        let recording = proof.recording.as_ref().map(|kept| format!(", recorded in {}", kept.file));
        let failure = proof.failure.as_ref().map(|why| format!(": {why}"));
        format!(
            " ({by}{} on tree {}{})",
            recording.unwrap_or_default(),
            text::cut(&proof.tree, 10),
            failure.unwrap_or_default()
        )
    });
    let Criterion { id, text, class, .. } = criterion;
    text::one_line(&format!(
        "{id} {}, {}: {text}{}",
        found.state.word(),
        word(class),
        basis.unwrap_or_default()
    ))
}

fn verdict(task: &Task, stage: Stage, artifact: &str) -> String {
    match stage {
        Stage::Intake => {
            format!("{}, {}: {}", word(&task.brief.profile), word(&task.brief.risk), task.brief.title)
        }
        Stage::Frame => "the owner confirmed the problem".to_owned(),
        Stage::Plan => "the owner accepted the contract".to_owned(),
        Stage::Review if review::is_overruled(task) => "the owner overruled the findings".to_owned(),
        Stage::Review => {
            format!("reviewed: {}", text::join([SELF_AUDIT].into_iter().chain(review::rungs(task)), ", "))
        }
        Stage::Verify => format!("{0} of {0} proven", proof::standings(task).len()),
        Stage::Handoff => "handed off".to_owned(),
        _ => text::abridged(&text::one_line(text::cut(artifact, 400)), 80).into_owned(),
    }
}

fn waiting(need: &Need, asked: Option<&QuestionId>) -> String {
    match (need, asked) {
        (_, Some(question)) => format!("waits for you: {question}"),
        (Need::SentBack(_), _) => "sent back".to_owned(),
        (Need::Reviewers, _) => "reviewers are due".to_owned(),
        (Need::Findings(found), _) => format!("{} to fix", text::count(found.len(), "finding")),
        _ => "the agent is here".to_owned(),
    }
}

/// Each id's report, or `None` for one that has to have none, and its note.
type Row = (Id, Option<String>, Note);

fn stage_row(task: &Task, stage: Stage, here: Option<String>, diff: Option<&String>) -> Result<Row> {
    if !task.brief.profile.runs(stage) {
        let why = format!("the {} profile does not run it", word(&task.brief.profile));
        let note = Note { headline: "skipped".to_owned(), ..Note::default() };
        return Ok((stage.id(), Some(report("skipped", &why, "")), note));
    }
    let name = stage.artifact();
    let artifact = task.dir.read_text(&name)?;
    let diff = diff.filter(|_| matches!(stage, Stage::Implement | Stage::Review));
    let files = artifact.as_ref().map(|_| &name).into_iter().chain(diff).cloned().collect();
    let proofs = if stage == Stage::Verify { proof::standings(task) } else { Vec::new() };
    let lines: Vec<String> = proofs.iter().map(|(criterion, found)| proof_line(criterion, found)).collect();
    if !ladder::has_passed(task, stage) {
        return Ok((
            stage.id(),
            None,
            Note { headline: here.unwrap_or_default(), tone: Tone::Attention, lines, files },
        ));
    }
    let headline = verdict(task, stage, artifact.as_deref().unwrap_or_default());
    let text = match artifact {
        Some(artifact) => report(&headline, &name, &artifact),
        None => report(&headline, "the journal", &lines.join("\n")),
    };
    Ok((stage.id(), Some(text), Note { headline, lines: Vec::new(), files, ..Note::default() }))
}

fn proof_rows(task: &Task) -> impl Iterator<Item = Row> {
    proof::standings(task).into_iter().zip(1..).filter_map(|((criterion, found), n)| {
        let files: Vec<String> = found.proof?.kept().map(|kept| kept.file.clone()).collect();
        let verdict = match found.state {
            State::Proven => "CONFIRMED",
            State::Failed => "REFUTED",
            State::Unrecorded => "PARTLY",
            lapsed => lapsed.word(),
        };
        let body = format!("{}\nScenario: {}", proof_line(&criterion, &found), criterion.scenario);
        let text = report(verdict, &files.join(", "), &body);
        let headline = format!("{} {}: {}", criterion.id, found.state.word(), criterion.text);
        Some((
            Id::verifier(&Stage::Verify.id(), n),
            Some(text),
            Note { headline, lines: Vec::new(), files, ..Note::default() },
        ))
    })
}

pub fn update(
    desk: &mut Desk,
    standing: &Standing,
    asked: Option<&QuestionId>,
    diff: Option<String>,
) -> Result<()> {
    let (task, lock) = (&desk.task, &desk.lock);
    let run = board::read_areas(lock, &[Area::Journals])?;
    let mut rows: Vec<Row> = proof_rows(task).collect();
    let lapsed = report::list(
        lock,
        |id| id.verifies().is_some() && !rows.iter().any(|(row, ..)| row == id),
        Vec::with_capacity,
    )?;
    rows.extend(lapsed.into_iter().map(|(id, _)| (id, None, Note::default())));
    for stage in Stage::all() {
        let here = match standing {
            Standing::At(at, need) if *at == stage => Some(waiting(need, asked)),
            Standing::Abandoned(_) => Some("abandoned".to_owned()),
            _ => None,
        };
        rows.push(stage_row(task, stage, here, diff.as_ref())?);
    }
    let (mut records, mut notes, current) = (Vec::new(), HashMap::default(), review::round(task));
    for round in 1..=review::rounds(task).len() {
        let audit = review::reviewer(SELF_AUDIT, round);
        let lapse = if Some(round) == current { "" } else { ", on earlier code" };
        notes.insert(audit.clone(), Note { headline: format!("by the agent{lapse}"), ..Note::default() });
        if run.attempt(&audit).is_none() {
            let name = Stage::Review.artifact();
            lock.write(
                &audit.report_name(),
                report(
                    "the agent audited its own change",
                    &name,
                    &lock.read_text(&name)?.unwrap_or_default(),
                ),
            )?;
            let outcome = Outcome::Result { summary: serde_json::json!({}).into() };
            records.push(Record::Ended(End {
                id: audit,
                at: Timestamp::now(),
                outcome,
                usage: Usage::default(),
            }));
        }
        for id in review::rungs(task).map(|rung| review::reviewer(rung, round)) {
            let Some(findings) = review::findings(task, &id) else { continue };
            let headline = format!("{}{lapse}", text::count(findings.len(), "finding"));
            notes.insert(
                id,
                Note { headline, lines: findings.to_vec(), files: Vec::new(), ..Note::default() },
            );
        }
    }
    for (id, text, note) in rows.into_iter().filter(|(id, ..)| ladder::bar(task, id).is_none()) {
        let name = id.report_name();
        match (lock.read(&name)?, text) {
            (old, Some(new)) if old.as_deref() != Some(new.as_bytes()) => lock.write(&name, new)?,
            (Some(_), None) => std::fs::remove_file(lock.join(&name)).at_path(&name)?,
            _ => {}
        }
        notes.insert(id, note);
    }
    let changed = notes.into_iter().filter(|(id, note)| run.note(id).unwrap_or(&Note::default()) != note);
    records.extend(changed.map(|(id, note)| Record::Note { id, note }));
    records.into_iter().for_each(|record| desk.journal(record));
    Ok(())
}
