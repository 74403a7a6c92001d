//! `ANSWER.md`: what was asked, of which instance, what was found, and what each child could see.

use super::Ask;
use super::checkers::{Resting, Said};
use super::heard::{self, Heard, INDEX};
use super::inquiry::Inquiry;
use super::instance::Found;
use crate::rules::investigate::agreement::Support;
use crate::rules::investigate::contract::Claim;
use crate::rundir::agent::AgentKind;
use crate::rundir::investigate::plan::Band;
use crate::rundir::markdown::plain;
use crate::rundir::report::Verdict;
use crate::rundir::{Id, Run, text};
use crate::runner::git::ObjectId;

pub(super) struct Record<'a> {
    pub ask: &'a Ask,
    pub found: &'a Found,
    pub inquiries: &'a [Inquiry],
    pub indexed: &'a [Claim],
    pub revision: Option<ObjectId>,
}

/// The document, and the few lines of it that a launch prints.
#[derive(Default)]
struct Page {
    text: String,
    closing: Vec<String>,
}

impl Page {
    /// A paragraph that the reader must not miss. Its label keeps outside text from opening a line.
    fn lead(&mut self, label: &str, words: &str) {
        self.text += &format!("\n**{label}:** {}\n", plain(words));
        self.closing.push(format!("{label}: {}", text::one_line(words)));
    }

    fn section(&mut self, level: usize, title: &str, items: impl IntoIterator<Item = String>) {
        let items = text::join(items, "\n");
        if !items.is_empty() {
            self.text += &format!("\n{} {}\n\n{items}\n", "#".repeat(level), plain(title));
        }
    }
}

fn item(label: &str, words: &str) -> String {
    format!("- **{}:** {}", plain(label), plain(words))
}

fn under(words: impl AsRef<str>) -> String {
    format!("  - {}", plain(words.as_ref()))
}

/// A query as a code span, so that it can be copied and run again.
fn code(query: &str) -> String {
    let query = text::inert(query).replace('\n', "␊");
    let fence = "`".repeat(query.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let gap = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{gap}{query}{gap}{fence}")
}

fn claim_lines(label: &str, claim: &Claim, refuter: Option<String>) -> Vec<String> {
    let first = item(&format!("{label}, {}", claim.basis.word()), &claim.statement);
    let grounds = heard::grounds(claim).map(|words| match words.split_once(": ") {
        Some((name @ ("control" | "evidence"), verbatim)) => format!("  - {name}: {}", code(verbatim)),
        _ => under(words),
    });
    [first].into_iter().chain(grounds).chain(refuter.map(under)).collect()
}

/// Whether `other` had begun to write while `child` could still read the run directory.
fn could_open(run: &Run, child: &Heard, other: &Id) -> bool {
    let ended = run.attempt(&child.child.id).and_then(|(_, attempt)| Some(attempt.end.as_ref()?.at));
    let began = run.attempt(other).and_then(|(_, attempt)| attempt.start.as_ref());
    let was_there = began.zip(ended).is_some_and(|(began, ended)| began.at <= ended || began.attempt > 1);
    was_there && child.child.id != *other && !is_confined(run, child)
}

/// A `command` agent is any program, and nothing holds it to its folder.
fn is_confined(run: &Run, heard: &Heard) -> bool {
    let kind = run.attempt(&heard.child.id).and_then(|(_, attempt)| Some(attempt.start.as_ref()?.agent));
    heard.child.artifacts.is_some() && kind != Some(AgentKind::Command)
}

impl Record<'_> {
    pub fn write(&self, run: &Run) -> (String, Vec<String>) {
        let plan = &self.ask.plan;
        let mut page = Page { text: format!("# {}\n", plain(&plan.question)), ..Page::default() };
        match self.found {
            Found::Unsettled(why) => page.lead("No answer", why),
            Found::Nothing(claim) => {
                page.lead(
                    &format!("Finding, {}", claim.basis.word()),
                    &format!("{}. Nothing was investigated in its place.", claim.statement),
                );
                heard::grounds(claim).for_each(|words| page.lead("Grounds", &words));
            }
            Found::Instances { how, .. } => how.iter().for_each(|how| page.lead("Which instance", how)),
        }
        let level = if self.inquiries.len() > 1 { 3 } else { 2 };
        for (inquiry, n) in self.inquiries.iter().zip(1..) {
            if level == 3 {
                page.text += &format!("\n## Candidate {n}\n");
            }
            self.answer(&mut page, inquiry);
            self.detail(&mut page, run, inquiry, level);
        }
        let indexed =
            (1..).zip(self.indexed).map(|(n, claim)| item(&heard::label(INDEX, n), &claim.statement));
        page.section(2, "Generated indexes, read first", indexed);
        let is_heard = |id: &&Id| {
            self.inquiries.iter().flat_map(|inquiry| &inquiry.heard).any(|heard| heard.child.id == **id)
        };
        let unused = text::join(run.work.specs().map(|spec| &spec.id).filter(|id| !is_heard(id)), ", ");
        if !unused.is_empty() {
            page.lead("Not used", &format!("{unused}, whose question or instance no longer stands"));
        }
        let revision = self
            .revision
            .as_ref()
            .map_or_else(String::new, |commit| format!(" as checked out, with HEAD at {}", commit.short()));
        page.text += &format!(
            "\n---\n\nBand {}. Repository {}{revision}.\n",
            plan.band.word(),
            plain(&self.ask.repo.to_string_lossy())
        );
        (page.text, page.closing)
    }

    /// Whatever qualifies the answer comes before it.
    fn answer(&self, page: &mut Page, inquiry: &Inquiry) {
        inquiry.instance.iter().for_each(|instance| page.lead("Instance", instance));
        let missing = inquiry.missing();
        if !missing.is_empty() {
            page.lead(
                "Incomplete",
                &text::join(missing.iter().map(|(id, why)| format!("{id} ({why})")), "; "),
            );
        }
        let Some(Said { summary: Ok(reconciled), .. }) = &inquiry.reconciled else {
            if self.ask.plan.band != Band::Light || inquiry.used().next().is_none() {
                return page.lead("No answer", "nothing has been reconciled");
            }
            page.lead("One pass", "no second reading has checked these claims");
            let claims = inquiry.heard.iter().flat_map(Heard::claims);
            return page.closing.extend(claims.map(|(_, claim)| {
                format!("  {}: {}", claim.basis.word(), text::one_line(&claim.statement))
            }));
        };
        let standings: Vec<_> =
            reconciled.conclusions.iter().map(|on| (inquiry.standing(on, self.indexed), on)).collect();
        for (standing, on) in standings.iter().filter(|(standing, _)| standing.is_doubtful()) {
            page.lead(&format!("Caution, {}", standing.words()), &on.statement);
        }
        if standings.is_empty() {
            page.lead("Caution", "the answer cites no claim");
        }
        page.lead("Answer", &reconciled.answer);
        page.closing.extend(
            standings
                .iter()
                .map(|(standing, on)| format!("  {} ({})", text::one_line(&on.statement), standing.words())),
        );
    }

    fn supports(&self, run: &Run, inquiry: &Inquiry, on: &Resting) -> Vec<String> {
        let mut lines = Vec::new();
        for label in &on.claims {
            lines.push(under(match inquiry.support(label, self.indexed) {
                None => format!("claim {label}: there is no such claim"),
                Some(Support { claim, verdict, .. }) => {
                    let classes = claim.classes.iter().map(|class| class.word());
                    let facts = text::join(
                        [claim.basis.word()].into_iter().chain(classes).chain(verdict.map(Verdict::word)),
                        ", ",
                    );
                    format!("{} ({facts}): {}", label.trim(), claim.statement)
                }
            }));
        }
        let is_cited = |heard: &&Heard| {
            on.claims
                .iter()
                .filter_map(|label| inquiry.support(label, &[]))
                .any(|support| support.child == heard.child.id.as_str())
        };
        let cited: Vec<&Heard> = inquiry.heard.iter().filter(is_cited).collect();
        if cited.len() > 1 {
            let open = cited.iter().filter_map(|heard| {
                let others = text::join(
                    cited.iter().map(|other| &other.child.id).filter(|other| could_open(run, heard, other)),
                    ", ",
                );
                (!others.is_empty())
                    .then(|| format!("; {} could have opened that of {others}", heard.child.id))
            });
            lines.push(under(format!("none was given another's output{}", text::join(open, ""))));
        }
        lines
    }

    fn detail(&self, page: &mut Page, run: &Run, inquiry: &Inquiry, level: usize) {
        if let Some(Said { summary: Ok(reconciled), .. }) = &inquiry.reconciled {
            let resting = |label: &str, on: &Resting| {
                [item(label, &on.statement)].into_iter().chain(self.supports(run, inquiry, on))
            };
            let conclusions = reconciled
                .conclusions
                .iter()
                .flat_map(|on| resting(inquiry.standing(on, self.indexed).words(), on));
            page.section(level, "What it rests on", conclusions);
            page.section(
                level,
                "Disagreements",
                reconciled.conflicts.iter().flat_map(|on| resting("in conflict", on)),
            );
        }
        let audit = inquiry
            .audit
            .iter()
            .flat_map(|said| &said.summary)
            .map(|audit| item("coverage auditor", &audit.assessment));
        let wanted = inquiry.wanted().into_iter().map(|wanted| item("not followed up", &wanted.question));
        let blockers = inquiry.used().flat_map(|(heard, taken)| {
            taken
                .checked
                .blockers
                .iter()
                .map(|blocker| item(&format!("blocker, {}", heard.child.id), blocker))
        });
        let rounds =
            item("rounds", &format!("{} of at most {}", inquiry.rounds, self.ask.plan.band.rounds()));
        page.section(level, "Coverage", [rounds].into_iter().chain(audit).chain(wanted).chain(blockers));
        page.section(
            level,
            "What each could see",
            inquiry
                .used()
                .flat_map(|(heard, taken)| sight(run, heard, &taken.has_seen))
                .chain(self.checkers_sight()),
        );
        for (heard, taken) in inquiry.used() {
            let (id, checked) = (&heard.child.id, &taken.checked);
            let unverified = |claim: &Claim| {
                (self.ask.plan.band == Band::Deep && claim.basis.is_admitted())
                    .then(|| "unverified: its child made too many claims".to_owned())
            };
            let claims = heard.claims().flat_map(|(n, claim)| {
                claim_lines(&heard::label(id, n), claim, heard.refuter_words(n).or_else(|| unverified(claim)))
            });
            let searches = checked.searched.iter().map(|search| {
                let hits = search
                    .hits
                    .map_or_else(|| "no count".to_owned(), |hits| text::count(hits as usize, "hit"));
                format!("- **searched, {hits}:** {}", code(&search.query))
            });
            let faults = checked.faults.iter().map(|fault| item("against the contract", &fault.to_string()));
            let lines = [item("asked", &heard.child.question)]
                .into_iter()
                .chain(claims)
                .chain(searches)
                .chain(faults);
            page.section(level, &format!("Child {id}"), lines);
        }
    }

    fn checkers_sight(&self) -> impl Iterator<Item = String> {
        let given = [
            (
                "reconciler",
                "was given the claims, without the searches, and could read the repository and the run directory",
            ),
            (
                "each refuter",
                "was given one claim and its evidence, and could read what that claim's child could",
            ),
            (
                "coverage auditor",
                "was given the searches, without the claims, and could read the repository and the run directory",
            ),
        ];
        let present = match self.ask.plan.band {
            Band::Light => 0,
            Band::Normal => 1,
            Band::Deep => given.len(),
        };
        given.into_iter().take(present).map(|(who, words)| item(who, words))
    }
}

fn sight(run: &Run, heard: &Heard, has_seen: &[Id]) -> Vec<String> {
    let child = &heard.child;
    let place = match &child.artifacts {
        Some(folder) if is_confined(run, heard) => format!("confined to {folder}, with no source"),
        Some(folder) => {
            format!("given only {folder} and forbidden the source, which nothing enforces on a command agent")
        }
        None => "could read the repository and the run directory".to_owned(),
    };
    let open =
        text::join(run.work.specs().map(|spec| &spec.id).filter(|other| could_open(run, heard, other)), ", ");
    let lines = [
        Some(place),
        (heard.round > 1).then(|| "its question came from a checker of the earlier rounds".to_owned()),
        Some(if open.is_empty() {
            "could open no other child's output".to_owned()
        } else {
            format!("was not given, but could have opened, the output of {open}")
        }),
        (!has_seen.is_empty())
            .then(|| format!("its transcript names the output of {}", text::join(has_seen, ", "))),
    ];
    let first = item(&format!("{} ({})", child.id, child.axis_word()), &child.slice);
    [first].into_iter().chain(lines.into_iter().flatten().map(under)).collect()
}
