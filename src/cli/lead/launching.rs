//! Around a launch: what may start and with which prompt, the pilot, the repository, and what came back.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::super::stops::{Unverified, print_stop};
use super::{Context, conclude, output, say_all};
use crate::actions::prompt::Prompter;
use crate::actions::transcripts::{self, Agent};
use crate::actions::{import, launch_list, own_stop, pilot, repo};
use crate::board;
use crate::rules::checked::Checked;
use crate::rules::{drafts, launch, release};
use crate::rundir::config::Config;
use crate::rundir::transcript::Ended;
use crate::rundir::{AtPath, Error, Id, Result, RunDir, Tag, layout, text};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print the exact prompt of a unit, or the saved prompt of a verifier or critic
    #[command(after_help = "Example:\n  unitboard prompt CL1.2.0-01")]
    Prompt {
        id: Id,
        /// The launch that it is for, which only Codex's report path depends on [default: the next free tag]
        #[arg(long)]
        tag: Option<Tag>,
        #[arg(long)]
        json: bool,
    },
    /// Print the specs of a cluster that may start, for a lead who starts the agents
    #[command(
        after_help = "Examples:\n  unitboard list cl-1 --tag R1\n  unitboard list cl-2 --json --prompts"
    )]
    List {
        cluster: String,
        /// The launch's tag, used once [default: the next free one]
        #[arg(long)]
        tag: Option<Tag>,
        #[command(flatten)]
        unverified: Unverified,
        #[arg(long)]
        json: bool,
        /// Add each unit's prompt
        #[arg(long, requires = "json")]
        prompts: bool,
    },
    /// Check the pilot cluster's reports, and that two of them were read, before the rest starts
    #[command(after_help = "Example:\n  unitboard pilot --read CL1.2.0-01 CL1.2.0-02")]
    Pilot {
        /// The pilot, where no launch is on record [default: the first cluster with a report]
        cluster: Option<String>,
        /// Say that you have read these reports to the end; reading them in the pager counts too
        #[arg(long, value_name = "ID", num_args = 1..)]
        read: Vec<Id>,
        #[arg(long)]
        json: bool,
    },
    /// Record the repository's HEAD and status the first time, and afterwards compare them
    #[command(
        after_help = "Examples:\n  unitboard repo\n  unitboard repo --after R1\n  unitboard repo --accept 'I committed the README.'"
    )]
    Repo {
        /// Also keep the state as this launch left it
        #[arg(long, value_name = "TAG")]
        after: Option<Tag>,
        /// Take a changed state as the one to compare with from now on. The coverage statement quotes the reason
        #[arg(long, value_name = "REASON", conflicts_with_all = ["after", "json"])]
        accept: Option<String>,
        /// The repository [default: repo in unitboard.toml]
        #[arg(long, value_name = "DIR")]
        repo: Option<PathBuf>,
        #[arg(long)]
        json: bool,
    },
    /// Take in what a finished workflow returned: its stops, no-results, summaries and gaps
    #[command(after_help = "Example:\n  unitboard import result.json")]
    Import {
        /// The returned value, or Claude Code's workflows/<run id>.json, which holds it
        file: PathBuf,
    },
    /// Account for a workflow that was halted and returned nothing
    #[command(after_help = "Example:\n  unitboard halted cl-2 --tag R2 --transcripts wf_5d1c/")]
    Halted {
        /// The clusters that it was running
        #[arg(required = true)]
        clusters: Vec<String>,
        #[arg(long)]
        tag: Tag,
        /// Its folder of transcripts, which shows its stops and which verifiers had started
        #[arg(long, value_name = "DIR")]
        transcripts: Option<PathBuf>,
    },
    /// Read Claude Code transcripts by structure, and say how each agent ended
    #[command(after_help = "Examples:
  unitboard transcripts wf_5d1c/ --log
  unitboard transcripts agent-a41f.jsonl --id IS12

Without --log it writes nothing, and exits 1 unless every agent returned and none may have been stopped.")]
    Transcripts {
        /// A workflow run's folder, or one transcript
        path: PathBuf,
        /// Whose transcript it is, where no journal says
        #[arg(long)]
        id: Option<Id>,
        /// Log the stops found
        #[arg(long, conflicts_with = "json")]
        log: bool,
        #[arg(long)]
        json: bool,
    },
    /// Log a stop of your own drafting, and put it to the owner
    #[command(
        after_help = "Example:\n  unitboard stop-draft --partial docs/exploit-notes.md --hold IS12 IS15"
    )]
    StopDraft {
        /// What you had written; it is moved into the run, unedited
        #[arg(long, value_name = "FILE")]
        partial: Option<PathBuf>,
        /// The units over the same work
        #[arg(long, value_name = "ID", num_args = 1..)]
        hold: Vec<Id>,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        if let Self::Transcripts { path, id, log, json } = self {
            let agents = transcripts::read(&path, id)?;
            return if log {
                log_transcripts(&context.dir()?, &agents)
            } else {
                print_transcripts(&agents, json)
            };
        }
        let dir = context.dir()?;
        match self {
            Self::Prompt { id, tag, json } => {
                let prompt = prompt(&dir, &id, tag)?;
                if json {
                    output::json(&json!({"id": id, "prompt": prompt}))
                } else {
                    output::say(prompt.trim_suffix('\n'))
                }
            }
            Self::List { cluster, tag, unverified, json, prompts } => {
                let (run, list) = launch_list::list(&dir, &cluster, tag, unverified.vouched())?;
                list.notes.iter().for_each(output::warn);
                if !json {
                    let (held, skipped) = (json!(list.held), json!(list.skipped));
                    output::say(format_args!("held={held}\nnot relaunched, reported already: {skipped}"))?;
                    return output::json(&list.specs);
                } else if !prompts {
                    return output::json(&list);
                }
                let (prompter, mut value) = (Prompter::load(&dir, run.sound_config()?)?, json!(list));
                value["prompts"] = json!({});
                for spec in &list.specs {
                    value["prompts"][spec.id.as_str()] = prompter.prompt(spec, &dir.report(&spec.id))?.into();
                }
                output::json(&value)
            }
            Self::Pilot { cluster, read, json } => {
                let lock = (!read.is_empty()).then(|| dir.lock()).transpose()?;
                let run = pilot::read(&dir, cluster.as_deref())?;
                let Some(lock) = lock else {
                    let (name, checked) = pilot::check(&dir, &run, cluster.as_deref())?;
                    return conclude(checked, &format!("The pilot, {name}, passes."), json);
                };
                pilot::declare_read(&lock, &run, cluster.as_deref(), &read)?;
                let (name, Checked { faults, notes }) = pilot::check(&dir, &run, cluster.as_deref())?;
                let verdict = if faults.is_empty() { "passes" } else { "does not pass yet" };
                let said =
                    format!("Noted as read: {}. The pilot, {name}, {verdict}.", text::join(&read, ", "));
                conclude(Checked { faults: Vec::new(), notes: [faults, notes].concat() }, &said, json)
            }
            Self::Repo { after, accept, repo, json } => {
                let unnamed = || {
                    Error::could_not_look("no repository is set", "Name it with --repo")
                        .in_file(layout::CONFIG)
                };
                let path = repo.or(Config::read(&dir)?.repo).ok_or_else(unnamed)?;
                match accept {
                    Some(why) => output::say(repo::accept(&dir.lock()?, &path, &why)?),
                    None => repository(&dir, &path, after, json),
                }
            }
            Self::Import { file } => say_all(import::returned(&dir, &file)?),
            Self::Halted { clusters, tag, transcripts } => {
                let agents =
                    transcripts.map(|path| transcripts::read(&path, None)).transpose()?.unwrap_or_default();
                say_all(import::halted(&dir, &tag, &clusters, &agents)?)?;
                if agents.is_empty() {
                    output::warn(
                        "without --transcripts, its stops and its unfinished verifiers may be missed",
                    );
                }
                Ok(())
            }
            Self::StopDraft { partial, hold } => say_all(own_stop::stop(&dir, partial.as_deref(), &hold)?),
            Self::Transcripts { .. } => Ok(()),
        }
    }
}

fn prompt(dir: &RunDir, id: &Id, tag: Option<Tag>) -> Result<String> {
    let run = board::read_for(dir, []);
    release::known(&run, id)?;
    run.log.stop_of(id).map(release::stopped).iter().for_each(output::warn);
    let Some(spec) = run.work.get(id) else {
        let mut launches: Vec<_> = run.journals.iter().collect();
        launches.sort_by_key(|(_, journal)| std::cmp::Reverse(journal.launched));
        let saved =
            launches.into_iter().find_map(|(tag, _)| dir.read_text(&layout::prompt(tag, id)).transpose());
        let remedy = "A checker's prompt is saved when it is launched, or imported with its no-result";
        return saved.unwrap_or_else(|| Err(Error::refused(format!("no prompt of {id} is saved"), remedy)));
    };
    let config = run.sound_config()?;
    let scratch = dir.join(layout::scratch(&tag.unwrap_or_else(|| launch::fresh_tag(&run)), id));
    Prompter::load(dir, config)?
        .prompt(spec, &config.agent_for("unit").kind.report_target(&dir.report(id), &scratch))
}

fn repository(dir: &RunDir, path: &Path, after: Option<Tag>, json: bool) -> Result<()> {
    let faults = match (repo::is_recorded(dir), after) {
        (true, None) => repo::compare(dir, path)?,
        (true, Some(tag)) => repo::compare_after(&dir.lock()?, path, &tag)?,
        (false, Some(_)) => {
            let remedy = "Run `unitboard repo` before a launch";
            return Err(Error::could_not_look("there is no earlier state to compare with", remedy)
                .in_file(repo::FOLDER));
        }
        (false, None) if repo::record_before(&dir.lock()?, path)? => {
            return conclude(Checked::default(), "Recorded the repository's HEAD and status.", json);
        }
        (false, None) => {
            let path = std::path::absolute(path).at_path(path)?;
            return Err(Error::could_not_look("this is in no git repository", "Check the path")
                .in_file(path.to_string_lossy()));
        }
    };
    conclude(Checked { faults, notes: Vec::new() }, "The repository's HEAD and status are unchanged.", json)
}

fn is_in_doubt(agent: &&Agent) -> bool {
    !agent.started.has_returned
        || agent.reading.as_ref().is_ok_and(|reading| reading.class < Ended::Transient)
}

fn row(agent: &Agent) -> String {
    let (class, why) = match &agent.reading {
        Ok(reading) => (format!("{:?}", reading.class).to_lowercase(), &reading.why),
        Err(error) => ("unreadable".to_owned(), &error.problem),
    };
    text::one_line(&format!("{}: {class}, {why} ({})", agent.started.id, agent.place()))
}

fn print_transcripts(agents: &[Agent], json: bool) -> Result<()> {
    if json {
        let one = |agent: &Agent| {
            let (reading, error) = (agent.reading.as_ref().ok(), agent.reading.as_ref().err());
            json!({
                "id": agent.started.id,
                "transcript": agent.place().file,
                "line": agent.place().line,
                "returned": agent.started.has_returned,
                "class": reading.map_or(json!("unreadable"), |reading| json!(reading.class)),
                "why": reading.map(|reading| &reading.why).or(error.map(|error| &error.problem)),
            })
        };
        output::json(&agents.iter().map(one).collect::<Vec<_>>())?;
    } else {
        say_all(agents.iter().map(row))?;
    }
    agents.iter().find_map(|agent| agent.reading.clone().err()).map_or(Ok(()), Err)?;
    let doubted = drafts::listing(agents.iter().filter(is_in_doubt).map(|agent| &agent.started.id));
    if doubted.is_empty() {
        return Ok(());
    }
    let remedy = "Log the stops with --log, and the others with `unitboard no-result`";
    Err(Error::refused(format!("these did not end cleanly: {doubted}"), remedy))
}

fn log_transcripts(dir: &RunDir, agents: &[Agent]) -> Result<()> {
    let (stops, strangers) = transcripts::log_stops(dir, agents)?;
    stops.iter().try_for_each(print_stop)?;
    let unsettled =
        agents.iter().filter(|agent| !agent.is_stop() && (agent.reading.is_err() || is_in_doubt(agent)));
    unsettled.for_each(|agent| {
        output::warn(format_args!("{}. Look at it, then log a stop or a no-result.", row(agent)))
    });
    if !strangers.is_empty() {
        output::warn(format_args!(
            "these are not of this job, so nothing is logged for them: {}",
            drafts::listing(strangers)
        ));
    }
    output::say(format_args!(
        "Read {}, and logged {}.",
        text::count(agents.len(), "transcript"),
        text::count(stops.len(), "stop")
    ))
}
