//! Leases on shared resources. Each new holder gets a higher fencing number, so a late one can be told apart.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use crate::rundir::task::shared::{Lease, Leases};
use crate::rundir::{Error, Result};

pub fn is_live(lease: &Lease, now: Timestamp) -> bool {
    lease.until.is_some_and(|until| now < until)
}

/// Takes or renews a lease. Only a renewal in time keeps its number.
pub fn take(
    leases: &mut Leases,
    resource: &str,
    task: &Path,
    now: Timestamp,
    length: SignedDuration,
) -> Result<Lease> {
    let fence = match leases.get(resource) {
        Some(held) if is_live(held, now) && held.holder == task => held.fence,
        Some(held @ Lease { until: Some(until), .. }) if is_live(held, now) => {
            let problem = format!("{resource} is held by {} until {until:.0}", held.holder.display());
            return Err(Error::refused(problem, "Do not use it; claim it again later"));
        }
        ended => ended.map_or(0, |ended| ended.fence) + 1,
    };
    let lease = Lease { fence, holder: task.to_owned(), until: now.checked_add(length).ok() };
    leases.insert(resource.to_owned(), lease.clone());
    Ok(lease)
}

/// Passes if `fence` is the number of this task's live lease.
pub fn check(leases: &Leases, resource: &str, task: &Path, fence: u64, now: Timestamp) -> Result<()> {
    match leases.get(resource) {
        Some(held) if is_live(held, now) && held.holder == task && held.fence == fence => Ok(()),
        _ => Err(Error::refused(
            format!("fence {fence} is not this task's live lease on {resource}"),
            "Stop using it, and claim it again",
        )),
    }
}

/// Ends the task's lease on `resource`, or all its leases. Returns how many ended.
pub fn give_back(leases: &mut Leases, resource: Option<&str>, task: &Path) -> usize {
    let own = leases
        .iter_mut()
        .filter(|(name, lease)| lease.holder == task && resource.is_none_or(|wanted| wanted == *name));
    own.filter_map(|(_, lease)| lease.until.take()).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lapsed_holder_is_fenced_off_even_from_its_own_next_lease() {
        let (a, b, minute) = (Path::new("a"), Path::new("b"), SignedDuration::from_mins(1));
        let at = |seconds| Timestamp::from_second(seconds).unwrap();
        let mut leases = Leases::new();
        let mut fence =
            |task, seconds| take(&mut leases, "db", task, at(seconds), minute).ok().map(|lease| lease.fence);
        let given = [fence(a, 0), fence(b, 59), fence(a, 30), fence(b, 89), fence(b, 90), fence(b, 150)];
        assert_eq!(given, [Some(1), None, Some(1), None, Some(2), Some(3)]);
        let passes = |task, fence, seconds| check(&leases, "db", task, fence, at(seconds)).is_ok();
        assert!(passes(b, 3, 151) && !passes(b, 2, 151) && !passes(a, 3, 151) && !passes(b, 3, 210));
    }
}
