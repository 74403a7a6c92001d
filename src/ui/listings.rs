//! The items of each list screen.

use std::sync::Arc;
use std::time::SystemTime;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::chrome::{brief, since};
use super::dashboard::Dashboard;
use super::look::Look;
use super::menu::{Item, Menu, Target, Topic};
use super::theme::{PLAIN, Theme};
use crate::board::search::{Found, Pattern};
use crate::board::warnings::{Kind, Warning};
use crate::board::{self, Area};
use crate::methods::task::route;
use crate::rules::findings::{Finding, gist};
use crate::rules::questions::Questions;
use crate::rundir::config::Method;
use crate::rundir::{Error, Place, Result, RunDir, personal, text};

const NO_SUMMARY: &str = "No summary is saved, so only the reports have the claim's words.";

impl Item {
    fn new(
        label: impl Into<String>,
        style: ratatui::style::Style,
        text: impl Into<String>,
        place: Option<Place>,
    ) -> Self {
        let (label, text) = (label.into(), text.into());
        Self {
            label,
            style,
            text,
            note: String::new(),
            more: String::new(),
            target: place.map(Target::Place),
            sketch: None,
        }
    }
}

/// The items of a list that follows the run.
pub fn live(topic: &Topic, dashboard: &Dashboard, theme: &Theme) -> Option<Vec<Item>> {
    match topic {
        Topic::Warnings => Some(dashboard.warnings.iter().map(|found| warning(found, theme)).collect()),
        Topic::Activity => Some(activity(dashboard, theme).collect()),
        Topic::Findings => Some(findings(dashboard, theme)),
        Topic::Hits(_) | Topic::Attachments | Topic::Runs => None,
    }
}

fn warning(warning: &Warning, theme: &Theme) -> Item {
    let style = match warning.kind {
        kind if kind <= Kind::ExtraReport => theme.bad,
        Kind::Format => theme.faint,
        _ => theme.attention,
    };
    let place = warning.place.as_ref().map_or_default(Place::to_string);
    Item { more: warning.remedy.clone(), ..Item::new(place, style, &warning.problem, warning.place.clone()) }
}

/// The newest first.
pub fn activity<'a>(dashboard: &'a Dashboard, theme: &'a Theme) -> impl Iterator<Item = Item> + 'a {
    let local = |at| Some(Timestamp::try_from(at).ok()?.to_zoned_datetime(TimeZone::system()));
    let today = local(dashboard.now).map(|now| now.date());
    let clock = move |at| {
        let at = local(at)?;
        Some(at.strftime(if Some(at.date()) == today { "%H:%M:%S" } else { "%b %e" }).to_string())
    };
    dashboard.board.feed.items().iter().rev().map(move |item| {
        let label = item.at.and_then(clock).unwrap_or_default();
        Item {
            more: item.place.to_string(),
            ..Item::new(label, theme.faint, &item.text, Some(item.place.clone()))
        }
    })
}

/// The gravest first, and within a severity what was confirmed before what was refuted.
fn findings(dashboard: &Dashboard, theme: &Theme) -> Vec<Item> {
    let rank = |word: &str, order: &[&str]| {
        order.iter().position(|known| known.eq_ignore_ascii_case(word)).unwrap_or(order.len())
    };
    let mut all = dashboard.board.findings();
    all.sort_by_cached_key(|finding| {
        let severity =
            rank(finding.severity.as_deref().unwrap_or_default(), &["critical", "high", "medium", "low"]);
        (!finding.is_used, severity, rank(finding.verdict, &["CONFIRMED", "PARTLY", "unclear", "unverified"]))
    });
    let item = |finding: Arc<Finding>| {
        let Finding { severity, verdict, state, is_used, .. } = &*finding;
        let label = severity
            .as_ref()
            .map_or_else(|| (*verdict).to_owned(), |severity| [severity, *verdict].join(" "));
        let style = if *is_used { Look::of_checker(*state, theme).style } else { theme.faint };
        Item { sketch: Some(finding), ..Item::new(label, style, "", None) }
    };
    all.into_iter().map(item).collect()
}

/// What gives a sketched finding its words, once.
pub fn finisher(dashboard: Option<&Dashboard>) -> impl Fn(&mut Item) + Sync {
    move |item| {
        let (Some(dashboard), Some(sketch), None) = (dashboard, &item.sketch, &item.target) else { return };
        let (Finding { unit, verifier, .. }, run) = (&**sketch, &dashboard.board.run);
        let (claim, is_unverified) = (sketch.claim.as_deref(), sketch.verdict == "unverified");
        // A unit's report may make several claims, and nothing says which of them this verifier had.
        item.text = match claim.ok_or_else(|| board::headline(run, verifier)) {
            Ok(claim) => gist(claim).to_owned(),
            Err(opening) if is_unverified || opening.is_empty() => format!("A claim of {unit}"),
            Err(opening) => format!("A claim of {unit}: {opening}"),
        };
        item.more = claim.map_or_else(|| NO_SUMMARY.to_owned(), |claim| format!("In its summary: {claim}."));
        item.more.extend(sketch.place.iter().map(|place| format!(" Its state is from {place}.")));
        item.note = [if sketch.is_used { "" } else { "not used · " }, verifier].concat();
        let reported = if run.report(verifier).is_some() { verifier } else { unit };
        item.target = Some(Target::Place(Place::file(reported.report_name())));
    }
}

pub fn hits(pattern: Pattern, found: &Found, theme: &Theme) -> Menu {
    let items = found.hits.iter().map(|hit| {
        let place = Place::line(&hit.file, hit.line);
        Item::new(place.to_string(), theme.accent, hit.text.trim(), Some(place))
    });
    let title = format!("Lines matching {}", pattern.source());
    Menu::new(Topic::Hits(pattern), title, items.collect())
}

pub fn attachments(files: Vec<String>) -> Menu {
    let items = files.into_iter().map(|file| Item::new("", PLAIN, &file, Some(Place::file(&file))));
    Menu::new(Topic::Attachments, "Attached", items.collect())
}

/// Active tasks, then the other runs with the latest first, then the tasks that have ended.
pub fn runs(now: SystemTime, theme: &Theme) -> Result<Menu> {
    let known = personal::known_runs();
    let opened = |dir: &RunDir| known.iter().find(|run| run.dir == dir.root()).map(|run| run.opened);
    let never_opened = route::folders(None).into_iter().filter(|task| opened(task).is_none());
    let dirs =
        known.iter().filter_map(|run| RunDir::open(&run.dir).ok()).filter(RunDir::is_run).chain(never_opened);
    let ranked = |dir: RunDir| {
        let files = board::read_areas(&dir, &[Area::Config, Area::Log, Area::Answers, Area::Gaps]).ok()?;
        let (method, path) = (files.config.method, dir.root().display().to_string());
        let (rank, style, about, state) = match (method == Method::Task).then(|| route::active(&dir)) {
            Some(Some((title, stage))) => {
                (0, theme.accent, format!("at {stage}: {title}"), "task".to_owned())
            }
            None => (1, theme.accent, path.clone(), format!("{method:?}").to_lowercase()),
            Some(None) => (2, theme.faint, path.clone(), "inactive task".to_owned()),
        };
        let open = Questions::of(&files).all.iter().filter(|question| question.needs_owner()).count();
        let age = opened(&dir).map(|at| format!("{} ago", brief(since(at, now))));
        let note = [(open > 0).then(|| text::count(open, "open question")), Some(state), age];
        let item = Item {
            note: text::join(note.into_iter().flatten(), " · "),
            more: if about == path { String::new() } else { path },
            target: Some(Target::Run(dir.root().to_owned())),
            ..Item::new(dir.name(), style, about, None)
        };
        Some((rank, item))
    };
    let mut items: Vec<_> = dirs.filter_map(ranked).collect();
    items.sort_by_key(|(rank, _)| *rank);
    if items.is_empty() {
        let remedy = "Name one, as in `unitboard DIR`, or try `unitboard demo`";
        return Err(Error::could_not_look("this is not a run directory, and no run is known yet", remedy));
    }
    Ok(Menu::new(Topic::Runs, "Open a run", items.into_iter().map(|(_, item)| item).collect()))
}
