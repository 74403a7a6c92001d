//! The reconciler, the refuters and the coverage auditor. Each gets a different cut of the children's results, and
//! none gets another's input or output.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::heard::{Heard, INDEX, Refutation, label};
use super::inquiry::{Inquirer, Inquiry, outcome};
use crate::rules::investigate::agreement::{self, Standing, Support};
use crate::rules::investigate::children::FollowUp;
use crate::rules::investigate::contract::{Basis, Claim};
use crate::rules::states;
use crate::rundir::investigate::plan::Band;
use crate::rundir::investigate::{self, ANSWER};
use crate::rundir::journal::Note;
use crate::rundir::{AtPath, Id, Result, files, sums, text};
use crate::runner::{Job, Role};

/// How many of one child's claims get a refuter.
const MOST_REFUTED: usize = 20;

/// A critic's summary, or why there is none.
pub(super) struct Said<T> {
    pub id: Id,
    pub summary: Result<T, String>,
}

#[derive(Deserialize)]
pub(super) struct Reconciled {
    pub answer: String,
    pub conclusions: Vec<Resting>,
    pub conflicts: Vec<Resting>,
    pub follow_ups: Vec<FollowUp>,
}

/// A statement, and the labels of the claims under it.
#[derive(Deserialize)]
pub(super) struct Resting {
    pub statement: String,
    pub claims: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Audit {
    pub assessment: String,
    pub gaps: Vec<FollowUp>,
}

impl<T> Said<T> {
    pub fn missing(&self) -> Option<(Id, &str)> {
        Some((self.id.clone(), self.summary.as_ref().err()?))
    }
}

impl Inquiry {
    /// The claim with this label, if there is one that is in use.
    pub fn support<'a>(&'a self, label: &str, indexed: &'a [Claim]) -> Option<Support<'a>> {
        let (child, n) = label.trim().rsplit_once('#')?;
        let n: usize = n.parse().ok()?;
        if child == INDEX {
            return Some(Support {
                child: INDEX,
                claim: indexed.get(n.checked_sub(1)?)?,
                verdict: None,
                has_seen: &[],
            });
        }
        let (heard, taken) = self.used().find(|(heard, _)| heard.child.id.as_str() == child)?;
        let claim = taken.checked.claims.get(n.checked_sub(1)?)?;
        Some(Support { child: &heard.child.id, claim, verdict: heard.verdict(n), has_seen: &taken.has_seen })
    }

    pub fn standing(&self, conclusion: &Resting, indexed: &[Claim]) -> Standing {
        let supports: Vec<_> =
            conclusion.claims.iter().filter_map(|label| self.support(label, indexed)).collect();
        agreement::standing(&conclusion.statement, &supports)
    }
}

fn parsed<T: DeserializeOwned>(summary: Result<Value, String>) -> Result<T, String> {
    serde_json::from_value(summary?).map_err(|error| format!("its summary cannot be read: {error}"))
}

fn claim_rows<'a>(child: &str, claims: impl Iterator<Item = (usize, &'a Claim)>) -> Vec<Value> {
    let row = |(n, claim): (usize, &Claim)| {
        let mut row = json!({"id": label(child, n), "claim": claim.statement, "basis": claim.basis});
        if claim.reach.is_none() {
            (row["evidence"], row["confidence"]) = (json!(claim.evidence), json!(claim.confidence));
        }
        row
    };
    claims.filter(|(_, claim)| claim.basis != Basis::Rejected).map(row).collect()
}

impl Inquirer<'_, '_> {
    /// Runs the band's checkers, side by side, on the children heard so far.
    pub async fn check(&self, inquiry: &mut Inquiry) -> Result<()> {
        let (engine, band) = (self.engine, self.ask.plan.band);
        if band != Band::Light && inquiry.used().next().is_some() {
            let is_deep = band == Band::Deep;
            let this_round = inquiry
                .heard
                .iter()
                .enumerate()
                .filter(|(_, heard)| is_deep && heard.round == inquiry.rounds);
            let claims: Vec<(usize, usize, &Claim)> = this_round
                .flat_map(|(at, heard)| {
                    let admitted = heard.claims().filter(|(_, claim)| claim.basis.is_admitted());
                    admitted.take(MOST_REFUTED).map(move |(n, claim)| (at, n, claim))
                })
                .collect();
            let seen = &*inquiry;
            let refute = async |&(at, n, claim): &(usize, usize, &Claim)| {
                Ok((at, n, self.refute(seen, &seen.heard[at], n, claim).await?))
            };
            let (mut reconciled, mut audit, refutations) = tokio::join!(
                engine.all(None, [self.critic(&self.briefs.reconciler, seen, self.claims_of(seen))]),
                engine.all(None, is_deep.then(|| self.critic(&self.briefs.auditor, seen, searches_of(seen)))),
                engine.all(None, claims.iter().map(refute)),
            );
            (inquiry.reconciled, inquiry.audit) = (reconciled.pop(), audit.pop());
            for (at, n, refutation) in refutations {
                inquiry.heard[at].refutations.insert(n, refutation);
            }
        }
        inquiry.heard.iter().try_for_each(|heard| engine.note(&heard.child.id, heard.note(engine.tag())))?;
        self.note_critics(inquiry)
    }

    /// The reconciler's input: what was claimed, and not how it was searched for.
    fn claims_of(&self, inquiry: &Inquiry) -> Value {
        let children = inquiry.used().map(|(heard, _)| {
            let child = &heard.child;
            json!({"child": child.id, "slice": child.slice, "question": child.question, "claims": claim_rows(&child.id, heard.claims())})
        });
        json!({"children": Vec::from_iter(children), "generated_indexes": claim_rows(INDEX, (1..).zip(self.indexed))})
    }

    async fn refute(
        &self,
        inquiry: &Inquiry,
        heard: &Heard,
        n: usize,
        claim: &Claim,
    ) -> Result<Result<Refutation, String>> {
        let (child, role) = (&heard.child, &self.briefs.refuter);
        let (id, statement) = (Id::verifier(&child.id, n), text::one_line(&claim.statement));
        if states::claim(&self.engine.run(), &id).is_some_and(|judged| judged != statement) {
            return Ok(Err("its refuter judged a claim of an earlier attempt".to_owned()));
        }
        let prompt = self.briefs.for_refuter(
            child,
            claim,
            inquiry.instance.as_deref(),
            &self.engine.report_path(role, &id),
        )?;
        let job =
            Job { workplace: self.workplace(child), claim: Some(statement), ..Job::new(id, role, prompt) };
        Ok(parsed(outcome(self.engine.agent(job).await)))
    }

    /// Runs the critic that has exactly this input. Another input, as after a release, gets another number.
    async fn critic<T: DeserializeOwned>(
        &self,
        role: &Role,
        inquiry: &Inquiry,
        input: Value,
    ) -> Result<Said<T>> {
        let (engine, input) = (self.engine, format!("{input:#}\n"));
        let (hash, mut n) = (sums::hex_hash(&input), 1);
        let id = loop {
            let id = Id::critic(role.name, engine.tag(), Some(n));
            if engine.remember(&format!("input {id}"), async { Ok(hash.clone()) }).await? == hash {
                break id;
            }
            let run = engine.run();
            if run.log.stop_of(&id).or(run.log.hold_of(&id)).or(run.log.no_result_of(&id)).is_some() {
                return Ok(Said {
                    id,
                    summary: Err("it is with the owner, and no other may take its place".to_owned()),
                });
            }
            n += 1;
        };
        let path = engine.dir().join(investigate::input_file(engine.tag(), &id));
        if !files::read(&path).is_ok_and(|old| old == input.as_bytes()) {
            files::replace(&path, input.as_bytes()).at_path(&path)?;
        }
        let prompt = self.briefs.for_checker(
            role,
            inquiry.instance.as_deref(),
            &path,
            &engine.report_path(role, &id),
        )?;
        let job = Job { reads: inquiry.used_ids(), ..Job::new(id.clone(), role, prompt) };
        Ok(Said { id, summary: parsed(outcome(engine.agent(job).await)) })
    }

    fn note_critics(&self, inquiry: &Inquiry) -> Result<()> {
        let note = |id: &Id, headline: String, lines: Vec<String>| {
            let files = vec![ANSWER.to_owned(), investigate::input_file(self.engine.tag(), id)];
            self.engine.note(id, Note { headline, lines, files, ..Note::default() })
        };
        let asks = |wanted: &FollowUp| {
            format!(
                "- asks {}: {}",
                if wanted.child.is_empty() { "beyond the slices" } else { &wanted.child },
                text::one_line(&wanted.question)
            )
        };
        if let Some(Said { id, summary: Ok(reconciled) }) = &inquiry.reconciled {
            let resting = |words: &str, on: &Resting| {
                [
                    format!("- {}", text::one_line(&on.statement)),
                    format!("   {words}: {}", text::one_line(&on.claims.join(", "))),
                ]
            };
            let conclusions = reconciled
                .conclusions
                .iter()
                .flat_map(|on| resting(inquiry.standing(on, self.indexed).words(), on));
            let conflicts = reconciled.conflicts.iter().flat_map(|on| resting("in conflict", on));
            let lines = [text::one_line(&reconciled.answer), String::new()]
                .into_iter()
                .chain(conclusions)
                .chain(conflicts);
            let counts = [
                text::count(reconciled.conclusions.len(), "conclusion"),
                text::count(reconciled.conflicts.len(), "conflict"),
            ];
            note(id, counts.join(", "), lines.chain(reconciled.follow_ups.iter().map(asks)).collect())?;
        }
        if let Some(Said { id, summary: Ok(audit) }) = &inquiry.audit {
            let lines = [text::one_line(&audit.assessment)].into_iter().chain(audit.gaps.iter().map(asks));
            note(id, text::count(audit.gaps.len(), "gap"), lines.collect())?;
        }
        Ok(())
    }
}

/// The auditor's input: how each slice was searched, and not what was found.
fn searches_of(inquiry: &Inquiry) -> Value {
    let children = inquiry.used().map(|(heard, taken)| {
        let (child, checked) = (&heard.child, &taken.checked);
        let controls = checked.claims.iter().filter_map(|claim| {
            Some(json!({"control": claim.evidence, "fired": claim.basis.is_admitted(), "reach": claim.reach.as_ref()?.to_string()}))
        });
        json!({
            "child": child.id, "axis": child.axis_word(), "slice": child.slice, "searched": checked.searched,
            "controls": Vec::from_iter(controls), "blockers": checked.blockers,
        })
    });
    json!({"children": Vec::from_iter(children)})
}
