//! The order of the scopes. They are known by their index in the plan.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde_json::json;

use crate::rundir::partition::{Plan, Scope};
use crate::rundir::specs::Spec;
use crate::rundir::{Id, Result, text};

#[derive(Clone, Debug)]
pub struct Map {
    /// What each scope comes directly after.
    pub after: Vec<Vec<usize>>,
    /// Each scope is in the first wave that follows all of those.
    pub waves: Vec<Vec<usize>>,
    wave_of: Vec<usize>,
}

impl Map {
    pub fn of(plan: &Plan) -> Result<Self> {
        let numbers: HashMap<_, _> = plan.scopes.iter().map(Scope::name).zip(0..).collect();
        let (mut after, mut followers) = (Vec::<Vec<usize>>::new(), vec![Vec::new(); plan.scopes.len()]);
        for (n, scope) in plan.scopes.iter().enumerate() {
            let unknown =
                |name| plan.fault(n, &format!("comes after {name}, which is no scope"), "Correct the name");
            let earlier =
                scope.after.iter().map(|name| numbers.get(name).copied().ok_or_else(|| unknown(name)));
            after.push(earlier.collect::<Result<_>>()?);
            after[n].iter().for_each(|&earlier| followers[earlier].push(n));
        }
        let mut awaited: Vec<usize> = after.iter().map(Vec::len).collect();
        let mut wave: Vec<usize> = (0..after.len()).filter(|&n| awaited[n] == 0).collect();
        let (mut waves, mut wave_of) = (Vec::new(), vec![0; after.len()]);
        while !wave.is_empty() {
            let mut next = Vec::new();
            for &follower in wave.iter().flat_map(|&n| &followers[n]) {
                awaited[follower] -= 1;
                wave_of[follower] = waves.len() + 1;
                next.extend((awaited[follower] == 0).then_some(follower));
            }
            next.sort_unstable();
            waves.push(std::mem::replace(&mut wave, next));
        }
        let Some(stuck) = awaited.iter().position(|&count| count > 0) else {
            return Ok(Self { after, waves, wave_of });
        };
        // Each stuck scope awaits another, so a walk as long as the plan ends inside a cycle.
        let step = |&n: &usize| after[n].iter().copied().find(|&earlier| awaited[earlier] > 0);
        let start = std::iter::successors(Some(stuck), step).nth(after.len()).unwrap_or(stuck);
        let around = std::iter::successors(step(&start), step).take_while(|&n| n != start);
        let names = [start].into_iter().chain(around).chain([start]).map(|n| plan.scopes[n].name());
        Err(plan.fault(
            start,
            &format!("is in a cycle: {}", text::join(names, " after ")),
            "Take out one `after`",
        ))
    }

    /// Everything that `scope` builds on, directly or not, earliest wave first.
    pub fn ancestors(&self, scope: usize) -> Vec<usize> {
        let (mut found, mut pending) = (BTreeSet::new(), self.after[scope].clone());
        while let Some(n) = pending.pop() {
            if found.insert((self.wave_of[n], n)) {
                pending.extend(&self.after[n]);
            }
        }
        found.into_iter().map(|(_, n)| n).collect()
    }

    /// The name of the cluster that has this scope.
    pub fn cluster(&self, scope: usize) -> String {
        format!("wave-{:0digits$}", self.wave_of[scope] + 1, digits = self.waves.len().to_string().len())
    }

    pub fn clusters(&self, plan: &Plan) -> Vec<(String, Vec<Spec>)> {
        let first = |&n: &usize| spec(&plan.scopes[n], plan.scopes[n].id(), "scope");
        self.waves.iter().map(|wave| (self.cluster(wave[0]), wave.iter().map(first).collect())).collect()
    }
}

/// Every agent that works on a scope has it as its objective, so a stop of one holds the rest.
pub fn spec(scope: &Scope, id: Id, kind: &str) -> Spec {
    Spec::other(id, kind, json!({"objective": scope.name(), "goal": scope.goal, "files": scope.files}))
}
