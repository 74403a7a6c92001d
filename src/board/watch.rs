//! Tells the dashboard what has changed.
//!
//! Events are only hints: they say where to look, and the disk says what is true. Folders are watched, never
//! files, so a save by rename is seen. A sweep runs regardless, because network mounts accept a watch and then
//! stay silent.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use notify::{Config, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::mpsc::{Receiver, Sender, channel};

use super::reader::{Area, Reader, UNFINISHED, Update};
use crate::rundir::files::Stamp;
use crate::rundir::layout::{
    BATCH, CONFIG, GAPS, LOG, MECH_SUMS, MECHANICAL, OWNER, RECEIPTS, REPLACED, RUNS, SPECS, WORK_SUMS,
};
use crate::rundir::sums::Record;
use crate::rundir::{Id, RunDir, report};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Events,
    /// Asked for, or the system gave no watch.
    Polling,
}

impl Mode {
    /// The wait after a sweep that took `cost`, long enough to keep a large run's sweeps cheap.
    fn pause(self, cost: Duration) -> Duration {
        match self {
            Self::Events => (cost * 500).max(Duration::from_secs(15)),
            Self::Polling => (cost * 10).max(Duration::from_millis(500)),
        }
    }
}

/// Where to look next.
#[derive(Default)]
struct Hints {
    areas: BTreeSet<Area>,
    reports: BTreeSet<Id>,
    checks: [bool; 2],
    folders: bool,
}

impl Hints {
    fn everything() -> Self {
        Self { areas: Area::ALL.into(), reports: BTreeSet::new(), checks: [true; 2], folders: true }
    }

    fn take(&mut self, dir: &RunDir, event: notify::Result<notify::Event>) {
        // An overflow notice has no path, so it is tested for first.
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            return *self = Self::everything();
        };
        for path in &event.paths {
            let name = dir.relative(path);
            let (top, is_nested) = name.split_once('/').map_or((&*name, false), |(top, _)| (top, true));
            match top {
                "" => *self = Self::everything(),
                LOG => self.areas.extend([Area::Log]),
                CONFIG => self.areas.extend([Area::Config]),
                BATCH => self.areas.extend([Area::Answers]),
                OWNER if name == RECEIPTS || name.starts_with(REPLACED) => self.areas.extend([Area::Answers]),
                OWNER => self.areas.extend([Area::Answers, Area::Gaps]),
                RUNS => self.areas.extend([Area::Journals]),
                SPECS => self.areas.extend([Area::Specs]),
                GAPS => self.areas.extend([Area::Gaps]),
                _ => self.reports.extend(report::id_of(top).filter(|_| !is_nested)),
            }
            self.checks[0] |= matches!(top, MECHANICAL | MECH_SUMS);
            self.checks[1] |= matches!(top, SPECS | GAPS | WORK_SUMS);
            self.folders |= matches!(top, OWNER | RUNS | SPECS | GAPS | MECHANICAL)
                && !matches!(event.kind, EventKind::Modify(notify::event::ModifyKind::Data(_)))
                && !path.is_file();
        }
    }
}

/// Changes, and a writer's close. Opening is left out, or each of our own reads would raise an event.
const WATCHED: EventKindMask = EventKindMask::CORE.union(EventKindMask::ACCESS_CLOSE);

/// A close says something only of a journal: that its launcher may have died.
fn is_news(event: &notify::Result<notify::Event>) -> bool {
    match event {
        Ok(event) if event.kind.is_access() => event.paths.iter().any(|path| path.ends_with("journal.jsonl")),
        _ => true,
    }
}

/// Watches the folders that matter, and no worktree or transcript. False if any watch was refused.
///
/// Each is watched afresh, because one that was deleted and made again has lost its watch.
fn renew(watcher: &mut impl Watcher, dir: &RunDir) -> bool {
    let launches =
        std::fs::read_dir(dir.join(RUNS)).into_iter().flatten().flatten().map(|entry| entry.path());
    let flat = [OWNER, REPLACED, GAPS, RUNS].map(|name| dir.join(name)).into_iter().chain(launches);
    let deep = [SPECS, MECHANICAL].map(|name| (dir.join(name), RecursiveMode::Recursive));
    let folders =
        flat.map(|path| (path, RecursiveMode::NonRecursive)).chain(deep).filter(|(path, _)| path.is_dir());
    let root = (dir.root().to_owned(), RecursiveMode::NonRecursive);
    [root].into_iter().chain(folders).filter(|(path, mode)| watcher.watch(path, *mode).is_err()).count() == 0
}

/// Follows the run from where `reader` left it, until the receiver is dropped.
///
/// The first message brings the journals and the reports' bodies. The checksums are compared on a thread of their own.
pub fn watch(mut reader: Reader, mode: Mode) -> Receiver<Vec<Update>> {
    let (updates, receiver) = channel(4);
    std::thread::spawn(move || {
        let dir = reader.dir().clone();
        updates.blocking_send(reader.go_live()).ok()?;
        let checks = [Record::Inputs, Record::Work]
            .map(|record| check_on_request(dir.clone(), record, updates.clone()));
        let (notices, events) = mpsc::channel();
        let _keeps_channel_open = notices.clone();
        let handler = move |event| _ = is_news(&event).then(|| notices.send(event));
        let config = Config::default().with_event_kinds(WATCHED);
        let mut watcher =
            (mode == Mode::Events).then(|| RecommendedWatcher::new(handler, config).ok()).flatten();
        let (mut hints, mut shown, mut next_sweep) = (Hints::everything(), None, Instant::now());
        loop {
            let (began, mut found) = (Instant::now(), Vec::new());
            let is_sweep = hints.areas.contains(&Area::Reports);
            if hints.folders {
                let mode = if watcher.as_mut().is_some_and(|watcher| renew(watcher, &dir)) {
                    Mode::Events
                } else {
                    Mode::Polling
                };
                found.extend((shown.replace(mode) != Some(mode)).then_some(Update::Watching(mode)));
            }
            found.extend(reader.refresh(&Vec::from_iter(hints.areas)));
            found.extend((!hints.reports.is_empty()).then(|| reader.reports(Vec::from_iter(hints.reports))));
            checks
                .iter()
                .zip(hints.checks)
                .filter(|(_, is_due)| *is_due)
                .for_each(|(check, _)| _ = check.try_send(()));
            if is_sweep {
                next_sweep = Instant::now() + shown.unwrap_or(mode).pause(began.elapsed());
            }
            if updates.is_closed() || (!found.is_empty() && updates.blocking_send(found).is_err()) {
                return None::<()>;
            }
            hints = Hints::default();
            let wait = next_sweep.saturating_duration_since(Instant::now());
            match events.recv_timeout(if reader.holds_back() { wait.min(UNFINISHED) } else { wait }) {
                Ok(first) => {
                    [first].into_iter().chain(events.try_iter()).for_each(|event| hints.take(&dir, event))
                }
                Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => {
                    hints.areas.extend([Area::Log])
                }
            }
            if Instant::now() >= next_sweep {
                hints = Hints::everything();
            }
        }
    });
    receiver
}

/// Compares a record whenever asked, unless no file of it has been touched since the last time.
fn check_on_request(dir: RunDir, record: Record, updates: Sender<Vec<Update>>) -> mpsc::SyncSender<()> {
    let (ask, asked) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        let mut last = None;
        for () in asked {
            let began = Instant::now();
            let (files, links) = record.files(&dir).unwrap_or_default();
            let names = files.iter().chain(&links).map(PathBuf::as_path).chain([Path::new(record.file())]);
            let stamps: Vec<_> = names.map(|name| Stamp::at(&dir.join(name))).collect();
            if last.as_ref() != Some(&stamps) {
                last = Some(stamps);
                updates.blocking_send(vec![Update::Checked(record, record.compare(&dir))]).ok()?;
            }
            std::thread::sleep((began.elapsed() * 4).min(Duration::from_secs(2)));
        }
        Some(())
    });
    ask
}

#[cfg(test)]
mod tests {
    use notify::event::{AccessKind, AccessMode, Flag};

    use super::*;

    #[test]
    fn an_overflow_with_no_path_rereads_the_whole_run() {
        let notice = Ok(notify::Event::new(EventKind::Other).set_flag(Flag::Rescan));
        assert!(is_news(&notice));
        let mut hints = Hints::default();
        hints.take(&RunDir::open(".").unwrap(), notice);
        assert_eq!(hints.areas, Area::ALL.into());
    }

    #[test]
    fn only_a_journal_is_news_when_it_is_closed() {
        let close = notify::Event::new(EventKind::Access(AccessKind::Close(AccessMode::Write)));
        assert!(!is_news(&Ok(close.clone().add_path("U1.txt".into()))));
        assert!(is_news(&Ok(close.add_path("runs/1/journal.jsonl".into()))));
    }
}
