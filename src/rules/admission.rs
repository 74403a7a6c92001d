//! What a review's spec has to be before it goes on record.

use foldhash::{HashMap, HashSet};

use super::key_map::KeyMap;
use super::launch;
use super::questions::Questions;
use super::release::Vouched;
use crate::rundir::specs::{Cluster, Key, Pointers, Spec};
use crate::rundir::{Error, Id, StopNo, ids};

const FIELDS: [(&str, &str); 5] = [
    ("cl", "lines, an array of whole numbers, and release, a string"),
    ("rows", "rows, an array of whole numbers, and file and group, both strings"),
    ("file", "path, a string"),
    ("issue", "n, a whole number"),
    ("owner", "unit, scope and answer, all strings"),
];

/// Each spec of the file that has a field besides its kind's own. Prose for one unit would hide there.
pub fn extra_fields(cluster: &Cluster) -> impl Iterator<Item = Error> {
    cluster.extra.iter().map(|(id, name)| {
        Error::refused(format!("{id} has the field {name:?}"), "A spec holds only pointers")
            .in_file(&cluster.file)
    })
}

pub struct Admission<'a, F> {
    questions: &'a Questions,
    vouched: Vouched,
    /// Whether a frozen input has what a key points at.
    exists: F,
    keys: KeyMap<'a, Option<&'a Id>>,
    ids: HashSet<Id>,
    stops: HashMap<StopNo, &'a Id>,
}

impl<'a, F: FnMut(Key) -> bool> Admission<'a, F> {
    pub fn new(questions: &'a Questions, vouched: Vouched, exists: F) -> Self {
        let (keys, ids, stops) = Default::default();
        Self { questions, vouched, exists, keys, ids, stops }
    }

    /// Takes a spec as it is, and returns how it clashes with those taken before.
    pub fn take(&mut self, spec: &'a Spec) -> Option<Error> {
        let id = &spec.id;
        let mut clash = (!self.ids.insert(id.in_lower_case()))
            .then(|| Error::refused(format!("{id} is already the id of a spec"), "Give each spec its own"));
        for key in spec.keys() {
            if let Some(other) = self.keys.at(key).replace(id) {
                let problem = format!("{id} points at {key}, which {other} covers");
                clash.get_or_insert_with(|| Error::refused(problem, "Give each pointer to one spec"));
            }
        }
        if let Pointers::Owner { answer, .. } = &spec.pointers
            && let Some(other) = StopNo::read(answer).and_then(|n| self.stops.insert(n, id))
        {
            clash = Some(Error::refused(
                format!("{answer} already has the owner spec {other}"),
                "One stop allows one",
            ));
        }
        clash
    }

    /// Takes a spec, and returns why it may not go on record.
    pub fn admit(&mut self, spec: &'a Spec) -> Option<Error> {
        let id = &spec.id;
        let clash = self.take(spec);
        let refuse = |problem: String, remedy: &str| Some(Error::refused(problem, remedy));
        let fault = match &spec.pointers {
            _ if id.is_reserved() => {
                refuse(format!("{id} is a checker's or the log's name"), "Give the spec another id")
            }
            Pointers::Other { kind, .. } => match FIELDS.iter().find(|(name, _)| name == kind) {
                Some((_, fields)) => refuse(
                    format!("{id} lacks a field, or has one of the wrong type"),
                    &format!("Give it {fields}"),
                ),
                None => refuse(
                    format!("{id} is of the unknown kind {kind:?}"),
                    "Use cl, rows, file, issue or owner",
                ),
            },
            Pointers::Gap { .. } => {
                refuse(format!("{id} is a gap"), "Derive it with `unitboard gaps derive`")
            }
            Pointers::Owner { .. } if id.strip_prefix("OW-").and_then(ids::number::<u64>).is_none() => {
                refuse(format!("{id} is an owner spec"), "Give it an id such as OW-1")
            }
            Pointers::Owner { unit, scope, answer } => {
                launch::owner_spec(self.questions, unit, scope, answer, self.vouched).err()
            }
            _ if spec.keys().next().is_none() => refuse(format!("{id} points at nothing"), "Leave it out"),
            _ => spec.keys().find(|key| !(self.exists)(*key)).and_then(|key| {
                refuse(format!("{id} points at {key}, which no frozen input has"), "Point into mechanical/")
            }),
        };
        fault.or(clash)
    }
}
