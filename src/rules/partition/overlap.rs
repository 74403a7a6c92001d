//! What each scope covers, and which scopes could change the same file.

use std::collections::BTreeMap;

use super::pattern::{self, Pattern};
use crate::rundir::partition::Plan;
use crate::rundir::{Error, Result};

const MOST_PATTERNS: usize = 20_000;
/// More than an owner can be asked to approve.
const MOST_OVERLAPS: usize = 200;
/// How many tracked files are tried as the example of one overlap.
const EXAMPLES_TRIED: usize = 200;

/// The patterns of each scope, in the plan's order.
pub fn patterns(plan: &Plan, tracked: &[String]) -> Result<Vec<Vec<Pattern>>> {
    let (mut all, mut total) = (Vec::new(), 0);
    for (n, scope) in plan.scopes.iter().enumerate() {
        let mut own = Vec::new();
        for entry in &scope.files {
            let fault = |why| plan.fault(n, &format!("lists {entry:?}, which {why}"), "Correct the entry");
            own.extend(Pattern::of_entry(entry, tracked).map_err(fault)?);
            if total + own.len() > MOST_PATTERNS {
                return Err(plan.fault(
                    n,
                    &format!("takes the job over {MOST_PATTERNS} patterns"),
                    "List folders",
                ));
            }
        }
        total += own.len();
        all.push(own);
    }
    Ok(all)
}

/// One line for each pair of scopes that overlap, with a path that both cover.
pub fn overlaps(plan: &Plan, patterns: &[Vec<Pattern>], tracked: &[String]) -> Result<Vec<String>> {
    let numbered =
        patterns.iter().enumerate().flat_map(|(n, own)| own.iter().map(move |pattern| (n, pattern)));
    let mut sorted: Vec<_> = numbered.collect();
    sorted.sort_by_key(|(_, pattern)| pattern.opening());
    let mut found = BTreeMap::new();
    for (at, &(a, first)) in sorted.iter().enumerate() {
        // Two patterns can meet only if one's opening starts the other's, and sorting puts those together.
        let later = &sorted[at + 1..];
        let near = &later[..later.partition_point(|(_, other)| other.opening().starts_with(first.opening()))];
        for &(b, second) in near.iter().filter(|(b, second)| *b != a && first.meets(second)) {
            found.entry((a.min(b), a.max(b))).or_insert((first, second));
        }
        if found.len() > MOST_OVERLAPS {
            return Err(too_many(plan, a));
        }
    }
    let line = |((a, b), (first, second)): ((usize, usize), (&Pattern, &Pattern))| {
        let is_shared =
            |file: &&String| [first, second].iter().all(|pattern| pattern.meets(&Pattern::path(file)));
        let mut nearby = pattern::starting_with(tracked, second.opening()).iter().take(EXAMPLES_TRIED);
        let example = match nearby.find(is_shared) {
            Some(file) => file.clone(),
            None => format!("files such as {}", first.example(second)),
        };
        format!("{} and {} both cover {example}", plan.scopes[a].name(), plan.scopes[b].name())
    };
    Ok(found.into_iter().map(line).collect())
}

fn too_many(plan: &Plan, scope: usize) -> Error {
    plan.fault(scope, &format!("is in one of over {MOST_OVERLAPS} pairs that overlap"), "Redraw the scopes")
}
