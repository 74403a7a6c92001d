//! Launching agents, and the demo.

use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::{Context, output, status};
use crate::actions::steps;
use crate::board::{self, Area};
use crate::methods::review::{self, Afterwards};
use crate::methods::{self, Target, demo};
use crate::rules::budget;
use crate::rules::launch::Reported;
use crate::rundir::config::{Config, Method};
use crate::rundir::{AtPath, Error, Result, Run, RunDir, Tag, text};
use crate::runner::{Ending, Observer, Patience, control};
use crate::ui::{self, Start};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Make an example run with scripted agents, and watch it
    Demo {
        /// A new folder, or an earlier demo to go on with [default: a new temporary folder]
        dir: Option<PathBuf>,
        /// The kind of job
        #[arg(long, default_value = "review")]
        method: Method,
        /// Play it unpaced, with no screen, until it needs the owner
        #[arg(long)]
        headless: bool,
    },
    /// Run a cluster's agents, or resume a launch
    #[command(after_help = "Examples:
  unitboard launch --dry-run    what would start, and the estimated cost
  unitboard launch              resume an unfinished launch, else take the next cluster
  unitboard launch --all        every cluster in turn, once the pilot has passed

The first Ctrl-C lets the agents under way finish. A second ends them.")]
    Launch {
        /// A spec file's name, such as cl
        cluster: Option<String>,
        /// Go on to each cluster that has something to run
        #[arg(long, conflicts_with_all = ["cluster", "tag", "again"])]
        all: bool,
        /// Print the preview and start nothing
        #[arg(long)]
        dry_run: bool,
        /// Name this launch [default: R1, R2 and so on]
        #[arg(long)]
        tag: Option<Tag>,
        /// Also run units that have reported. Once the job has a stop or a no-result, that takes the owner's answer
        #[arg(long, requires = "cluster")]
        again: bool,
        /// When the budget or a decision is with the owner, wait for the answer
        #[arg(long)]
        wait: bool,
    },
    /// Start no more agents until `resume`
    Pause {
        /// [default: every launch that is running]
        tag: Option<Tag>,
    },
    /// Let a paused or interrupted launch go on
    Resume {
        /// [default: every launch that is unfinished]
        tag: Option<Tag>,
    },
    #[command(hide = true)]
    ScriptedAgent { script: PathBuf },
}

/// Prints a launch's lines, with a progress bar beneath them on a terminal.
struct Printer {
    bar: ProgressBar,
    is_interrupted: Arc<AtomicBool>,
}

impl Printer {
    fn new() -> Result<Self> {
        let is_interrupted = Arc::new(AtomicBool::new(false));
        let interrupt = signal_hook::consts::SIGINT;
        signal_hook::flag::register_conditional_default(interrupt, is_interrupted.clone())
            .at_path("SIGINT")?;
        signal_hook::flag::register(interrupt, is_interrupted.clone()).at_path("SIGINT")?;
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        Ok(Self { bar: ProgressBar::new(0).with_style(style), is_interrupted })
    }
}

impl Observer for Printer {
    fn said(&self, line: &str) {
        // A launch goes on when nobody reads what it prints.
        let _ = self.bar.suspend(|| output::say(line));
    }

    fn progressed(&self, run: &Run, tag: &Tag) {
        let Some(progress) =
            (!self.bar.is_hidden()).then(|| budget::progress(run, tag, jiff::Timestamp::now())).flatten()
        else {
            return;
        };
        let left = match progress.left {
            _ if self.wants_halt() => ", finishing those; Ctrl-C again ends them".to_owned(),
            Some(left) => format!(", about {} left", HumanDuration(left)),
            None => String::new(),
        };
        self.bar.set_length((progress.ended + progress.running + progress.queued) as u64);
        self.bar.set_position(progress.ended as u64);
        self.bar.set_message(format!("{}, {} running{left}", progress.spent, progress.running));
    }

    fn wants_halt(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed)
    }
}

fn paused(why: impl std::fmt::Display) -> ExitCode {
    output::note(format_args!("PAUSED: {why}"));
    ExitCode::FAILURE
}

fn launch(dir: &RunDir, target: &Target, all: bool, patience: Patience) -> Result<ExitCode> {
    let printer = Printer::new()?;
    loop {
        let ending = methods::launch(dir, target, patience, &printer);
        printer.bar.finish_and_clear();
        let closing = match ending? {
            Ending::Finished(closing) => closing,
            Ending::Paused(why) => return Ok(paused(format_args!("{why}. `unitboard launch` resumes it."))),
        };
        closing.lines.iter().try_for_each(output::say)?;
        if Config::read(dir)?.method != Method::Review {
            for (question, step) in steps::waiting(dir)? {
                output::say(format_args!(
                    "Next: `unitboard next {question}` to {}, then launch again.",
                    step.label()
                ))?;
            }
            return Ok(ExitCode::from(u8::from(!closing.is_success)));
        }
        let next = match review::afterwards(dir) {
            Ok(Afterwards::Ready) if all => {
                printer.bar.reset();
                continue;
            }
            Ok(Afterwards::Waits(why)) | Err(why) if all => return Ok(paused(why)),
            Ok(Afterwards::Ready) => "Run the rest with `unitboard launch --all`.".to_owned(),
            Ok(Afterwards::Waits(why)) | Err(why) => why.to_string(),
            Ok(Afterwards::Idle(what)) => what + ".",
        };
        return output::say(format_args!("Next: {next}")).map(|()| ExitCode::SUCCESS);
    }
}

fn set_paused(dir: &RunDir, tag: Option<Tag>, is_paused: bool) -> Result<()> {
    let run = board::read_areas(dir, &[Area::Journals])?;
    let open = run
        .journals
        .iter()
        .filter(|(_, journal)| journal.is_live || (!is_paused && journal.finished.is_none()));
    let tags: Vec<_> =
        open.map(|(tag, _)| tag).filter(|open| tag.as_ref().is_none_or(|tag| tag == *open)).collect();
    if tags.is_empty() {
        return Err(Error::refused("no such launch is under way", "Start one with `unitboard launch`"));
    }
    tags.iter().try_for_each(|tag| control::set_paused(dir, tag, is_paused))?;
    output::say(format_args!("{} {}.", if is_paused { "Paused" } else { "Resumed" }, text::join(tags, ", ")))
}

fn play_demo(path: Option<PathBuf>, method: Method, is_headless: bool) -> Result<ExitCode> {
    let temporary = || {
        Ok::<_, Error>(
            tempfile::Builder::new()
                .prefix("unitboard-demo-")
                .tempdir()
                .at_path("the temporary folder")?
                .keep()
                .join("scripted-demo"),
        )
    };
    let dir = demo::set_up(&path.map_or_else(temporary, Ok)?, method, !is_headless)?;
    let played = if is_headless {
        demo::turn(&dir)?;
        status::print(&dir, false)
    } else {
        let led = dir.clone();
        std::thread::spawn(move || demo::lead(&led));
        ui::open(Start::Run(dir.clone()), ui::Options::default())
    };
    output::note(format_args!("The example run, played by scripted agents, is in {}", dir.root().display()));
    played.map(|()| ExitCode::SUCCESS)
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Demo { dir, method, headless } => return play_demo(dir, method, headless),
            Self::Launch { cluster, all, dry_run, tag, again, wait } => {
                let (dir, reported) =
                    (context.dir()?, if again { Reported::RunAgain } else { Reported::Skip });
                let target = Target { cluster, tag, reported };
                if !dry_run {
                    return launch(&dir, &target, all, if wait { Patience::Wait } else { Patience::Exit });
                }
                methods::preview(&dir, &target)?.iter().try_for_each(output::say)?;
            }
            Self::Pause { tag } => set_paused(&context.dir()?, tag, true)?,
            Self::Resume { tag } => set_paused(&context.dir()?, tag, false)?,
            Self::ScriptedAgent { script } => {
                let mut prompt = String::new();
                std::io::stdin().read_to_string(&mut prompt).at_path("standard input")?;
                let (printed, code) = demo::script::play(&script, &prompt)?;
                output::put(format!("{printed}\n").as_bytes())?;
                return Ok(ExitCode::from(code));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
