//! What the `partition` method asks the owner. The last option of each question is the one that does nothing.

use crate::rules::decisions::Decision;
use crate::rundir::partition::{self, OVERLAPS, SCOPES, Scope};
use crate::rundir::{Id, text};

/// The option of an escalation that closes it with no change.
pub const DISMISS: usize = 1;
const SHOWN: usize = 8;

pub fn overlap(overlaps: &[String]) -> Decision {
    let shown = overlaps.iter().take(SHOWN).map(|line| format!("{line}."));
    let more = (overlaps.len() > SHOWN).then(|| format!("The rest are in {OVERLAPS}."));
    let opening =
        "No scope starts until you decide. Scopes that change the same lines will conflict.".to_owned();
    Decision::on_files(
        "overlap".to_owned(),
        format!("{} of scopes could change the same file", text::count(overlaps.len(), "pair")),
        [opening].into_iter().chain(shown).chain(more).collect(),
        vec![OVERLAPS.to_owned(), SCOPES.to_owned()],
        &["approve the overlap and start", "start nothing, so that the scopes can be redrawn in a new job"],
    )
}

pub fn blocked(scope: &Scope, why: &str, last: &Id) -> Decision {
    Decision::on_files(
        format!("blocked-{}", scope.name()),
        format!("The scope {} is blocked", scope.name()),
        vec![
            format!("{}.", why.trim_end_matches('.')),
            "The scopes that do not build on it go on.".to_owned(),
        ],
        vec![last.report_name(), partition::brief(scope.name())],
        &["dispatch it once more from a clean start, with my words", "leave it blocked"],
    )
}

pub fn escalation(unit: &Id, findings: &[String], reason: &str, readers: [&Id; 2]) -> Decision {
    Decision::on_files(
        format!("escalation-{unit}"),
        format!("The review of {unit} reaches beyond its scope"),
        findings.iter().cloned().chain([format!("The controller says: {reason}")]).collect(),
        readers.map(Id::report_name).into(),
        &[
            "have it fixed inside the scope, with my words",
            "close it with no change",
            "leave the scope blocked",
        ],
    )
}

/// `n` counts the times that the check has run.
pub fn failed_check(n: usize, tip: &str, failure: &str, logs: &[String]) -> Decision {
    Decision::on_files(
        format!("check-{n}"),
        "The finished scopes fail the job's check together".to_owned(),
        vec![format!("Each passed its review, but on {tip} {failure}.")],
        [logs, &[partition::WORK_MAP.to_owned()]].concat(),
        &["run the check again on the result branch as it now stands", "leave it failing"],
    )
}

/// `n` counts the tries.
pub fn conflict(name: &str, n: usize, branch: &str, files: &[String], diff: &str) -> Decision {
    let shown = text::join(files.iter().take(SHOWN), ", ");
    Decision::on_files(
        format!("conflict-{name}-{n}"),
        format!("{name} conflicts with what is already on its target branch"),
        vec![
            format!("{} in conflict: {shown}.", text::count(files.len(), "file")),
            format!(
                "{branch} is as it was. unitboard resolves no conflict, but you may commit to that branch."
            ),
        ],
        vec![diff.to_owned()],
        &["try again, as I have changed that branch", "leave the change off it"],
    )
}
