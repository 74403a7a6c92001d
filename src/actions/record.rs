//! Putting a review's specs on record, under the checks that keep each pointer in one unit.

use crate::rundir::Run;

/// `name`, or `name-2` and so on where a cluster has it.
pub fn free_name(run: &Run, name: &str) -> String {
    let is_free =
        |name: &String| !run.work.clusters.iter().any(|cluster| cluster.name().eq_ignore_ascii_case(name));
    [name.to_owned()]
        .into_iter()
        .chain((2..).map(|n| format!("{name}-{n}")))
        .find(is_free)
        .unwrap_or_default()
}
