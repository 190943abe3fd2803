//! The screen: what surrounds every pane, and the pane within.

mod footer;
mod header;
pub mod help;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::app::App;
use super::panes::nodes;
use super::theme;
use super::widgets::{columns, heading, notice, put, put_right, rows, split_off_bottom};
use crate::text;

pub fn draw(app: &mut App, buffer: &mut Buffer) {
    app.buttons.clear();
    let area = header::draw(app, buffer.area, buffer);
    let (area, keys) = split_off_bottom(area, 1);
    let area = footer::draw_status(app, area, buffer);
    if let Some(help) = &mut app.help {
        help.draw(heading("Help", area, buffer), buffer);
    } else if !draw_pane(app, area, buffer) {
        draw_absence(app, heading("", area, buffer), buffer);
    }
    // A pane's keys may depend on how it was laid out.
    footer::draw_keys(app, keys, buffer);
    app.theme.restrict(buffer);
}

/// Returns whether there was a job to draw.
fn draw_pane(app: &mut App, area: Rect, buffer: &mut Buffer) -> bool {
    let Some((pane, context)) = app.view() else { return false };
    let mut caption = vec![pane.caption(&context)];
    caption.extend(context.only.map(|rank| format!("rank {rank} only")));
    let filter = pane.table().map(|table| table.filter()).filter(|filter| !filter.is_empty());
    caption.extend(filter.map(|filter| format!("filter: {filter}")));
    pane.draw(&context, heading(&caption.join(" · "), area, buffer), buffer);
    if let Some(position) = pane.table().and_then(|table| table.position()) {
        let rule = columns(area, 0, usize::from(area.width).saturating_sub(1));
        put_right(&format!(" {position} "), theme::FAINT, rule, buffer);
    }
    true
}

fn draw_absence(app: &App, area: Rect, buffer: &mut Buffer) {
    let Some(reading) = &app.reading else { return notice("Reading...", area, buffer) };
    if reading.is_replay {
        return notice("No job had started at this point of the recording.", area, buffer);
    }
    let absence = match &*app.source_name {
        "" => "No job is running".into(),
        name => format!("No rank of \"{}\" is running", text::fit(name, 24)),
    };
    notice(&format!("{absence}. One appears here as soon as it starts:"), area, buffer);
    let area = columns(rows(area, 3, usize::MAX), 2, usize::MAX);
    put("spc-top run -- mpirun -n 4 ./program", theme::STRONG, area, buffer);
    for (row, node) in reading.nodes.iter().enumerate() {
        let link = nodes::link(node);
        put(&format!("{}: {}", node.host, link.text), link.style, rows(area, 2 + row, 1), buffer);
    }
}
