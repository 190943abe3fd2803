//! The functions and lines that take the time outside MPI. Showing it starts the sampling.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::{Action, Hint, Pane};
use crate::model::hotspots::{self, By};
use crate::model::sites::file_name;
use crate::ui::activity::unqualified;
use crate::ui::context::Context;
use crate::ui::input::Input;
use crate::ui::widgets::{Cell, Sheet, Table};

#[derive(Default)]
pub struct Hotspots {
    table: Table,
    by: By,
}

impl Pane for Hotspots {
    fn update(&mut self, context: &Context) {
        let rows = hotspots::totals(context.figures(), self.by);
        let sheet = Sheet::of(&rows, |row| format!("{:?}", row.code))
            .column("Function", 0, |row| Cell::text(unqualified(row.function())))
            .column("Line", 0, |row| row.code.line.as_ref().map(|_| Cell::text(row.place())))
            .column("Share", 0, |row| Cell::share(row.share))
            .relative()
            .column(context.title("Mean"), 1, |row| context.time(row.mean_ns))
            .column(context.title("Max"), 2, |row| context.time(row.max_ns))
            .column("Module", 3, |row| Cell::text(file_name(&row.code.module)));
        self.table.fill(sheet.build());
    }

    fn caption(&self, context: &Context) -> String {
        let span = context.seconds().map_or("since sampling began".into(), |_| context.span());
        format!("CPU time outside MPI · {span}")
    }

    fn draw(&mut self, context: &Context, area: Rect, buffer: &mut Buffer) {
        let is_sampled = context.totals.ranks().iter().any(|rank| rank.hotspots.is_some());
        let empty = match hotspots::refusals(&context.totals).first() {
            Some(refusal) => format!("No samples: {}.", crate::text::safe(refusal)),
            None if !is_sampled => {
                "No samples. A recording has them if made with --hotspots.".into()
            }
            None if self.by == By::Line => "No samples with lines; build with -g.".into(),
            None => "No samples outside MPI yet.".into(),
        };
        self.table.draw(&empty, context, area, buffer);
    }

    fn input(&mut self, input: Input, context: &Context) -> Option<Action> {
        if self.table.input(input) {
            self.by = if self.by == By::Line { By::Function } else { By::Line };
            self.update(context);
        }
        None
    }

    fn table(&mut self) -> Option<&mut Table> {
        Some(&mut self.table)
    }

    fn hints(&self) -> &'static [Hint] {
        &[("Enter", "functions or lines")]
    }
}
