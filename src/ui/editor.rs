//! One line of typed text. The only file that knows `ratatui-textarea`.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::text::{Line, Span};
use ratatui_textarea::{CursorMove, TextArea};
use unicode_segmentation::UnicodeSegmentation;

use super::cells;
use super::keymap::Key;
use super::theme::REVERSED;

pub struct Editor(Box<TextArea<'static>>);

impl Editor {
    pub fn new(text: &str) -> Self {
        let mut editor = Self(Box::default());
        editor.paste(text);
        editor
    }

    pub fn text(&self) -> &str {
        &self.0.lines()[0]
    }

    /// Each line break, however it is spelled, becomes one space.
    pub fn paste(&mut self, text: &str) {
        self.0.insert_str(text.replace("\r\n", " ").replace(['\r', '\n'], " "));
    }

    /// Whether `key` ends a line. Inside a paste a line feed arrives as Ctrl-J.
    pub fn breaks_line(key: Key) -> bool {
        let control = key.modifiers == KeyModifiers::CONTROL;
        key.code == KeyCode::Enter || (control && matches!(key.code, KeyCode::Char('j' | 'm')))
    }

    pub fn press(&mut self, key: Key) {
        match (key.code, key.modifiers) {
            _ if Self::breaks_line(key) => self.paste(" "),
            (KeyCode::Tab, _) => self.paste("\t"),
            // As in a shell. The widget's own Ctrl-U is undo.
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => drop(self.0.delete_line_by_head()),
            (KeyCode::Char('7' | '_'), KeyModifiers::CONTROL) => drop(self.0.undo()),
            (KeyCode::Up, _) => self.0.move_cursor(CursorMove::Head),
            (KeyCode::Down, _) => self.0.move_cursor(CursorMove::End),
            (code, modifiers) => drop(self.0.input(KeyEvent::new(code, modifiers))),
        }
    }

    /// The text wrapped to `cells` with the cursor in it, and the cursor's row. The widget would not make it inert.
    pub fn rows(&self, cells: usize) -> (Vec<Line<'static>>, usize) {
        let text = format!("{} ", self.text());
        let at = text.char_indices().nth(self.0.cursor().1).map_or(0, |(at, _)| at);
        let under = text[at..].graphemes(true).next().map_or(0, str::len);
        let (rows, marks) = (cells::rows(&text, cells), vec![(at..at + under, REVERSED)]);
        let cursor_row = rows.iter().position(|row| row.bytes.contains(&at)).unwrap_or(0);
        (rows.iter().map(|row| cells::styled_row(&text, row, &marks)).collect(), cursor_row)
    }

    /// `label`, then as much of the text around the cursor as fits in `cells`.
    pub fn prompt(&self, label: Span<'static>, cells: u16) -> Line<'static> {
        let (mut rows, cursor_row) = self.rows(usize::from(cells).saturating_sub(label.width()));
        std::iter::once(label).chain(rows.swap_remove(cursor_row)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_kept_exactly_but_for_line_breaks() {
        let mut editor = Editor::new(" a\t\"b\"\\ ");
        editor.paste("c\r\nd\re\nf");
        for key in ["enter", "ctrl-j", "alt-enter", "é"] {
            editor.press(key.parse().unwrap());
        }
        assert_eq!(editor.text(), " a\t\"b\"\\ c d e f   é");
    }
}
