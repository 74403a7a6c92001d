//! The agent's steps on the ladder: an artifact, an update, a question for the owner, a handoff.

use super::desk::Desk;
use super::{hunks, panes};
use crate::actions;
use crate::rules::task::checkpoints::{self, YES};
use crate::rules::task::ladder::{self, Need, Standing};
use crate::rules::task::{proof, review};
use crate::rundir::task::history::Submission;
use crate::rundir::task::{Document, Event, Stage, UPDATES, contract, word};
use crate::rundir::{Error, QuestionId, Result, text, today};

const MAX_LINE: usize = 1000;

pub enum Effect {
    /// With the owner's words.
    Approved(String),
    Denied(String),
    Asked(QuestionId),
}

fn said(what: &str, words: &str) -> Result<()> {
    if words.trim().is_empty() {
        Err(Error::refused(format!("the {what} is empty"), "Write it"))
    } else {
        Ok(())
    }
}

/// Words that go in a question or on a line of their own.
fn line(what: &str, words: &str) -> Result<String> {
    said(what, words)?;
    if words.len() > MAX_LINE {
        return Err(Error::refused(
            format!("the {what} is over {MAX_LINE} bytes"),
            "Put the detail in an update",
        ));
    }
    Ok(text::one_line(words))
}

impl Desk {
    /// Hands in the artifact of the present stage, or a new one for an earlier stage.
    pub async fn done(&mut self, stage: Stage, artifact: &str) -> Result<Vec<String>> {
        let (now, need) = self.at()?;
        let (next, profile) = ("Run `unitboard task next`", self.task.brief.profile);
        let refused = |problem: String, remedy| Err(Error::refused(problem, remedy));
        let elsewhere = |remedy| refused(format!("{stage} takes no artifact this way"), remedy);
        match (stage, need) {
            (_, Need::Barred(bar)) => return Err(bar),
            (Stage::Intake, _) => return elsewhere("Use `unitboard task brief`"),
            (Stage::Verify, _) => return elsewhere("A statement is not proof. Use `unitboard task prove`"),
            (Stage::Handoff, _) => return elsewhere("Use `unitboard task handoff`"),
            _ if !profile.runs(stage) => {
                return refused(format!("the {} profile skips {stage}", word(&profile)), next);
            }
            _ if stage > now => {
                return refused(format!("the task is at {now}, which comes before {stage}"), next);
            }
            _ if ladder::open_block(&self.task).is_some() => {
                return refused("the task is blocked until the owner answers".to_owned(), next);
            }
            _ => said("artifact", artifact)?,
        }
        let hunks = match stage {
            Stage::Plan => contract::parse(artifact).map(|_| Vec::new())?,
            Stage::Implement | Stage::Review => hunks::exit_gate(self, stage).await?,
            _ => Vec::new(),
        };
        self.lock.write(&stage.artifact(), artifact)?;
        let task = &mut self.task;
        match stage {
            Stage::Frame => task.problem = Some(Document::new(artifact.to_owned())),
            Stage::Plan => task.contract = Some(Document::new(artifact.to_owned())),
            _ => {}
        }
        let (contract, tree) = (task.contract_sha256().to_owned(), task.tree().map(str::to_owned));
        self.record(Event::Submitted(Submission { stage, contract, tree, hunks }));
        Ok(Vec::new())
    }

    /// Writes a dated update, and gives its name.
    fn write_update(&self, body: &str) -> Result<String> {
        let names = (1..).map(|n: u64| format!("{UPDATES}/{}-{n:03}.md", today()));
        let name = names.into_iter().find(|name| !self.lock.join(name).exists()).unwrap_or_default();
        self.lock.write(&name, format!("{}\n", body.trim_end())).map(|()| name)
    }

    pub fn update(&mut self, body: &str) -> Result<Vec<String>> {
        said("update", body)?;
        Ok(vec![format!("Saved {}.", self.write_update(body)?)])
    }

    pub fn blocked(&mut self, why: &str) -> Result<Vec<String>> {
        let disputed = matches!(self.at()?.1, Need::Findings(_)).then(|| self.task.tree().map(str::to_owned));
        if ladder::open_block(&self.task).is_some() {
            return Err(Error::refused("the task is already blocked", "Wait for the owner's answer"));
        }
        self.record(Event::Blocked { why: line("reason", why)?, disputed: disputed.flatten() });
        Ok(Vec::new())
    }

    pub fn drop_task(&mut self, why: &str) -> Result<Vec<String>> {
        self.at()?;
        self.record(Event::Dropped { why: line("reason", why)? });
        Ok(Vec::new())
    }

    /// Asks for an effect, or uses up the approval that it has.
    pub fn effect(&mut self, kind: &str, what: &str) -> Result<Effect> {
        if let Standing::Abandoned(_) = ladder::standing(&self.task) {
            self.at()?;
        }
        let decision = checkpoints::effect(&self.task, kind, &line("effect", what)?)?;
        let answer = checkpoints::typed(&decision, &self.task.receipts);
        Ok(match answer.map(|decided| (decided.option, decided.receipt.words())) {
            None => Effect::Asked(actions::batch::ask(&self.lock, &decision)?),
            Some((YES, words)) => {
                self.record(Event::EffectUsed { key: decision.key });
                Effect::Approved(words)
            }
            Some((_, words)) => Effect::Denied(words),
        })
    }

    /// At the last stage this ends the task. Earlier, it passes the task to another session as it stands.
    pub async fn handoff(&mut self, next: &str, notes: &str) -> Result<Vec<String>> {
        let (stage, need) = self.at()?;
        let is_another =
            |line: &str| line.trim_start_matches(['-', '*', '#', ' ']).to_lowercase().starts_with("next:");
        if next.trim().contains('\n') || notes.lines().any(is_another) {
            return Err(Error::refused(
                "a handoff has exactly one next action",
                "Give one line to --next, and none in the notes",
            ));
        }
        let next = line("next action", next)?;
        let is_final = (stage, need) == (Stage::Handoff, Need::Artifact);
        let unfinished = if is_final { String::new() } else { format!(", unfinished at {stage}") };
        let mut lines = vec![format!("# Handoff of {}{unfinished}", today()), String::new()];
        lines.extend(
            proof::standings(&self.task)
                .iter()
                .map(|(criterion, found)| format!("- {}", panes::proof_line(criterion, found))),
        );
        let standing = review::standing_findings(&self.task).unwrap_or_default().into_iter();
        lines
            .extend(standing.map(|(id, finding)| format!("- Finding of {id}: {}", text::one_line(&finding))));
        if let Some(worktree) =
            self.code.as_ref().and_then(|code| code.worktree.as_ref()).filter(|_| is_final)
        {
            let commit = worktree.commit_all(&self.task.brief.title).await?;
            lines.push(format!("- Commit {} on {}. Nothing was pushed.", commit.short(), worktree.branch()));
        }
        let body = format!("{}\n\n{}", lines.join("\n").trim_end(), notes.trim());
        let body = format!("{}\n\nNext: {next}\n\nThis handoff carries no approval.\n", body.trim_end());
        let update = self.write_update(&body)?;
        if is_final {
            self.lock.write(&Stage::Handoff.artifact(), &body)?;
        }
        let mut lines: Vec<String> = lines.into_iter().skip(2).collect();
        lines.push(format!("Saved {update}."));
        self.record(Event::HandedOff { update, next, is_final });
        Ok(lines)
    }
}
