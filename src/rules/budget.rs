//! What a job has cost, what the next agent will, and how far the owner lets it go.

use std::time::Duration;

use jiff::Timestamp;

use super::decisions::Decision;
use super::states::{self, Activity};
use crate::rundir::agent::{AgentKind, Usage};
use crate::rundir::batch::Draft;
use crate::rundir::journal::{CapReached, Spend};
use crate::rundir::{Place, Run, Tag, layout};

const DOLLARS_PER_AGENT: f64 = 0.5;
/// What the owner is offered, as multiples of the cap.
const RAISES: [f64; 2] = [2.0, 5.0];

pub fn spent(run: &Run) -> Spend {
    run.journals.values().map(|journal| journal.agents.spent).sum()
}

/// What has been spent, and the estimates of the agents that have not ended.
pub fn committed(run: &Run) -> Spend {
    let in_flight = run.journals.values().flat_map(|journal| journal.agents.in_flight());
    spent(run) + in_flight.map(|start| Spend::from(start.estimate)).sum()
}

/// The cost of one more agent: the mean of those that have cost anything, else the setting.
pub fn estimate(run: &Run, kind: AgentKind) -> Usage {
    let (spent, limits) = (spent(run), &run.config.limits);
    let (priced, unpriced) = run
        .journals
        .values()
        .fold((0, 0), |sum, journal| (sum.0 + journal.agents.costed.0, sum.1 + journal.agents.costed.1));
    let mean_dollars = (priced > 0).then(|| spent.dollars / priced as f64).or(limits.dollars_per_agent);
    let mean_tokens = spent.unpriced_tokens.checked_div(unpriced as u64);
    match kind {
        AgentKind::Codex => Usage { dollars: None, tokens: mean_tokens.unwrap_or(limits.tokens_per_agent) },
        AgentKind::Command => Usage { dollars: mean_dollars, tokens: mean_tokens.unwrap_or(0) },
        AgentKind::Claude | AgentKind::Opencode => {
            Usage { dollars: mean_dollars.or(Some(DOLLARS_PER_AGENT)), tokens: 0 }
        }
    }
}

/// The cost of so many agents of each role.
pub fn estimate_roles(run: &Run, roles: &[(&str, usize)]) -> Spend {
    let of_role = |&(role, agents): &(&str, usize)| {
        times(estimate(run, run.config.agent_for(role).kind).into(), agents as f64)
    };
    roles.iter().map(of_role).sum()
}

fn times(spend: Spend, factor: f64) -> Spend {
    Spend { dollars: spend.dollars * factor, unpriced_tokens: (spend.unpriced_tokens as f64 * factor) as u64 }
}

pub fn fits(spend: Spend, cap: Spend) -> bool {
    spend.dollars <= cap.dollars + 1e-9 && spend.unpriced_tokens <= cap.unpriced_tokens
}

fn last_reached(run: &Run) -> Option<CapReached> {
    run.journals.values().filter_map(|journal| journal.cap_reached).max_by_key(|reached| reached.n)
}

/// Only the part of the cap that was in the way is raised.
fn raised(reached: CapReached, factor: f64) -> Spend {
    let CapReached { cap, needed, .. } = reached;
    let (more, enough) = (times(cap, factor), times(needed, factor / RAISES[0]));
    Spend {
        dollars: if needed.dollars > cap.dollars {
            (more.dollars.max(enough.dollars) * 100.0).ceil() / 100.0
        } else {
            cap.dollars
        },
        unpriced_tokens: match needed.unpriced_tokens > cap.unpriced_tokens {
            true => more.unpriced_tokens.max(enough.unpriced_tokens),
            false => cap.unpriced_tokens,
        },
    }
}

pub fn decision(reached: CapReached) -> Decision {
    let amount = |spend: Spend| match reached.needed.dollars > reached.cap.dollars {
        true => format!("${:.2}", spend.dollars),
        false => format!("{} tokens", spend.unpriced_tokens),
    };
    let raises = RAISES.map(|factor| format!("raise the cap to {}", amount(raised(reached, factor))));
    let draft = Draft {
        title: format!("The spending cap of {} is reached", amount(reached.cap)),
        context: vec![format!(
            "The next step would bring the job to about {}. No agent starts until you raise the cap.",
            amount(reached.needed)
        )],
        evidence: vec![Place::file(layout::CONFIG)],
        options: raises.into_iter().chain(["keep the cap".to_owned()]).collect(),
        ..Draft::default()
    };
    Decision { key: format!("budget-{}", reached.n), draft }
}

fn owners_raise(run: &Run, reached: CapReached) -> Option<Spend> {
    Some(raised(reached, *RAISES.get(decision(reached).decided(&run.receipts)?.option)?))
}

/// The cap in force. Once it has been reached, the settings can lower it and only the owner can raise it.
pub fn cap(run: &Run) -> Spend {
    let set = Spend { dollars: run.config.limits.dollars, unpriced_tokens: run.config.limits.tokens };
    let Some(reached) = last_reached(run) else { return set };
    let lowered = Spend {
        dollars: reached.cap.dollars.min(if reached.n == 1 { set.dollars } else { f64::MAX }),
        unpriced_tokens: reached.cap.unpriced_tokens.min(if reached.n == 1 {
            set.unpriced_tokens
        } else {
            u64::MAX
        }),
    };
    owners_raise(run, reached).unwrap_or(lowered)
}

/// How many times the owner has raised the cap.
pub fn raises(run: &Run) -> usize {
    last_reached(run).map_or(0, |reached| reached.n - usize::from(owners_raise(run, reached).is_none()))
}

/// What to put to the owner when `needed` does not fit: the question that is still open, else a new one.
pub fn reached(run: &Run, needed: Spend) -> CapReached {
    let open = last_reached(run).filter(|&reached| owners_raise(run, reached).is_none());
    open.unwrap_or_else(|| CapReached { n: raises(run) + 1, cap: cap(run), needed })
}

/// How far one launch has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    pub queued: usize,
    pub running: usize,
    pub ended: usize,
    pub spent: Spend,
    pub elapsed: Duration,
    /// At the pace so far, for the ids known so far.
    pub left: Option<Duration>,
}

pub fn progress(run: &Run, tag: &Tag, now: Timestamp) -> Option<Progress> {
    let journal = run.journals.get(tag)?;
    let is_waiting = |id: &&crate::rundir::Id| {
        !journal.agents.attempts.contains_key(*id)
            && matches!(states::activity(run, id), Some(Activity::Queued(_)))
    };
    let (queued, running) =
        (journal.queued.iter().filter(is_waiting).count(), journal.agents.in_flight().count());
    let elapsed = Duration::try_from(journal.finished.unwrap_or(now).duration_since(journal.launched?))
        .unwrap_or_default();
    let is_moving = journal.is_live && journal.paused.is_none() && journal.agents.ended > 0;
    let done = journal.queued.len().saturating_sub(queued + running).max(1);
    let left = is_moving.then(|| elapsed.mul_f64((queued + running) as f64 / done as f64));
    Some(Progress {
        queued,
        running,
        ended: journal.agents.ended,
        spent: journal.agents.spent,
        elapsed,
        left,
    })
}
