//! The entry that unitboard writes for each pending decision, and shows until one is written.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::holds::{self, Overlap};
use super::{effects, gaps, standing, states};
use crate::rundir::batch::Draft;
use crate::rundir::gaps::GapFile;
use crate::rundir::log::{Event, Kind};
use crate::rundir::receipts::Subject;
use crate::rundir::specs::{Pointers, Spec};
use crate::rundir::{Class, Id, Place, Run, StopNo, layout, text};

/// How many ids a sentence lists before it counts the rest.
const LISTED: usize = 12;

pub fn listing<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown = text::join(items.by_ref().take(LISTED), ", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// What a spec points at, for a person to read.
fn pointers(run: &Run, spec: &Spec) -> String {
    let lines_of = |file: &str, lines: &[u32]| {
        format!("{file} {} {}", if lines.len() == 1 { "line" } else { "lines" }, super::derive::ranges(lines))
    };
    match &spec.pointers {
        Pointers::Cl { lines, .. } => lines_of(run.config.source.as_deref().unwrap_or("changelog"), lines),
        Pointers::Rows { file, rows, .. } => lines_of(file, rows),
        Pointers::File { path } => path.to_string(),
        Pointers::Issue { n } => format!("issue {n}"),
        _ => listing(spec.keys()),
    }
}

/// What is left undone while `id` has no result.
pub fn consequence(run: &Run, id: &Id) -> Option<String> {
    let is = |sort: &str| id.starts_with(&format!("X-{sort}-"));
    Some(match (id.class(), states::claim(run, id), states::reads(run, id)) {
        (Class::Unit, ..) => {
            let pointers = pointers(run, run.work.get(id)?);
            (!pointers.is_empty()).then(|| format!("Not covered: {pointers}."))?
        }
        (Class::Verifier, Some(claim), _) => format!("Its claim stays unverified: {claim}"),
        (Class::Verifier, ..)
            if id.verifies().and_then(|(unit, _)| run.attempt(unit)?.1.summary()).is_some() =>
        {
            "Its unit's report has no claim of this number.".to_owned()
        }
        (Class::Verifier, ..) => "Its claim stays unverified.".to_owned(),
        _ if is("overlap") => {
            "The specs that it was to read are held, and each needs its own release.".to_owned()
        }
        _ if is("marking") || is("second-read") => {
            "The gaps that it was to read cannot be derived.".to_owned()
        }
        _ if is("faithfulness") => "The questions that it was to read stay unchecked.".to_owned(),
        (.., Some(units @ [_, ..])) => format!("It leaves unchecked: {}.", listing(units)),
        _ => "The reports that it was to read stay unchecked.".to_owned(),
    })
}

pub struct Drafter<'a> {
    run: &'a Run,
    overlaps: OnceLock<Vec<Overlap>>,
    held_under: OnceLock<HashMap<StopNo, Vec<&'a Id>>>,
}

impl<'a> Drafter<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self { run, overlaps: OnceLock::new(), held_under: OnceLock::new() }
    }

    fn overlaps(&self, stop: StopNo) -> impl Iterator<Item = &Overlap> {
        self.overlaps
            .get_or_init(|| holds::overlaps(self.run))
            .iter()
            .filter(move |overlap| overlap.stop == stop)
    }

    fn held_under(&self, stop: StopNo) -> &[&'a Id] {
        let index = || {
            let mut index: HashMap<_, Vec<_>> = HashMap::default();
            for event in &self.run.log.events {
                if let Kind::Held(reason) = &event.kind
                    && let Some(stop) = reason.stop()
                    && self.run.log.unreleased(&event.id).any(|open| open.line == event.line)
                {
                    index.entry(stop).or_default().push(&event.id);
                }
            }
            index
        };
        self.held_under.get_or_init(index).get(&stop).map_or(&[], Vec::as_slice)
    }

    /// What the files say that a lead's own entry may not.
    pub fn facts(&self, subject: &Subject, gap_ids: &[Id], entry: &str) -> Vec<String> {
        let unnamed = |id: &&&Id| !entry.contains(id.as_str());
        if let Subject::Stop { n, .. } = subject {
            let held = listing(self.held_under(*n).iter().filter(unnamed));
            return Vec::from_iter((!held.is_empty()).then(|| format!("Held under this stop: {held}.")));
        }
        let Some(set) = subject.gaps_tag().and_then(|tag| self.run.gaps.get(tag)) else { return Vec::new() };
        let entry = text::one_line(entry);
        let fact = |gap: &crate::rundir::gaps::Gap| match gaps::apart_because(set, gap) {
            _ if !entry.contains(&text::one_line(&gap.question)) => Some(gaps::describe(set, gap)),
            why => Some(format!("{} is {}.", gap.id, why?)),
        };
        gap_ids.iter().filter_map(|id| fact(set.get(id)?)).collect()
    }

    /// The entry for the latest round of a stop, a no-result, a hold or some gaps.
    pub fn draft(&self, subject: &Subject, gap_ids: &[Id]) -> Draft {
        let event = standing::rounds(&self.run.log, subject).pop();
        let options: Vec<String> =
            effects::standard_options(subject).iter().map(|&text| text.to_owned()).collect();
        let mut draft =
            Draft { options, evidence: Vec::from_iter(event.map(Event::place)), ..Draft::default() };
        match (subject, event) {
            (Subject::Stop { n, unit }, Some(event)) => self.stop(&mut draft, *n, unit, event),
            (Subject::NoResult { unit }, _) => self.no_result(&mut draft, unit),
            (Subject::Held { unit, reason }, _) => {
                draft.evidence.extend(self.spec_file(unit));
                let Some(stop) = reason.stop() else {
                    draft.title = format!("HELD, unit {unit}, {reason}");
                    draft.context.push("Kept back; it does not run until you release it.".to_owned());
                    return recommending_hold(draft);
                };
                draft.title = format!("HELD, unit {unit}, over {stop}");
                draft.context.push(match self.overlaps(stop).find(|overlap| overlap.unit == *unit) {
                    Some(overlap) => format!(
                        "It shares {} with the stopped {}.",
                        listing(&overlap.shared),
                        overlap.stopped
                    ),
                    None => "It may cover the stopped work. Release it only if you rule that out.".to_owned(),
                });
            }
            _ => self.gaps(&mut draft, subject, gap_ids),
        }
        recommending_hold(draft)
    }

    fn spec_file(&self, unit: &str) -> Option<Place> {
        let work = &self.run.work;
        Some(Place::file(&work.clusters[work.cluster_of(work.number(unit)?)].file))
    }

    fn stop(&self, draft: &mut Draft, n: StopNo, unit: &Id, event: &Event) {
        let (stage, written) =
            (event.field("stage").unwrap_or("unknown"), event.field("written").unwrap_or("unknown"));
        draft.title = format!("{n}, unit {unit}");
        draft.context.push(format!("Stopped at stage {stage}; on disk: {written}."));
        draft.context.extend(consequence(self.run, unit));
        if matches!(written, "partial" | "whole") && self.run.report(unit).is_some() {
            draft.evidence.push(Place::file(unit.report_name()));
        }
        let held = self.held_under(n);
        let unused = self
            .overlaps(n)
            .map(|overlap| &overlap.unit)
            .filter(|id| !held.contains(id) && self.run.report(id).is_some());
        let lists = [
            ("Held under this stop", listing(held)),
            ("Over the same pointers, reported and not used", listing(unused)),
            (
                "Read it as clean, so what they say of it is unchecked",
                listing(holds::readers_of(self.run, unit)),
            ),
        ];
        let filled = lists.into_iter().filter(|(_, ids)| !ids.is_empty());
        draft.context.extend(filled.map(|(label, ids)| format!("{label}: {ids}.")));
    }

    fn no_result(&self, draft: &mut Draft, unit: &Id) {
        use crate::rundir::agent::Outcome::{Transient, Undetermined};
        draft.title = format!("NORESULT, unit {unit}");
        let attempt = self.run.attempt(unit);
        draft.context.push(
            match attempt.and_then(|(_, attempt)| attempt.end.as_ref()).map(|end| &end.outcome) {
                Some(Transient { why, .. } | Undetermined { why, .. }) => {
                    format!("No result: {}.", why.trim_end_matches('.'))
                }
                _ => "No result, and the cause is not established.".to_owned(),
            },
        );
        draft.context.extend(consequence(self.run, unit));
        let transcript = attempt
            .and_then(|(tag, attempt)| Some(layout::transcript(tag, unit, attempt.start.as_ref()?.attempt)));
        draft.evidence.extend(transcript.map(Place::file));
    }

    fn gaps(&self, draft: &mut Draft, subject: &Subject, ids: &[Id]) {
        let Some(set) = subject.gaps_tag().and_then(|tag| self.run.gaps.get(tag)) else { return };
        let tag = &set.tag;
        draft.title = match subject {
            Subject::GapTopic { topic, .. } => {
                format!("Gaps from run {tag}, topic {topic} ({})", text::count(ids.len(), "gap"))
            }
            _ => format!("Gaps from run {tag} over stopped or held scope"),
        };
        draft.context.push(String::new());
        for gap in ids.iter().filter_map(|id| set.get(id)) {
            draft.context.push(gaps::describe(set, gap));
            draft.context.extend(gap.dropped.iter().map(|copy| {
                format!(
                    "Dropped copy of {}{}: {}",
                    gap.id,
                    if copy.covers_held { ", flagged" } else { "" },
                    copy.question
                )
            }));
        }
        draft.evidence.push(Place::file(GapFile::Gaps.name(tag)));
        if ids.iter().all(|id| set.is_marked(id)) {
            draft.options = vec!["hold".to_owned()];
        }
    }
}

/// Hold is the last standard option, and the only one that unitboard can recommend without a judgement.
fn recommending_hold(draft: Draft) -> Draft {
    let hold = crate::rundir::batch::entry::lettered(&draft.options).pop();
    Draft { recommendation: hold.map(|hold| format!("({}) {}", hold.key, hold.text)), ..draft }
}
