//! Saying what a job covered, checking the whole of it, and teaching an agent to lead one.

use serde_json::json;

use super::{Context, as_json, output, say_all};
use crate::actions::validation::Standing;
use crate::actions::{coverage, validation};
use crate::rules::findings;
use crate::rundir::{Error, Result, text};

/// How many faults of one item are printed. `--json` has them all.
const SHOWN: usize = 20;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Write and print COVERAGE.md: what was covered, what was not, and the findings by verdict
    #[command(after_help = "Examples:\n  unitboard coverage\n  unitboard coverage --json")]
    Coverage {
        /// Print the ledger and the findings as JSON, and write nothing
        #[arg(long)]
        json: bool,
    },
    /// Check the whole job as far as files can decide, and say what they cannot
    #[command(after_help = "Example:\n  unitboard check && unitboard coverage")]
    Check {
        #[arg(long)]
        json: bool,
    },
    /// Print a short skill that teaches an agent to lead a review with these commands
    #[command(after_help = "Example:\n  unitboard skill > ~/.claude/skills/unitboard/SKILL.md")]
    Skill,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Coverage { json: false } => output::say(coverage::write(&context.dir()?)?.trim_end()),
            Self::Coverage { json: true } => {
                let board = coverage::load(&context.dir()?)?;
                output::json(&json!({
                    "ledger": board.total.ledger,
                    "is_claimable": coverage::claimable(&board).is_ok(),
                    "findings": findings::of(&board.run, &board.verifiers),
                    "statement": coverage::statement(&board),
                }))
            }
            Self::Check { json } => check(&validation::check(&context.dir()?)?, json),
            Self::Skill => output::put(include_bytes!("../../../assets/skill.md")),
        }
    }
}

fn check(items: &[validation::Item], json: bool) -> Result<()> {
    if json {
        let one = |item: &validation::Item| {
            json!({
                "name": item.name,
                "standing": item.standing(),
                "shown": item.shown,
                "faults": as_json(&item.checked.faults),
                "notes": as_json(&item.checked.notes),
                "undecided": item.undecided,
                "beyond_files": item.beyond_files,
            })
        };
        output::json(&items.iter().map(one).collect::<Vec<_>>())?;
    }
    for item in items.iter().filter(|_| !json) {
        let faults = &item.checked.faults;
        let mark = match item.standing() {
            Standing::Passed => "ok",
            Standing::Failed => "FAIL",
            Standing::Undecided => "?",
        };
        output::say(format_args!("{mark:4} {}", item.name))?;
        let more = (faults.len() > SHOWN).then(|| format!("and {} more", faults.len() - SHOWN));
        let found =
            item.shown.iter().cloned().chain(faults.iter().take(SHOWN).map(Error::to_string)).chain(more);
        let notes = item.checked.notes.iter().take(SHOWN).map(|note| format!("note: {note}"));
        let undecided = item.undecided.iter().map(|what| format!("these files do not show {what}"));
        let undecided = undecided.chain(item.beyond_files.map(|what| format!("no file can show {what}")));
        say_all(found.chain(notes).chain(undecided).map(|line| format!("       {}", text::one_line(&line))))?;
    }
    match items.iter().filter(|item| !item.checked.faults.is_empty()).count() {
        0 => Ok(()),
        failed => Err(Error::refused(
            format!("{failed} of {} checks failed", items.len()),
            "Put right what each names",
        )),
    }
}
