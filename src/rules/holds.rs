//! What a stop reaches, and the list of ids that no launch may take.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::key_map::KeyMap;
use crate::rundir::log::{Event, Kind};
use crate::rundir::specs::{Pointers, Spec};
use crate::rundir::{Class, Id, Reason, Run, StopNo};

/// A spec that shares pointers with a stopped unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overlap {
    pub stop: StopNo,
    pub stopped: Id,
    pub unit: Id,
    pub shared: Vec<String>,
}

/// Every overlap with every stop, in work list order. Pointers of different kinds cannot be compared here.
pub fn overlaps(run: &Run) -> Vec<Overlap> {
    let mut stopped_keys: HashMap<_, Vec<_>> = HashMap::default();
    for (n, event) in run.log.stops() {
        for key in run.work.get(&event.id).into_iter().flat_map(|spec| spec.keys()) {
            stopped_keys.entry(key).or_default().push((n, &event.id));
        }
    }
    let (mut overlaps, times) = (Vec::new(), KeyMap::from_iter(stopped_keys.keys().copied()));
    let specs = run.work.specs().take_while(|_| !stopped_keys.is_empty());
    for spec in specs.filter(|spec| spec.keys().any(|key| times.get(key) > 0)) {
        let mut shared: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for (key, stops) in spec.keys().filter_map(|key| Some((key, stopped_keys.get(&key)?))) {
            let others = stops.iter().filter(|(_, stopped)| **stopped != spec.id);
            others.for_each(|stop| shared.entry(*stop).or_default().push(key.to_string()));
        }
        let overlap = |((stop, stopped), shared): ((_, &Id), _)| Overlap {
            stop,
            stopped: stopped.clone(),
            unit: spec.id.clone(),
            shared,
        };
        overlaps.extend(shared.into_iter().map(overlap));
    }
    overlaps
}

/// Whether `id` has ever been held under this stop. If it runs now, the owner has ruled the overlap out.
pub fn was_held_under(run: &Run, id: &str, stop: StopNo) -> bool {
    let held = Kind::Held(Reason::overlap(stop));
    run.log.of(id).any(|event| event.kind == held)
}

/// The overlaps that still lack their `HELD` line. A spec that has started gets none: it is listed as not used.
pub fn unlogged_overlaps(run: &Run) -> Vec<Overlap> {
    let mut overlaps = overlaps(run);
    overlaps.retain(|Overlap { unit, stop, .. }| {
        let is_running =
            matches!(super::states::activity(run, unit), Some(super::states::Activity::Running(..)));
        !is_running
            && run.report(unit).is_none()
            && run.log.stop_of(unit).is_none()
            && !was_held_under(run, unit, *stop)
    });
    overlaps
}

/// Every unit that is stopped, held or without a result, sorted.
pub fn held_list(run: &Run) -> Vec<Id> {
    let log = &run.log;
    let is_held = |id: &&Id| log.stop_of(id).or(log.hold_of(id)).or(log.no_result_of(id)).is_some();
    let logged = log.ids().filter(|id| id.class() == Class::Unit).filter(is_held);
    let reserved = run.work.specs().map(|spec| &spec.id).filter(|id| id.is_reserved());
    let mut ids: Vec<Id> = logged.chain(reserved).cloned().collect();
    ids.sort();
    ids.dedup();
    ids
}

/// The verifiers and critics that read `unit`'s report, as far as the files tell.
pub fn readers_of(run: &Run, unit: &Id) -> Vec<Id> {
    let verifiers = (1..)
        .map(|n| Id::verifier(unit, n))
        .take_while(|id| run.report(id).is_some() || run.log.of(id).next().is_some());
    let launch = run.attempt(unit).and_then(|(tag, _)| run.journals.get(tag));
    let starts = launch
        .into_iter()
        .flat_map(|journal| journal.agents.attempts.values())
        .filter_map(|attempt| attempt.start.as_ref());
    let readers = starts.filter(|start| start.reads.contains(unit)).map(|start| start.id.clone());
    let mut ids: Vec<Id> = verifiers.chain(readers).collect::<HashSet<_>>().into_iter().collect();
    ids.sort();
    ids
}

/// Whether `text` has the id of a stopped agent in it.
pub fn names_stop(run: &Run, text: &str) -> bool {
    super::words::ids_in(text).any(|word| word != LEAD && run.log.stop_of(word).is_some())
}

/// Whether the files give `id` a place in the job: a spec, a verifier of one, or a critic.
pub fn is_known(run: &Run, id: &Id) -> bool {
    id.verifies().is_some_and(|(unit, _)| run.work.number(unit).is_some())
        || run.work.number(id).is_some()
        || run.attempt(id).is_some()
        || id.critic_tag().is_some()
        || id.as_str() == LEAD
}

/// The id under which a stop of the lead's own drafting is logged.
pub const LEAD: &str = "lead";

/// Each log line that may be a mistyped stop or hold, with the id that it casts doubt on.
pub fn doubts(run: &Run) -> impl Iterator<Item = (&Id, &Event)> {
    run.log.events.iter().filter_map(|event| match event.kind {
        Kind::Unknown(_) => Some((&event.id, event)),
        Kind::Stop(_) | Kind::Held(_) if !is_known(run, &event.id) => {
            Some((&run.work.specs().find(|spec| spec.id.eq_ignore_ascii_case(&event.id))?.id, event))
        }
        _ => None,
    })
}

/// The stops whose work `spec` may cover although no pointer says so, because the two cannot be compared.
pub fn incomparable_stops<'a>(run: &'a Run, spec: &'a Spec) -> impl Iterator<Item = (StopNo, &'a Spec)> {
    let stopped = run.log.stops().filter_map(|(n, event)| Some((n, run.work.get(&event.id)?)));
    stopped.filter(move |&(n, stopped)| {
        let is_comparable = stopped.kind() == spec.kind() && stopped.keys().next().is_some();
        // An owner spec is the owner's own word on its stop, and on the stops that led to that one.
        let rescoped = std::iter::successors(Some(spec), |spec| match &spec.pointers {
            Pointers::Owner { unit, .. } => run.work.get(unit),
            _ => None,
        });
        !is_comparable
            && !rescoped.take(64).any(|earlier| earlier.id == stopped.id)
            && !was_held_under(run, &spec.id, n)
    })
}
