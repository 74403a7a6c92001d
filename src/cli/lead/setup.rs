//! Setting a job up: its folder, its frozen inputs, its specs and its brief.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};

use super::super::stops::Unverified;
use super::{AgentChoice, Context, conclude, output, say_all};
use crate::actions::derive::{self, Sizes, Source};
use crate::actions::prompt::Prompter;
use crate::actions::review_setup::{self, Progress, Wanted};
use crate::actions::setup::NewRun;
use crate::actions::{check, record, setup};
use crate::board;
use crate::rundir::{Result, Run, RunDir, text};

#[derive(clap::Args)]
pub struct Sizing {
    /// Changelog entries or rows for each unit
    #[arg(long, value_name = "N", default_value = "6", global = true)]
    chunk: NonZeroUsize,
    /// Units for each cluster after the first, which is a small one to pilot
    #[arg(long, value_name = "N", default_value = "100", global = true)]
    cluster_size: NonZeroUsize,
}

#[derive(clap::Args)]
pub struct Found {
    /// The repository's files that match, less ignored ones; written as in a .gitignore, so ! leaves some out
    #[arg(long, value_name = "PATTERN", num_args = 1..)]
    files: Vec<String>,
    /// The open GitHub issues with this label, through gh; '*' for all
    #[arg(long, value_name = "LABEL")]
    issues: Option<String>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Make a review: its run directory, brief and templates, frozen inputs and recorded units
    #[command(after_help = "Examples:
  unitboard init ../upgrade --changelog CHANGELOG.md --since 1.4.0 --question 'Does this break our service?'
  unitboard init ../audit --files 'src/**/*.rs' '!src/generated/**'
  unitboard init ../sign-off --rows inventory.csv --group-by team --with design.md
  unitboard init ../triage --issues bug")]
    Init {
        /// A new folder, outside the repository
        #[arg(id = "new_dir", value_name = "DIR")]
        dir: PathBuf,
        /// The repository under review [default: the one that the current directory is in]
        #[arg(long, value_name = "DIR")]
        repo: Option<PathBuf>,
        /// Why the job is run, and the question that every unit answers; else fill it in, in BRIEF.md
        #[arg(long, value_name = "TEXT")]
        question: Option<String>,
        /// A changelog, whose entries are split among units
        #[arg(long, value_name = "FILE")]
        changelog: Option<PathBuf>,
        /// Take only what the changelog lists above this release
        #[arg(long, value_name = "RELEASE", requires = "changelog")]
        since: Option<String>,
        /// A TSV or CSV file, whose rows are split among units
        #[arg(long, value_name = "FILE")]
        rows: Vec<PathBuf>,
        /// The column that groups the rows: a heading, a number, or none [default: 2]
        #[arg(long, value_name = "COLUMN", requires = "rows")]
        group_by: Option<String>,
        #[command(flatten)]
        found: Box<Found>,
        /// A file or folder to freeze as evidence, with no units of its own
        #[arg(long, value_name = "PATH")]
        with: Vec<PathBuf>,
        #[command(flatten)]
        agent: AgentChoice,
        #[command(flatten)]
        sizing: Sizing,
    },
    /// Copy the inputs into mechanical/ and record their checksums, once; for a run made without any
    #[command(after_help = "Example:\n  unitboard freeze CHANGELOG.md diffs/ --issues upgrade")]
    Freeze {
        /// Files and folders, besides those under mechanical/ already
        paths: Vec<PathBuf>,
        #[command(flatten)]
        found: Found,
    },
    /// Make and record units for whatever in a frozen input has none, and prove the coverage
    #[command(after_help = "Examples:
  unitboard derive cl CHANGELOG.md --chunk 4 --dry-run
  unitboard derive rows inventory.csv --group-by team
  unitboard derive file 'diffs/*.patch'")]
    Derive {
        #[command(subcommand)]
        kind: Kind,
        #[command(flatten)]
        sizing: Sizing,
        /// Print the proof and write nothing
        #[arg(long, global = true)]
        dry_run: bool,
    },
    /// Check and record, once, the spec files that your own script has put under specs/
    #[command(after_help = "Example:\n  my-deriver > \"$RUN_DIR/specs/cl.json\" && unitboard record")]
    Record,
    /// Check a spec file from your own script, and add it to the work list
    #[command(after_help = "Example:\n  unitboard add skipped-lines.json")]
    Add {
        /// A JSON array of cl, rows, file, issue or owner specs
        file: PathBuf,
        #[command(flatten)]
        unverified: Unverified,
    },
    /// Check BRIEF.md and the templates
    #[command(after_help = "Example:\n  unitboard -C ../upgrade brief")]
    Brief {
        #[arg(long)]
        json: bool,
    },
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Kind {
    /// The entries of a changelog
    Cl {
        /// Its path under mechanical/ [default: the run's changelog]
        file: Option<String>,
    },
    /// The rows of a TSV or CSV file
    Rows {
        /// Its path under mechanical/
        file: String,
        /// A heading, a number, or none [default: 2]
        #[arg(long, value_name = "COLUMN")]
        group_by: Option<String>,
    },
    /// One unit for each file
    File {
        /// Paths under mechanical/, written as in a .gitignore [default: everything under items/]
        patterns: Vec<String>,
    },
    /// One unit for each issue
    Issue,
}

impl Sizing {
    fn sizes(&self) -> Sizes {
        Sizes { chunk: self.chunk.get(), cluster: self.cluster_size.get() }
    }
}

/// Runs `work` under a bar, which is drawn on standard error and only if that is a terminal.
fn with_progress<T>(work: impl FnOnce(Progress) -> T) -> T {
    let style = ProgressStyle::with_template("{spinner} Freezing {wide_bar} {bytes}/{total_bytes}");
    let bar = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    if !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(100));
    }
    let done = work(&|done, total| {
        bar.set_length(total);
        bar.set_position(done);
    });
    bar.finish_and_clear();
    done
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Init {
                dir,
                repo,
                question,
                changelog,
                since,
                rows,
                group_by,
                found,
                with,
                agent,
                sizing,
            } => {
                let here = std::env::current_dir().unwrap_or_default();
                let repo = repo.or_else(|| setup::repository_around(&here).map(PathBuf::from));
                let Found { files, issues } = *found;
                let wanted = Wanted { changelog, since, rows, group_by, files, issues, evidence: with };
                let (run, said) = with_progress(|progress| {
                    let new = NewRun { repo, settings: agent.settings(), ..NewRun::default() };
                    review_setup::init(&dir, new, question.as_deref(), (&wanted, sizing.sizes()), progress)
                })?;
                say_all(said)?;
                output::say(format_args!(
                    "Made {}.\nNext: {}",
                    run.root().display(),
                    after_init(&run, question.is_some())
                ))
            }
            Self::Freeze { paths, found: Found { files, issues } } => {
                let (dir, wanted) =
                    (context.dir()?, Wanted { evidence: paths, files, issues, ..Wanted::default() });
                say_all(with_progress(|progress| review_setup::freeze(&dir, &wanted, progress))?)
            }
            Self::Derive { kind, sizing, dry_run } => {
                let source = match kind {
                    Kind::Cl { file } => Source::Changelog(file),
                    Kind::Rows { file, group_by } => Source::Rows { file, group_by },
                    Kind::File { patterns } => Source::Files(patterns),
                    Kind::Issue => Source::Issues,
                };
                say_all(derive::derive(&context.dir()?, &source, sizing.sizes(), dry_run)?)
            }
            Self::Record => {
                let dir = context.dir()?;
                let run = record::first(&dir)?;
                output::say(format_args!("Recorded {}.", text::count(run.work.len(), "spec")))?;
                prove(&dir, &run)
            }
            Self::Add { file, unverified } => {
                let dir = context.dir()?;
                let (run, said) = record::add(&dir, &file, unverified.vouched())?;
                say_all(said)?;
                prove(&dir, &run)
            }
            Self::Brief { json } => {
                let dir = context.dir()?;
                let run = board::read_areas(&dir, &[board::Area::Config, board::Area::Specs])?;
                let mut checked = check::brief(&dir, &run)?;
                checked.faults.extend(
                    Prompter::load(&dir, run.sound_config()?)
                        .and_then(|prompter| prompter.check_kinds(&run.work))
                        .err(),
                );
                conclude(checked, "The brief is whole, and every unit's prompt can be made.", json)
            }
        }
    }
}

fn after_init(dir: &RunDir, has_question: bool) -> String {
    use crate::rundir::layout::{BRIEF, MECH_SUMS, WORK_SUMS};
    let command = match [MECH_SUMS, WORK_SUMS].map(|name| dir.join(name).exists()) {
        [false, _] => "freeze",
        [_, false] => "derive",
        _ => "launch",
    };
    let root = dir.root().to_string_lossy();
    let verb = if has_question { "read over" } else { "fill in" };
    format!(
        "{verb} its {BRIEF}, then run `unitboard -C {} {command}`.",
        shlex::try_quote(&root).unwrap_or_default()
    )
}

/// Prints how far the work list covers each source that it points into.
fn prove(dir: &RunDir, run: &Run) -> Result<()> {
    for survey in derive::surveys(dir, run) {
        match survey {
            Ok(survey) if survey.items.is_empty() => {}
            Ok(survey) => {
                let proof = survey.prove(run.work.specs());
                output::say(survey.sum_up(&proof))?;
                let checked = survey.checked(&proof);
                checked.faults.iter().chain(&checked.notes).for_each(output::warn);
            }
            Err(error) => output::warn(error),
        }
    }
    Ok(())
}
