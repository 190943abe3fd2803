//! The application's own sections.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use spc_layout::snapshot::{Section, Unit};

use super::{Action, Hint, Pane, Subject};
use crate::model;
use crate::model::metric::Metric;
use crate::model::sections::{self, SectionTotal};
use crate::text;
use crate::ui::context::Context;
use crate::ui::widgets::{self, Cell, Sheet, Table, fact, heading, rows, split_off_bottom};

const NONE: &str = "No sections. A program names them through spc's API or PMlib's.";

#[derive(Default)]
pub struct Sections {
    table: Table,
    rows: Vec<SectionTotal>,
}

impl Pane for Sections {
    fn update(&mut self, context: &Context) {
        self.rows = sections::totals(context.figures());
        let share = context.share_of_time();
        let declares =
            |amount: fn(&Section) -> f64| self.rows.iter().any(|row| amount(&row.sum) > 0.0);
        // The job's rate while the section runs: all ranks' work in the time of an average rank.
        let speed = |unit: Unit, amount: fn(&Section) -> f64| {
            let is_declared = declares(amount);
            move |row: &SectionTotal| match amount(&row.sum) {
                _ if !is_declared => Cell::text(""),
                amount if amount > 0.0 && row.ns.mean >= 1.0 => {
                    Cell::quantity(&unit, amount / model::seconds(row.ns.mean as u64))
                }
                _ => Cell::absent(),
            }
        };
        let sheet = Sheet::of(&self.rows, |row| row.sum.name.clone())
            .column("Section", 0, |row| Cell::text(&row.sum.name))
            .column("Share", 0, |row| share(row.sum.ns).map(Cell::share))
            .column("History", 5, |row| {
                Cell::trend(Metric::Section(row.sum.name.clone()), context.only)
            })
            .column(context.title("Calls"), 0, |row| context.count(row.sum.calls))
            .column("Self", 1, |row| part_of(row.sum.self_ns, &row.sum))
            .column("In MPI", 1, |row| part_of(row.sum.mpi_ns?, &row.sum))
            .spread(context, |row| Some(row.ns))
            .column("Flop/s", 1, speed(Unit::Count, |section| section.flops))
            .column("Bytes/s", 3, speed(Unit::Bytes, |section| section.bytes));
        self.table.fill(sheet.build());
    }

    fn caption(&self, context: &Context) -> String {
        format!("Sections · {}", context.span())
    }

    fn draw(&mut self, context: &Context, area: Rect, buffer: &mut Buffer) {
        let (area, below) = split_off_bottom(area, 4);
        self.table.draw(NONE, context, area, buffer);
        let Some(section) = self.table.selected().map(|row| &self.rows[row].sum) else { return };
        let below = heading(&section.name, below, buffer);
        for (row, line) in details(section, context).into_iter().enumerate() {
            widgets::put_line(line, rows(below, row, 1), buffer);
        }
    }

    fn opened(&self) -> Option<Action> {
        Some(Action::Open(Subject::Metric(Metric::Section(self.table.selected_key()?.into()))))
    }

    fn table(&mut self) -> Option<&mut Table> {
        Some(&mut self.table)
    }

    fn hints(&self) -> &'static [Hint] {
        &[("Enter", "timeline")]
    }
}

fn part_of(ns: u64, section: &Section) -> Option<Cell> {
    (section.ns > 0).then(|| Cell::percent((ns as f64 / section.ns as f64).min(1.0)))
}

fn details(section: &Section, context: &Context) -> [Line<'static>; 3] {
    let ranks = context.totals.ranks().iter();
    let is_open =
        |thread: &spc_layout::snapshot::Thread| thread.section.as_ref() == Some(&section.name);
    let open = ranks.clone().filter(|rank| rank.threads.iter().any(is_open));
    let open: Vec<_> = open.map(|rank| rank.identity.rank).collect();
    let threads = ranks.flat_map(|rank| &rank.sections);
    let threads = threads.filter(|row| row.name == section.name && row.thread.is_some());
    let times: Vec<_> = threads.map(|row| row.ns).collect();

    let mut who = Line::from_iter(fact("Open on", text::ranks(&open)));
    if let Some((&least, &most)) = times.iter().min().zip(times.iter().max()) {
        let range = format!("{} to {} each", text::duration(least), text::duration(most));
        who.extend(fact(&text::counted(times.len(), "thread"), range));
    }
    let mut work = Line::from_iter(fact("Self time", text::duration(section.self_ns)));
    let Section { flops, bytes, .. } = *section;
    let declared = [
        (flops > 0.0).then(|| fact("flops", text::count(flops))),
        (bytes > 0.0).then(|| fact("bytes", text::bytes(bytes))),
        (flops > 0.0 && bytes > 0.0).then(|| fact("flops per byte", text::count(flops / bytes))),
    ];
    work.extend(declared.into_iter().flatten().flatten());
    let events =
        section.events.iter().flat_map(|(name, count)| fact(name, text::count(*count as f64)));
    [who, work, events.collect()]
}
