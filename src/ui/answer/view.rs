//! Draws the answer screen: the question above, the answer being made below, and its evidence beside them.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{Form, Stage};
use crate::rules::compose::Composed;
use crate::rules::effects;
use crate::rundir::layout::BATCH;
use crate::rundir::receipts::{Effect, Origin};
use crate::rundir::text;
use crate::ui::chrome::{Hint, fixed_hint, frame, hint, inside, more_below, padded, split_left, split_top};
use crate::ui::dashboard::{Dashboard, Detail};
use crate::ui::keys::Action;
use crate::ui::list::ListRow;
use crate::ui::look::Look;
use crate::ui::settings::Settings;
use crate::ui::theme::{BOLD, PLAIN, Theme};
use crate::ui::{cells, question};

/// From this width on, there is room for the evidence beside the question.
const SIDE_WIDTH: u16 = 124;
const EDITOR_ROWS: usize = 4;

/// A frame and its wrapped text.
#[derive(Default)]
struct Part {
    area: Rect,
    title: Line<'static>,
    lines: Vec<Line<'static>>,
}

impl Part {
    fn text_area(&self) -> Rect {
        padded(inside(self.area))
    }
}

#[derive(Default)]
pub struct Picture {
    question: Part,
    answer: Part,
    side: Part,
    /// The answer is too long for its frame, so the scrolling keys go to it.
    scrolls_answer: bool,
}

impl Picture {
    fn scrolled(&self) -> &Part {
        if self.scrolls_answer { &self.answer } else { &self.question }
    }

    pub fn page(&self) -> usize {
        self.scrolled().text_area().height.into()
    }
}

fn preview(composed: &Composed, theme: &Theme) -> Vec<Line<'static>> {
    let style = if composed.effect == Effect::None { PLAIN } else { theme.attention };
    let mut lines = vec![
        vec![Span::styled("Effect: ", theme.faint), Span::styled(composed.effect.label(), style.patch(BOLD))]
            .into(),
    ];
    lines.extend(composed.says.iter().map(|sentence| Line::styled(sentence.clone(), style)));
    lines.extend([
        Line::styled(format!("The line in {BATCH}:"), theme.faint),
        Line::raw(composed.line.clone()),
    ]);
    lines
}

impl Form {
    pub fn settle(&mut self, area: Rect, dashboard: &Dashboard, settings: &Settings) {
        let (theme, board) = (&settings.theme, &dashboard.board);
        let (main, side) =
            split_left(area, if area.width >= SIDE_WIDTH { area.width / 5 * 3 } else { area.width });
        let width = main.width.saturating_sub(4);
        let asked = cells::wrap_all(&question::lines(board, &self.question, settings), width);
        let lines = self.answer_lines(dashboard, width, theme);
        let listed = match self.stage {
            Stage::Choosing => self.choices.len(),
            Stage::Picking => self.choosable.len(),
            _ => 0,
        };
        let height = usize::from(main.height);
        let kept_for_question = (asked.len() + 2).min(if listed > 0 { height / 2 } else { height / 3 });
        let (above, below) = split_top(
            main,
            (asked.len() + 2).min(height.saturating_sub(lines.len() + listed + 2).max(kept_for_question)),
        );
        let look = Look::of_question(board, &self.question, theme);
        let title = vec![Span::styled(format!("{} ", self.question.id), BOLD), look.badge()].into();
        let answer = Part { area: below, title: self.title(theme), lines };
        let (_, list) = split_top(inside(below), answer.lines.len());
        if self.stage == Stage::Choosing {
            self.cursor.index = self.chosen.unwrap_or(0);
        }
        self.cursor.fit(listed, list);
        let picture = &mut self.picture;
        picture.scrolls_answer = answer.lines.len() > answer.text_area().height.into()
            && matches!(self.stage, Stage::Confirming(_));
        (picture.question, picture.answer) = (Part { area: above, title, lines: asked }, answer);
        self.scroll.fit(picture.scrolled().lines.len(), picture.scrolled().text_area());
        if picture.side.area != side {
            let Detail { title, lines } = self.evidence(dashboard, settings);
            self.picture.side =
                Part { area: side, title, lines: cells::wrap_all(&lines, side.width.saturating_sub(4)) };
        }
    }

    /// To be called when the run has changed.
    pub fn forget_evidence(&mut self) {
        self.picture.side = Part::default();
    }

    /// The unit that the question is about, else the first report that it cites, else the first file.
    fn evidence(&self, dashboard: &Dashboard, settings: &Settings) -> Detail {
        let cited = &self.question.evidence;
        let file = cited
            .iter()
            .find(|place| place.file.ends_with(".txt"))
            .or(cited.first())
            .map(|place| &place.file);
        match (self.question.subject.unit(), file) {
            (Some(id), _) => dashboard.describe_id(id, settings),
            (None, Some(file)) => Detail {
                title: Line::styled(file.clone(), BOLD),
                lines: dashboard.head_of(file, &settings.theme),
            },
            (None, None) => Detail {
                title: Line::styled("No evidence is cited", settings.theme.faint),
                lines: Vec::new(),
            },
        }
    }

    fn title(&self, theme: &Theme) -> Line<'static> {
        let chosen =
            self.chosen.filter(|_| self.stage != Stage::Choosing).map(|chosen| &self.choices[chosen].text);
        let stage = match self.stage {
            Stage::Choosing if self.origin == Origin::Confirmed => "What does the line in the file do?",
            Stage::Choosing => "Choose",
            Stage::Picking => "Pick the ids",
            Stage::Typing => "Your words",
            Stage::Confirming(_) => "Record this?",
            Stage::Writing(_) => "Recording",
        };
        let chosen = chosen.map(|text| Span::raw(format!(" · {text}")));
        [Span::styled(stage, theme.heading())].into_iter().chain(chosen).collect()
    }

    fn answer_lines(&self, dashboard: &Dashboard, width: u16, theme: &Theme) -> Vec<Line<'static>> {
        let changed = "The question has changed, or was answered elsewhere. Read it again, then choose; \
                       your words are kept.";
        let mut lines =
            Vec::from_iter(self.has_changed.then(|| Line::styled(changed, theme.attention.patch(BOLD))));
        match &self.stage {
            Stage::Choosing => {
                let cited = self.question.evidence.iter().zip(1..=9).flat_map(|(place, n)| {
                    // The space inside is unbreakable, so that a number stays with its file.
                    [Span::styled(format!("  {n}\u{a0}"), theme.heading()), Span::raw(place.to_string())]
                });
                let evidence: Line =
                    [Span::styled("Evidence", theme.faint)].into_iter().chain(cited).collect();
                lines.extend((!self.question.evidence.is_empty()).then_some(evidence));
                let draft =
                    format!("Draft: {}", text::cut(self.words.text(), width.saturating_sub(8).into()));
                lines.extend((!self.words.text().is_empty()).then(|| Line::styled(draft, theme.faint)));
                lines.extend((!lines.is_empty()).then(Line::default));
            }
            Stage::Picking if self.choosable.is_empty() => {
                lines.push(Line::styled("None can be picked.", theme.attention))
            }
            Stage::Picking => {}
            Stage::Typing => {
                let (mut rows, cursor_row) = self.words.rows(width.saturating_sub(2).into());
                let composed = self.compose(&dashboard.board);
                if self.words.text().is_empty() {
                    let or_none = if composed.is_ok() { ", or none to record the option's own" } else { "" };
                    rows[0].push_span(Span::styled(format!("Type your words{or_none}"), theme.faint));
                }
                let visible =
                    rows.into_iter().skip((cursor_row + 1).saturating_sub(EDITOR_ROWS)).take(EDITOR_ROWS);
                lines.extend(
                    visible.map(|row| [Span::styled("▎ ", theme.accent)].into_iter().chain(row).collect()),
                );
                lines.push(Line::default());
                match composed {
                    Ok(composed) => lines.extend(preview(&composed, theme)),
                    Err(error) => lines.push(Line::styled(
                        format!("Not ready: {}. {}.", error.problem, error.remedy),
                        theme.faint,
                    )),
                }
            }
            Stage::Confirming(composed) | Stage::Writing(composed) => lines.extend(preview(composed, theme)),
        }
        cells::wrap_all(&lines, width)
    }

    pub fn draw(&self, buffer: &mut Buffer, dashboard: &Dashboard, theme: &Theme) {
        let Picture { question, answer, side, .. } = &self.picture;
        for (part, border) in [(question, theme.border), (side, theme.border), (answer, theme.accent)] {
            let scroll =
                if std::ptr::eq(part, self.picture.scrolled()) { self.scroll } else { Default::default() };
            let below = scroll.draw(buffer, part.text_area(), &part.lines);
            let is_list = std::ptr::eq(part, answer) && below == 0;
            let note = if is_list {
                Line::styled(self.cursor.position(), theme.faint)
            } else {
                more_below(below, None, theme)
            };
            frame(buffer, part.area, part.title.clone(), note, border);
        }
        match self.stage {
            Stage::Choosing if self.chosen.is_none() => {
                self.cursor.draw_unselected(buffer, |row| self.choice_row(row, theme))
            }
            Stage::Choosing => self.cursor.draw(buffer, true, theme, |row| self.choice_row(row, theme)),
            _ => self.cursor.draw(buffer, true, theme, |row| self.id_row(row, dashboard, theme)),
        }
    }

    fn choice_row(&self, row: usize, theme: &Theme) -> ListRow<'static> {
        let choice = &self.choices[row];
        let is_recommended = choice.option.is_some()
            && self.question.recommended().map(|option| &option.key) == choice.option.as_ref();
        let line = vec![
            Span::styled(format!("{}  ", choice.letter.unwrap_or(' ')), theme.heading()),
            Span::raw(choice.text.clone()),
            Span::styled(if is_recommended { "  recommended" } else { "" }, theme.good),
        ];
        let style = if choice.effect == Effect::None { theme.faint } else { theme.attention };
        // Every option of a decision has this effect, so it tells none apart.
        let effect = if choice.effect == Effect::Choose { "" } else { choice.effect.label() };
        ListRow(line.into(), Line::styled(effect, style))
    }

    fn id_row(&self, row: usize, dashboard: &Dashboard, theme: &Theme) -> ListRow<'static> {
        let id = &self.choosable[row];
        let widest = self.choosable[self.cursor.visible()].iter().map(|id| cells::width(id));
        let gap = dashboard.board.run.gaps.values().find_map(|set| set.get(id));
        let about = gap.map_or_else(|| crate::board::headline(&dashboard.board.run, id), |gap| &gap.question);
        let line = vec![
            if self.picked.contains(id.as_str()) {
                Span::styled("[x] ", theme.good.patch(BOLD))
            } else {
                Span::raw("[ ] ")
            },
            Span::raw(cells::pad(id, widest.max().unwrap_or(0) + 2)),
            Span::styled(text::one_line(about), theme.faint),
        ];
        ListRow(line.into(), Line::default())
    }

    pub fn hints(&self) -> Vec<Hint> {
        use Action::*;
        let scrolled = self.picture.scrolled();
        let scroll = (scrolled.lines.len() > self.picture.page()).then(|| hint(PageDown, "scroll"));
        let has_effects = effects::possible(&self.question.subject).len() > 1;
        let cited = self.question.evidence.len().min(9);
        let digits = if cited == 1 { "1".to_owned() } else { format!("1…{cited}") };
        let evidence =
            |prefix: &str| (cited > 0).then(|| fixed_hint(format!("{prefix}{digits}"), "evidence"));
        let effect = has_effects.then(|| hint(Next, "change effect"));
        let hints = match self.stage {
            Stage::Choosing => {
                let letters = text::join(self.choices.iter().filter_map(|choice| choice.letter), "/");
                let choose =
                    if self.chosen.is_some() { hint(Open, "choose") } else { fixed_hint(letters, "choose") };
                [Some(choose), evidence(""), scroll, Some(hint(Back, "leave"))]
            }
            Stage::Picking => {
                [Some(hint(Toggle, "tick")), Some(hint(Open, "go on")), effect, Some(hint(Back, "back"))]
            }
            Stage::Typing => {
                let effect = has_effects.then(|| fixed_hint("tab", "change effect"));
                [
                    Some(fixed_hint("enter", "review")),
                    Some(fixed_hint("esc", "back")),
                    effect,
                    evidence("alt-"),
                ]
            }
            Stage::Confirming(_) => {
                [Some(hint(Confirm, "record it")), Some(hint(Back, "back")), effect, scroll]
            }
            Stage::Writing(_) => return Vec::new(),
        };
        hints.into_iter().flatten().collect()
    }
}
