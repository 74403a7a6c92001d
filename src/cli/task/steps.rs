//! The commands by which an agent works on one task.

use std::io::{IsTerminal, Read};
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use crate::cli::{Context, output};
use crate::methods::task::guide::{self, Depth};
use crate::methods::task::intake::{self, Intake};
use crate::methods::task::route::{self, Summary};
use crate::methods::task::steps::Effect;
use crate::methods::task::{Desk, Settled, claims, hunks, proof};
use crate::rules::task::ladder;
use crate::rundir::config::{Config, Method};
use crate::rundir::task::contract::ProofClass;
use crate::rundir::task::history::HunkClass;
use crate::rundir::task::{Brief, MAX_TEXT, Profile, Risk, Stage, word};
use crate::rundir::{AtPath, Error, Id, Result, RunDir, files, text};
use crate::runner::workspace::blocking;

const HUNK_LINES: usize = 12;

#[derive(clap::Args)]
pub struct Text {
    /// The text itself
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "file")]
    message: Option<String>,
    /// A file that holds it, or - for standard input
    #[arg(short, long)]
    file: Option<PathBuf>,
}

impl Text {
    /// Empty if none was given.
    fn optional(self) -> Result<String> {
        let name = self.file.as_ref().map_or("the text".into(), |file| file.to_string_lossy());
        let source: Box<dyn Read> = match &self.file {
            None => Box::new(self.message.as_deref().unwrap_or_default().as_bytes()),
            Some(_) if name == "-" => Box::new(std::io::stdin()),
            Some(file) => Box::new(files::open(file).at_path(file)?.0),
        };
        let mut bytes = Vec::new();
        source.take(MAX_TEXT as u64 + 1).read_to_end(&mut bytes).at_path(&*name)?;
        if bytes.len() > MAX_TEXT {
            return Err(
                Error::refused(format!("this is over {} KiB", MAX_TEXT >> 10), "Shorten it").in_file(name)
            );
        }
        Ok(text::decode(&name, &bytes)?.into_owned())
    }

    /// From standard input if none was given.
    fn required(mut self) -> Result<String> {
        if self.message.is_none() && !std::io::stdin().is_terminal() {
            self.file.get_or_insert("-".into());
        }
        self.optional()
    }
}

#[derive(clap::Args)]
pub struct New {
    /// A short name, or the key
    id: Id,
    /// What is to be done, in a line
    #[arg(long, value_name = "TEXT")]
    title: String,
    /// Which stages run
    #[arg(long)]
    profile: Profile,
    /// Which reviews run
    #[arg(long, ignore_case = true)]
    risk: Risk,
    /// What the owner asked for and allowed, in their words
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    authority: String,
    /// Another name that routes to it
    #[arg(long, value_delimiter = ',')]
    alias: Vec<String>,
    #[command(flatten)]
    body: Text,
    /// The git repository to change [default: the one that the current directory is in]
    #[arg(long, value_name = "DIR", default_value = ".", hide_default_value = true)]
    repo: PathBuf,
    /// The revision that the change starts from [default: HEAD, when implement is reached]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Where the task's own folder goes [default: unitboard's data folder]
    #[arg(long = "in", value_name = "DIR")]
    folder: Option<PathBuf>,
    #[command(flatten)]
    reviewers: crate::cli::lead::AgentChoice,
}

impl New {
    pub fn run(self) -> Result<ExitCode> {
        let Self { id, title, profile, risk, authority, alias, body, repo, base, folder, reviewers } = self;
        let brief = Brief { title, profile, risk, aliases: alias, authority }.print(&body.optional()?);
        tell(
            &intake::new(Intake { id, folder, repo, base, brief, settings: reviewers.settings() })?,
            Depth::Full,
        )
    }
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find a task, and print its stage and what to do there
    Next {
        /// An id, an exact alias, or continue
        word: Option<String>,
        #[arg(long)]
        json: bool,
    },
    /// Hand in a stage's artifact, by -m, -f or standard input
    Done {
        stage: Stage,
        #[command(flatten)]
        artifact: Text,
    },
    /// Add a dated update, with any Lesson: and When: lines
    Update(Text),
    /// Print the brief and its hash, or replace it
    Brief {
        /// Replace it, if this is still its hash
        #[arg(long, value_name = "HASH")]
        replace: Option<String>,
        #[command(flatten)]
        text: Text,
        #[arg(long, conflicts_with = "replace")]
        json: bool,
    },
    /// Show each changed hunk with its id and class
    Hunks {
        #[arg(long)]
        json: bool,
    },
    /// Say whether hunks are required by the contract
    Class {
        class: HunkClass,
        /// Hunk ids, or files for all their hunks
        #[arg(required = true)]
        hunks: Vec<String>,
    },
    /// Take the optional and unrelated hunks out of the worktree
    Trim,
    /// Prove a criterion by a command that unitboard runs, or an artifact that it hashes
    Prove {
        criterion: String,
        /// What kind of proof this is
        #[arg(long)]
        class: Option<ProofClass>,
        #[arg(long, value_name = "FILE")]
        artifact: Option<PathBuf>,
        /// A video or asciicast, for a criterion that a user can see
        #[arg(long, value_name = "FILE")]
        recording: Option<PathBuf>,
        /// Run in the worktree [default: the contract's command]
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Ask leave for an effect beyond the worktree; exit 0 means do it, once
    Effect {
        /// push, pull-request, merge, deploy, publish, migrate, delete, send or spend
        kind: String,
        /// Exactly what would be done
        what: String,
    },
    /// Ask the owner, when only they can move the task on
    Blocked { why: String },
    /// End the task at its last stage; earlier, pass it to a new session
    Handoff {
        /// The one next action
        #[arg(long, value_name = "ACTION")]
        next: String,
        #[command(flatten)]
        notes: Text,
    },
    /// End the task unfinished; its worktree stays
    Drop { why: String },
    /// Take or renew a lease on a shared resource, and print its fencing number
    Claim {
        resource: Id,
        #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..=1440))]
        minutes: u32,
        /// Only check that this number is still the live lease
        #[arg(long, value_name = "FENCE", conflicts_with = "minutes")]
        check: Option<u64>,
    },
    /// Give a lease back
    Unclaim { resource: Id },
}

fn tell(settled: &Settled, depth: Depth) -> Result<ExitCode> {
    settled.warnings.iter().for_each(output::warn);
    output::say(guide::instructions(settled, depth)?.join("\n")).map(|()| ExitCode::SUCCESS)
}

fn find(context: &Context, word: Option<String>) -> Result<RunDir> {
    if word.is_some() || context.named_dir.is_none() {
        let here = std::env::current_dir().at_path("the current directory")?;
        return route::resolve(word.as_deref().unwrap_or(route::CONTINUE), &here);
    }
    let dir = context.dir()?;
    if Config::read(&dir)?.method != Method::Task {
        return Err(Error::refused("this run is not a task", "Name one with -t")
            .in_file(dir.root().to_string_lossy()));
    }
    Ok(dir)
}

fn next(dir: &RunDir, as_json: bool) -> Result<ExitCode> {
    let settled = Desk::with(dir, async |_| Ok(Vec::new()))?;
    if !as_json {
        return tell(&settled, Depth::Resume);
    }
    let mut all = json!(Summary::of(&settled.task));
    (all["question"], all["code"]) = (json!(settled.asked), json!(settled.folder));
    all["allows_edits"] = ladder::allows_edits(&settled.task).into();
    all["instructions"] = guide::instructions(&settled, Depth::Resume)?.into();
    output::json(&all).map(|()| ExitCode::SUCCESS)
}

fn show_hunks(dir: &RunDir, as_json: bool) -> Result<()> {
    let rows = blocking(async { hunks::list(&Desk::open(dir).await?).await })?;
    let show = |row: &hunks::Row| {
        let class = row.class.as_ref().map_or("unclassed".to_owned(), word);
        // A hunk that has its class has been read already.
        let lines: Vec<_> = row.text.lines().filter(|_| row.class.is_none()).collect();
        let shown = lines.iter().take(HUNK_LINES).map(|line| text::cut(line, 160).to_owned());
        let rest = lines.len().saturating_sub(HUNK_LINES);
        let more = (rest > 0).then(|| format!("... {}, which --json prints", text::count(rest, "more line")));
        let title = format!("{} {class} {}", row.id, text::one_line(&row.path));
        text::join([title].into_iter().chain(shown).chain(more), "\n    ")
    };
    match rows.as_slice() {
        _ if as_json => output::json(&rows),
        [] => output::say("Nothing has changed."),
        _ => output::say(text::join(rows.iter().map(show), "\n")),
    }
}

fn effect(dir: &RunDir, kind: &str, what: &str) -> Result<ExitCode> {
    let mut is_approved = false;
    let settled = Desk::with(dir, async |desk| {
        let effect = desk.effect(kind, what)?;
        is_approved = matches!(effect, Effect::Approved(_));
        Ok(match effect {
            Effect::Approved(words) => {
                vec![format!("APPROVED, for this one use. The owner said: \"{words}\"")]
            }
            Effect::Denied(words) => vec![format!("DENIED: do not do it. The owner said: \"{words}\"")],
            Effect::Asked(id) => {
                vec![guide::wait_line(dir, &id), "Do not do it yet. Then run this command again.".to_owned()]
            }
        })
    })?;
    output::say(settled.lines.join("\n")).map(|()| ExitCode::from(u8::from(!is_approved)))
}

impl Command {
    pub fn run(mut self, context: &Context, task: Option<String>) -> Result<ExitCode> {
        let named = if let Self::Next { word, .. } = &mut self { word.take() } else { None };
        let dir = &find(context, named.or(task))?;
        let said = |line: String| output::say(line).map(|()| ExitCode::SUCCESS);
        match self {
            Self::Next { json, .. } => next(dir, json),
            Self::Done { stage, artifact } => {
                let artifact = artifact.required()?;
                tell(&Desk::with(dir, async |desk| desk.done(stage, &artifact).await)?, Depth::Full)
            }
            Self::Update(body) => {
                let body = body.required()?;
                tell(&Desk::with(dir, async |desk| desk.update(&body))?, Depth::Brief)
            }
            Self::Brief { replace: Some(hash), text, .. } => {
                tell(&intake::replace_brief(dir, &hash, &text.required()?)?, Depth::Full)
            }
            Self::Brief { text: Text { message: None, file: None }, json, .. } => match intake::brief(dir)? {
                (hash, text) if json => {
                    output::json(&json!({"hash": hash, "text": text})).map(|()| ExitCode::SUCCESS)
                }
                (hash, text) => {
                    said(format!("{text}\nTo replace it: unitboard task brief --replace {hash} -f FILE"))
                }
            },
            Self::Brief { .. } => {
                Err(Error::refused("a new brief needs the old one's hash", "Give it with --replace"))
            }
            Self::Hunks { json } => show_hunks(dir, json).map(|()| ExitCode::SUCCESS),
            Self::Class { class, hunks } => {
                tell(&Desk::with(dir, async |desk| hunks::class(desk, class, &hunks).await)?, Depth::Brief)
            }
            Self::Trim => tell(&Desk::with(dir, hunks::trim)?, Depth::Brief),
            Self::Prove { criterion, class, artifact, recording, command } => {
                let (settled, is_proven) =
                    proof::prove(dir, &proof::Request { criterion, class, command, artifact, recording })?;
                let is_last = settled.standing.stage() == Some(Stage::Handoff);
                tell(&settled, if is_last { Depth::Full } else { Depth::Brief })
                    .map(|_| ExitCode::from(u8::from(!is_proven)))
            }
            Self::Effect { kind, what } => effect(dir, &kind, &what),
            Self::Blocked { why } => tell(&Desk::with(dir, async |desk| desk.blocked(&why))?, Depth::Full),
            Self::Handoff { next, notes } => {
                let notes = notes.optional()?;
                tell(&Desk::with(dir, async |desk| desk.handoff(&next, &notes).await)?, Depth::Brief)
            }
            Self::Drop { why } => tell(&Desk::with(dir, async |desk| desk.drop_task(&why))?, Depth::Brief),
            Self::Claim { resource, check: Some(fence), .. } => claims::check(dir, &resource, fence)
                .and_then(|()| said(format!("Fence {fence} holds {resource}."))),
            Self::Claim { resource, minutes, .. } => {
                let lease = claims::take(dir, &resource, minutes)?;
                said(format!(
                    "Fence {} holds {resource} until {:.0}.",
                    lease.fence,
                    lease.until.unwrap_or_default()
                ))
            }
            Self::Unclaim { resource } => match claims::give_back(dir, Some(&resource))? {
                0 => Err(Error::refused(
                    format!("this task does not hold {resource}"),
                    "See `unitboard task claims`",
                )),
                _ => said(format!("Gave {resource} back.")),
            },
        }
    }
}
