//! MPI functions, summed over ranks and with their spread.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::{Action, Hint, Pane, Subject};
use crate::model::functions::{self, FunctionTotal};
use crate::model::metric::Metric;
use crate::ui::context::Context;
use crate::ui::widgets::{Cell, Sheet, Table};

#[derive(Default)]
pub struct Functions {
    table: Table,
}

impl Pane for Functions {
    fn update(&mut self, context: &Context) {
        self.table.fill(sheet(&functions::totals(context.figures()), context));
    }

    fn caption(&self, context: &Context) -> String {
        format!("Functions · {}", context.span())
    }

    fn draw(&mut self, context: &Context, area: Rect, buffer: &mut Buffer) {
        let none = match context.totals.identity().level {
            Some(_) => "No MPI function has been called.",
            None => "Open MPI's own files hold only counters.",
        };
        self.table.draw(none, context, area, buffer);
    }

    fn opened(&self) -> Option<Action> {
        Some(Action::Open(Subject::Function(self.table.selected_key()?.into())))
    }

    fn table(&mut self) -> Option<&mut Table> {
        Some(&mut self.table)
    }

    fn hints(&self) -> &'static [Hint] {
        &[("Enter", "histogram")]
    }
}

pub fn sheet(rows: &[FunctionTotal], context: &Context) -> Sheet {
    let share = context.share_of_time();
    let per_call = |row: &FunctionTotal| row.ns?.sum.checked_div(row.calls.sum).map(Cell::time);
    Sheet::of(rows, |row| row.name.clone())
        .column("Function", 0, |row| Cell::text(&row.name))
        .column("Share", 0, |row| row.ns.and_then(|ns| share(ns.sum)).map(Cell::share))
        .relative()
        .column("History", 5, |row| match row.ns {
            Some(_) => Cell::trend(Metric::Function(row.name.clone()), context.only),
            None => Cell::text(""),
        })
        .column(context.title("Calls"), 0, |row| context.count(row.calls.sum))
        .spread(context, |row| row.ns)
        .column("Per call", 4, per_call)
        .column(context.title("Sent"), 3, |row| context.bytes(row.bytes_sent))
        .column(context.title("Received"), 4, |row| context.bytes(row.bytes_received))
        .build()
}
