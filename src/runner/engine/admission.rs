//! When the next agent may start: a free slot, no pause, no rate limit, and room in the budget.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::{Engine, Patience};
use crate::rules::budget;
use crate::rundir::agent::{Outcome, Trouble};
use crate::rundir::config::Limits;
use crate::rundir::journal::{Record, Spend};

/// Rate limits in a row, each after a longer wait, before the launch pauses.
const RATE_LIMITS: u32 = 5;
/// The fewest no-results in a row that pause the launch.
const FAILURES: usize = 10;

/// How fast agents are started.
pub(super) struct Pace {
    /// Slots in use.
    pub busy: usize,
    pub backoff: Duration,
    limit: usize,
    /// Halved by a rate limit, and widened by each result.
    window: usize,
    not_before: Instant,
    rate_limits: u32,
    failures: usize,
}

impl Pace {
    pub fn new(limits: &Limits) -> Self {
        let (limit, backoff) = (limits.agents, Duration::from_secs_f64(limits.backoff_seconds));
        Self {
            busy: 0,
            backoff,
            limit,
            window: limit,
            not_before: Instant::now(),
            rate_limits: 0,
            failures: 0,
        }
    }

    fn has_room(&self) -> bool {
        self.busy < self.window && Instant::now() >= self.not_before
    }

    /// Takes in how an agent ended. Returns why the launch should pause, before more units are burnt.
    pub fn learn(&mut self, outcome: &Outcome) -> Option<String> {
        let (why, trouble) = match outcome {
            Outcome::Transient { why, trouble } | Outcome::Undetermined { why, trouble } => (why, trouble),
            Outcome::Result { .. } | Outcome::Stop { .. } => {
                (self.window, self.rate_limits, self.failures) = ((self.window + 1).min(self.limit), 0, 0);
                return None;
            }
        };
        self.failures += 1;
        // The agents that were under way together meet one and the same limit.
        if *trouble == Some(Trouble::RateLimit) && Instant::now() >= self.not_before {
            self.window = self.window.div_ceil(2);
            self.not_before = Instant::now() + self.backoff * 2u32.pow(self.rate_limits.min(RATE_LIMITS));
            self.rate_limits += 1;
        }
        match trouble {
            Some(Trouble::BadKey) => Some(format!("the key was not accepted ({why})")),
            Some(Trouble::SpentQuota) => Some(format!("the quota is spent ({why})")),
            _ if self.rate_limits >= RATE_LIMITS => Some(format!("the rate limit does not lift ({why})")),
            _ => (self.failures >= FAILURES.max(2 * self.limit))
                .then(|| format!("{} agents in a row had no result ({why})", self.failures)),
        }
    }
}

/// One of the launch's places for a running process.
pub(super) struct Slot<'e, 'a>(&'e Engine<'a>);

impl Drop for Slot<'_, '_> {
    fn drop(&mut self) {
        self.0.state.borrow_mut().pace.busy -= 1;
        self.0.changed.notify_waiters();
    }
}

impl<'a> Engine<'a> {
    /// Waits for a slot. `admit` runs in this job's turn, so no other job starts between it and its caller's next wait.
    pub(super) async fn slot(&self, admit: impl AsyncFn()) -> Slot<'_, 'a> {
        let _turn = self.turnstile.lock().await;
        let is_open = || {
            self.heed_interrupt();
            let state = self.state.borrow();
            state.pace.has_room() && !state.is_paused && state.halt.is_none()
        };
        loop {
            if is_open() {
                admit().await;
            }
            if is_open() {
                self.state.borrow_mut().pace.busy += 1;
                return Slot(self);
            }
            self.changed.notified().await;
        }
    }

    /// Returns when so many agents of each role fit under the cap. If they do not, the launch pauses and the
    /// owner is asked. Every agent passes through this; a method calls it to keep a step from being begun in part.
    pub async fn afford(&self, roles: &[(&str, usize)]) {
        loop {
            let (needed, cap, is_settling) = {
                let run = self.run();
                let needed: Spend = budget::committed(&run) + budget::estimate_roles(&run, roles);
                let is_settling = run
                    .journals
                    .values()
                    .any(|journal| journal.is_live && journal.agents.in_flight().next().is_some());
                (needed, budget::cap(&run), is_settling)
            };
            if budget::fits(needed, cap) {
                return;
            } else if is_settling {
                // The agents under way may cost less than their estimates.
                self.changed.notified().await;
                continue;
            }
            let reached = budget::reached(&self.run(), needed);
            let decision = budget::decision(reached);
            let why = decision.draft.title.clone();
            let ask = async {
                self.journal(Record::CapReached(reached))?;
                self.journal(Record::Paused { at: Timestamp::now(), why: why.clone() })?;
                self.decide(&decision).await
            };
            self.or_halt(ask.await).await;
            let is_raised = budget::raises(&self.run()) == reached.n;
            if !is_raised {
                let next = if self.patience == Patience::Wait {
                    "the owner kept it"
                } else {
                    "only the owner's answer raises it"
                };
                return self.halted(Ok(format!("{why}; {next}"))).await;
            }
            self.or_halt(self.journal(Record::Resumed { at: Timestamp::now() })).await;
        }
    }
}
