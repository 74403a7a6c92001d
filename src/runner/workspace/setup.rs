//! Setting up a job whose agents change code.

use std::path::Path;

use serde::Serialize;

use crate::actions::prompt::template_file;
use crate::actions::setup::{self, NewRun};
use crate::actions::work;
use crate::board;
use crate::rundir::layout::CONFIG;
use crate::rundir::specs::Spec;
use crate::rundir::{AtPath, Error, Result, RunDir};

/// A prompt template's name, and its text for a run that has no copy of it.
pub type Template = (&'static str, &'static str);

/// How each prompt opens, for a method that has no `head` among its templates.
const HEAD: Template = ("head", include_str!("../../../assets/partition/head.md"));

/// Runs git calls from code that is outside a launch.
pub fn blocking<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().at_path("the runtime")?.block_on(work)
}

/// Makes the run, with `job` as its `[job]` table, and records the clusters that are known beforehand.
pub fn set_up(
    path: &Path,
    mut new: NewRun,
    job: &impl Serialize,
    templates: &[Template],
    clusters: &[(String, Vec<Spec>)],
) -> Result<RunDir> {
    let unprintable =
        |error: toml::ser::Error| Error::refused(error.to_string(), "Correct the setting").in_file(CONFIG);
    new.settings += &format!("\n[job]\n{}", toml::to_string(job).map_err(unprintable)?);
    let head = templates.iter().all(|(name, _)| *name != HEAD.0).then_some(&HEAD);
    new.files
        .extend(templates.iter().chain(head).map(|(name, text)| (template_file(name), (*text).to_owned())));
    let made = setup::create(path, &new, |lock| {
        setup::freeze(lock, &[], &|_, _| ())?;
        setup::record(lock)?;
        let mut run = board::read(lock)?;
        clusters.iter().try_for_each(|(name, specs)| work::add_specs(lock, &mut run, name, specs))
    });
    made.map(|(dir, ())| dir)
}
