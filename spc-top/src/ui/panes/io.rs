//! POSIX and stdio calls.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use spc_layout::snapshot::{Io, Unit};

use super::{Action, Hint, Pane, Subject};
use crate::model::metric::Metric;
use crate::model::{self, functions};
use crate::ui::context::Context;
use crate::ui::widgets::{Cell, Sheet, Table};

const NONE: &str = "No POSIX or stdio call has been counted. MPI-IO is among the functions.";

#[derive(Default)]
pub struct Calls {
    table: Table,
}

impl Pane for Calls {
    fn update(&mut self, context: &Context) {
        let rows = functions::io_totals(context.figures());
        let share = context.share_of_time();
        let speed = |row: &Io| {
            let ns = row.ns.filter(|&ns| ns > 0 && row.bytes > 0)?;
            let cell = Cell::quantity(&Unit::Bytes, row.bytes as f64 / model::seconds(ns));
            Some(Cell { text: format!("{}/s", cell.text), ..cell })
        };
        let size =
            |row: &Io| Some(Cell::quantity(&Unit::Bytes, row.bytes.checked_div(row.calls)? as f64));
        let sheet = Sheet::of(&rows, |row| row.name.clone())
            .column("Call", 0, |row| Cell::text(&row.name))
            .column("Share", 0, |row| share(row.ns?).map(Cell::share))
            .relative()
            .column(context.title("Calls"), 0, |row| context.count(row.calls))
            .column(context.title("Bytes"), 0, |row| context.bytes(row.bytes))
            .column(context.title("Time"), 1, |row| row.ns.map(|ns| context.time(ns)))
            .column("Mean size", 2, size)
            .column("Mean time", 3, |row| row.ns?.checked_div(row.calls).map(Cell::time))
            .column("Speed", 2, speed);
        self.table.fill(sheet.build());
    }

    fn caption(&self, context: &Context) -> String {
        format!("POSIX and stdio calls · {}", context.span())
    }

    fn draw(&mut self, context: &Context, area: Rect, buffer: &mut Buffer) {
        self.table.draw(NONE, context, area, buffer);
    }

    fn opened(&self) -> Option<Action> {
        Some(Action::Open(Subject::Metric(Metric::IoBytes)))
    }

    fn table(&mut self) -> Option<&mut Table> {
        Some(&mut self.table)
    }

    fn hints(&self) -> &'static [Hint] {
        &[("Enter", "timeline")]
    }
}
