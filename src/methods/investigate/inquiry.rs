//! The rounds of one inquiry: the children, then their checkers, then whatever those still want asked.

use std::collections::BTreeMap;

use memchr::memmem;
use serde_json::Value;

use super::Ask;
use super::briefs::Briefs;
use super::checkers::{Audit, Reconciled, Said};
use super::heard::{Heard, Taken};
use super::instance::Instance;
use super::lookup::Lookup;
use crate::rules::investigate::children::{self, Child, FollowUp};
use crate::rules::investigate::contract::{Checked, Claim, Fault};
use crate::rundir::investigate::plan::Axis;
use crate::rundir::investigate::result::ChildResult;
use crate::rundir::specs::{Pointers, Spec};
use crate::rundir::{AtPath, Id, Result, Run, files, investigate, layout};
use crate::runner::git::Repo;
use crate::runner::{Ended, Engine, Job, Workplace};

pub(super) struct Inquirer<'e, 'a> {
    pub engine: &'e Engine<'a>,
    pub ask: &'e Ask,
    pub briefs: &'e Briefs,
    pub git: Option<Repo>,
    pub indexed: &'e [Claim],
}

/// All that was learnt about one instance.
pub(super) struct Inquiry {
    pub instance: Option<String>,
    pub heard: Vec<Heard>,
    pub rounds: usize,
    /// The last round's, where the band has one and some child was heard.
    pub reconciled: Option<Said<Reconciled>>,
    pub audit: Option<Said<Audit>>,
}

impl Inquiry {
    pub fn used(&self) -> impl Iterator<Item = (&Heard, &Taken)> {
        self.heard.iter().filter_map(|heard| Some((heard, heard.taken.as_ref().ok()?)))
    }

    pub fn used_ids(&self) -> Vec<Id> {
        self.used().map(|(heard, _)| heard.child.id.clone()).collect()
    }

    /// The questions that the last round's checkers still had.
    pub fn wanted(&self) -> Vec<FollowUp> {
        let conflicts =
            self.reconciled.iter().flat_map(|said| &said.summary).flat_map(|summary| &summary.follow_ups);
        let gaps = self.audit.iter().flat_map(|said| &said.summary).flat_map(|summary| &summary.gaps);
        conflicts.chain(gaps).cloned().collect()
    }

    /// Each agent that was called for and gave nothing, with the reason.
    pub fn missing(&self) -> Vec<(Id, &str)> {
        let mut missing = Vec::new();
        for heard in &self.heard {
            let id = &heard.child.id;
            missing.extend(heard.taken.as_ref().err().map(|why| (id.clone(), why.as_str())));
            let unverified =
                heard.refutations.iter().filter_map(|(&n, refutation)| Some((n, refutation.as_ref().err()?)));
            missing.extend(unverified.map(|(n, why)| (Id::verifier(id, n), why.as_str())));
        }
        missing.extend(
            self.reconciled
                .iter()
                .filter_map(Said::missing)
                .chain(self.audit.iter().filter_map(Said::missing)),
        );
        missing
    }
}

/// The summary of a job that is done, or else what became of it.
pub(super) fn outcome(ended: Ended) -> Result<Value, String> {
    match ended {
        Ended::Done(summary) => Ok(summary.read().unwrap_or_default()),
        Ended::Held(why) => Err(format!("held, as {}", why.problem)),
        other => Err(other.word().to_owned()),
    }
}

impl Inquirer<'_, '_> {
    pub fn is_current(&self, inquiry: &Inquiry) -> bool {
        inquiry.used_ids().iter().all(|id| self.engine.is_usable(id))
    }

    pub fn workplace(&self, child: &Child) -> Workplace {
        child
            .artifacts
            .as_ref()
            .map_or(Workplace::Repository, |folder| Workplace::Artifacts(self.engine.dir().join(folder)))
    }

    pub async fn inquire(&self, instance: &Instance) -> Result<Inquiry> {
        let of_instance =
            |child: &Child| instance.candidate.map_or_else(|| child.clone(), |n| child.for_candidate(n));
        let first: Vec<Child> = self.ask.children.iter().map(of_instance).collect();
        let mut inquiry = Inquiry {
            instance: instance.name.clone(),
            heard: Vec::new(),
            rounds: 0,
            reconciled: None,
            audit: None,
        };
        let mut next = first.clone();
        while !next.is_empty() {
            inquiry.rounds += 1;
            self.record(&next, instance.name.as_deref())?;
            if inquiry.rounds == 1 {
                next.extend(self.rescoped(&first)?);
            }
            let heard = self.engine.all(None, next.drain(..).map(|child| self.hear(child, &inquiry))).await;
            inquiry.heard.extend(heard);
            self.check(&mut inquiry).await?;
            // While anything is with the owner, a new question could be that same work in other words.
            if inquiry.rounds < self.ask.plan.band.rounds()
                && inquiry.missing().is_empty()
                && self.is_current(&inquiry)
            {
                let asked: Vec<&Child> = inquiry.heard.iter().map(|heard| &heard.child).collect();
                next = children::follow_up(&first, &asked, &inquiry.wanted(), inquiry.rounds + 1);
            }
        }
        Ok(inquiry)
    }

    fn record(&self, children: &[Child], instance: Option<&str>) -> Result<()> {
        let mut clusters: BTreeMap<&str, Vec<Spec>> = BTreeMap::new();
        children
            .iter()
            .for_each(|child| clusters.entry(&child.cluster).or_default().push(child.spec(instance)));
        clusters.iter().try_for_each(|(cluster, specs)| self.engine.add_specs(cluster, specs))
    }

    /// A child for each stop of these slices that the owner has re-scoped. It is asked in the owner's words alone.
    fn rescoped(&self, first: &[Child]) -> Result<Vec<Child>> {
        let clusters = self.engine.run().work.clusters.clone();
        let mut children = Vec::new();
        for cluster in clusters {
            for spec in &cluster.specs {
                let Pointers::Owner { scope, .. } = &spec.pointers else { continue };
                let origin = origin(&self.engine.run(), spec);
                let is_origin = |child: &&Child| {
                    origin
                        .strip_prefix(child.id.as_str())
                        .is_some_and(|rest| rest.is_empty() || rest.starts_with("-r"))
                };
                let Some(stopped) = first.iter().find(is_origin) else { continue };
                self.engine.add_specs(cluster.name(), &cluster.specs)?;
                let slice = "only what the owner's words in the question ask for".to_owned();
                children.push(Child {
                    id: spec.id.clone(),
                    question: scope.clone(),
                    slice,
                    ..stopped.clone()
                });
            }
        }
        Ok(children)
    }

    async fn hear(&self, child: Child, inquiry: &Inquiry) -> Result<Heard> {
        let (engine, role, id) = (self.engine, &self.briefs.child, &child.id);
        let prompt = self.briefs.for_child(
            &child,
            inquiry.instance.as_deref(),
            inquiry.rounds,
            &engine.report_path(role, id),
        )?;
        let job = Job { workplace: self.workplace(&child), ..Job::new(id.clone(), role, prompt) };
        // A later round's question was drawn from the earlier results, so it falls with them.
        let earlier = inquiry.used_ids();
        let ended = engine.agent_if(&job, |run| earlier.iter().all(|id| run.log.stop_of(id).is_none())).await;
        let taken = match ended.map(outcome) {
            None => Err("its question came from work that is now stopped".to_owned()),
            Some(Err(why)) => Err(why),
            Some(Ok(_)) if !engine.is_usable(id) => {
                Err("it is held, or shares its slice with stopped work".to_owned())
            }
            Some(Ok(summary)) => {
                let attempt = engine
                    .run()
                    .attempt(id)
                    .and_then(|(_, attempt)| Some(attempt.start.as_ref()?.attempt))
                    .unwrap_or(1);
                Ok(engine
                    .remember(&format!("result {id} {attempt}"), self.take(&child, attempt, &summary))
                    .await?)
            }
        };
        let heard = Heard { child, round: inquiry.rounds, taken, refutations: BTreeMap::new() };
        if heard.taken.is_err() || engine.run().note(&heard.child.id).is_none() {
            engine.note(&heard.child.id, heard.note(engine.tag()))?;
        }
        Ok(heard)
    }

    /// Saves a result, and checks it against the files as they are now.
    async fn take(&self, child: &Child, attempt: u32, summary: &Value) -> Result<Taken> {
        let (dir, tag) = (self.engine.dir(), self.engine.tag());
        let name = investigate::result_file(tag, &child.id);
        let bytes = format!("{summary:#}\n");
        files::replace(&dir.join(&name), bytes.as_bytes()).at_path(&name)?;
        let lookup = child
            .artifacts
            .as_ref()
            .map_or_else(|| self.repository(), |folder| Lookup::in_artifacts(&dir.join(folder)));
        let mut checked = match ChildResult::parse(&name, bytes.as_bytes()) {
            Ok(result) => lookup.check(&result, child.briefed()).await?,
            Err(error) => {
                Checked { faults: vec![Fault { field: name, problem: error.problem }], ..Checked::default() }
            }
        };
        let transcript =
            dir.read(&layout::transcript(tag, &child.id, attempt)).ok().flatten().unwrap_or_default();
        let names = |words: &str| memmem::find(&transcript, words.as_bytes()).is_some();
        if checked.blockers.is_empty() && names("\"permission_denials\":[{") {
            let problem = "it is empty, and the transcript shows a denied tool call".to_owned();
            checked.faults.push(Fault { field: "blockers".to_owned(), problem });
        }
        let is_named = |other: &&Id| {
            names(&format!("{}/{}", dir.name(), other.report_name()))
                || names(&investigate::result_file(tag, other))
        };
        let run = self.engine.run();
        let has_seen =
            run.work.specs().map(|spec| &spec.id).filter(|other| **other != child.id).filter(is_named);
        Ok(Taken { checked, has_seen: has_seen.cloned().collect() })
    }

    fn repository(&self) -> Lookup {
        let mut lookup = Lookup::in_repository(&self.ask.repo);
        let runtime = self.ask.plan.slices.iter().filter(|slice| slice.axis == Axis::Runtime);
        lookup.runtime =
            runtime.flat_map(|slice| &slice.over).map(|over| self.engine.dir().join(over)).collect();
        lookup.git.clone_from(&self.git);
        lookup
    }
}

/// The child that an owner spec goes back to, through any stops of earlier owner specs.
fn origin<'a>(run: &'a Run, spec: &'a Spec) -> Id {
    let stopped = |spec: &&'a Spec| match &spec.pointers {
        Pointers::Owner { unit, .. } => run.work.get(unit),
        _ => None,
    };
    std::iter::successors(Some(spec), stopped).take(run.work.len()).last().unwrap_or(spec).id.clone()
}
