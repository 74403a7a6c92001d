//! The coverage statement: what was covered, what was not, and what was found, from the files alone.

use rayon::prelude::*;

use crate::board::Board;
use crate::rules::findings::{self, Finding};
use crate::rules::gaps::{self, Approval};
use crate::rules::launch::Bars;
use crate::rules::release::Vouched;
use crate::rules::states::{self, CheckerState, UnitState};
use crate::rules::{drafts, holds, ledger};
use crate::rundir::config::Method;
use crate::rundir::journal::Attempt;
use crate::rundir::log::{Event, Kind};
use crate::rundir::markdown::plain;
use crate::rundir::receipts::Subject;
use crate::rundir::specs::Pointers;
use crate::rundir::sums::{Record, Verdict};
use crate::rundir::{Class, Error, Id, Result, RunDir, text};

pub const FILE: &str = "COVERAGE.md";

/// Writes the statement, unless a fault in the files leaves its numbers in doubt. Returns it.
pub fn write(dir: &RunDir) -> Result<String> {
    let lock = dir.lock()?;
    let board = load(&lock)?;
    let statement = statement(&board);
    crate::board::discard(board);
    lock.write(FILE, &statement)?;
    Ok(statement)
}

/// The run, unless the ledger would refuse it.
pub fn load(dir: &RunDir) -> Result<Board> {
    let board = Board::load(dir)?;
    doubts(&board).into_iter().next().map_or(Ok(board), Err)
}

fn doubts(board: &Board) -> Vec<Error> {
    let mut errors = board.run.log.errors.clone();
    errors.extend(Record::Inputs.errors(&board.inputs.verdict));
    errors.extend(Record::Work.errors(&board.work_record.verdict));
    errors.extend(board.run.work.errors().cloned());
    errors
}

/// Passes when coverage can be claimed on the ledger.
pub fn claimable(board: &Board) -> Result<()> {
    let run = &board.run;
    doubts(board).into_iter().next().map_or(Ok(()), Err)?;
    board.total.ledger.clean(ledger::awaited(&run.work, &run.log, &run.reports))
}

/// The statement, as Markdown.
pub fn statement(board: &Board) -> String {
    let parts: [fn(&Board) -> Vec<String>; 9] = [
        |board| vec![opening(board)],
        stopped,
        held,
        unaccounted,
        not_used,
        checkers,
        corrections,
        left_open,
        gap_lines,
    ];
    let with_line = |found: Finding| (found.verdict, finding(&found));
    let (parts, mut found): (Vec<_>, Vec<_>) = rayon::join(
        || parts.par_iter().with_max_len(1).map(|part| part(board)).collect(),
        || {
            findings::of(&board.run, &board.verifiers)
                .into_par_iter()
                .with_min_len(512)
                .map(with_line)
                .collect()
        },
    );
    let [opening, stopped, held, unaccounted, not_used, checkers, corrections, left_open, gaps] =
        parts.try_into().unwrap_or_default();
    let mut page = format!("# Coverage of {}\n\n{}\n", plain(&board.dir.name()), opening.concat());
    let mut sections = vec![
        ("Stopped", true, stopped),
        ("Held", true, held),
        ("Unaccounted", true, unaccounted),
        ("Counted as reported, and not used", false, not_used),
        ("Verifier and critic stops and no-results", true, checkers),
    ];
    let verdicts = [
        ("Findings confirmed", "CONFIRMED"),
        ("Findings partly confirmed", "PARTLY"),
        ("Findings with an unclear verdict", "unclear"),
        ("Findings left unverified", "unverified"),
        ("Findings refuted", "REFUTED"),
    ];
    for (title, verdict) in verdicts {
        let lines =
            found.iter_mut().filter(|(word, _)| *word == verdict).map(|(_, line)| std::mem::take(line));
        sections.push((title, verdict == "CONFIRMED", lines.collect()));
    }
    sections.push(("Corrections from the critics", false, corrections));
    sections.push(("What the units could not determine", false, left_open));
    sections.push(("Gaps sent to the owner", true, gaps));
    let accepted = super::repo::accepted(&board.dir).iter().map(|line| plain(line)).collect();
    sections.push(("Changes to the repository during the job", false, accepted));
    let open = board.questions.all.iter().filter(|question| question.needs_owner());
    let open = open.map(|question| format!("{}: {}", plain(&question.id), plain(&question.title)));
    sections.push(("Waiting for the owner", false, open.collect()));
    for (title, is_shown_empty, lines) in sections {
        if !lines.is_empty() {
            page += &format!("\n## {title} ({})\n\n- {}\n", lines.len(), lines.join("\n- "));
        } else if is_shown_empty {
            page += &format!("\n## {title}\n\nNone.\n");
        }
    }
    page
}

fn opening(board: &Board) -> String {
    let (run, ledger) = (&board.run, board.total.ledger);
    let is_checked =
        [&board.inputs, &board.work_record].iter().all(|record| record.verdict != Verdict::NotChecked);
    let mut unused: Vec<Id> = findings::not_used(run).into_iter().map(|overlap| overlap.unit).collect();
    unused.dedup();
    unused.retain(|id| states::is_usable(run, id, states::unit(run, id)));
    let covered = board.total.usable - unused.len().min(board.total.usable);
    let claim = match claimable(board) {
        _ if !is_checked || !board.has_bodies => {
            "The files are still being read, so nothing is claimed yet.".to_owned()
        }
        Err(error) => format!("**Coverage cannot be claimed:** {}", plain(&error.to_string())),
        Ok(()) if covered == ledger.specs => {
            "**Every unit is covered.** Both checksum records match.".to_owned()
        }
        Ok(()) => {
            "**Coverage is partial,** and every unit is accounted for below. Both checksum records match."
                .to_owned()
        }
    };
    let units = text::count(ledger.specs, "unit");
    let mut opening =
        format!("{claim}\n\n{covered} of {units} have a whole report that can be used.\n\n    {ledger}");
    let unsaved = without_summary(board);
    if !unsaved.is_empty() {
        opening +=
            "\n\nThese units have no saved summary, so any claim of theirs that has no verifier's file is ";
        opening += &format!("unverified, and is not listed: {unsaved}.");
    }
    let unread = drafts::listing(uncriticised(board));
    if !unread.is_empty() && run.config.method == Method::Review {
        opening += &format!("\n\nNo accuracy critic is on record as having read these reports: {unread}.");
    }
    opening
}

/// The usable units that no accuracy critic has read to the end since they last ran.
fn uncriticised(board: &Board) -> impl Iterator<Item = &Id> {
    let run = &board.run;
    let mut read_at = foldhash::HashMap::default();
    for (_, attempt) in finished_critics(board).filter(|(id, _)| id.starts_with("X-accuracy-")) {
        for unit in attempt.start.iter().flat_map(|start| &start.reads) {
            let at = read_at.entry(unit).or_default();
            *at = attempt.at().max(*at);
        }
    }
    let usable = units(board).filter(|(_, unit)| unit.is_usable).map(|(id, _)| id);
    usable.filter(move |id| {
        read_at.get(id).is_none_or(|&at| run.attempt(id).is_some_and(|(_, attempt)| attempt.at() > at))
    })
}

fn finished_critics(board: &Board) -> impl Iterator<Item = (&Id, &Attempt)> {
    let done = board.critics.iter().filter(|id| states::checker(&board.run, id).0 == CheckerState::Done);
    done.filter_map(|id| Some((id, board.run.attempt(id)?.1)))
}

/// The strings in one list of a saved summary.
fn listed(attempt: &Attempt, field: &str) -> impl Iterator<Item = String> + use<> {
    attempt.summary().map(|summary| summary.list(field)).into_iter().flatten()
}

fn corrections(board: &Board) -> Vec<String> {
    let line = |critic: &Id, words: &str| {
        let apart = if holds::names_stop(&board.run, words) {
            ", unchecked, since it cites stopped work"
        } else {
            ""
        };
        format!("{} ({}{apart})", plain(words), plain(critic))
    };
    let critics = finished_critics(board);
    critics
        .flat_map(|(id, attempt)| listed(attempt, "corrections").map(move |words| line(id, &words)))
        .collect()
}

fn left_open(board: &Board) -> Vec<String> {
    let usable = units(board).filter(|(_, unit)| unit.is_usable);
    let saved = usable.filter_map(|(id, _)| Some((id, board.run.attempt(id)?.1)));
    let points =
        saved.flat_map(|(id, attempt)| listed(attempt, "open").map(move |point| (id, plain(&point))));
    let says_something = |point: &str| !matches!(&*point.trim_end_matches('.').to_lowercase(), "" | "none");
    points.filter(|(_, point)| says_something(point)).map(|(id, point)| format!("{id}: {point}")).collect()
}

/// The usable units whose claims are not on record, as a short list.
pub(super) fn without_summary(board: &Board) -> String {
    let usable = units(board).filter(|(_, unit)| unit.is_usable).map(|(id, _)| id);
    drafts::listing(
        usable.filter(|id| board.run.attempt(id).is_none_or(|(_, attempt)| attempt.summary().is_none())),
    )
}

fn left_undone(board: &Board, id: &Id) -> String {
    drafts::consequence(&board.run, id).map_or_default(|words| format!(" {}", plain(&words)))
}

/// Where the question on a log line stands.
fn asked(board: &Board, event: &Event) -> String {
    let unit = event.id.clone();
    let subject = match &event.kind {
        Kind::Stop(n) => Subject::Stop { n: *n, unit },
        Kind::Held(reason) => Subject::Held { unit, reason: reason.clone() },
        _ => Subject::NoResult { unit },
    };
    let question = board.questions.about(&subject);
    match question.map(|question| (question, &question.answer)) {
        Some((question, Some(answer))) => {
            format!(" Answer to {} ({}): \"{}\"", question.id, answer.origin(), plain(&answer.words()))
        }
        Some((question, None)) => {
            format!(" {} waits for the owner.", question.under.as_ref().unwrap_or(&question.id))
        }
        None => String::new(),
    }
}

fn stopped(board: &Board) -> Vec<String> {
    let run = &board.run;
    let unused = findings::not_used(run);
    let rescoped = run.work.specs().filter_map(|spec| match &spec.pointers {
        Pointers::Owner { answer, scope, .. } => {
            Some((answer.as_str(), format!("{}, \"{}\"", spec.id, plain(scope))))
        }
        _ => None,
    });
    let rescoped: foldhash::HashMap<&str, String> = rescoped.collect();
    let mut lines = Vec::new();
    for (n, event) in run.log.stops().filter(|(_, event)| event.id.class() == Class::Unit) {
        let id = &event.id;
        let mut line = format!("{id}: {n} ({}).", event.place());
        if let Some(report) = run.report(id) {
            let extent =
                if report.is_whole() && report.stopped_line().is_none() { "whole" } else { "partial" };
            line += &format!(" Its {extent} report counts as reported, and is not used.");
        }
        line += &left_undone(board, id);
        let over = unused.iter().filter(|overlap| overlap.stop == n).map(|overlap| &overlap.unit);
        let lists = [
            ("Reported over the same pointers, and not used", text::join(over, ", ")),
            ("Read it as clean", text::join(holds::readers_of(run, id), ", ")),
            ("Re-scoped by the owner as", text::join(rescoped.get(&*n.to_string()), "")),
        ];
        line.extend(
            lists.iter().filter(|(_, ids)| !ids.is_empty()).map(|(label, ids)| format!(" {label}: {ids}.")),
        );
        lines.push(line + &asked(board, event));
    }
    lines
}

fn units(board: &Board) -> impl Iterator<Item = (&Id, &crate::board::Unit)> {
    board.run.work.specs().map(|spec| &spec.id).zip(&board.units)
}

fn held(board: &Board) -> Vec<String> {
    let line = |(id, unit): (&Id, &crate::board::Unit)| {
        let event = board.run.log.hold_of(id).filter(|_| unit.counted.held)?;
        let reason = plain(event.field("reason").unwrap_or("no reason given"));
        let ran = if unit.counted.reported { " It ran while held: its report is not used." } else { "" };
        Some(format!(
            "{id}: {reason} ({}).{ran}{}{}",
            event.place(),
            left_undone(board, id),
            asked(board, event)
        ))
    };
    units(board).filter_map(line).collect()
}

fn unaccounted(board: &Board) -> Vec<String> {
    let log = &board.run.log;
    let bars = Bars::of(&board.run, &board.questions, Vouched::ByLead).unwrap_or_default();
    let line = |(id, _): (&Id, _)| match (log.no_result_of(id), bars.on(id), log.of(id).next_back()) {
        (Some(event), ..) => {
            format!("{id}: no result ({}).{}{}", event.place(), left_undone(board, id), asked(board, event))
        }
        (_, Some(bar), _) => {
            format!("{id}: not run, since {}.{}", plain(&bar.problem), left_undone(board, id))
        }
        (.., Some(event)) if matches!(event.kind, Kind::Released(_)) => {
            format!("{id}: released ({}), and not yet run.", event.place())
        }
        _ => format!("{id}: no report, and no logged cause."),
    };
    units(board).filter(|(_, unit)| unit.counted.is_unaccounted()).map(line).collect()
}

fn not_used(board: &Board) -> Vec<String> {
    let run = &board.run;
    let doubtful = units(board).filter(|(_, unit)| unit.counted.reported && !unit.is_usable);
    let why = |(id, unit): (&Id, &crate::board::Unit)| {
        let why = match unit.state {
            UnitState::Reported => "it says STOPPED, and the log has no stop for it",
            UnitState::Writing => "it has no OPEN: section",
            UnitState::NoResult => "its no-result is not released",
            UnitState::Unknown => "it cannot be read",
            _ => return None,
        };
        Some(format!("{id}: {why}."))
    };
    let overlapping = findings::not_used(run)
        .into_iter()
        .map(|overlap| format!("{}: it shares pointers with the stopped {}.", overlap.unit, overlap.stopped));
    doubtful.filter_map(why).chain(overlapping).collect()
}

fn checkers(board: &Board) -> Vec<String> {
    let run = &board.run;
    let line = |id: &Id| {
        let (state, place) = states::checker(run, id);
        let last = run.log.of(id).next_back();
        let state = match state {
            CheckerState::Stopped if last.is_none() && id.class() == Class::Verifier => "counts as stopped",
            CheckerState::Stopped | CheckerState::NoResult | CheckerState::Held => state.word(),
            CheckerState::Pending if last.is_some() => "released, and not yet run",
            _ => return None,
        };
        let place = place.or(last.map(Event::place))?;
        Some(format!("{}: {state} ({}).{}", plain(id), plain(&place.to_string()), left_undone(board, id)))
    };
    board.verifiers.iter().chain(&board.critics).filter_map(line).collect()
}

fn finding(finding: &Finding) -> String {
    let Finding { unit, verifier, .. } = finding;
    let claim = finding.claim.as_deref().map_or_else(|| "the claim's text is not saved".to_owned(), plain);
    let state =
        if finding.verdict == "unverified" { format!(", {}", finding.state.word()) } else { String::new() };
    let unused = if finding.is_used { "" } else { " Its unit's report is not used." };
    format!("{unit}: {claim} ({verifier}{state}).{unused}")
}

fn gap_lines(board: &Board) -> Vec<String> {
    let run = &board.run;
    let mut lines = Vec::new();
    for set in run.gaps.values() {
        let approval = Approval::in_receipts(&board.questions, &set.tag);
        for gap in &set.gaps {
            let fate = match gaps::apart_because(set, gap) {
                _ if run.work.get(&gap.id).is_some() => {
                    format!("now a unit, {}", states::unit(run, &gap.id).word())
                }
                _ if approval.derives(set, gap) => "approved, and not yet derived".to_owned(),
                Some(why) => why,
                None => "not approved".to_owned(),
            };
            let title = if gap.title.is_empty() { &gap.question } else { &gap.title };
            lines.push(format!("{} ({}; {fate}): {}", gap.id, plain(&gap.topic), plain(title)));
        }
    }
    lines
}
