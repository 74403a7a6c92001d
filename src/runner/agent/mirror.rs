//! Copies a report from the scratch folder of a CLI that cannot be confined to one file.

use std::fs::{File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};

use crate::rundir::agent::AgentKind;
use crate::rundir::files::Stamp;

const PERIOD: Duration = Duration::from_millis(100);
const LONGEST_REPORT: u64 = 64 << 20;

pub struct Mirror<'a> {
    source: PathBuf,
    report: &'a Path,
    copied: Option<Stamp>,
}

impl<'a> Mirror<'a> {
    /// `None` for a CLI that writes the report itself.
    pub fn of(kind: AgentKind, report: &'a Path, scratch: &Path) -> Option<Self> {
        let source = kind.report_target(report, scratch);
        (source != report).then_some(Self { source, report, copied: None })
    }

    /// Keeps the report up to date, for ever.
    pub async fn follow(mut self) {
        loop {
            tokio::time::sleep(PERIOD).await;
            // The copy made when the agent has ended is the one that counts.
            let _ = self.copy();
        }
    }

    pub fn copy(&mut self) -> io::Result<()> {
        // The agent owns the folder, so a link is not followed and a pipe is not waited on.
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let source = File::from(rustix::fs::open(&self.source, flags, Mode::empty())?);
        let found = source.metadata()?;
        if !found.is_file() || found.len() > LONGEST_REPORT {
            return Err(io::Error::other("it is not a regular file of at most 64 MiB"));
        }
        let version = Some(Stamp::of(&found));
        if version != self.copied {
            let mut builder = tempfile::Builder::new();
            let mut copy = builder
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(self.report.parent().unwrap_or(self.report))?;
            io::copy(&mut source.take(LONGEST_REPORT), &mut copy)?;
            copy.persist(self.report)?;
            self.copied = version;
        }
        Ok(())
    }
}
