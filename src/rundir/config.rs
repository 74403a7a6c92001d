//! `unitboard.toml`. A run without one has every default.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::agent::Agent;
use super::layout::{CONFIG, MECHANICAL};
use super::{Error, Place, Result, RunDir};

pub const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    #[default]
    Review,
    Investigate,
    Partition,
    Race,
    Task,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub version: u32,
    pub method: Method,
    /// The repository that the job is about, absolute or relative to the run directory.
    pub repo: Option<PathBuf>,
    /// The file under `mechanical/` whose lines `cl` specs point at.
    pub source: Option<String>,
    pub agent: Agent,
    /// The agent for a role, such as `verifier`, where it differs.
    pub roles: BTreeMap<String, Agent>,
    pub limits: Limits,
    /// The method's own settings.
    job: toml::Table,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Agents at once.
    pub agents: usize,
    /// Time for one agent.
    pub minutes: f64,
    /// The cap on the whole job's spend.
    pub dollars: f64,
    /// The cap on tokens from CLIs that give no price.
    pub tokens: u64,
    /// What an agent is taken to cost until some have ended. Unset, a CLI's is 50 cents and a command's nothing.
    pub dollars_per_agent: Option<f64>,
    pub tokens_per_agent: u64,
    /// The wait before a transient no-result runs again.
    pub backoff_seconds: f64,
    /// Reports for each accuracy critic.
    pub critic_group: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            agents: 4,
            minutes: 30.0,
            dollars: 25.0,
            tokens: 20_000_000,
            dollars_per_agent: None,
            tokens_per_agent: 200_000,
            backoff_seconds: 30.0,
            critic_group: 15,
        }
    }
}

/// Parses the TOML file called `name`, placing any error at its line.
pub fn parse_toml<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = error
            .span()
            .and_then(|span| text.get(..span.start))
            .map(|before| before.matches('\n').count() + 1);
        Error::could_not_look(error.message(), "Correct the setting")
            .at(Place { file: name.to_owned(), line })
    })
}

impl Config {
    pub fn read(dir: &RunDir) -> Result<Self> {
        let Some(text) = dir.read_text(CONFIG)? else { return Ok(Self::default()) };
        let mut config: Self = parse_toml(CONFIG, &text)?;
        let refuse = |problem: &str, remedy| Err(Error::could_not_look(problem, remedy).in_file(CONFIG));
        let limits = &config.limits;
        let amounts =
            [limits.minutes, limits.dollars, limits.dollars_per_agent.unwrap_or(0.0), limits.backoff_seconds];
        if config.version > VERSION {
            return refuse("a newer unitboard wrote this file", "Upgrade unitboard");
        } else if !(1..=1024).contains(&limits.agents) || limits.critic_group == 0 {
            return refuse(
                "a limit is out of range",
                "Set agents from 1 to 1024, and critic_group to 1 or more",
            );
        } else if !amounts.iter().all(|amount| (0.0..=1e9).contains(amount)) || limits.minutes == 0.0 {
            return refuse("a limit is out of range", "Give times and dollars as positive numbers");
        }
        let written: toml::Table = parse_toml(CONFIG, &text)?;
        // A role that names no kind only adjusts `[agent]`. The default kind would send its work elsewhere.
        for (_, role) in
            config.roles.iter_mut().filter(|(name, _)| written["roles"][name.as_str()].get("kind").is_none())
        {
            let Agent { kind, model, command, env } = config.agent.clone();
            let own = std::mem::take(role);
            *role = Agent {
                kind,
                model: own.model.or(model),
                command: if own.command.is_empty() { command } else { own.command },
                env: env.into_iter().chain(own.env).collect(),
            };
        }
        config.repo = config.repo.map(|repo| dir.join(repo));
        Ok(config)
    }

    /// The `[job]` table, as the method defines it.
    pub fn job<T: DeserializeOwned>(&self) -> Result<T> {
        self.job.clone().try_into().map_err(|error: toml::de::Error| {
            Error::could_not_look(format!("in [job]: {}", error.message()), "Correct the setting")
                .in_file(CONFIG)
        })
    }

    pub fn agent_for(&self, role: &str) -> &Agent {
        self.roles.get(role).unwrap_or(&self.agent)
    }

    /// The file that `cl` specs point at, relative to the run: as set, else the one frozen file that it can be.
    pub fn source(&self, dir: &RunDir) -> Option<String> {
        if let Some(source) = &self.source {
            return Some(format!("{MECHANICAL}/{source}"));
        }
        let entries = std::fs::read_dir(dir.join(MECHANICAL)).ok()?.flatten();
        let names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        let only = |fits: &dyn Fn(&str) -> bool| {
            let mut found = names.iter().filter(|name| fits(&name.to_lowercase()));
            found.next().filter(|_| found.next().is_none())
        };
        let name =
            only(&|name| name.contains("changelog")).or_else(|| only(&|name| name.ends_with(".md")))?;
        Some(format!("{MECHANICAL}/{name}"))
    }
}
