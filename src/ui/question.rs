//! A question as the owner reads it, whole, in the detail pane and on the answer screen.

use ratatui::text::{Line, Span};

use super::keys::Action;
use super::look::Look;
use super::settings::Settings;
use super::theme::{BOLD, Theme};
use crate::board::Board;
use crate::rules::questions::Question;
use crate::rules::standing::Answer;
use crate::rules::steps;

const LABELS: [&str; 4] = ["Evidence:", "Options:", "Recommendation:", "Depends on:"];

/// One line of an entry, with Markdown's bold shown as bold.
fn entry_line(line: &str, theme: &Theme) -> Line<'static> {
    let label = LABELS.into_iter().find(|label| line.starts_with(label)).unwrap_or_default();
    let rest = &line[label.len()..];
    let parts: Vec<_> =
        if rest.matches("**").count().is_multiple_of(2) { rest.split("**").collect() } else { vec![rest] };
    let part = |(n, part): (usize, &str)| {
        if n % 2 == 1 { Span::styled(part.to_owned(), BOLD) } else { Span::raw(part.to_owned()) }
    };
    [Span::styled(label, theme.faint)].into_iter().chain(parts.into_iter().enumerate().map(part)).collect()
}

pub fn lines(board: &Board, question: &Question, settings: &Settings) -> Vec<Line<'static>> {
    let theme = &settings.theme;
    let mut lines = standing(board, question, settings);
    // The frame already gives the number.
    let text = question.text.trim_prefix("- ");
    let text = text
        .strip_prefix(&format!("**{}. ", question.id))
        .map_or(text.to_owned(), |rest| format!("**{rest}"));
    let text = text.replacen(&question.title, question.topic(), 1);
    lines.extend(text.lines().map(|line| entry_line(line.trim_prefix("  "), theme)));
    if !question.facts.is_empty() {
        lines.extend([Line::default(), Line::styled("From the files", theme.heading())]);
        lines.extend(question.facts.iter().map(|fact| Line::raw(fact.clone())));
    }
    let depended_on = question.depends_on.iter().filter_map(|id| board.questions.get(id));
    let held_under = board.questions.all.iter().filter(|other| other.under.as_ref() == Some(&question.id));
    for (heading, others) in
        [("Depends on", depended_on.collect::<Vec<_>>()), ("Held under it", held_under.collect())]
    {
        if !others.is_empty() {
            lines.extend([Line::default(), Line::styled(heading, theme.heading())]);
            lines.extend(others.into_iter().map(|other| summary(board, other, theme)));
        }
    }
    lines
}

/// Its state, number and title, then any answer.
pub fn summary(board: &Board, question: &Question, theme: &Theme) -> Line<'static> {
    let words = question.answer.as_ref().map_or_default(|answer| format!(": \"{}\"", answer.words()));
    Line::from(vec![
        Look::of_question(board, question, theme).badge(),
        Span::styled(if question.has_entry { format!(" {} ", question.id) } else { " ".to_owned() }, BOLD),
        Span::raw(format!("{}{words}", question.topic())),
    ])
}

/// The answer that stands, and what is left to do about it.
fn standing(board: &Board, question: &Question, settings: &Settings) -> Vec<Line<'static>> {
    let theme = &settings.theme;
    let Some(answer) = &question.answer else {
        let overtaken = Line::styled("The log has overtaken this question. It needs no answer.", theme.faint);
        return if question.is_moot { vec![overtaken, Line::default()] } else { Vec::new() };
    };
    let effect = answer.receipt().map_or_default(|receipt| format!(" · {}", receipt.effect.label()));
    let mut lines = vec![
        Line::from(vec![
            Span::styled("Answered", theme.good.patch(BOLD)),
            Span::styled(format!(" · {}{effect} · {}", answer.origin(), answer.place()), theme.faint),
        ]),
        Line::raw(answer.line().to_owned()),
    ];
    let key = |action| settings.keymap.first(action);
    if let Answer::Receipt(_, None) = answer {
        let lost = format!("This line is gone from the batch. Press {} to restore it.", key(Action::Restore));
        lines.push(Line::styled(lost, theme.bad));
    }
    let step = steps::next(&board.run, &board.questions, question);
    lines.extend(step.map(|step| {
        Line::styled(format!("Next: {} ({})", step.label(), key(Action::NextStep)), theme.heading())
    }));
    lines.push(Line::default());
    lines
}
