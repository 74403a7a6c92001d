//! The whole screen: the header, whatever is in front, any notice, and the hints.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;
use ratatui::widgets::{Clear, Widget};

use super::{App, Layer, reading};
use crate::ui::chrome::{Hint, hint, hint_bar, split_bottom, toast};
use crate::ui::dashboard::Dashboard;
use crate::ui::keys::Action;
use crate::ui::{cells, listings};

impl App {
    fn shown_dashboard(&self) -> Option<&Dashboard> {
        self.dashboard.as_ref().filter(|_| !self.is_pager_only)
    }

    /// What is left between the header and the hints.
    fn body(&self) -> Rect {
        let above_hints = split_bottom(self.area, 1).0;
        self.shown_dashboard().map_or(above_hints, |dashboard| dashboard.below_header(above_hints))
    }

    pub fn settle(&mut self, area: Rect) {
        self.area = area;
        if let Some(dashboard) = self.dashboard.as_mut().filter(|_| !self.is_pager_only) {
            dashboard.settle_header(area.width, &self.settings.theme);
        }
        let body = self.body();
        match (self.layers.last_mut(), &mut self.dashboard) {
            (Some(Layer::Pager(_)), _) => {
                self.settle_pager(body).unwrap_or_else(|error| self.complain(&error))
            }
            (Some(Layer::Menu(menu)), dashboard) => menu.settle(body, listings::finisher(dashboard.as_ref())),
            (Some(Layer::Answer(form)), Some(dashboard)) => form.settle(body, dashboard, &self.settings),
            (None, Some(dashboard)) => dashboard.settle(body, &self.settings),
            _ => {}
        }
        if let Some((popup, _)) = &mut self.popup {
            popup.settle(split_bottom(area, 1).0);
        }
    }

    pub fn view(&self, buffer: &mut Buffer) {
        let (theme, body) = (&self.settings.theme, self.body());
        let (above, last_row) = split_bottom(self.area, 1);
        self.shown_dashboard().into_iter().for_each(|dashboard| dashboard.draw_header(buffer, above));
        match (self.layers.last(), self.shown_dashboard()) {
            (Some(Layer::Pager(pager)), _) => pager.draw(buffer, body, theme),
            (Some(Layer::Menu(menu)), _) => menu.draw(buffer, body, theme),
            (Some(Layer::Answer(form)), Some(dashboard)) => form.draw(buffer, dashboard, theme),
            (None, Some(dashboard)) => dashboard.draw(buffer, &self.settings),
            _ => {}
        }
        self.popup.iter().for_each(|(popup, _)| popup.draw(buffer, theme));
        if let Some(notice) = &self.notice {
            let style = if notice.is_fault { theme.bad } else { theme.good };
            // An answer is made at the foot of the screen, and is not to be covered.
            toast(buffer, body, &notice.text, style, matches!(self.layers.last(), Some(Layer::Answer(_))));
        }
        Clear.render(last_row, buffer);
        match self.prompt.as_ref().filter(|_| self.popup.is_none()) {
            Some((asked, editor)) => {
                let label =
                    Span::styled(format!(" {}: ", asked.binding().name.replace('-', " ")), theme.heading());
                cells::put(buffer, last_row, &editor.prompt(label, last_row.width));
            }
            None => hint_bar(buffer, last_row, &self.hints(), &self.standing_hints(), &self.settings),
        }
    }

    fn hints(&self) -> Vec<Hint> {
        match (&self.popup, self.layers.last()) {
            (Some((_, Some(_))), _) => vec![hint(Action::Confirm, "yes"), hint(Action::Back, "no")],
            (Some(_), _) => vec![hint(Action::Down, "scroll"), hint(Action::Back, "close")],
            (_, Some(Layer::Pager(pager))) => {
                let next =
                    self.dashboard.as_ref().and_then(|dashboard| reading::neighbour(dashboard, pager, 1));
                pager.hints(next.map(|id| id.as_str()))
            }
            (_, Some(Layer::Answer(form))) => form.hints(),
            (_, Some(Layer::Menu(_))) => {
                let restore = self.dashboard.as_ref().and_then(Dashboard::restore_hint);
                restore
                    .into_iter()
                    .chain([hint(Action::Open, "open"), hint(Action::Filter, "filter")])
                    .collect()
            }
            (_, None) => self.dashboard.as_ref().map_or_default(Dashboard::hints),
        }
    }

    fn standing_hints(&self) -> Vec<Hint> {
        if self.popup.is_some() || self.is_typing() {
            return Vec::new();
        }
        let quits = self.layers.is_empty() || self.shown_dashboard().is_none();
        vec![hint(Action::Help, "help"), hint(Action::Close, if quits { "quit" } else { "close" })]
    }

    /// For the terminal's title bar, where the count is seen from another window.
    pub fn title(&self) -> String {
        match self.shown_dashboard().map(|dashboard| (dashboard.open_questions(), dashboard.board.dir.name()))
        {
            Some((0, name)) => format!("{name} - unitboard"),
            Some((open, name)) => format!("({open}) {name} - unitboard"),
            None => "unitboard".to_owned(),
        }
    }
}
