//! Which algorithm serves which size of collective.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use spc_layout::catalog::ALGORITHM_PREFIX;
use spc_layout::snapshot::Rules;

use super::{Action, Hint, Pane, Subject};
use crate::model::algorithms::{self, Usage};
use crate::model::metric::Metric;
use crate::text;
use crate::ui::context::Context;
use crate::ui::theme;
use crate::ui::widgets::{self, Cell, Sheet, Table, heading, split_off_bottom};

const BINS: [&str; 4] = ["small,few", "small,many", "large,few", "large,many"];

#[derive(Default)]
pub struct Algorithms {
    table: Table,
    rows: Vec<Usage>,
}

impl Pane for Algorithms {
    fn update(&mut self, context: &Context) {
        self.rows = algorithms::usage(context.figures());
        let is_called = |row: &Usage| {
            self.rows.iter().any(|it| it.function == row.function && it.algorithm.is_none())
        };
        let mut sheet = Sheet::of(&self.rows, name).column("Collective, algorithm", 0, |row| {
            match &row.algorithm {
                None => Cell::text(&row.function).styled(theme::STRONG),
                Some((algorithm, _)) if is_called(row) => Cell::text(format!("  {algorithm}")),
                // Open MPI also runs collectives for its own purposes.
                Some((algorithm, _)) => Cell::text(format!("{} {algorithm}", row.function)),
            }
        });
        for (bin, title) in BINS.into_iter().enumerate() {
            sheet = sheet.column(title, 0, |row| {
                row.bins.as_ref().map(|(_, bins)| match context.count(bins[bin]) {
                    cell if bins[bin] > 0 && row.algorithm.is_some() => cell.styled(theme::HEADING),
                    cell => cell,
                })
            });
        }
        let sheet = sheet.column(context.title("All"), 1, |row| context.count(row.count)).column(
            "Counter",
            2,
            |row| {
                Cell::text(row.algorithm.as_ref().map_or("", |it| &it.1.name)).styled(theme::FAINT)
            },
        );
        self.table.fill(sheet.build());
    }

    fn caption(&self, context: &Context) -> String {
        format!(
            "{} by size of message and communicator · {}",
            context.title("Runs"),
            context.span()
        )
    }

    fn draw(&mut self, context: &Context, area: Rect, buffer: &mut Buffer) {
        let (area, below) = split_off_bottom(area, 4);
        self.table.draw("No collective has run.", context, area, buffer);
        let row = self.table.selected().map(|row| &self.rows[row]);
        let below = heading(
            &row.map_or(String::new(), |row| {
                format!("{}: {} over all ranks", name(row), row.count)
            }),
            below,
            buffer,
        );
        if let Some((Rules::Collective { message_edge, communicator_edge }, _)) =
            row.and_then(|row| row.bins.as_ref())
        {
            let bytes = text::bytes((*message_edge).into());
            let edges =
                format!("small: messages up to {bytes}. few: up to {communicator_edge} ranks.");
            widgets::put(&edges, theme::PLAIN, below, buffer);
        }
        let catalog = &context.totals.ranks()[0].counters.catalog;
        let is_algorithm = |name: &str| name.starts_with(ALGORITHM_PREFIX);
        let reason =
            catalog.unavailable.iter().find(|it| it.names.iter().any(|name| is_algorithm(name)));
        if let Some(group) =
            reason.filter(|_| !catalog.specs.iter().any(|it| is_algorithm(&it.name)))
        {
            let words = format!("Algorithms are unavailable: {}.", group.reason);
            widgets::paragraph(&words, theme::WARNING, widgets::rows(below, 1, 2), buffer);
        }
    }

    fn opened(&self) -> Option<Action> {
        let row = &self.rows[self.table.selected()?];
        Some(Action::Open(match &row.algorithm {
            Some((_, spec)) => Subject::Metric(Metric::Counter(spec.clone())),
            None => Subject::Metric(Metric::Function(row.function.as_str().into())),
        }))
    }

    fn table(&mut self) -> Option<&mut Table> {
        Some(&mut self.table)
    }

    fn hints(&self) -> &'static [Hint] {
        &[("Enter", "timeline")]
    }
}

/// Of the counter, or of the function.
fn name(row: &Usage) -> String {
    row.algorithm.as_ref().map_or(row.function.clone(), |(_, spec)| spec.name.to_string())
}
