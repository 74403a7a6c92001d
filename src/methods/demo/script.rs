//! A scripted agent: it keeps the `command` contract and does what a TOML script says. No model is involved.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use crate::rundir::agent::AGENT_VARIABLE;
use crate::rundir::layout::LOG;
use crate::rundir::log::{Kind, Log};
use crate::rundir::{AtPath, Error, Result, RunDir, config, files};

/// While this file is in the run, reports are written at a pace that can be watched.
pub const PACED: &str = "demo/paced";
const PAUSE: Duration = Duration::from_millis(450);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Script {
    agent: Vec<Part>,
}

/// The first part that fits is played. `{id}` in its text is the agent's id.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Part {
    /// A glob.
    id: Option<String>,
    role: Option<String>,
    attempt: Option<usize>,
    prompt_has: Option<String>,
    report: String,
    /// Written in the working directory.
    files: BTreeMap<PathBuf, String>,
    /// Whatever the schema requires and this leaves out is empty, and `stop` is `none`.
    summary: Option<toml::Table>,
    /// Summary fields that hold a row for each id that the prompt lists.
    each: BTreeMap<String, Each>,
    dollars: Option<f64>,
    exit: u8,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Each {
    /// Lines of the prompt that start with this, then an id, give the ids.
    after: String,
    /// The fields that go with each `id`.
    with: toml::Table,
    /// Other fields for some ids.
    #[serde(default)]
    except: BTreeMap<String, toml::Table>,
}

fn variable(name: &str) -> Result<String> {
    std::env::var(name)
        .map_err(|_| Error::could_not_look(format!("{name} is not set"), "Let `unitboard launch` start this"))
}

/// Plays the script, relative to the run, for the agent that the environment names. Returns its output and exit code.
pub fn play(script: &Path, prompt: &str) -> Result<(String, u8)> {
    let (id, role, dir) = (
        variable(AGENT_VARIABLE)?,
        variable("UNITBOARD_ROLE")?,
        RunDir::open(variable("UNITBOARD_RUN_DIR")?)?,
    );
    let name = script.to_string_lossy();
    let script: Script =
        config::parse_toml(&name, &dir.need_text(&name, "Write the script")?.replace("{id}", &id))?;
    let attempt = Log::parse(&dir.read(LOG)?.unwrap_or_default())
        .of(&id)
        .filter(|event| event.kind == Kind::NoResult)
        .count()
        + 1;
    let fits = |part: &&Part| {
        part.id.as_ref().is_none_or(|glob| {
            globset::Glob::new(glob).is_ok_and(|glob| glob.compile_matcher().is_match(&id))
        }) && part.role.as_ref().is_none_or(|wanted| *wanted == role)
            && part.attempt.is_none_or(|wanted| wanted == attempt)
            && part.prompt_has.as_ref().is_none_or(|words| prompt.contains(words))
    };
    let no_part =
        || Error::refused(format!("no part fits {id}, a {role}"), "Add an [[agent]] for it").in_file(&*name);
    let part = script.agent.iter().find(fits).ok_or_else(no_part)?;
    for (path, text) in &part.files {
        fs::create_dir_all(Path::new(".").join(path).with_file_name(""))
            .and_then(|()| fs::write(path, text))
            .at_path(path)?;
    }
    let (report, is_paced) = (variable("UNITBOARD_REPORT")?, dir.join(PACED).exists());
    for line in part.report.split_inclusive('\n') {
        if is_paced && !line.trim().is_empty() {
            std::thread::sleep(PAUSE);
        }
        files::open_to_append(Path::new(&report))
            .and_then(|mut file| file.write_all(line.as_bytes()))
            .at_path(&report)?;
    }
    let usage = part.dollars.map(|dollars| serde_json::json!({"usage": {"dollars": dollars}}));
    let summary = (part.exit == 0).then(|| summary(part, prompt)).transpose()?;
    Ok((crate::rundir::text::join(usage.iter().chain(&summary), "\n"), part.exit))
}

fn summary(part: &Part, prompt: &str) -> Result<serde_json::Value> {
    use serde_json::{Value, json};
    let schema: Value = serde_json::from_str(&variable("UNITBOARD_SCHEMA")?).at_path("UNITBOARD_SCHEMA")?;
    let mut summary = json!(part.summary.clone().unwrap_or_default());
    for (field, each) in &part.each {
        let ids = prompt.lines().filter_map(|line| line.strip_prefix(&each.after)?.split([' ', ':']).next());
        let row = |id: &str| {
            let mut row = each.with.clone();
            row.extend(each.except.get(id).cloned().unwrap_or_default());
            row.insert("id".to_owned(), id.into());
            json!(row)
        };
        summary[field] = ids.map(row).collect();
    }
    for (field, shape) in schema["properties"].as_object().into_iter().flatten() {
        if summary[field].is_null() {
            summary[field] = match shape["type"].as_str() {
                _ if field == "stop" => json!("none"),
                Some("array") => json!([]),
                Some("integer" | "number") => json!(0),
                Some("boolean") => json!(false),
                _ => json!(""),
            };
        }
    }
    Ok(summary)
}
