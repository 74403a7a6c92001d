//! The keys of the current screen, from the key table, and what the dashboard's signs mean.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::cells;
use super::keys::{Action, Scope, TABLE};
use super::look;
use super::popup::Popup;
use super::settings::Settings;
use super::theme::{BOLD, PLAIN};
use crate::rundir::text;

const WIDEST: u16 = 140;
const GAP: usize = 2;

const COUNTS: [(&str, &str); 4] = [
    ("reported", "Has a report that is not empty, even a partial one"),
    ("usable", "Its report is whole, and it is neither stopped nor held"),
    ("unaccounted", "Has no report, and is neither stopped nor held"),
    ("inputs, specs", "Whether these files still match their checksums"),
];

/// A term, and what it means.
type Entry = (String, Style, &'static str);

/// `entries` under a title, down as many columns as fit in `room`.
fn section(title: &'static str, entries: &[Entry], room: usize) -> Vec<Line<'static>> {
    let terms = entries.iter().map(|entry| cells::width(&entry.0)).max().unwrap_or(0) + GAP;
    let meanings = entries.iter().map(|entry| cells::width(entry.2)).max().unwrap_or(0) + GAP;
    let columns = ((room + GAP) / (terms + meanings)).max(1);
    let mut rows = vec![Line::default(); entries.len().div_ceil(columns)];
    for (n, (term, style, meaning)) in entries.iter().enumerate() {
        let (column, row) = (n / rows.len(), n % rows.len());
        let indent = (column * ((room + GAP) / columns)).saturating_sub(cells::line_width(&rows[row]));
        let term = Span::styled(cells::pad(term, terms), *style);
        rows[row].spans.extend([Span::raw(" ".repeat(indent)), term, Span::raw(*meaning)]);
    }
    [Line::default(), Line::styled(title, BOLD)].into_iter().chain(rows).collect()
}

/// Lists the keys of `scope` that `applies` accepts, on a screen of `width`.
pub fn popup(scope: Scope, applies: impl Fn(Action) -> bool, width: u16, settings: &Settings) -> Popup {
    let (theme, width) = (&settings.theme, width.min(WIDEST));
    let room = usize::from(width.saturating_sub(4));
    let keys = |scope: Scope| {
        let rows = TABLE.iter().filter(|row| row.scope == scope && applies(row.action));
        let entries =
            rows.map(|row| (text::join(settings.keymap.keys(row.action), " "), theme.heading(), row.help));
        section(scope.title(), &entries.collect::<Vec<_>>(), room)
    };
    let mut lines = [keys(scope), keys(Scope::Everywhere)].concat();
    if scope == Scope::Dashboard {
        let signs = look::legend(theme).map(|(look, means)| (look.badge().to_string(), look.style, means));
        lines.extend(section("Signs", &signs, room));
        lines.extend(section("Header", &COUNTS.map(|(word, means)| (word.to_owned(), PLAIN, means)), room));
    }
    Popup::new("Keys", width, lines.split_off(1))
}
