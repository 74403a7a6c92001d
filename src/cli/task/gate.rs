//! `unitboard gate`, which a harness runs before every edit.

use std::io::{IsTerminal, Read};
use std::process::ExitCode;

use clap::Parser;

use crate::cli::output;
use crate::methods::task::gate::{self, Policy};
use crate::rundir::task::hook::{Call, Harness, Moment, Reply};
use crate::rundir::{AtPath, Error, Result, files};

#[derive(clap::Args)]
pub struct PolicyFlags {
    /// Let the edit through, with a warning that is counted
    #[arg(long)]
    warn: bool,
    /// A further path to leave alone, relative to the repository, such as '*.md'
    #[arg(long, value_name = "GLOB")]
    exempt: Vec<String>,
    /// Force a handoff past this much context; 0 for never
    #[arg(long, value_name = "TOKENS", default_value_t = 150_000)]
    budget: u64,
}

impl From<PolicyFlags> for Policy {
    fn from(flags: PolicyFlags) -> Self {
        Self { warns: flags.warn, exempt: flags.exempt, budget: flags.budget }
    }
}

#[derive(Parser)]
pub struct Gate {
    /// Whose hook this is
    #[arg(long, default_value = "claude")]
    harness: Harness,
    /// Read no hook input: exit 1 if git shows changes here that no task allows
    #[arg(long)]
    dirty: bool,
    #[command(flatten)]
    policy: PolicyFlags,
}

/// Runs the gate if that is the command. It comes before the whole command tree is built, and before a bad
/// argument can end the process with code 2, which a harness takes as a block.
pub fn first() -> Option<ExitCode> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let has = |word: &str| {
        arguments.iter().any(|found| found.to_string_lossy().trim_start_matches("--harness=") == word)
    };
    if arguments.first()? != "gate" || has("-h") || has("--help") {
        return None;
    }
    Some(Gate::try_parse_from(&arguments).map_or_else(
        |error| {
            let harness = if has("cursor") { Harness::Cursor } else { Harness::Claude };
            let fault = error.to_string();
            reply(&gate::fail_open(fault.lines().next().unwrap_or_default()), harness, Moment::Other)
        },
        Gate::run,
    ))
}

fn reply(reply: &Reply, harness: Harness, moment: Moment) -> ExitCode {
    // With the harness gone there is nobody to tell.
    let _ = reply.print(harness, moment).map(|json| output::json(&json));
    ExitCode::SUCCESS
}

fn read_call() -> Result<Call> {
    let (input, mut bytes) = (std::io::stdin(), Vec::new());
    if input.is_terminal() {
        return Err(Error::could_not_look(
            "a harness runs this, with JSON as its input",
            "See `unitboard task adapter`",
        ));
    }
    input.take(files::MAX_PARSED).read_to_end(&mut bytes).at_path("the hook's input")?;
    serde_json::from_slice(crate::rundir::text::without_bom(&bytes)).at_path("the hook's input")
}

/// An error or a panic in `check` lets the edit through.
fn failing_open(check: impl FnOnce() -> Result<Reply>) -> Reply {
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(check)) {
        Ok(checked) => checked.unwrap_or_else(|error| gate::fail_open(&error.to_string())),
        Err(_) => gate::fail_open("it panicked"),
    }
}

impl Gate {
    pub fn run(self) -> ExitCode {
        let (policy, mut moment) = (self.policy.into(), Moment::Other);
        let answer = failing_open(|| {
            if self.dirty {
                return gate::dirty(&policy, ".".as_ref());
            }
            let call = read_call()?;
            moment = call.moment();
            gate::answer(&policy, &call)
        });
        match (self.dirty, &answer) {
            (false, _) => return reply(&answer, self.harness, moment),
            (_, Reply::Warn(why) | Reply::Block(why)) => output::note(why),
            _ => {}
        }
        ExitCode::from(u8::from(matches!(answer, Reply::Block(_))))
    }
}
