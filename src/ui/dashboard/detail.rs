//! The detail pane: everything that the files say about the selected row.

use std::io::Read;

use ratatui::text::{Line, Span};

use super::{Dashboard, Pane};
use crate::board::source;
use crate::rules::findings::gist;
use crate::rules::states::{self, Activity, CheckerState, UnitState};
use crate::rundir::agent::Outcome;
use crate::rundir::journal::Spend;
use crate::rundir::layout::{self, LOG};
use crate::rundir::specs::{Pointers, Spec};
use crate::rundir::{AtPath, Class, Id, Place, Result, files, text};
use crate::ui::chrome::brief;
use crate::ui::keys::Action;
use crate::ui::look::Look;
use crate::ui::pager::paint::Syntax;
use crate::ui::settings::Settings;
use crate::ui::theme::{BOLD, Theme};
use crate::ui::{cells, question};

/// How much of a file is shown here. The pager has the rest.
const HEAD_BYTES: u64 = 12 << 10;
const MOST_LISTED: usize = 200;

#[derive(Default)]
pub struct Detail {
    pub title: Line<'static>,
    pub lines: Vec<Line<'static>>,
}

impl Detail {
    fn new(name: &str, look: Option<Look>, theme: &Theme) -> Self {
        let state = look
            .into_iter()
            .flat_map(|look| [Span::styled(" · ", theme.border), Span::styled(look.word, look.style)]);
        Self {
            title: [Span::styled(name.to_owned(), BOLD)].into_iter().chain(state).collect(),
            lines: Vec::new(),
        }
    }

    /// Left out when it has no lines.
    fn section(
        &mut self,
        heading: &str,
        from: &str,
        lines: impl IntoIterator<Item = Line<'static>>,
        theme: &Theme,
    ) {
        let mut lines = lines.into_iter().peekable();
        if lines.peek().is_some() {
            let heading =
                vec![Span::styled(heading.to_owned(), BOLD), Span::styled(format!("  {from}"), theme.faint)];
            self.lines.extend((!self.lines.is_empty()).then(Line::default));
            self.lines.extend([heading.into()].into_iter().chain(lines));
        }
    }
}

fn plain(text: &str) -> impl Iterator<Item = Line<'static>> {
    text.split('\n').map(|line| Line::raw(line.trim_end_matches('\r').to_owned()))
}

impl Dashboard {
    pub fn describe(&self, settings: &Settings) -> Detail {
        let (board, theme) = (&self.board, &settings.theme);
        match (self.focus, self.item(self.focus), self.id()) {
            (Pane::Clusters, Some(item), _) => self.describe_cluster(item, theme),
            (Pane::Batch, Some(item), _) => {
                let asked = &board.questions.all[item];
                let mut detail = Detail::new(&asked.id, Some(Look::of_question(board, asked, theme)), theme);
                detail.lines = question::lines(board, asked, settings);
                detail
                    .lines
                    .extend([Line::default(), Line::styled(format!("From {}", asked.place), theme.faint)]);
                detail
            }
            (_, _, Some(id)) => self.describe_id(id, settings),
            _ => Detail::default(),
        }
    }

    fn describe_cluster(&self, item: usize, theme: &Theme) -> Detail {
        let (board, tally, work) = (&self.board, self.tally(item), &self.board.run.work);
        let cluster = item.checked_sub(1);
        let mut detail =
            Detail::new(cluster.map_or("The whole job", |n| work.clusters[n].name()), None, theme);
        let counts = UnitState::ALL.into_iter().filter(|&state| tally.count(state) > 0).map(|state| {
            let look = Look::of_unit(state, theme);
            Line::from(vec![Span::raw(format!("{:>6}  ", tally.count(state))), look.badge()])
        });
        detail.section(
            &text::count(tally.ledger.specs, "unit"),
            cluster.map_or("", |n| &work.clusters[n].file),
            counts,
            theme,
        );
        let faults = cluster.into_iter().flat_map(|n| &work.clusters[n].errors);
        detail.section("Damage", "", faults.map(|error| Line::styled(error.to_string(), theme.bad)), theme);
        let units = cluster.map_or(0..work.len(), |n| work.range(n));
        let is_blocked = |&unit: &usize| {
            matches!(board.units[unit].state, UnitState::Stopped | UnitState::Held | UnitState::NoResult)
        };
        let blocked =
            units.filter(is_blocked).take(MOST_LISTED).map(|unit| self.mention(&work.spec(unit).id, theme));
        detail.section("Stopped, held or without a result", "", blocked, theme);
        detail.section("Ledger", "", plain(&tally.ledger.to_string()), theme);
        detail
    }

    fn mention(&self, id: &Id, theme: &Theme) -> Line<'static> {
        let look = Look::of_id(&self.board, id, theme);
        Line::from(vec![
            Span::styled(format!("{} {} ", look.sign, cells::pad(look.word, 9)), look.style),
            Span::raw(id.to_string()),
        ])
    }

    pub fn describe_id(&self, id: &Id, settings: &Settings) -> Detail {
        let (board, run, theme) = (&self.board, &self.board.run, &settings.theme);
        let look = Look::of_id(board, id, theme);
        let mut detail = Detail::new(id, Some(look), theme);
        let unit = run.work.number(id);
        let (checker_state, checker_cause) = states::checker(run, id);
        let cause = if unit.is_some() { Some(states::unit_cause(run, id)) } else { checker_cause };
        let journalled = states::activity(run, id).filter(|_| checker_state == CheckerState::Pending);
        let cause = journalled.map_or(
            cause,
            |(Activity::Queued(tag) | Activity::Running(tag, _) | Activity::Interrupted(tag))| {
                Some(Place::file(layout::journal(tag)))
            },
        );
        let cause = cause.map_or_default(|place| format!(", by {place}"));
        detail.lines.push(vec![look.badge(), Span::styled(cause, theme.faint)].into());
        if id.class() == Class::Verifier && checker_state.claim_word() != checker_state.word() {
            detail.lines.push(Line::styled("Its claim is unverified.", theme.attention));
        }
        detail.lines.extend(board.questions.of_id(id).map(|asked| question::summary(board, asked, theme)));
        if let Some(note) = run.note(id) {
            let style = theme.of_tone(note.tone).unwrap_or_default().patch(BOLD);
            detail.lines.extend([Line::default(), Line::styled(note.headline.clone(), style)]);
            detail.lines.extend(note.lines.iter().flat_map(|line| plain(line)));
            let how = format!("{} opens", settings.keymap.first(Action::Attachments));
            detail.section("Attached", &how, note.files.iter().flat_map(|file| plain(file)), theme);
        } else if unit.is_some_and(|unit| board.units[unit].is_usable) {
            // On a small screen the report itself is out of sight.
            let opening = Some(crate::board::headline(run, id)).filter(|opening| !opening.is_empty());
            detail.lines.extend(opening.map(|opening| Line::raw(opening.to_owned())));
        }
        if let Some((of, _)) = id.verifies().filter(|_| unit.is_none()) {
            detail.section("Claim", "", states::claim(run, id).into_iter().flat_map(plain), theme);
            detail.section("Verifies", "", [self.mention(&Id::new(of), theme)], theme);
        } else if let Some(group) = states::reads(run, id).filter(|group| !group.is_empty()) {
            detail.section("Reads", "", plain(&text::join(group.iter().take(MOST_LISTED), " ")), theme);
        }
        if let Some(unit) = unit {
            let verifiers = board.verifiers_of(unit..unit + 1).iter();
            let claims = verifiers.flat_map(|verifier| {
                let claim =
                    states::claim(run, verifier).map(|claim| format!("  {}", text::one_line(gist(claim))));
                [self.mention(verifier, theme)]
                    .into_iter()
                    .chain(claim.map(|claim| Line::styled(claim, theme.faint)))
            });
            detail.section("Verifiers", "", claims, theme);
            self.describe_spec(
                &mut detail,
                run.work.spec(unit),
                &run.work.clusters[run.work.cluster_of(unit)].file,
                theme,
            );
        }
        let logged = run.log.of(id).map(|event| numbered(event.line, &event.text, theme));
        detail.section("Log", LOG, logged, theme);
        self.describe_attempt(&mut detail, id, theme);
        if run.report(id).is_some() {
            let heading = if checker_state == CheckerState::Stopped { "Report, not used" } else { "Report" };
            detail.section(heading, &id.report_name(), self.head_of(&id.report_name(), theme), theme);
        }
        detail
    }

    fn describe_spec(&self, detail: &mut Detail, spec: &Spec, cluster: &str, theme: &Theme) {
        let (dir, run) = (&self.board.dir, &self.board.run);
        let pointed_at = source::pointed_at(dir, run, spec);
        let excerpt = pointed_at
            .and_then(|found| found.map(|(file, lines)| source::excerpt(dir, file, lines)).transpose());
        let fields = serde_json::to_value(spec).unwrap_or_default();
        let fields = fields.as_object().into_iter().flatten().filter(|(name, _)| *name != "id");
        let fields = fields.map(|(name, value)| {
            let value = value.as_str().map_or_else(|| value.to_string(), text::one_line);
            vec![
                Span::styled(format!("{name} "), theme.faint),
                Span::raw(format!("{}  ", text::cut(&value, 2000))),
            ]
        });
        // The source lines say it better, so beside them the fields share a line.
        let mut lines: Vec<Line> = match excerpt {
            Ok(Some(_)) => vec![fields.flatten().collect()],
            _ => fields.map(Line::from).collect(),
        };
        if let Pointers::Gap { g, .. } = &spec.pointers {
            lines.extend(run.gaps.values().filter_map(|set| set.get(g)).flat_map(|gap| plain(&gap.question)));
        }
        lines.extend(excerpt.as_ref().err().map(|error| Line::styled(error.to_string(), theme.attention)));
        detail.section("Spec", cluster, lines, theme);
        if let Ok(Some(source::Excerpt { file, lines })) = excerpt {
            let from = lines.first().map_or_default(|(first, _)| format!("{file}:{first}"));
            let lines =
                lines.iter().take(MOST_LISTED).map(|(number, line)| numbered(*number as usize, line, theme));
            detail.section("Source", &from, lines, theme);
        }
    }

    fn describe_attempt(&self, detail: &mut Detail, id: &Id, theme: &Theme) {
        let Some((tag, attempt)) = self.board.run.attempt(id) else { return };
        let started = attempt.start.iter().map(|start| format!("{}, attempt {}", start.role, start.attempt));
        let took = attempt
            .start
            .as_ref()
            .zip(attempt.end.as_ref())
            .map(|(start, end)| brief(end.at.duration_since(start.at).unsigned_abs()));
        let cost = attempt.end.iter().map(|end| Spend::from(end.usage));
        let cost = cost.filter(|cost| *cost != Spend::default()).map(|cost| cost.to_string());
        let why = attempt.end.iter().filter_map(|end| match &end.outcome {
            Outcome::Result { .. } => None,
            Outcome::Stop { why, .. }
            | Outcome::Transient { why, .. }
            | Outcome::Undetermined { why, .. } => Some(why.clone()),
        });
        let summary = text::join(started.chain(took).chain(cost).chain(why), " · ");
        detail.section("Launch", tag, plain(&summary), theme);
    }

    /// The opening of a file that is named from the run directory.
    pub fn head_of(&self, name: &str, theme: &Theme) -> Vec<Line<'static>> {
        let read = || -> Result<_> {
            let path = self.reach.need(name)?;
            let (file, metadata) = files::open(&path).at_path(name)?;
            let mut bytes = Vec::new();
            file.take(HEAD_BYTES).read_to_end(&mut bytes).at_path(name)?;
            let (text, syntax) = (text::decode(name, &bytes)?, Syntax::of(&path));
            let painted = |line: &str| {
                cells::styled_row(
                    line,
                    &cells::Row { bytes: 0..line.len(), indent: 0 },
                    &syntax.marks(line, theme),
                )
            };
            let more =
                (metadata.len() > HEAD_BYTES).then(|| Line::styled("The pager has the rest.", theme.faint));
            Ok(text.trim_end_matches('\u{fffd}').lines().map(painted).chain(more).collect())
        };
        read().unwrap_or_else(|error| vec![Line::styled(error.to_string(), theme.attention)])
    }
}

fn numbered(number: usize, line: &str, theme: &Theme) -> Line<'static> {
    Line::from(vec![Span::styled(format!("{number:>4} "), theme.faint), Span::raw(line.to_owned())])
}
