//! Commands about one agent: classing its saved stream, and the hidden reaper.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{Context, output};
use crate::rundir::agent::{AgentKind, Outcome};
use crate::rundir::{AtPath, Result, files, text};
use crate::runner::agent::{self, Schema};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say how an agent ended, from its saved stream: result, stop, transient or undetermined
    Classify {
        /// The agent's saved standard output
        stream: PathBuf,
        /// The kind of agent that printed it
        #[arg(long, value_name = "KIND")]
        agent: AgentKind,
        /// The JSON Schema that its summary must fit
        #[arg(long, value_name = "FILE")]
        schema: PathBuf,
        /// For a `codex exec` stream, its transcript, which alone holds the kind of an error
        #[arg(long, value_name = "FILE")]
        rollout: Option<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// End a launch's agents when standard input closes
    #[command(hide = true)]
    Reap {
        #[arg(long, value_parser = agent::parse_mark)]
        mark: String,
    },
}

impl Command {
    pub fn run(self, _: &Context) -> Result<ExitCode> {
        match self {
            Self::Classify { stream, agent, schema, rollout, json } => {
                let finished =
                    agent::classify_stream(agent, &stream, &read_schema(&schema)?, rollout.as_deref())?;
                match &finished.outcome {
                    _ if json => output::json(&finished),
                    Outcome::Result { summary } => output::say(format_args!("result: {summary}")),
                    Outcome::Stop { why, .. } => output::say(format_args!("stop: {why}")),
                    Outcome::Transient { why, .. } => output::say(format_args!("transient: {why}")),
                    Outcome::Undetermined { why, .. } => output::say(format_args!("undetermined: {why}")),
                }?;
            }
            Self::Reap { mark } => agent::reap(&mark),
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn read_schema(path: &Path) -> Result<Schema> {
    let name = path.display().to_string();
    let bytes = files::read(path).at_path(path)?;
    let json = serde_json::from_str(&text::decode(&name, &bytes)?)
        .map_err(|error| files::json_error(&name, &error, "Correct the schema"))?;
    Schema::new(json).map_err(|error| error.in_file(name))
}
