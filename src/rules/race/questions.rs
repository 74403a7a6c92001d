//! What the `race` method asks the owner. The last option of each question is the one that does nothing.

use super::Score;
use crate::rules::decisions::Decision;
use crate::rundir::race::{Phase, RECORD};
use crate::rundir::{Id, text};

/// The options are the tied attempts, in order. Each comes with its saved diff.
pub fn tie(phase: &Phase, round: usize, tied: &[(&Score, &str)]) -> Decision {
    let size = tied.first().map_or_default(|(score, _)| score.size(phase));
    let takes: Vec<_> = tied.iter().map(|(score, _)| format!("take {}", score.id)).collect();
    Decision::on_files(
        format!("tie-{}-{round}-{}", phase.name, tied.len()),
        format!("Round {round} of {} is a tie", phase.name),
        vec![format!(
            "{} are correct and different, at {size} each.",
            text::join(tied.iter().map(|(score, _)| &score.id), " and ")
        )],
        tied.iter().map(|(_, diff)| (*diff).to_owned()).collect(),
        &takes.iter().map(String::as_str).chain(["stop here"]).collect::<Vec<_>>(),
    )
}

/// `logs` hold the output of the commands that failed. With no round left, the owner can only take note.
pub fn no_winner<'a>(
    phase: &Phase,
    round: usize,
    scores: impl Iterator<Item = &'a Score>,
    logs: Vec<String>,
    is_last: bool,
) -> Decision {
    let fault =
        |score: &Score| format!("{}: {}.", score.id, text::join(score.faults(), "; ").trim_end_matches('.'));
    let next = if is_last {
        "No further round may run. The attempts' branches stay."
    } else {
        "Nothing has been picked."
    };
    Decision::on_files(
        format!("no-winner-{}-{round}", phase.name),
        format!("Round {round} of {} has no correct attempt", phase.name),
        scores.map(fault).chain([next.to_owned()]).collect(),
        [logs, vec![RECORD.to_owned()]].concat(),
        if is_last { &["stop here"] } else { &["run another round, with my words", "stop here"] },
    )
}

pub fn credential(id: &Id, path: &str, branch: &str) -> Decision {
    Decision::on_files(
        format!("credential-{id}"),
        format!("{id} would win, but holds a credential file"),
        vec![format!(
            "It adds or changes {path}, so it cannot be picked. The file is on {branch}: if it is real, revoke it."
        )],
        vec![id.report_name()],
        &["rank the round without it", "stop here"],
    )
}

/// `results` has a line for each phase.
pub fn accept(branch: &str, results: &[String], diffs: &[String]) -> Decision {
    Decision::on_files(
        "accept".to_owned(),
        "The race has a result".to_owned(),
        results
            .iter()
            .cloned()
            .chain([format!("It is on {branch}. The other attempts' branches stay until you accept it.")])
            .collect(),
        [diffs, &[RECORD.to_owned()]].concat(),
        &["accept it, and delete the other attempts' branches", "keep every branch"],
    )
}
