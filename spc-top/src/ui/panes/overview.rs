//! The top of other panes, in the room that a short list of ranks leaves.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::timeline::Timeline;
use super::{Pane, functions, sites};
use crate::model;
use crate::ui::context::Context;
use crate::ui::widgets::{Table, halves, heading, rows};

/// A heading, the titles and three rows.
const LEAST_TABLE_ROWS: usize = 5;
/// A heading, the axis and the legend.
const TIMELINE_FRAME_ROWS: usize = 5;
/// From this width up, the tables stand side by side.
const WIDE_COLUMNS: u16 = 120;

#[derive(Default)]
pub struct Overview {
    functions: Table,
    sites: Table,
    timeline: Timeline,
    /// A job with many ranks leaves no room, and so never pays for the tables.
    is_current: bool,
}

impl Overview {
    pub fn outdate(&mut self) {
        self.is_current = false;
    }

    /// `selected` is the position of a rank among those seen.
    pub fn draw(&mut self, selected: usize, context: &Context, area: Rect, buffer: &mut Buffer) {
        let height = usize::from(area.height);
        if height < LEAST_TABLE_ROWS || context.totals.ranks()[0].functions.is_empty() {
            return;
        }
        let context = &context.without_rates();
        if !std::mem::replace(&mut self.is_current, true) {
            let job = context.figures();
            self.functions.fill(functions::sheet(&model::functions::totals(job), context));
            self.sites.fill(sites::sheet(&model::sites::totals(job), context));
        }
        let ranks = context.totals.ranks().len();
        let timeline_rows = TIMELINE_FRAME_ROWS + ranks * (height / 4 / ranks).clamp(1, 3);
        let has_timeline = timeline_rows + LEAST_TABLE_ROWS <= height
            && context.why_untimed().is_none()
            && !context.reading.trend.steps.is_empty();
        let area = if has_timeline {
            let place =
                heading(&self.timeline.caption(context), rows(area, 0, timeline_rows - 1), buffer);
            self.timeline.row = selected;
            self.timeline.draw(context, place, buffer);
            rows(area, timeline_rows, usize::MAX)
        } else {
            area
        };
        let is_wide = area.width >= WIDE_COLUMNS && self.sites.len() > 0;
        let [left, right] = if is_wide { halves(area) } else { [area, Rect::ZERO] };
        self.functions.draw_plain(
            "",
            context,
            heading("Functions · whole run", left, buffer),
            buffer,
        );
        self.sites.draw_plain(
            "",
            context,
            heading("Call sites · whole run", right, buffer),
            buffer,
        );
    }
}
