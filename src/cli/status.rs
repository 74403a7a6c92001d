//! `status`: the dashboard's facts as text or JSON.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use serde::Serialize;

use super::output;
use crate::board::Board;
use crate::board::warnings::Warning;
use crate::rules::ledger::Ledger;
use crate::rules::questions::{Opt, Question};
use crate::rules::states::{self, Activity, CheckerState, UnitState};
use crate::rules::steps;
use crate::rundir::journal::Spend;
use crate::rundir::receipts::{Effect, Subject};
use crate::rundir::sums::Verdict;
use crate::rundir::{Id, Place, QuestionId, Result, RunDir, Tag, text};

/// How many questions and warnings the text lists before it counts the rest.
const LISTED: usize = 40;

#[derive(Serialize)]
struct Status<'a> {
    version: u32,
    ledger: Ledger,
    usable: usize,
    inputs: &'static str,
    work_list: &'static str,
    clusters: Vec<ClusterRow<'a>>,
    units: Vec<UnitRow<'a>>,
    verifiers: Vec<CheckerRow<'a>>,
    critics: Vec<CheckerRow<'a>>,
    questions: Vec<QuestionRow<'a>>,
    launches: Vec<LaunchRow<'a>>,
    warnings: Vec<Warning>,
}

#[derive(Serialize)]
struct ClusterRow<'a> {
    name: &'a str,
    specs: usize,
    reported: usize,
    usable: usize,
}

#[derive(Serialize)]
struct UnitRow<'a> {
    id: &'a Id,
    state: UnitState,
    cluster: &'a str,
    cause: Place,
    #[serde(skip_serializing_if = "Option::is_none")]
    activity: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'a str>,
}

#[derive(Serialize)]
struct CheckerRow<'a> {
    id: &'a Id,
    state: CheckerState,
    cause: Option<Place>,
    #[serde(skip_serializing_if = "Option::is_none")]
    claim: Option<&'a str>,
}

#[derive(Serialize)]
struct QuestionRow<'a> {
    id: &'a QuestionId,
    answered: bool,
    needs_owner: bool,
    title: &'a str,
    subject: &'a Subject,
    place: &'a Place,
    options: &'a [Opt],
    recommendation: Option<&'a str>,
    depends_on: &'a [QuestionId],
    gaps: &'a [Id],
    answer: Option<AnswerRow>,
    next_step: Option<String>,
    /// Overlap holds that are answered under this stop.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    holds: Vec<QuestionRow<'a>>,
}

#[derive(Serialize)]
struct AnswerRow {
    words: String,
    origin: String,
    effect: Option<Effect>,
    place: Place,
}

#[derive(Serialize)]
struct LaunchRow<'a> {
    tag: &'a Tag,
    state: &'static str,
    paused: Option<&'a str>,
    running: usize,
    ended: usize,
    spent: Spend,
}

fn record_word(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::Matches => "ok",
        Verdict::Differs(_) => "changed",
        Verdict::NotRecorded => "not recorded",
        Verdict::NotChecked | Verdict::Unreadable(_) => "unknown",
    }
}

impl<'a> Status<'a> {
    fn of(board: &'a Board) -> Self {
        let (run, work) = (&board.run, &board.run.work);
        let cluster =
            |(cluster, tally): (&'a std::sync::Arc<crate::rundir::specs::Cluster>, &crate::board::Tally)| {
                ClusterRow {
                    name: cluster.name(),
                    specs: tally.ledger.specs,
                    reported: tally.ledger.reported,
                    usable: tally.usable,
                }
            };
        let unit = |(number, unit): (usize, &crate::board::Unit)| {
            let id = &work.spec(number).id;
            let activity = states::activity(run, id).map(|activity| match activity {
                Activity::Queued(_) => "queued",
                Activity::Running(..) => "running",
                Activity::Interrupted(_) => "interrupted",
            });
            let (cluster, note) =
                (work.clusters[work.cluster_of(number)].name(), run.note(id).map(|note| &*note.headline));
            UnitRow { id, state: unit.state, cluster, cause: states::unit_cause(run, id), activity, note }
        };
        let checker = |id: &'a Id| {
            let (state, cause) = states::checker(run, id);
            CheckerRow { id, state, cause, claim: states::claim(run, id) }
        };
        let launch = |(tag, journal): (&'a Tag, &'a crate::rundir::journal::Journal)| LaunchRow {
            tag,
            state: match (journal.finished, journal.is_live, &journal.paused) {
                (Some(_), ..) => "finished",
                (_, _, Some(_)) => "paused",
                (_, true, _) => "running",
                _ => "interrupted",
            },
            paused: journal.paused.as_deref(),
            running: journal.agents.in_flight().count(),
            ended: journal.agents.ended,
            spent: journal.agents.spent,
        };
        let (nested, top): (Vec<_>, Vec<_>) =
            board.questions.all.iter().partition(|question| question.under.is_some());
        Self {
            version: 1,
            ledger: board.total.ledger,
            usable: board.total.usable,
            inputs: record_word(&board.inputs.verdict),
            work_list: record_word(&board.work_record.verdict),
            clusters: work.clusters.iter().zip(&board.clusters).map(cluster).collect(),
            units: board.units.par_iter().with_min_len(1024).enumerate().map(unit).collect(),
            verifiers: board.verifiers.par_iter().with_min_len(1024).map(checker).collect(),
            critics: board.critics.iter().map(checker).collect(),
            questions: top.into_iter().map(|question| QuestionRow::of(board, question, &nested)).collect(),
            launches: run.journals.iter().map(launch).collect(),
            warnings: board.warnings(SystemTime::now(), Duration::ZERO),
        }
    }
}

impl<'a> QuestionRow<'a> {
    fn of(board: &'a Board, question: &'a Question, nested: &[&'a Question]) -> Self {
        let holds = nested.iter().filter(|held| held.under.as_ref() == Some(&question.id));
        Self {
            id: &question.id,
            answered: question.answer.is_some(),
            needs_owner: question.needs_owner(),
            title: &question.title,
            subject: &question.subject,
            place: &question.place,
            options: &question.options,
            recommendation: question.recommendation.as_deref(),
            depends_on: &question.depends_on,
            gaps: &question.gaps,
            answer: question.answer.as_ref().map(|answer| AnswerRow {
                words: answer.words(),
                origin: answer.origin(),
                effect: answer.receipt().map(|receipt| receipt.effect),
                place: answer.place(),
            }),
            next_step: steps::next(&board.run, &board.questions, question).map(|step| step.label()),
            holds: holds.map(|held| Self::of(board, held, &[])).collect(),
        }
    }
}

fn counted<'a>(words: impl Iterator<Item = (&'a str, usize)>) -> String {
    let listed = text::join(words.filter(|&(_, n)| n > 0).map(|(word, n)| format!("{n} {word}")), ", ");
    if listed.is_empty() { "none".to_owned() } else { listed }
}

fn section(
    out: &mut String,
    heading: &str,
    lines: impl ExactSizeIterator<Item = String>,
) -> std::fmt::Result {
    let total = lines.len();
    if total > 0 {
        writeln!(out, "\n{heading} ({total})")?;
    }
    lines.take(LISTED).try_for_each(|line| writeln!(out, "  {line}"))?;
    if total > LISTED {
        writeln!(out, "  and {} more; --json lists them all", total - LISTED)?;
    }
    Ok(())
}

fn as_text(board: &Board) -> Result<String, std::fmt::Error> {
    let (mut out, ledger) = (String::new(), board.total.ledger);
    let checkers = |ids: &[Id]| {
        let mut words = BTreeMap::new();
        ids.iter().for_each(|id| *words.entry(states::checker(&board.run, id).0.word()).or_default() += 1);
        counted(words.into_iter())
    };
    writeln!(
        out,
        "{}: {}/{} reported, {} usable",
        board.dir.name(),
        ledger.reported,
        ledger.specs,
        board.total.usable
    )?;
    writeln!(out, "ledger     {ledger}")?;
    writeln!(
        out,
        "records    inputs {}, work list {}",
        record_word(&board.inputs.verdict),
        record_word(&board.work_record.verdict)
    )?;
    writeln!(
        out,
        "units      {}",
        counted(UnitState::ALL.iter().map(|&state| (state.word(), board.total.count(state))))
    )?;
    writeln!(out, "verifiers  {}", checkers(&board.verifiers))?;
    writeln!(out, "critics    {}", checkers(&board.critics))?;
    if !board.run.journals.is_empty() {
        writeln!(
            out,
            "spent      {}",
            board.run.journals.values().map(|journal| journal.agents.spent).sum::<Spend>()
        )?;
    }
    let questions = board.questions.in_order().into_iter().map(|at| &board.questions.all[at]);
    let open: Vec<_> = questions.filter(|question| question.needs_owner()).collect();
    section(
        &mut out,
        "For the owner",
        open.iter().map(|question| format!("{:4} {}", question.id, question.topic())),
    )?;
    section(
        &mut out,
        "Warnings",
        board.warnings(SystemTime::now(), Duration::ZERO).iter().map(Warning::to_string),
    )?;
    Ok(out)
}

pub fn print(dir: &RunDir, json: bool) -> Result<()> {
    let board = Board::load(dir)?;
    let printed = if json {
        output::json(&Status::of(&board))
    } else {
        output::say(as_text(&board).unwrap_or_default().trim_end())
    };
    crate::board::discard(board);
    printed
}
