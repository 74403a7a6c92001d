//! Putting questions to the owner, and acting on the answers.

use std::path::PathBuf;

use serde_json::json;

use super::super::stops::Unverified;
use super::{Context, conclude, output, say_all};
use crate::actions::{ask_rerun, batch, check, gaps, record, steps};
use crate::board;
use crate::rules::holds;
use crate::rules::questions::Questions;
use crate::rundir::gaps::Reading;
use crate::rundir::{Id, Result, RunDir, Tag, text};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Add an entry to OWNER-QUESTIONS.md for each pending decision that has none, and check the file
    #[command(after_help = "Examples:
  unitboard batch
  unitboard batch --check
  unitboard batch --rerun R1 --why 'The pilot ran under a brief with no severity scale.'")]
    Batch {
        /// Write nothing, and fail if an entry is missing, doubled, or cites what does not exist
        #[arg(long, conflicts_with = "rerun")]
        check: bool,
        /// Also ask whether units that this launch reported may run again
        #[arg(long, value_name = "TAG", requires = "why")]
        rerun: Option<Tag>,
        /// The reason for that re-run
        #[arg(long, value_name = "TEXT", requires = "rerun")]
        why: Option<String>,
        #[arg(long, requires = "check")]
        json: bool,
    },
    /// Record a launch's gaps, their marks and their second read, and derive those approved
    #[command(
        subcommand,
        after_help = "Example:
  unitboard gaps mark R1 G-R1-2
  unitboard gaps second-read R1 read.tsv
  unitboard gaps derive R1"
    )]
    Gaps(Gaps),
    /// Make the owner spec that a re-scoping answer allows
    #[command(after_help = "Example:\n  unitboard rescope STOP-1")]
    Rescope {
        /// The stop, or its entry, such as STOP-1 or B1
        question: String,
        #[command(flatten)]
        unverified: Unverified,
    },
    /// Do what an answer allows: release, log, re-scope or derive; with no question, list what waits
    #[command(after_help = "Examples:\n  unitboard next\n  unitboard next B3 B4")]
    Next {
        questions: Vec<String>,
        #[arg(long, conflicts_with = "questions")]
        json: bool,
    },
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Gaps {
    /// Record a launch's gaps; `import` and `launch` do this themselves
    #[command(after_help = "Example:\n  unitboard gaps record R1 gaps.json")]
    Record {
        tag: Tag,
        /// A JSON array of gaps [default: gaps/<TAG>.json]
        file: Option<PathBuf>,
    },
    /// Mark the gaps over stopped or held work, if any; those that name a stopped unit are marked for you
    #[command(after_help = "Examples:\n  unitboard gaps mark R1 G-R1-2 G-R1-5\n  unitboard gaps mark R1")]
    Mark { tag: Tag, ids: Vec<Id> },
    /// Record an independent reader's verdict on every gap against the held pointers
    #[command(after_help = "Example:\n  unitboard gaps second-read R1 read.tsv")]
    SecondRead {
        tag: Tag,
        /// One line for each gap: its id, a tab, and COVERS, BORDERLINE or CLEAR
        file: PathBuf,
    },
    /// Make a unit of each gap that the owner has approved and that has none yet
    #[command(after_help = "Example:\n  unitboard gaps derive R1")]
    Derive {
        tag: Tag,
        #[command(flatten)]
        unverified: Unverified,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let dir = context.dir()?;
        match self {
            Self::Batch { check: true, json, .. } => {
                let run = board::read_for(&dir, []);
                run.log.sound()?;
                conclude(
                    check::batch(&dir, &run, &Questions::of(&run)),
                    "The batch passes every check that files allow.",
                    json,
                )
            }
            Self::Batch { rerun, why, .. } => {
                let (mut run, written) = match rerun.zip(why) {
                    Some((tag, why)) => ask_rerun::ask(&dir, &tag, &why)?,
                    None => batch::update(&dir)?,
                };
                say_all(written.iter().map(|(id, title)| format!("{id}. {}", text::one_line(title))))?;
                board::read_into(&dir, &mut run, &[board::Area::Answers])?;
                let questions = Questions::of(&run);
                let checked = check::batch(&dir, &run, &questions);
                checked.faults.iter().chain(&checked.notes).for_each(output::warn);
                let open = questions.all.iter().filter(|question| question.needs_owner()).count();
                output::say(format_args!("Added {}; {open} open.", text::count(written.len(), "question")))
            }
            Self::Gaps(command) => command.run(&dir),
            Self::Rescope { question, unverified } => {
                output::say(steps::rescope(&dir, &question, unverified.vouched())?)
            }
            Self::Next { questions, json } if questions.is_empty() => {
                let waiting = steps::waiting(&dir)?;
                if json {
                    let rows = waiting
                        .iter()
                        .map(|(question, step)| json!({"question": question, "step": step.label()}));
                    return output::json(&rows.collect::<Vec<_>>());
                }
                say_all(waiting.iter().map(|(question, step)| format!("{question}: {}", step.label())))?;
                say_all(waiting.is_empty().then_some("No answer is waiting to be acted on."))
            }
            Self::Next { questions, .. } => steps::take_each(&dir, &questions, say_all),
        }
    }
}

impl Gaps {
    fn run(self, dir: &RunDir) -> Result<()> {
        let open = || dir.lock().map(|lock| (board::read_for(&lock, []), lock));
        match self {
            Self::Record { tag, file } => output::say(format_args!(
                "Recorded {}.",
                text::count(record::gaps(dir, &tag, file.as_deref())?, "gap")
            )),
            Self::Mark { tag, ids } => {
                let (mut run, lock) = open()?;
                let marked = text::join(gaps::mark(&lock, &mut run, &tag, &ids)?, ", ");
                output::say(format_args!("Marked: {}.", if marked.is_empty() { "none" } else { &marked }))
            }
            Self::SecondRead { tag, file } => {
                let (mut run, lock) = open()?;
                let ((name, text), held) = (record::read_given(&file)?, holds::held_list(&run));
                let modified =
                    |path: &std::path::Path| path.metadata().and_then(|found| found.modified()).ok();
                if !held.is_empty() && modified(&file) < modified(&dir.join(crate::rundir::layout::LOG)) {
                    output::warn(
                        "the log has changed since this file was written; if the held list grew, read the gaps again",
                    );
                }
                let readings = gaps::second_read(&lock, &mut run, &tag, (&name, &text), &held)?;
                let counts = [Reading::Clear, Reading::Borderline, Reading::Covers].map(|wanted| {
                    format!("{} {}", readings.values().filter(|&&read| read == wanted).count(), wanted.word())
                });
                output::say(format_args!("Recorded the second read: {}.", counts.join(", ")))
            }
            Self::Derive { tag, unverified } => {
                let (mut run, lock) = open()?;
                say_all(gaps::derive(&lock, &mut run, &tag, unverified.vouched())?)
            }
        }
    }
}
