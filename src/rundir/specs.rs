//! Spec files, and the work list that they make together.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::{HashMap, HashMapExt};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::files::json_error;
use super::ids::is_safe;
use super::layout::SPECS;
use super::{Error, Failure, Id, Result, StopNo, text};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Spec {
    pub id: Id,
    #[serde(flatten)]
    pub pointers: Pointers,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Pointers {
    Cl {
        release: CompactString,
        lines: Vec<u32>,
    },
    Rows {
        file: CompactString,
        group: CompactString,
        rows: Vec<u32>,
    },
    File {
        path: CompactString,
    },
    Issue {
        n: u64,
    },
    Gap {
        g: Id,
        from: CompactString,
    },
    Owner {
        unit: Id,
        scope: String,
        answer: CompactString,
    },
    /// A kind that another method declares, or one of the above with a field missing.
    #[serde(untagged)]
    Other {
        kind: CompactString,
        #[serde(flatten)]
        fields: Map<String, Value>,
    },
}

/// One thing that a spec points at. Two specs overlap when they share a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Key<'a> {
    Cl(u32),
    Row(&'a str, u32),
    File(&'a str),
    Issue(u64),
    /// The `objective` field, by which the other methods say that specs are attempts at the same thing.
    Objective(&'a str),
}

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cl(line) => write!(f, "cl:{line}"),
            Self::Row(file, line) => write!(f, "rows:{file}:{line}"),
            Self::File(path) => write!(f, "file:{path}"),
            Self::Issue(n) => write!(f, "issue:{n}"),
            Self::Objective(name) => write!(f, "objective:{name}"),
        }
    }
}

impl Pointers {
    pub fn keys(&self) -> impl Iterator<Item = Key<'_>> {
        let (file, lines, single): (_, &[u32], _) = match self {
            Self::Cl { lines, .. } => (None, lines, None),
            Self::Rows { file, rows, .. } => (Some(file.as_str()), rows, None),
            Self::File { path } => (None, &[], Some(Key::File(path))),
            Self::Issue { n } => (None, &[], Some(Key::Issue(*n))),
            Self::Other { fields, .. } => {
                (None, &[], fields.get("objective").and_then(Value::as_str).map(Key::Objective))
            }
            Self::Gap { .. } | Self::Owner { .. } => (None, &[], None),
        };
        lines.iter().map(move |&line| file.map_or(Key::Cl(line), |file| Key::Row(file, line))).chain(single)
    }
}

impl Spec {
    /// A spec of a kind that a method declares. `fields` is a JSON object.
    pub fn other(id: Id, kind: &str, fields: Value) -> Self {
        let fields = if let Value::Object(fields) = fields { fields } else { Map::new() };
        Self { id, pointers: Pointers::Other { kind: kind.into(), fields } }
    }

    pub fn kind(&self) -> &str {
        match &self.pointers {
            Pointers::Cl { .. } => "cl",
            Pointers::Rows { .. } => "rows",
            Pointers::File { .. } => "file",
            Pointers::Issue { .. } => "issue",
            Pointers::Gap { .. } => "gap",
            Pointers::Owner { .. } => "owner",
            Pointers::Other { kind, .. } => kind,
        }
    }

    /// A field of a spec whose kind a method declares.
    pub fn field(&self, name: &str) -> Option<&Value> {
        match &self.pointers {
            Pointers::Other { fields, .. } => fields.get(name),
            _ => None,
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = Key<'_>> {
        self.pointers.keys()
    }

    fn from_fields(mut fields: Map<String, Value>) -> Self {
        let mut take =
            |name| fields.remove(name).as_ref().and_then(Value::as_str).unwrap_or_default().to_owned();
        let (id, kind) = (Id::new(take("id")), take("kind"));
        Self::other(id, &kind, Value::Object(fields))
    }
}

/// The fields of the procedure's kinds, flat: a tagged enum would buffer every entry before reading it.
#[derive(Deserialize)]
struct Flat {
    kind: CompactString,
    id: Id,
    release: Option<CompactString>,
    lines: Option<Vec<u32>>,
    file: Option<CompactString>,
    group: Option<CompactString>,
    rows: Option<Vec<u32>>,
    path: Option<CompactString>,
    n: Option<u64>,
    g: Option<Id>,
    from: Option<CompactString>,
    unit: Option<Id>,
    scope: Option<String>,
    answer: Option<CompactString>,
    #[serde(flatten)]
    unknown: BTreeMap<String, IgnoredAny>,
}

/// A spec, and the name of a field of its entry that its kind does not have.
type Entry = (Spec, Option<String>);

impl Flat {
    fn entry(mut self) -> Option<Entry> {
        let pointers = match self.kind.as_str() {
            "cl" => {
                Pointers::Cl { release: self.release.take().unwrap_or_default(), lines: self.lines.take()? }
            }
            "rows" => {
                let group = self.group.take().unwrap_or_default();
                Pointers::Rows { file: self.file.take()?, group, rows: self.rows.take()? }
            }
            "file" => Pointers::File { path: self.path.take()? },
            "issue" => Pointers::Issue { n: self.n.take()? },
            "gap" => Pointers::Gap { g: self.g.take()?, from: self.from.take()? },
            "owner" => Pointers::Owner {
                unit: self.unit.take()?,
                scope: self.scope.take()?,
                answer: self.answer.take()?,
            },
            _ => return None,
        };
        let Self {
            kind: _,
            id,
            release,
            lines,
            file,
            group,
            rows,
            path,
            n,
            g,
            from,
            unit,
            scope,
            answer,
            unknown,
        } = self;
        macro_rules! first_left {
            ($($field:ident)*) => { None$(.or($field.map(|_| stringify!($field))))* };
        }
        let left = first_left!(release lines file group rows path n g from unit scope answer);
        Some((Spec { id, pointers }, left.map(str::to_owned).or_else(|| unknown.into_keys().next())))
    }
}

/// One spec file.
#[derive(Clone, Debug)]
pub struct Cluster {
    /// Relative to the run directory.
    pub file: String,
    pub specs: Vec<Spec>,
    /// Each spec that has a field besides its kind's own, and that field's name.
    pub extra: Vec<(Id, String)>,
    pub errors: Vec<Error>,
}

impl Cluster {
    pub fn unreadable(file: &str, error: Error) -> Self {
        Self { file: file.to_owned(), specs: Vec::new(), extra: Vec::new(), errors: vec![error] }
    }

    pub fn parse(file: &str, bytes: &[u8]) -> Self {
        let entries = match text::decode(file, bytes).and_then(|text| parse_entries(file, &text)) {
            Ok(entries) => entries,
            Err(error) => return Self::unreadable(file, error),
        };
        let extra =
            entries.iter().filter_map(|(spec, name)| name.clone().map(|name| (spec.id.clone(), name)));
        let extra = extra.filter(|(id, _)| is_safe(id)).collect();
        let mut specs: Vec<Spec> = entries.into_iter().map(|(spec, _)| spec).collect();
        let unsafe_ids = specs.iter().zip(1..).filter(|(spec, _)| !is_safe(&spec.id));
        let errors = unsafe_ids.map(|(spec, n): (_, usize)| {
            let problem = match spec.id.as_str() {
                "" => format!("entry {n} has no id"),
                id => format!("entry {n} has the unsafe id {id:?}"),
            };
            Error::refused(problem, "Give it an id of letters, digits, dots, underscores and hyphens")
                .in_file(file)
        });
        let errors = errors.collect();
        specs.retain(|spec| is_safe(&spec.id));
        specs.shrink_to_fit();
        Self { file: file.to_owned(), specs, extra, errors }
    }

    /// `cl` for `specs/cl.json`.
    pub fn name(&self) -> &str {
        let name =
            self.file.strip_prefix(SPECS).and_then(|rest| rest.strip_prefix('/')).unwrap_or(&self.file);
        name.trim_suffix(".json")
    }
}

fn parse_entries(file: &str, text: &str) -> Result<Vec<Entry>> {
    let usual = serde_json::from_str::<Vec<Flat>>(text).ok();
    if let Some(entries) = usual.and_then(|entries| entries.into_iter().map(Flat::entry).collect()) {
        return Ok(entries);
    }
    let entries: Vec<Map<String, Value>> = serde_json::from_str(text)
        .map_err(|error| json_error(file, &error, "Make the file one JSON array of spec objects"))?;
    let entry = |fields: Map<String, Value>| {
        Flat::deserialize(&fields)
            .ok()
            .and_then(Flat::entry)
            .unwrap_or_else(|| (Spec::from_fields(fields), None))
    };
    Ok(entries.into_iter().map(entry).collect())
}

/// The bytes of a spec file.
pub fn print(specs: &[Spec]) -> Vec<u8> {
    let mut bytes = serde_json::to_vec(specs).expect("a spec has only string keys");
    bytes.push(b'\n');
    bytes
}

/// Every spec of the job. Units are numbered from 0, cluster by cluster, in file order.
#[derive(Clone, Debug, Default)]
pub struct WorkList {
    pub clusters: Vec<Arc<Cluster>>,
    /// Each id that is in a second spec entry. The first entry is the unit.
    pub doubled: Vec<Error>,
    /// The cluster and entry of each unit.
    units: Vec<(u32, u32)>,
    numbers: HashMap<Id, u32>,
    /// The first owner spec that cites each stop.
    rescopes: HashMap<StopNo, Id>,
}

impl WorkList {
    pub fn new(clusters: Vec<Arc<Cluster>>) -> Self {
        let total = clusters.iter().map(|cluster| cluster.specs.len()).sum();
        let (mut units, mut numbers) =
            (Vec::<(u32, u32)>::with_capacity(total), HashMap::with_capacity(total));
        let (mut doubled, mut rescopes) = (Vec::new(), HashMap::new());
        for (cluster, c) in clusters.iter().zip(0..) {
            for (spec, s) in cluster.specs.iter().zip(0..) {
                if let Pointers::Owner { answer, .. } = &spec.pointers
                    && let Some(stop) = StopNo::read(answer)
                {
                    rescopes.entry(stop).or_insert_with(|| spec.id.clone());
                }
                let number = *numbers.entry(spec.id.clone()).or_insert(units.len() as u32) as usize;
                if let Some(&(first, _)) = units.get(number) {
                    let problem =
                        format!("{} is already a spec in {}", spec.id, clusters[first as usize].file);
                    doubled.push(Error::refused(problem, "Give each id one entry").in_file(&cluster.file));
                } else {
                    units.push((c, s));
                }
            }
        }
        Self { clusters, doubled, units, numbers, rescopes }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Error> {
        self.clusters.iter().flat_map(|cluster| &cluster.errors).chain(&self.doubled)
    }

    /// The work list, if every file is a spec list and every id is safe and single.
    pub fn sound(&self) -> Result<&Self> {
        let unreadable = self.errors().find(|error| error.failure == Failure::CouldNotLook);
        unreadable.or_else(|| self.errors().next()).map_or(Ok(self), |error| Err(error.clone()))
    }

    pub fn len(&self) -> usize {
        self.units.len()
    }

    pub fn is_empty(&self) -> bool {
        self.units.is_empty()
    }

    pub fn number(&self, id: &str) -> Option<usize> {
        self.numbers.get(id).map(|&number| number as usize)
    }

    pub fn spec(&self, number: usize) -> &Spec {
        let (cluster, entry) = self.units[number];
        &self.clusters[cluster as usize].specs[entry as usize]
    }

    /// The index in `clusters` of a unit's cluster.
    pub fn cluster_of(&self, number: usize) -> usize {
        self.units[number].0 as usize
    }

    /// The unit numbers of the cluster at this index.
    pub fn range(&self, cluster: usize) -> std::ops::Range<usize> {
        let start = |cluster| self.units.partition_point(|&(c, _)| (c as usize) < cluster);
        start(cluster)..start(cluster + 1)
    }

    pub fn get(&self, id: &str) -> Option<&Spec> {
        self.number(id).map(|number| self.spec(number))
    }

    /// The owner spec that cites this stop.
    pub fn rescope_of(&self, stop: StopNo) -> Option<&Id> {
        self.rescopes.get(&stop)
    }

    pub fn specs(&self) -> impl Iterator<Item = &Spec> {
        (0..self.len()).map(|number| self.spec(number))
    }

    /// The cluster that a user means by `cl`, `cl.json` or `specs/cl.json`.
    pub fn cluster(&self, name: &str) -> Result<&Arc<Cluster>> {
        let bare = name.trim_suffix(".json");
        self.clusters.iter().find(|cluster| cluster.file == name || cluster.name() == bare).ok_or_else(|| {
            let names = text::join(self.clusters.iter().take(12).map(|cluster| cluster.name()), ", ");
            Error::refused(
                format!("there is no cluster {name} under specs/"),
                format!("Name one of: {names}"),
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_prints_as_it_was_read() {
        let text =
            r#"[{"id":"A","kind":"cl","release":"1","lines":[3]},{"id":"B","kind":"slice","objective":"q"}]"#;
        let cluster = Cluster::parse("specs/a.json", format!("\u{feff}{text}").as_bytes());
        assert_eq!(print(&cluster.specs), format!("{text}\n").into_bytes());
        let keys: Vec<_> = cluster.specs.iter().flat_map(Spec::keys).collect();
        assert_eq!(keys, [Key::Cl(3), Key::Objective("q")]);
    }

    #[test]
    fn a_bad_entry_is_named_and_the_others_stay() {
        let cluster = Cluster::parse("specs/a.json", br#"[{"id":"a b"},{"kind":"issue"},{"id":"C"}]"#);
        assert_eq!(cluster.specs.len(), 1);
        assert!(
            cluster.errors[0].problem.starts_with("entry 1")
                && cluster.errors[1].problem.starts_with("entry 2")
        );
        for bytes in [&b""[..], br#"{"id":"A"}"#] {
            assert_eq!(Cluster::parse("specs/a.json", bytes).errors[0].failure, Failure::Refused);
        }
    }
}
