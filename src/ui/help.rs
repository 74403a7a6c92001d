//! The keys of the current screen, from the key table.

use ratatui::text::{Line, Span};

use super::cells;
use super::keys::{Scope, TABLE};
use super::settings::Settings;
use super::theme::BOLD;
use crate::rundir::text;

pub fn lines(scope: Scope, settings: &Settings) -> Vec<Line<'static>> {
    let theme = &settings.theme;
    let mut lines = Vec::new();
    for scope in Scope::ALL.into_iter().rev().filter(|&other| other == scope || other == Scope::Everywhere) {
        lines.push(Line::styled(scope.title(), BOLD));
        lines.extend(TABLE.iter().filter(|row| row.scope == scope).map(|row| {
            let keys = cells::pad(&text::join(settings.keymap.keys(row.action), " "), 17);
            Line::from(vec![Span::styled(keys, theme.accent), Span::raw(format!(" {}", row.help))])
        }));
        lines.push(Line::default());
    }
    lines.pop();
    lines
}
