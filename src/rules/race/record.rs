//! A race in words: its objectives for prompts, and its rounds for the record.

use super::Score;
use crate::rules::partition::standing::cell;
use crate::rundir::race::Phase;
use crate::rundir::text;

pub const TABLE: &str = "| Attempt | Result | Size | Tip | Hint |\n|---|---|---|---|---|\n";

/// The objective, its numbered acceptance items and its limits.
pub fn objective(phase: &Phase, protected: &[String]) -> String {
    let items =
        phase.accept.iter().zip(1..).map(|(item, n): (_, usize)| format!("\nAcceptance item {n}: {item}"));
    let limit = match &phase.document {
        Some(document) => format!("\nThe attempt is the document {document}, and changes no other file."),
        None if protected.is_empty() => String::new(),
        None => format!("\nThese files may not be changed: {}", protected.join(", ")),
    };
    format!("Objective: {}{}{limit}", phase.objective.trim(), items.collect::<String>())
}

/// `correct`, or the first thing that keeps it from being so.
fn result(score: &Score) -> &str {
    score.faults().next().map_or("correct", String::as_str)
}

pub fn row(phase: &Phase, score: &Score, tip: &str, hint: &str) -> String {
    format!("| {} | {} | {} | {tip} | {} |\n", score.id, cell(result(score)), score.size(phase), cell(hint))
}

/// Who won a round, and how that compares with the best before it.
pub fn choice(phase: &Phase, winner: &Score, best: Option<&Score>) -> String {
    let (id, size) = (&winner.id, winner.size(phase));
    let Some(best) = best else { return format!("chose {id}: {size}, the best correct attempt") };
    let against = format!("against {} for {}", best.size(phase), best.id);
    match (winner.replaces(best, phase), winner.gains_on(best, phase)) {
        (true, _) => format!("chose {id}: {size}, {against}"),
        (false, true) => {
            format!("kept {}: {id} gains in one way and loses in another, at {size} {against}", best.id)
        }
        (false, false) => format!("no gain: {id} has {size}, {against}"),
    }
}

/// A warning for the acceptance items that a winner does not meet.
pub fn unmet(phase: &Phase, score: &Score) -> Option<String> {
    let unmet: Vec<_> =
        phase.accept.iter().zip(1..).filter(|(_, n)| !score.met.contains(n)).map(|(item, _)| item).collect();
    (!unmet.is_empty()).then(|| format!("NOT MET: {}", text::join(unmet, "; ")))
}
