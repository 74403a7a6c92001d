//! The example task, and the scripted agent that works on it through the same steps as a real one.

use std::time::Duration;

use super::desk::{Desk, Settings};
use super::proof::{self, Request};
use super::{hunks, intake};
use crate::actions::setup::NewRun;
use crate::methods::demo::{self, script};
use crate::methods::{self, Target};
use crate::rules::task::ladder::{Need, Standing};
use crate::rules::task::review;

use crate::rundir::task::history::HunkClass;
use crate::rundir::task::{Stage, Task};
use crate::rundir::{AtPath, Result, RunDir};
use crate::runner::{Ending, Patience};

const PARTS: &str = "demo/agent";
const PAUSE: Duration = Duration::from_millis(900);
const EFFECT: (&str, &str) =
    ("pull-request", "Open a pull request for the task's branch. This example opens none.");

pub fn demo(stage: &demo::Stage) -> Result<()> {
    // The example's repository goes inside the run, so it is named once both exist.
    let new = NewRun { settings: format!("repo = \"project\"\n\n{}", stage.settings), ..NewRun::default() };
    let dir = intake::lay_out(&stage.dir, new, &Settings::default(), stage.text("BRIEF.md")?.to_owned())?;
    stage.repository()?;
    stage.unpack("agent", &dir.join(PARTS))?;
    Desk::with(&dir, async |_| Ok(Vec::new())).map(drop)
}

fn part(dir: &RunDir, name: &str) -> Result<String> {
    dir.need_text(&format!("{PARTS}/{name}"), "Make a new demo")
}

/// Copies prepared files into the worktree, and classes every hunk of each.
async fn edit(desk: &mut Desk, files: &[(&str, &str, HunkClass)]) -> Result<()> {
    for &(from, to, class) in files {
        let path = desk.code()?.folder().join(to);
        std::fs::write(&path, part(&desk.task.dir, from)?).at_path(&path)?;
        desk.look().await?;
        hunks::class(desk, class, &[to.to_owned()]).await?;
    }
    Ok(())
}

async fn work(desk: &mut Desk, stage: Stage, need: &Need) -> Result<Vec<String>> {
    use HunkClass::{Required, Unrelated};
    let mut text = part(&desk.task.dir, &format!("{stage}.md"))?;
    match (stage, need) {
        (_, Need::SentBack(words)) => {
            let before = desk.lock.read_text(&stage.artifact())?.unwrap_or(text);
            text =
                format!("The owner said \"{words}\", and a scripted agent cannot act on that.\n\n{before}");
        }
        (Stage::Implement, _) => {
            let files = [
                ("fare.sh", "fare.sh", Required),
                ("test.sh", "test.sh", Required),
                ("README.md", "README.md", Unrelated),
            ];
            edit(desk, &files).await?;
        }
        (Stage::Review, Need::Findings(_)) => edit(desk, &[("test-fixed.sh", "test.sh", Required)]).await?,
        (Stage::Review, _) if review::rounds(&desk.task).is_empty() => drop(hunks::trim(desk).await?),
        (Stage::Handoff, _) => return desk.handoff("Review and merge the task's branch", &text).await,
        _ => {}
    }
    desk.done(stage, &text).await
}

fn prove_next(task: &Task) -> Result<bool> {
    let mut standings = crate::rules::task::proof::standings(task).into_iter();
    let Some((criterion, _)) = standings.find(|(_, found)| !found.is_proven()) else { return Ok(false) };
    let recording = criterion.is_visible.then(|| task.dir.join(PARTS).join("fare.cast"));
    Ok(proof::prove(
        &task.dir,
        &Request { criterion: criterion.id.to_string(), recording, ..Request::default() },
    )?
    .1)
}

/// The scripted agent's turn in the demo: all that it can do before it needs the owner.
pub fn demo_turn(dir: &RunDir) -> Result<()> {
    loop {
        let settled = Desk::with(dir, async |_| Ok(Vec::new()))?;
        let Standing::At(stage, need) = &settled.standing else { return Ok(()) };
        if dir.join(script::PACED).exists() && settled.asked.is_none() {
            std::thread::sleep(PAUSE);
        }
        let goes_on = match need {
            Need::Owner(_) | Need::Barred(_) | Need::Repair(_) => false,
            Need::Reviewers => {
                matches!(methods::launch(dir, &Target::default(), Patience::Exit, &())?, Ending::Finished(_))
            }
            Need::Proofs => prove_next(&settled.task)?,
            _ => {
                let step = async |desk: &mut Desk| {
                    let lines = work(desk, *stage, need).await?;
                    if *stage == Stage::Handoff {
                        desk.effect(EFFECT.0, EFFECT.1)?;
                    }
                    Ok(lines)
                };
                Desk::with(dir, step).map(|_| true)?
            }
        };
        if !goes_on {
            return Ok(());
        }
    }
}
