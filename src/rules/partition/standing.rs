//! Where each scope stands, what blocks it, and the documents that say so.

use serde::{Deserialize, Serialize};

use crate::rundir::partition::{self, Plan, Progress, Review, Scope};
use crate::rundir::report::Verdict;
use crate::rundir::{Id, markdown, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Pending,
    Done,
    Blocked,
    Failed,
}

/// A scope's entry in the work map.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub status: Status,
    /// Why it is not done, or what is odd about its being so.
    pub why: String,
    /// What its latest implementer said.
    pub implementer: Option<Progress>,
    pub verdict: Option<Verdict>,
    pub fixes: usize,
    pub escalations: Vec<String>,
    /// The agents that gave a result, in order.
    pub agents: Vec<Id>,
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Done => "done",
            Self::Blocked => "blocked",
            Self::Failed => "failed",
        }
    }
}

/// What a review sends to a fixer. A verdict short of CONFIRMED blocks even when no finding is listed.
pub fn blocking(review: &Review, reviewer: &Id) -> Vec<String> {
    if review.verdict != Verdict::Confirmed && review.blocking.is_empty() && review.cross_scope.is_empty() {
        return vec![format!("the verdict is {}: see {}", review.verdict.word(), reviewer.report_name())];
    }
    review.blocking.clone()
}

/// A Markdown list.
pub fn bullets<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| format!("- {}\n", text::one_line(item.as_ref()))).collect()
}

/// Outside text as a cell of a Markdown table, where it can be no link, tag or further cell.
pub fn cell(words: &str) -> String {
    markdown::plain(words).replace('|', "\\|")
}

pub fn brief(plan: &Plan, scope: &Scope) -> String {
    let check =
        scope.check.iter().map(|check| format!("\n\nThis command, which unitboard runs, exits 0: {check}"));
    let sections = [
        ("Goal", scope.goal.clone()),
        ("Files in scope", bullets(&scope.files)),
        ("Parent task", plan.task.clone()),
        ("Constraints", bullets(plan.constraints.iter().chain(&scope.constraints))),
        ("Builds on these scopes", bullets(scope.after.iter().map(ToString::to_string))),
        ("Done when", format!("{}{}", scope.done.trim(), check.collect::<String>())),
    ];
    let filled = sections.iter().filter(|(_, body)| !body.trim().is_empty());
    let sections: String = filled.map(|(title, body)| format!("\n## {title}\n{}\n", body.trim())).collect();
    format!("# Scope {}\n{sections}", scope.name())
}

/// `3 of 5 scopes done, 1 blocked, 1 failed`.
pub fn tally(entries: &[Entry]) -> String {
    let count = |status| entries.iter().filter(|entry| entry.status == status).count();
    let others =
        [Status::Blocked, Status::Failed, Status::Pending].into_iter().filter(|&status| count(status) > 0);
    let others: String = others.map(|status| format!(", {} {}", count(status), status.word())).collect();
    format!("{} of {} done{others}", count(Status::Done), text::count(entries.len(), "scope"))
}

/// `actual-work-map.md`. `result` is what is known of the result branch.
pub fn work_map(plan: &Plan, entries: &[Entry], result: &[String]) -> String {
    let mut map = format!("# Actual work\n\n{}.\n\n{}", tally(entries), bullets(result));
    map += "\n| Scope | Status | Implementer | Reviewer | Fixes | Why | Files |\n|---|---|---|---|---|---|---|\n";
    let mut escalations = Vec::new();
    for (scope, entry) in plan.scopes.iter().zip(entries) {
        let implementer = match entry.implementer {
            Some(Progress::Done) => "done",
            Some(Progress::Blocked) => "BLOCKED",
            None => "none",
        };
        let (name, status, verdict) =
            (scope.name(), entry.status.word(), entry.verdict.map_or("none", Verdict::word));
        let files = [partition::brief(name)].into_iter().chain(entry.agents.iter().map(Id::report_name));
        let (why, files) = (cell(&entry.why), text::join(files, ", "));
        map += &format!(
            "| {name} | {status} | {implementer} | {verdict} | {} | {why} | {files} |\n",
            entry.fixes
        );
        escalations.extend(entry.escalations.iter().map(|line| format!("{name}: {}", cell(line))));
    }
    if escalations.is_empty() { map } else { format!("{map}\n## Escalations\n\n{}", bullets(escalations)) }
}
