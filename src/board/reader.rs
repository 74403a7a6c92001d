//! Reads a run from disk, and afterwards only the files that have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;

use super::journals::{self, Depth};
use crate::rundir::batch::{Batch, replace};
use crate::rundir::config::Config;
use crate::rundir::files::{self, Stamp};
use crate::rundir::gaps::{GapFile, GapSet};
use crate::rundir::journal::{self, Journal};
use crate::rundir::layout::{BATCH, CONFIG, GAPS, LOG, RECEIPTS, SPECS};
use crate::rundir::log::Log;
use crate::rundir::receipts::Receipts;
use crate::rundir::report::{self, Report, Reports};
use crate::rundir::specs::{Cluster, WorkList};
use crate::rundir::sums::{Comparison, Record};
use crate::rundir::{Error, Id, Result, Run, RunDir, Tag, ids};

/// How long a log's last line may lack its newline and still be taken for a write under way.
pub const UNFINISHED: Duration = Duration::from_millis(500);

/// A part of a run that is re-read as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Area {
    Config,
    Log,
    Specs,
    /// The batch, the receipts and the replaced copies.
    Answers,
    Gaps,
    Journals,
    Reports,
}

impl Area {
    pub const ALL: [Self; 7] =
        [Self::Config, Self::Log, Self::Specs, Self::Answers, Self::Gaps, Self::Journals, Self::Reports];
}

/// The new contents of one part of a run.
#[derive(Debug)]
pub enum Update {
    Config(Box<Result<Config>>),
    Log(Log),
    Work(WorkList),
    Batch(Batch),
    Receipts(Receipts),
    Stranded(Vec<Error>),
    Gaps(Tag, Option<Box<GapSet>>),
    /// Journals that are new, or were rewritten.
    Journals(Vec<(Tag, Journal)>),
    /// The next lines of a journal.
    Journal {
        tag: Tag,
        is_live: bool,
        records: Vec<Result<journal::Record, String>>,
    },
    JournalGone(Tag),
    Reports(Vec<(Id, Option<Report>)>),
    /// Set while the directory cannot be listed.
    Unlisted(Option<Error>),
    Checked(Record, Comparison),
    Watching(super::watch::Mode),
}

impl Update {
    pub fn apply(self, run: &mut Run) {
        match self {
            Self::Config(config) => {
                (run.config_error, run.config) =
                    (config.as_ref().as_ref().err().cloned(), config.unwrap_or_default())
            }
            Self::Log(log) => run.log = log,
            Self::Work(work) => run.work = work,
            Self::Batch(batch) => run.batch = batch,
            Self::Receipts(receipts) => run.receipts = receipts,
            Self::Gaps(tag, Some(set)) => drop(run.gaps.insert(tag, *set)),
            Self::Gaps(tag, None) => drop(run.gaps.remove(&tag)),
            Self::Journals(journals) => run.journals.extend(journals),
            Self::Journal { tag, is_live, records } => run.journals.apply(&tag, is_live, records),
            Self::JournalGone(tag) => run.journals.remove(&tag),
            Self::Reports(reports) => {
                run.reports.reserve(reports.len().saturating_sub(run.reports.len()));
                for (id, report) in reports {
                    match report {
                        Some(report) => run.reports.insert(id, report),
                        None => run.reports.remove(&id),
                    };
                }
            }
            Self::Stranded(_) | Self::Unlisted(_) | Self::Checked(..) | Self::Watching(_) => {}
        }
    }
}

/// Whether a file has changed since it was last asked about.
#[derive(Default)]
struct Seen(Option<Option<Stamp>>);

impl Seen {
    fn has_changed(&mut self, path: &Path) -> bool {
        let now = Some(Stamp::at(path));
        std::mem::replace(&mut self.0, now) != now
    }
}

enum Memory {
    Config(Seen),
    Log { seen: Seen, waits: bool },
    Specs(Option<Clusters>),
    Answers { batch: Seen, receipts: Seen, stranded: Vec<Error> },
    Gaps(BTreeMap<Tag, [Option<Stamp>; 6]>),
    Journals(journals::Follower),
    Reports { stamps: HashMap<Id, Stamp>, is_unlisted: bool, reads_bodies: bool },
}

pub struct Reader {
    dir: RunDir,
    /// In the order of [`Area::ALL`].
    areas: [Memory; 7],
    /// The reports that a glance listed.
    unread: Vec<Id>,
}

impl Reader {
    pub fn new(dir: &RunDir, depth: Depth) -> Self {
        let areas = [
            Memory::Config(Seen::default()),
            Memory::Log { seen: Seen::default(), waits: false },
            Memory::Specs(None),
            Memory::Answers { batch: Seen::default(), receipts: Seen::default(), stranded: Vec::new() },
            Memory::Gaps(BTreeMap::new()),
            Memory::Journals(journals::Follower::new(depth)),
            Memory::Reports { stamps: HashMap::default(), is_unlisted: false, reads_bodies: false },
        ];
        Self { dir: dir.clone(), areas, unread: Vec::new() }
    }

    pub fn dir(&self) -> &RunDir {
        &self.dir
    }

    /// Enough for a first frame: the reports as listed, and every other area but the journals.
    pub fn glance(&mut self) -> (Reports, Vec<Update>) {
        let dir = self.dir.clone();
        let (listed, mut updates) = rayon::join(
            || report::list(&dir, |_| true, Reports::with_capacity),
            || self.refresh(&Area::ALL[..Area::Journals as usize]),
        );
        if listed.is_err() {
            updates.extend(self.refresh(&[Area::Reports]));
        }
        let listed = listed.unwrap_or_default();
        self.unread = listed.keys().cloned().collect();
        (listed, updates)
    }

    /// From now on, reads the body of each changed report and holds back a log line that is being written.
    /// Returns the journals, and the bodies of the reports listed so far.
    pub fn go_live(&mut self) -> Vec<Update> {
        if let Memory::Log { waits, .. } = &mut self.areas[Area::Log as usize] {
            *waits = true;
        }
        let Memory::Reports { stamps, reads_bodies, .. } = &mut self.areas[Area::Reports as usize] else {
            unreachable!()
        };
        *reads_bodies = true;
        let mut ids = std::mem::take(&mut self.unread);
        ids.extend(stamps.keys().cloned());
        stamps.reserve(ids.len());
        let mut updates = self.refresh(&[Area::Journals]);
        updates.push(self.reports(ids));
        updates
    }

    /// What has changed in these areas, looked at side by side.
    pub fn refresh(&mut self, areas: &[Area]) -> Vec<Update> {
        let dir = &self.dir;
        let wanted = self
            .areas
            .iter_mut()
            .zip(Area::ALL)
            .filter(|(_, area)| areas.contains(area))
            .map(|(memory, _)| memory);
        if areas.contains(&Area::Reports) || areas.contains(&Area::Specs) {
            return wanted
                .rev()
                .collect::<Vec<_>>()
                .into_par_iter()
                .flat_map_iter(|memory| memory.refresh(dir))
                .collect();
        }
        wanted.flat_map(|memory| memory.refresh(dir)).collect()
    }

    /// Re-reads these reports.
    pub fn reports(&mut self, ids: Vec<Id>) -> Update {
        let read = |buffer: &mut Vec<u8>, id: Id| {
            let report = Report::read_with(&self.dir, &id, buffer);
            (id, report)
        };
        let reports: Vec<_> = ids.into_par_iter().with_min_len(32).map_init(Vec::new, read).collect();
        if let Memory::Reports { stamps, .. } = &mut self.areas[Area::Reports as usize] {
            for (id, report) in &reports {
                match report {
                    Some(report) => stamps.insert(id.clone(), report.stamp),
                    None => stamps.remove(id),
                };
            }
        }
        Update::Reports(reports)
    }

    /// Whether a log line is being held back, so that the log needs another look without any event.
    pub fn holds_back(&self) -> bool {
        matches!(&self.areas[Area::Log as usize], Memory::Log { seen: Seen(None), .. })
    }
}

fn parsed<T: Default>(dir: &RunDir, name: &str, parse: fn(&[u8]) -> T, unreadable: fn(Error) -> T) -> T {
    dir.read(name).map_or_else(unreadable, |bytes| bytes.as_deref().map_or_default(parse))
}

impl Memory {
    fn refresh(&mut self, dir: &RunDir) -> Vec<Update> {
        match self {
            Self::Config(seen) => Vec::from_iter(
                seen.has_changed(&dir.join(CONFIG)).then(|| Update::Config(Box::new(Config::read(dir)))),
            ),
            Self::Log { seen, waits } => {
                Vec::from_iter(seen.has_changed(&dir.join(LOG)).then(|| log(dir, seen, *waits)))
            }
            Self::Specs(known) => Vec::from_iter(specs(dir, known)),
            Self::Answers { batch, receipts, stranded } => {
                // The batch first: a receipt is written before its line, so no line is seen without its receipt.
                let batch = batch
                    .has_changed(&dir.join(BATCH))
                    .then(|| parsed(dir, BATCH, Batch::parse, Batch::unreadable));
                let receipts = (receipts.has_changed(&dir.join(RECEIPTS)))
                    .then(|| parsed(dir, RECEIPTS, Receipts::parse, Receipts::unreadable));
                let now = replace::stranded(dir);
                let stranded =
                    (std::mem::replace(stranded, now.clone()) != now).then_some(Update::Stranded(now));
                [batch.map(Update::Batch), receipts.map(Update::Receipts), stranded]
                    .into_iter()
                    .flatten()
                    .collect()
            }
            Self::Gaps(known) => gaps(dir, known),
            Self::Journals(follower) => follower.refresh(dir),
            Self::Reports { stamps, is_unlisted, reads_bodies } => {
                let (mut listed, error) = report::list(dir, |_| true, Vec::with_capacity)
                    .map_or_else(|error| (Vec::new(), Some(error)), |listed| (listed, None));
                let old = std::mem::replace(
                    stamps,
                    listed.iter().map(|(id, report)| (id.clone(), report.stamp)).collect(),
                );
                listed.retain(|(id, report)| old.get(id) != Some(&report.stamp));
                if *reads_bodies {
                    report::read_bodies(dir, listed.iter_mut().map(|(id, report)| (&*id, report)));
                }
                let gone = old.into_keys().filter(|id| !stamps.contains_key(id)).map(|id| (id, None));
                let changes: Vec<_> =
                    listed.into_iter().map(|(id, report)| (id, Some(report))).chain(gone).collect();
                let has_flipped = std::mem::replace(is_unlisted, error.is_some()) != error.is_some();
                let changes = (!changes.is_empty()).then_some(Update::Reports(changes));
                changes.into_iter().chain(has_flipped.then_some(Update::Unlisted(error))).collect()
            }
        }
    }
}

fn log(dir: &RunDir, seen: &mut Seen, waits: bool) -> Update {
    let mut bytes = match dir.read(LOG).and_then(|bytes| {
        bytes.ok_or_else(|| files::missing(LOG, "Restore it, or name the run directory with -C"))
    }) {
        Ok(bytes) => bytes,
        Err(error) => return Update::Log(Log::unreadable(error)),
    };
    let age = || Some(fs::metadata(dir.join(LOG)).ok()?.modified().ok()?.elapsed().unwrap_or_default());
    if waits && bytes.last().is_some_and(|&byte| byte != b'\n') && age().is_some_and(|age| age < UNFINISHED) {
        bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1));
        *seen = Seen::default();
    }
    Update::Log(Log::parse(&bytes))
}

type Clusters = BTreeMap<String, (Option<Stamp>, Arc<Cluster>)>;

fn specs(dir: &RunDir, known: &mut Option<Clusters>) -> Option<Update> {
    let entries = walkdir::WalkDir::new(dir.join(SPECS))
        .into_iter()
        .flatten()
        .filter(|entry| !entry.file_type().is_dir());
    let files =
        entries.map(|entry| (dir.relative(entry.path()), entry)).filter(|(name, _)| name.ends_with(".json"));
    let stamps: Vec<_> = files.map(|(name, entry)| (name, Stamp::at(entry.path()))).collect();
    let kept = |name: &String, stamp| {
        known.as_ref()?.get(name).filter(|(old, _)| *old == stamp).map(|(_, cluster)| cluster.clone())
    };
    if known.as_ref().is_some_and(|known| known.len() == stamps.len())
        && stamps.iter().all(|(name, stamp)| kept(name, *stamp).is_some())
    {
        return None;
    }
    let read = |name: &str| {
        let cluster = dir.read(name).map(|bytes| Cluster::parse(name, &bytes.unwrap_or_default()));
        Arc::new(cluster.unwrap_or_else(|error| Cluster::unreadable(name, error)))
    };
    let cluster = |(name, stamp): (String, _)| {
        let cluster = kept(&name, stamp).unwrap_or_else(|| read(&name));
        (name, (stamp, cluster))
    };
    let now: Clusters = stamps.into_par_iter().map(cluster).collect();
    let mut clusters: Vec<_> = now.values().map(|(_, cluster)| cluster.clone()).collect();
    clusters.sort_by(|a, b| ids::natural(a.name(), b.name()));
    *known = Some(now);
    Some(Update::Work(WorkList::new(clusters)))
}

fn gaps(dir: &RunDir, known: &mut BTreeMap<Tag, [Option<Stamp>; 6]>) -> Vec<Update> {
    let tags: BTreeSet<Tag> = files::names_in(&dir.join(GAPS))
        .filter_map(|name| name.strip_suffix(".json").map(Tag::new))
        .collect();
    let mut updates: Vec<_> =
        known.keys().filter(|tag| !tags.contains(*tag)).map(|tag| Update::Gaps(tag.clone(), None)).collect();
    known.retain(|tag, _| tags.contains(tag));
    let look = |tag: Tag| {
        let stamps = GapFile::ALL.map(|file| Stamp::at(&dir.join(file.name(&tag))));
        (known.get(&tag) != Some(&stamps)).then(|| (Box::new(GapSet::read(dir, &tag)), stamps))
    };
    let changed: Vec<_> = Vec::from_iter(tags).into_par_iter().with_min_len(8).filter_map(look).collect();
    for (set, stamps) in changed {
        known.insert(set.tag.clone(), stamps);
        updates.push(Update::Gaps(set.tag.clone(), Some(set)));
    }
    updates
}
