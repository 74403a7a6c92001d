//! Example jobs, played through the real runner by scripted agents and a scripted lead.

pub mod script;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use include_dir::{Dir, include_dir};

use super::{Target, investigate, partition, race, review, task};
use crate::actions;
use crate::board::{self, Area, Reader};
use crate::rules::questions::Questions;
use crate::rules::steps::{self, Step};
use crate::rundir::config::{Config, Method};
use crate::rundir::{AtPath, Error, Result, RunDir};
use crate::runner::{Ending, Patience};

static ASSETS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets/demo");

/// A run that has this file is an example.
pub const SCRIPT: &str = "demo/script.toml";

/// What a method sets its example up from. Its files are under `assets/demo/<method>/`.
pub struct Stage {
    /// The run directory to make. It exists, and is empty.
    pub dir: PathBuf,
    /// The `[agent]` and `[limits]` tables for `unitboard.toml`.
    pub settings: String,
    assets: PathBuf,
}

impl Stage {
    pub fn text(&self, name: &str) -> Result<&'static str> {
        let file = ASSETS.get_file(self.assets.join(name)).and_then(|file| file.contents_utf8());
        file.ok_or_else(|| {
            Error::could_not_look("the demo has no such file", "Rebuild unitboard").in_file(name)
        })
    }

    /// Writes the files under the asset folder `name` into `to`.
    pub fn unpack(&self, name: &str, to: &Path) -> Result<()> {
        let top = self.assets.join(name);
        let mut folders = Vec::from_iter(ASSETS.get_dir(&top));
        while let Some(folder) = folders.pop() {
            folders.extend(folder.dirs());
            for file in folder.files() {
                let path = to.join(file.path().trim_prefix(&top));
                std::fs::create_dir_all(path.with_file_name(""))
                    .and_then(|()| std::fs::write(&path, file.contents()))
                    .at_path(&path)?;
            }
        }
        Ok(())
    }

    /// Makes `project/` in the run directory a git repository of the asset folder `project`.
    pub fn repository(&self) -> Result<PathBuf> {
        let path = self.dir.join("project");
        self.unpack("project", &path)?;
        let commit = [
            "-c",
            "user.name=Example",
            "-c",
            "user.email=example@example.invalid",
            "commit",
            "-qm",
            "Start the example",
        ];
        for arguments in [&["init", "-q"][..], &["add", "-A"], &commit] {
            let mut git = Command::new("git");
            git.env_clear()
                .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
                .env("GIT_CONFIG_NOSYSTEM", "1");
            let output = git.args(arguments).current_dir(&path).output().at_path("git")?;
            if !output.status.success() {
                return Err(Error::could_not_look(
                    String::from_utf8_lossy(&output.stderr).trim(),
                    "This demo needs git",
                ));
            }
        }
        Ok(path)
    }
}

/// Makes the example for `method` in `path`, or opens the one that is there.
pub fn set_up(path: &Path, method: Method, is_paced: bool) -> Result<RunDir> {
    crate::rundir::layout::refuse_agents()?;
    std::fs::create_dir_all(path).at_path(path)?;
    let dir = RunDir::open(path)?;
    if !dir.join(SCRIPT).exists() {
        if dir.root().read_dir().at_path(path)?.next().is_some() {
            return Err(Error::refused("this folder is not empty", "Name a new one")
                .in_file(path.display().to_string()));
        }
        let program = std::env::current_exe().at_path("the unitboard program")?;
        let command = toml::Value::from(vec![&*program.to_string_lossy(), "scripted-agent", SCRIPT]);
        let settings = format!(
            "# An example: these agents are scripted, and no model is called.\n[agent]\nkind = \"command\"\ncommand = {command}\n\n\
             [limits]\nagents = 4\nbackoff_seconds = 0.3\n"
        );
        let stage = Stage {
            dir: dir.root().to_owned(),
            settings,
            assets: format!("{method:?}").to_lowercase().into(),
        };
        match method {
            Method::Review => review::demo::set_up(&stage),
            Method::Investigate => investigate::demo(&stage),
            Method::Partition => partition::demo(&stage),
            Method::Race => race::demo(&stage),
            Method::Task => task::demo(&stage),
        }?;
        dir.lock()?.write(SCRIPT, stage.text("script.toml")?)?;
    }
    match is_paced {
        true => dir.lock()?.write(script::PACED, "")?,
        false => drop(std::fs::remove_file(dir.join(script::PACED))),
    }
    Ok(dir)
}

/// The scripted lead's turn: it acts on the owner's answers and launches whatever can run.
pub fn turn(dir: &RunDir) -> Result<()> {
    let run = board::read(dir)?;
    let questions = Questions::of(&run);
    for question in questions
        .all
        .iter()
        .filter(|question| !matches!(steps::next(&run, &questions, question), None | Some(Step::Confirm)))
    {
        // A step that is refused stays on the dashboard, where its key gives the reason.
        let _ = actions::steps::take(dir, &question.id);
    }
    let launch = |target: &Target| super::launch(dir, target, Patience::Exit, &());
    match Config::read(dir)?.method {
        Method::Review => {
            while let Some(target) = review::demo::next(dir)? {
                if let Ending::Paused(_) = launch(&target)? {
                    break;
                }
            }
            Ok(())
        }
        Method::Task => task::demo_turn(dir),
        _ => launch(&Target::default()).map(drop),
    }
}

/// Takes a turn now, and another after each answer or logged event, for as long as the process lives.
pub fn lead(dir: &RunDir) -> ! {
    let mut reader = Reader::new(dir, board::Depth::Outline);
    loop {
        if !reader.refresh(&[Area::Log, Area::Answers]).is_empty()
            && let Err(error) = turn(dir)
        {
            let _ =
                dir.lock().and_then(|lock| lock.append(crate::runner::control::OUTPUT, &error.to_string()));
        }
        std::thread::sleep(Duration::from_millis(200));
    }
}
