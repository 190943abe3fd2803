//! Call sites, merged across ranks, and where the selected one sends to.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use spc_layout::snapshot::Name;

use super::{Action, Hint, Pane, Subject};
use crate::model::sites::{self, Place, SiteTotal};
use crate::model::{destinations, matrix};
use crate::text;
use crate::ui::activity;
use crate::ui::context::Context;
use crate::ui::widgets::{self, Cell, Sheet, Table, fact, heading, rows, split_off_bottom};

const MOST_DESTINATIONS: usize = 20;

#[derive(Default)]
pub struct Sites {
    table: Table,
    details: Vec<Detail>,
}

struct Detail {
    function: Name,
    /// With the whole path.
    position: String,
    caller: String,
    ranks: String,
}

impl Pane for Sites {
    fn update(&mut self, context: &Context) {
        let rows = sites::totals(context.figures());
        self.table.fill(sheet(&rows, context));
        self.details = rows.iter().map(detail).collect();
    }

    fn caption(&self, context: &Context) -> String {
        format!("Call sites · {}", context.span())
    }

    fn draw(&mut self, context: &Context, area: Rect, buffer: &mut Buffer) {
        let (area, below) = split_off_bottom(area, 4);
        self.table.draw(context.why_untimed().unwrap_or("No calls."), context, area, buffer);
        let Some(detail) = self.table.selected().map(|row| &self.details[row]) else { return };
        let below = heading(&format!("{} on {}", detail.function, detail.ranks), below, buffer);
        let lines = [
            Line::from_iter(fact("At", &detail.position)),
            Line::from_iter(fact("In", &detail.caller)),
            sent_to(detail, context),
        ];
        for (row, line) in lines.into_iter().enumerate() {
            widgets::put_line(line, rows(below, row, 1), buffer);
        }
    }

    fn opened(&self) -> Option<Action> {
        let function = self.details[self.table.selected()?].function.clone();
        Some(Action::Open(Subject::Function(function)))
    }

    fn table(&mut self) -> Option<&mut Table> {
        Some(&mut self.table)
    }

    fn hints(&self) -> &'static [Hint] {
        &[("Enter", "histogram")]
    }
}

pub fn sheet(rows: &[SiteTotal], context: &Context) -> Sheet {
    let share = context.share_of_time();
    Sheet::of(rows, |row| format!("{} {}", row.function, position(row.place)))
        .column("Site", 0, |row| Cell::text(activity::position(row.place)))
        .column("Function", 0, |row| Cell::text(row.function))
        .column("Caller", 4, |row| Cell::text(row.place.line.and(row.place.caller).unwrap_or("")))
        .column("Share", 0, |row| share(row.ns.sum).map(Cell::share))
        .relative()
        .column(context.title("Calls"), 0, |row| context.count(row.calls))
        .spread(context, |row| Some(row.ns))
        .column(context.title("Sent"), 3, |row| context.bytes(row.bytes_sent))
        .column(context.title("Received"), 5, |row| context.bytes(row.bytes_received))
        .column("Ranks", 5, |row| Cell::exact(row.ranks.len() as u32))
        .build()
}

fn detail(row: &SiteTotal) -> Detail {
    Detail {
        function: row.function.clone(),
        position: position(row.place),
        caller: row.place.caller.unwrap_or("an unknown function").into(),
        ranks: text::ranks(&row.ranks),
    }
}

fn position(place: Place) -> String {
    match (place.file.zip(place.line), place.address) {
        (Some((file, line)), _) => format!("{file}:{line}"),
        (_, Some((module, offset))) => format!("{module}+{offset:#x} (build with -g for lines)"),
        _ => place.position(),
    }
}

fn sent_to(detail: &Detail, context: &Context) -> Line<'static> {
    let is_here = |place: Place| position(place) == detail.position;
    let found = destinations::of_site(context.figures(), &detail.function, is_here);
    if found.is_empty() {
        return Line::default();
    }
    let mut parts: Vec<_> = found
        .iter()
        .take(MOST_DESTINATIONS)
        .map(|&(peer, traffic)| {
            let peer = peer.map_or("others".into(), |peer| format!("rank {peer}"));
            format!("{} to {peer}", context.title(&context.bytes(traffic.bytes).text))
        })
        .collect();
    if let Some(rest @ [_, ..]) = found.get(MOST_DESTINATIONS..) {
        let bytes = context.bytes(matrix::sum(rest.iter().map(|it| it.1)).bytes);
        parts.push(format!("{} to {} more", context.title(&bytes.text), rest.len()));
    }
    Line::from_iter(fact("Sent", parts.join(", ")))
}
