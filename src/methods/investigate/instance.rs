//! Settling which instance the question is about, before any child starts.

use super::Ask;
use crate::rules::investigate::contract::{self, Claim};
use crate::rules::investigate::instance;
use crate::rundir::{Error, Result, sums, text};
use crate::runner::Engine;
use crate::runner::agent::Exit;

#[derive(Clone, Debug)]
pub(super) struct Instance {
    /// Verbatim. `None` where the question names no instance.
    pub name: Option<String>,
    /// Its number, where it is one of several candidates.
    pub candidate: Option<usize>,
}

pub(super) enum Found {
    /// At least one, with how they were arrived at if there was a description.
    Instances {
        instances: Vec<Instance>,
        how: Option<String>,
    },
    Nothing(Claim),
    /// With the reason why nothing was investigated.
    Unsettled(String),
}

/// Runs a listing command once for the launch. Returns its output and where that is kept.
async fn list(engine: &Engine<'_>, ask: &Ask, name: &str, command: &str) -> Result<(String, String)> {
    // A corrected command, or one that failed last time, is run afresh.
    let keys = (1..).map(|n| format!("{name}-{}-{n}", &sums::hex_hash(command)[..8]));
    let failed = |key: &String| format!("failed {key}");
    let key = keys.into_iter().find(|key| engine.recall::<bool>(&failed(key)).is_none()).unwrap_or_default();
    // Its warnings are kept apart, or they would be counted as matches.
    let errors = format!("{}/{}/{key}.err", crate::rundir::layout::RUNS, engine.tag());
    let argv = [
        "sh",
        "-c",
        "exec sh -c \"$1\" 2>\"$2\"",
        "sh",
        command,
        &engine.dir().join(&errors).to_string_lossy(),
    ]
    .map(str::to_owned);
    let (exit, file) = engine.check(&key, &argv, &ask.repo).await?;
    let output = engine.dir().need_text(&file, "Restore it")?;
    let said = engine.dir().read_text(&errors)?.unwrap_or_default();
    // Exit code 1 in silence is how grep says that there is no match.
    if exit == Exit::Code(0) || (exit == Exit::Code(1) && output.trim().is_empty() && said.trim().is_empty())
    {
        return Ok((output, file));
    }
    engine.remember(&failed(&key), async { Ok(true) }).await?;
    let how = if let Exit::Code(code) = exit {
        format!("exited with code {code}")
    } else {
        "did not finish".to_owned()
    };
    let problem = format!(
        "the {name} command {how}, so nothing was counted: {}",
        text::one_line(text::cut(&said, 300))
    );
    Err(Error::could_not_look(problem, format!("Correct `{name}` in unitboard.toml, and launch again"))
        .in_file(errors))
}

pub(super) async fn find(engine: &Engine<'_>, ask: &Ask) -> Result<Found> {
    let plan = &ask.plan;
    let Some((description, command)) = plan.description.as_ref().zip(plan.candidates.as_ref()) else {
        return Ok(Found::Instances {
            instances: vec![Instance { name: plan.instance.clone(), candidate: None }],
            how: None,
        });
    };
    let (output, file) = list(engine, ask, "candidates", command).await?;
    let candidates = instance::candidates(description, &output)?;
    let n = candidates.len();
    let matching = format!("{n} things match \"{description}\"");
    let (chosen, how) = match n {
        0 => {
            let mut control = None;
            if let Some(command) = &plan.control {
                control = Some((
                    command.as_str(),
                    !list(engine, ask, "control", command).await?.0.trim().is_empty(),
                ));
            }
            return Ok(Found::Nothing(contract::nothing_matches(description, command, control)));
        }
        1 => (0..1, format!("Exactly one thing matches \"{description}\".")),
        _ if plan.unattended => (0..n, format!("{matching}. Nobody was there to ask, so each is covered.")),
        _ => match engine.decide(&instance::decision(description, &candidates, &file)).await? {
            None => {
                return Ok(Found::Unsettled(format!(
                    "{matching}. Nothing runs until the owner says which was meant."
                )));
            }
            Some(option) => match instance::chosen(option, n) {
                none if none.is_empty() => {
                    return Ok(Found::Unsettled(format!("{matching}, and the owner meant none of them.")));
                }
                all if all.len() == n => (all, format!("{matching}, and the owner chose to cover each.")),
                one => (
                    one,
                    format!("{matching}, and the owner chose this one. The others were not investigated."),
                ),
            },
        },
    };
    let instance =
        |at: usize| Instance { name: Some(candidates[at].to_owned()), candidate: (n > 1).then_some(at + 1) };
    Ok(Found::Instances { instances: chosen.map(instance).collect(), how: Some(how) })
}
