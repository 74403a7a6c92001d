//! Claims on what tasks share, such as one local stack.

use jiff::{SignedDuration, Timestamp};

use crate::rules::task::{ladder, leases};
use crate::rundir::task::Task;
use crate::rundir::task::shared::{self, Lease, Leases};
use crate::rundir::{Error, Id, Result, RunDir, layout};

fn read() -> Result<Leases> {
    Ok(shared::load(&shared::leases_file()?)?.unwrap_or_default())
}

fn change<T>(change: impl FnOnce(&mut Leases) -> Result<T>) -> Result<T> {
    layout::refuse_agents()?;
    let file = shared::leases_file()?;
    let _held = shared::lock_beside(&file)?;
    let old = read()?;
    let mut new = old.clone();
    let done = change(&mut new)?;
    if new == old { Ok(done) } else { shared::store(&file, &new).map(|()| done) }
}

/// Resources that differ only in case are one.
pub fn take(dir: &RunDir, resource: &Id, minutes: u32) -> Result<Lease> {
    if ladder::standing(&Task::read(dir)?).stage().is_none() {
        return Err(Error::refused(format!("task {} has ended", dir.name()), "Claim it for an active one"));
    }
    let length = SignedDuration::from_mins(minutes.into());
    change(|all| leases::take(all, &resource.to_lowercase(), dir.root(), Timestamp::now(), length))
}

pub fn check(dir: &RunDir, resource: &Id, fence: u64) -> Result<()> {
    leases::check(&read()?, &resource.to_lowercase(), dir.root(), fence, Timestamp::now())
}

/// Gives back one resource or all, and says how many were held.
pub fn give_back(dir: &RunDir, resource: Option<&Id>) -> Result<usize> {
    change(|all| Ok(leases::give_back(all, resource.map(|name| name.to_lowercase()).as_deref(), dir.root())))
}

pub fn live() -> Result<Leases> {
    let now = Timestamp::now();
    Ok(read()?.into_iter().filter(|(_, lease)| leases::is_live(lease, now)).collect())
}
