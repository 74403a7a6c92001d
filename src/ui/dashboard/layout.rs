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

/// Deals out `rows`: first to those that have something to show, the weightier faster, then to `spare`.
fn deal<const N: usize>(rows: u16, wants: [usize; N], weights: [usize; N], spare: usize) -> [usize; N] {
    let mut dealt = [0; N];
    for _ in 0..rows {
        let wanting = (0..N).filter(|&n| dealt[n] < wants[n].max(1));
        dealt[wanting.min_by_key(|&n| dealt[n] * 60 / weights[n]).unwrap_or(spare)] += 1;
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
            layout.grid(area, wants);
        } else {
            layout.stack(area, focus, wants);
        }
        layout
    }

    fn grid(&mut self, area: Rect, [clusters, units, verifiers, critics, batch]: [usize; 5]) {
        let (left, right) = split_left(area, share(area.width, 60));
        let wants = [clusters.max(units), verifiers.max(critics).max(3), batch.max(3)];
        let [top, middle, _] = deal(left.height - 6, wants, [5, 3, 4], 0);
        let (top, rest) = split_top(left, top + 2);
        let (middle, batch) = split_top(rest, middle + 2);
        let (clusters, units) = split_left(top, share(left.width, 36));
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
        self.panes = deal(left.height - 6, wants, weights, Pane::Units as usize).map(|rows| {
            let pane = Rect { y, height: rows as u16 + 2, ..left };
            y += rows as u16 + 1;
            pane
        });
    }
}
