//! The example review, and the part that its scripted lead plays.

use crate::actions::setup::{self, NewRun};
use crate::actions::{self, work};
use crate::board;
use crate::methods::Target;
use crate::methods::demo::Stage;
use crate::rules::pilot;
use crate::rundir::layout::{BRIEF, MECHANICAL};
use crate::rundir::log::NewEvent;
use crate::rundir::specs::{Pointers, Spec};
use crate::rundir::{Id, Reason, Result, RunDir};

pub fn set_up(stage: &Stage) -> Result<()> {
    let inputs =
        ["changelog.md", "usage.tsv"].map(|name| (format!("{MECHANICAL}/{name}"), format!("inputs/{name}")));
    let files = inputs.into_iter().chain([(BRIEF.to_owned(), BRIEF.to_owned())]);
    let files =
        files.map(|(name, asset)| Ok((name, stage.text(&asset)?.to_owned()))).collect::<Result<_>>()?;
    let new = NewRun { settings: stage.settings.clone(), files, ..NewRun::default() };
    setup::create(&stage.dir, &new, |lock| {
        setup::freeze(lock, &[], &|_, _| ())?;
        setup::record(lock)?;
        let mut run = board::read(lock)?;
        let releases = [("3.2.0", 5..11), ("3.1.0", 14..22), ("3.0.0", 25..35)];
        let changes = releases.into_iter().flat_map(|(release, lines)| {
            lines.step_by(2).zip(1..).map(move |(line, n): (u32, u32)| Spec {
                id: Id::new(format!("CL{release}-{n:02}")),
                pointers: Pointers::Cl { release: release.into(), lines: vec![line, line + 1] },
            })
        });
        work::add_specs(lock, &mut run, "changelog", &changes.collect::<Vec<_>>())?;
        let uses =
            [("pricing", vec![2, 3, 4]), ("sessions", vec![5, 6]), ("ops", vec![7])].map(|(group, rows)| {
                Spec {
                    id: Id::new(format!("RW-{group}-1")),
                    pointers: Pointers::Rows { file: "usage.tsv".into(), group: group.into(), rows },
                }
            });
        work::add_specs(lock, &mut run, "usage", &uses)?;
        let held = NewEvent::Held { id: Id::new("CL3.0.0-04"), reason: Reason::owner() };
        actions::log::append(lock, &mut run, &[held]).map(drop)
    })
    .map(drop)
}

/// Says that the pilot's reports were read, and gives the next launch that has something to do.
pub fn next(dir: &RunDir) -> Result<Option<Target>> {
    let lock = dir.lock()?;
    let run = board::read_with_bodies(dir)?;
    let ids = pilot::cluster(&run, None)?.specs.iter().map(|spec| spec.id.clone());
    let whole: Vec<Id> = ids.filter(|id| run.report(id).is_some_and(|report| report.is_whole())).collect();
    actions::pilot::declare_read(&lock, &run, None, &whole)?;
    super::next_target(dir)
}
