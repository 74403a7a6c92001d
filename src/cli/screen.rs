//! The commands that open a screen, and the two that go with them.

use std::path::PathBuf;
use std::process::ExitCode;

use super::{Context, output};
use crate::board::search::{Pattern, search_reports};
use crate::rundir::{Result, RunDir, personal, text};
use crate::ui::{self, Settings, Start};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read one file in the pager
    View { file: PathBuf },
    /// Search every report for a regex; exit 1 if nothing matches
    Search {
        /// Case is ignored unless this has a capital letter
        regex: String,
        /// Stop after this many matching lines
        #[arg(long, default_value_t = 100_000, value_name = "LINES")]
        limit: usize,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the dashboard's keys, with your changes
    Keys {
        /// Leave out your changes
        #[arg(long)]
        defaults: bool,
        /// Print where the settings file goes instead
        #[arg(long, conflicts_with = "defaults")]
        path: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::View { file } => ui::open(Start::File(file), ui::Options::default())?,
            Self::Search { regex, limit, json } => return search(&context.dir()?, &regex, limit, json),
            Self::Keys { path: true, .. } => output::say(personal::settings_file()?.display())?,
            Self::Keys { defaults, .. } => {
                let settings = if defaults { Settings::defaults() } else { Settings::load() };
                output::say(settings?.key_reference().trim_end())?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn search(dir: &RunDir, regex: &str, limit: usize, json: bool) -> Result<ExitCode> {
    let found = search_reports(dir.root(), &Pattern::new(regex)?, limit)?;
    if json {
        output::json(&found)?;
    } else if !found.hits.is_empty() {
        let lines =
            found.hits.iter().map(|hit| format!("{}:{}:{}", text::one_line(&hit.file), hit.line, hit.text));
        output::say(text::join(lines, "\n"))?;
    }
    found.unreadable.iter().for_each(output::note);
    if found.more {
        output::note(format_args!(
            "Stopped after {}. Raise --limit to see more.",
            text::count(limit, "line")
        ));
    }
    Ok(ExitCode::from(if found.unreadable.is_empty() { u8::from(found.hits.is_empty()) } else { 2 }))
}

#[derive(clap::Args)]
pub struct Dashboard {
    /// The run to watch; with none given or found, a list of known runs
    dir: Option<PathBuf>,
    /// Refuse every key that would change the run
    #[arg(long)]
    read_only: bool,
    /// Look for changes by polling, as a network mount needs
    #[arg(long)]
    poll: bool,
}

impl Dashboard {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let context = Context { named_dir: self.dir.or_else(|| context.named_dir.clone()) };
        let start = match context.dir() {
            Err(_) if context.named_dir.is_none() => Start::Picker,
            found => Start::Run(found?),
        };
        ui::open(start, ui::Options { read_only: self.read_only, poll: self.poll })?;
        Ok(ExitCode::SUCCESS)
    }
}
