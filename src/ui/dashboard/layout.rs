//! Where each pane goes, at any size.

use ratatui::layout::Rect;

use super::Pane;
use crate::ui::chrome::{split_bottom, split_left, split_top};

/// Narrower than this, the five panes are stacked in one frame.
const GRID_WIDTH: u16 = 124;
/// Narrower than this, the detail is only a key away.
const DETAIL_WIDTH: u16 = 64;

#[derive(Clone, Copy, Default)]
pub struct Layout {
    /// Frames included. Stacked panes share an edge.
    pub panes: [Rect; 5],
    pub is_stacked: bool,
    pub detail: Rect,
    pub feed: Rect,
}

fn share(whole: u16, percent: usize) -> u16 {
    (usize::from(whole) * percent / 100) as u16
}

/// Deals out `rows`: first to the panes that have something to show, the weightier faster, then to the units.
fn deal(rows: u16, wants: [usize; 5], weights: [usize; 5]) -> [usize; 5] {
    let mut dealt = [0; 5];
    for _ in 0..rows {
        let wanting = (0..dealt.len()).filter(|&n| dealt[n] < wants[n].max(1));
        dealt[wanting.min_by_key(|&n| dealt[n] * 60 / weights[n]).unwrap_or(Pane::Units as usize)] += 1;
    }
    dealt
}

impl Layout {
    /// `wants` is the most rows that each pane could fill.
    pub fn new(area: Rect, focus: Pane, zoomed: bool, wants: [usize; 5]) -> Self {
        let mut layout = Self::default();
        if zoomed || area.height < 11 {
            layout.panes[focus as usize] = area;
        } else if area.width >= GRID_WIDTH && area.height >= 18 {
            layout.grid(area);
        } else {
            layout.stack(area, focus, wants);
        }
        layout
    }

    /// Nothing here depends on the run, so that no pane moves as it grows.
    fn grid(&mut self, area: Rect) {
        let (left, right) = split_left(area, share(area.width, 60));
        let (top, rest) = split_top(left, share(left.height, 46).into());
        let (middle, batch) = split_top(rest, (rest.height / 2).into());
        let (clusters, units) = split_left(top, share(left.width, 36).min(44));
        let (verifiers, critics) = split_left(middle, share(left.width, 56));
        self.panes = [clusters, units, verifiers, critics, batch];
        (self.detail, self.feed) =
            split_bottom(right, if area.height >= 32 { usize::from(area.height / 4) } else { 0 });
    }

    fn stack(&mut self, area: Rect, focus: Pane, wants: [usize; 5]) {
        let left;
        (left, self.detail) =
            split_left(area, if area.width < DETAIL_WIDTH { area.width } else { share(area.width, 50) });
        let mut weights = [2, 4, 2, 1, 3];
        weights[focus as usize] = 6;
        let mut y = left.y;
        self.is_stacked = true;
        self.panes = deal(left.height - 6, wants, weights).map(|rows| {
            let pane = Rect { y, height: rows as u16 + 2, ..left };
            y += rows as u16 + 1;
            pane
        });
    }
}
