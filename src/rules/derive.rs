//! From a source's items to specs, and the proof that each item is in exactly one.

use foldhash::{HashMap, HashSet};

use super::drafts;
use super::key_map::KeyMap;
use crate::rundir::ids::made_safe;
use crate::rundir::specs::{Key, Pointers, Spec, WorkList};
use crate::rundir::{Error, Id, text};

/// Where the files that each get a unit are frozen, under `mechanical/`.
pub const ITEMS: &str = "items";
/// How much of a name goes into an id.
const NAME_CHARS: usize = 120;

/// Everything in one frozen source that a unit should look at.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// What the cluster is called, and what an item is.
    pub name: &'static str,
    pub noun: &'static str,
    /// Relative to the run.
    pub source: String,
    /// Those that may share a unit are next to each other. A changelog's come a whole release at a time.
    pub items: Vec<Pointers>,
    /// The lines of a changelog that are prose, which a deriver that takes only bullets passes over.
    pub prose: HashSet<u32>,
    /// How the source was read, and what of it is no item.
    pub notes: Vec<String>,
}

impl Survey {
    /// Specs of at most `chunk` items for all that `work` does not cover, under ids that it does not have.
    pub fn specs(&self, work: &WorkList, chunk: usize) -> Vec<Spec> {
        let times: KeyMap<u8> = work.specs().flat_map(Spec::keys).collect();
        let mut merged: Vec<(usize, Pointers)> = Vec::new();
        let mut add = |item: Pointers| {
            let open = merged.last_mut().filter(|(count, _)| *count < chunk);
            match open.and_then(|(count, pointers)| absorb(pointers, &item).then_some(count)) {
                Some(count) => *count += 1,
                None => merged.push((1, item)),
            }
        };
        for item in &self.items {
            match item {
                Pointers::Cl { release, lines } => {
                    let left = lines.iter().filter(|&&line| times.get(Key::Cl(line)) == 0);
                    left.for_each(|&line| add(Pointers::Cl { release: release.clone(), lines: vec![line] }));
                }
                _ if item.keys().all(|key| times.get(key) == 0) => add(item.clone()),
                _ => {}
            }
        }
        // Reports are files, and some file systems ignore case.
        let mut taken: HashSet<Id> = work.specs().map(|spec| spec.id.in_lower_case()).collect();
        let mut last: HashMap<String, usize> = HashMap::default();
        let spec = |(_, pointers): (usize, Pointers)| {
            let n = last.entry(id(&pointers, 0).to_ascii_lowercase()).or_default();
            loop {
                *n += 1;
                let id = Id::new(id(&pointers, *n));
                if taken.insert(id.in_lower_case()) {
                    return Spec { id, pointers };
                }
            }
        };
        merged.into_iter().map(spec).collect()
    }

    /// Compares the items with the pointers of `specs`, as sets.
    pub fn prove<'a>(&'a self, specs: impl Iterator<Item = &'a Spec>) -> Proof {
        let times: KeyMap<u8> = specs.flat_map(Spec::keys).collect();
        let mut proof = Proof::default();
        // A row of several lines is known by its first.
        let most = |item: &Pointers| if matches!(item, Pointers::Cl { .. }) { usize::MAX } else { 1 };
        for key in self.items.iter().flat_map(|item| item.keys().take(most(item))) {
            proof.items += 1;
            match (times.get(key), key) {
                (0, Key::Cl(line)) if self.prose.contains(&line) => proof.prose_left.push(key.to_string()),
                (0, _) => proof.left.push(key.to_string()),
                (1, _) => proof.covered += 1,
                _ => proof.doubled.push(key.to_string()),
            }
        }
        proof
    }

    /// One line for a proof: `mechanical/a.md: entries=9 covered=9 skipped=0 doubled=0`.
    pub fn sum_up(&self, proof: &Proof) -> String {
        let Proof { items, covered, .. } = proof;
        let (skipped, doubled) = (proof.left.len() + proof.prose_left.len(), proof.doubled.len());
        format!(
            "{}: {}={items} covered={covered} skipped={skipped} doubled={doubled}",
            self.source, self.noun
        )
    }

    pub fn checked(&self, proof: &Proof) -> super::checked::Checked {
        let error = |keys: &[String], problem: &str, remedy: &str| {
            let problem = format!("{problem}: {}", drafts::listing(keys));
            (!keys.is_empty()).then(|| Error::refused(problem, remedy).in_file(&self.source))
        };
        let remedy = "Cover them with `unitboard derive`";
        let left = error(&proof.left, "these are in no spec", remedy);
        let doubled = error(&proof.doubled, "these are in several specs", "Tell the owner");
        super::checked::Checked {
            faults: left.into_iter().chain(doubled).collect(),
            notes: Vec::from_iter(error(&proof.prose_left, "these paragraphs are in no spec", remedy)),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Proof {
    pub items: usize,
    /// In exactly one spec.
    pub covered: usize,
    pub left: Vec<String>,
    pub prose_left: Vec<String>,
    pub doubled: Vec<String>,
}

/// Adds `item` to `into`, if both are of one release or group.
fn absorb(into: &mut Pointers, item: &Pointers) -> bool {
    match (into, item) {
        (Pointers::Cl { release, lines }, Pointers::Cl { release: other, lines: more })
        | (
            Pointers::Rows { group: release, rows: lines, .. },
            Pointers::Rows { group: other, rows: more, .. },
        ) if release == other => {
            lines.extend(more);
            true
        }
        _ => false,
    }
}

/// The `n`th id, from 1, that these pointers may take.
fn id(pointers: &Pointers, n: usize) -> String {
    let again = if n == 1 { String::new() } else { format!("-{n}") };
    let safe = |name: &str| made_safe(text::cut(name, NAME_CHARS));
    match pointers {
        Pointers::Cl { release, .. } => format!("CL{}-{n:02}", safe(release)),
        Pointers::Rows { group, .. } => format!("RW-{}-{n}", safe(group)),
        Pointers::Issue { n } => format!("IS{n}{again}"),
        Pointers::File { path } => {
            let name = path.strip_prefix(ITEMS).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path);
            let name = made_safe(name.trim_suffix(".md"));
            // The end of a path says most about it.
            format!("IT-{}{again}", &name[name.len().saturating_sub(NAME_CHARS)..])
        }
        _ => n.to_string(),
    }
}

/// `1-3, 7`.
pub fn ranges(lines: &[u32]) -> String {
    drafts::listing(lines.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    }))
}
