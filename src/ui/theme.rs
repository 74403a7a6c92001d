//! Colours by role. The terminal's own foreground and background are never replaced.

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;

use crate::rundir::journal::Tone;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Palette {
    /// Middle tones that can be read on any background, so the terminal need not be asked for its own.
    #[default]
    Balanced,
    Dark,
    Light,
    Ansi,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Accent,
    Good,
    Attention,
    Bad,
    Held,
    Faint,
    Border,
}

#[derive(Clone, Copy)]
pub struct Theme {
    pub accent: Style,
    pub good: Style,
    pub attention: Style,
    pub bad: Style,
    pub held: Style,
    pub faint: Style,
    pub border: Style,
}

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().add_modifier(Modifier::BOLD);
pub const REVERSED: Style = Style::new().add_modifier(Modifier::REVERSED);
pub const UNDERLINED: Style = Style::new().add_modifier(Modifier::UNDERLINED);

impl Theme {
    pub fn of_tone(&self, tone: Tone) -> Option<Style> {
        match tone {
            Tone::Plain => None,
            Tone::Good => Some(self.good),
            Tone::Attention => Some(self.attention),
            Tone::Bad => Some(self.bad),
        }
    }

    pub fn new(palette: Palette) -> Self {
        use Color::*;
        let colours = match palette {
            Palette::Balanced => [32, 35, 172, 167, 134, 244, 243].map(Indexed),
            Palette::Dark => [75, 114, 215, 203, 177, 246, 240].map(Indexed),
            Palette::Light => [25, 28, 130, 160, 91, 242, 249].map(Indexed),
            Palette::Ansi => [Cyan, Green, Yellow, Red, Magenta, Reset, Reset],
            Palette::None => [Reset; 7],
        };
        let [accent, good, attention, bad, held, faint, border] = colours.map(|colour| PLAIN.fg(colour));
        let quiet =
            |style: Style| if style.fg == Some(Reset) { PLAIN.add_modifier(Modifier::DIM) } else { style };
        Self { accent, good, attention, bad, held, faint: quiet(faint), border: quiet(border) }
    }

    pub fn set(&mut self, role: Role, colour: Color) {
        *match role {
            Role::Accent => &mut self.accent,
            Role::Good => &mut self.good,
            Role::Attention => &mut self.attention,
            Role::Bad => &mut self.bad,
            Role::Held => &mut self.held,
            Role::Faint => &mut self.faint,
            Role::Border => &mut self.border,
        } = PLAIN.fg(colour);
    }

    pub fn selected(&self) -> Style {
        self.accent.patch(REVERSED).patch(BOLD).remove_modifier(Modifier::DIM)
    }

    pub fn heading(&self) -> Style {
        self.accent.patch(BOLD)
    }

    pub fn found(&self) -> Style {
        self.attention.patch(REVERSED)
    }
}
