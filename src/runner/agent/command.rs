//! Any program as an agent: the prompt on standard input, the summary on standard output.

use serde_json::Value;

use super::evidence::{Ending, Evidence, Fault};
use super::launch::Launch;
use super::{Access, Request};
use crate::rundir::Result;
use crate::rundir::agent::{Stopper, Trouble};

pub fn launch(request: &Request) -> Result<Launch> {
    let mut launch = Launch::new(request)?;
    let access = match request.access {
        Access::Report => "report",
        Access::Worktree => "worktree",
        Access::Artifacts => "artifacts",
    };
    launch
        .command
        .env("UNITBOARD_ROLE", &request.role)
        .env("UNITBOARD_REPORT", &request.report)
        .env("UNITBOARD_RUN_DIR", &request.run_dir)
        .env("UNITBOARD_SCHEMA", request.schema.text())
        .env("UNITBOARD_ACCESS", access);
    Ok(launch)
}

/// An object with only a `usage` field says what the agent has spent so far. Any other may be the summary.
pub fn read(object: Value, evidence: &mut Evidence) {
    match object.get("usage").filter(|_| object.as_object().is_some_and(|fields| fields.len() == 1)) {
        Some(usage) => {
            evidence.usage.dollars = usage["dollars"].as_f64().filter(|&dollars| dollars >= 0.0);
            evidence.usage.tokens = usage["tokens"].as_u64().unwrap_or(0);
        }
        None => evidence.offer(object),
    }
}

pub fn read_ending(evidence: &mut Evidence) {
    let code = match evidence.ending {
        Some(Ending::Exited { code }) => code,
        // The launcher died first. The summary is the program's last act, so a whole one stands.
        None if evidence.summary.is_ok() => 0,
        _ => return,
    };
    let why = |meaning| format!("the agent exited with code {code}: {meaning}");
    let fault = match code {
        0 => return evidence.complete = true,
        75 => Fault::transient(&why("a passing fault"), None),
        76 => Fault::transient(&why("a rate limit"), Some(Trouble::RateLimit)),
        77 => Fault::undetermined(&why("a bad key"), Some(Trouble::BadKey)),
        78 => Fault::transient(&why("a spent quota"), Some(Trouble::SpentQuota)),
        80 => return evidence.stop(Stopper::SafetyClassifier, &why("a safety classifier stopped it")),
        81 => return evidence.stop(Stopper::PolicyHook, &why("a policy hook stopped it")),
        82 => return evidence.stop(Stopper::Reviewer, &why("a reviewer stopped it")),
        _ => Fault::undetermined(&format!("the agent exited with code {code}"), None),
    };
    evidence.fault = Some(fault);
}
