//! A launch's hold on its journal, and its view of the run.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::admission::Pace;
use crate::board::{Area, Depth, Reader, Update};
use crate::rules::holds;
use crate::rules::launch::Bars;
use crate::rules::questions::Questions;
use crate::rules::release::Vouched;
use crate::rundir::agent::Agent;
use crate::rundir::journal::{self, Journal, Record};
use crate::rundir::{AtPath, Error, Id, Lock, Result, Run, RunDir, Tag, files, layout};

/// A dashboard holds the journal's lock for an instant to see whether a launch is live.
const LOCK_PATIENCE: Duration = Duration::from_millis(300);

/// The sole right to run one launch. It is the lock on the journal, so it ends with the process.
pub struct Claim {
    pub(super) dir: RunDir,
    pub(super) tag: Tag,
    file: File,
}

impl Claim {
    /// Begins the launch `tag` with these clusters and ids, or takes up the one that exists.
    pub fn take(lock: &Lock, run: &Run, tag: &Tag, clusters: Vec<String>, ids: Vec<Id>) -> Result<Self> {
        let name = layout::journal(tag);
        let at = Timestamp::now();
        let opening = match run.journals.get(tag).filter(|journal| journal.launched.is_some()) {
            Some(_) => vec![Record::Resumed { at }],
            None => vec![
                Record::Launched { version: journal::VERSION, at, method: run.config.method, clusters },
                Record::Queued { ids },
            ],
        };
        let file = files::open_to_append(&lock.join(&name)).at_path(&name)?;
        let deadline = Instant::now() + LOCK_PATIENCE;
        while let Err(error) = file.try_lock() {
            match error {
                TryLockError::Error(error) => return Err(Error::io(&name, &error)),
                TryLockError::WouldBlock if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(2))
                }
                TryLockError::WouldBlock => {
                    return Err(Error::refused(
                        format!("launch {tag} is running"),
                        "Watch it in the dashboard",
                    )
                    .in_file(name));
                }
            }
        }
        let open = || {
            // A record that a full disk cut short was never acted on.
            let whole = memchr::memrchr(b'\n', &files::read(&lock.join(&name))?).map_or(0, |at| at + 1);
            file.set_len(whole as u64)?;
            files::append_lines(&file, &crate::rundir::text::join(opening.iter().map(Record::line), "\n"))?;
            ["prompts", "transcripts"]
                .iter()
                .try_for_each(|folder| fs::create_dir_all(lock.join(&name).with_file_name(folder)))
        };
        open().at_path(&name).inspect_err(|_| {
            // An empty journal would use the tag up.
            if file.metadata().is_ok_and(|found| found.len() == 0) {
                let path = lock.join(&name);
                let _ = fs::remove_file(&path).and_then(|()| fs::remove_dir(path.with_file_name("")));
            }
        })?;
        crate::runner::control::lift_pause(lock, tag)?;
        Ok(Self { dir: RunDir::clone(lock), tag: tag.clone(), file })
    }
}

/// What follows from the log and the answers, worked out again only when they change.
struct Derived {
    bars: Bars,
    unusable: HashSet<Id>,
}

pub(super) struct State {
    claim: Claim,
    reader: Reader,
    derived: Option<Derived>,
    pub run: Run,
    pub pace: Pace,
    /// By role, once its version is journalled.
    pub agents: HashMap<&'static str, Arc<Agent>>,
    pub is_paused: bool,
    pub halt: Option<Result<String>>,
}

impl State {
    pub fn new(claim: Claim) -> Result<Self> {
        let (mut reader, mut run) = (Reader::new(&claim.dir, Depth::Whole), Run::default());
        reader.refresh(&Area::ALL).into_iter().for_each(|update| update.apply(&mut run));
        run.journals.apply(&claim.tag, true, []);
        let pace = Pace::new(&run.sound_config()?.limits);
        Ok(Self {
            claim,
            reader,
            derived: None,
            run,
            pace,
            agents: HashMap::default(),
            is_paused: false,
            halt: None,
        })
    }

    pub fn own(&self) -> &Journal {
        &self.run.journals[&self.claim.tag]
    }

    pub fn refresh(&mut self, areas: &[Area]) {
        for mut update in self.reader.refresh(areas) {
            match &mut update {
                Update::Journal { tag, .. } | Update::JournalGone(tag) if *tag == self.claim.tag => continue,
                Update::Journal { .. } => {}
                Update::Journals(journals) => journals.retain(|(tag, _)| *tag != self.claim.tag),
                _ => self.derived = None,
            }
            update.apply(&mut self.run);
        }
    }

    /// Not synced: a killed launcher loses nothing that it has written, and a sync for each agent would cost
    /// more than starting one.
    pub fn journal(&mut self, record: Record) -> Result<()> {
        let tag = &self.claim.tag;
        self.claim.file.write_all((record.line() + "\n").as_bytes()).at_path(layout::journal(tag))?;
        self.run.journals.apply(tag, true, [Ok(record)]);
        Ok(())
    }

    fn derived(&mut self) -> Result<&Derived> {
        let derived = match self.derived.take() {
            Some(derived) => derived,
            None => {
                let run = &self.run;
                let overlaps = holds::overlaps(run).into_iter();
                let over_stops =
                    overlaps.filter(|overlap| !holds::was_held_under(run, &overlap.unit, overlap.stop));
                let unusable = over_stops.map(|overlap| overlap.unit).chain(holds::held_list(run)).collect();
                Derived { bars: Bars::of(run, &Questions::of(run), Vouched::No)?, unusable }
            }
        };
        Ok(self.derived.insert(derived))
    }

    /// Why `id` may not start.
    pub fn bar(&mut self, id: &Id) -> Result<Option<Error>> {
        Ok(self.derived()?.bars.on(id).cloned())
    }

    pub fn is_usable(&mut self, id: &Id) -> bool {
        self.derived().is_ok_and(|derived| !derived.unusable.contains(id))
    }

    /// Why the launch halted, once its last agent has ended.
    pub fn halted(&self) -> Option<Result<String>> {
        self.halt.clone().filter(|_| self.pace.busy == 0)
    }
}
