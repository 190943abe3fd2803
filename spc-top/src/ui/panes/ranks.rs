//! A row for each rank.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use spc_layout::snapshot::Rank;

use super::overview::Overview;
use super::{Action, Hint, Pane, Subject};
use crate::model::metric::Metric;
use crate::ui::activity::{self, main_thread};
use crate::ui::context::Context;
use crate::ui::theme;
use crate::ui::widgets::{Cell, Sheet, Table, rows};

#[derive(Default)]
pub struct Ranks {
    table: Table,
    overview: Overview,
}

impl Pane for Ranks {
    fn update(&mut self, context: &Context) {
        let ranks: Vec<&Rank> = context.totals.ranks().iter().map(|rank| &**rank).collect();
        let metric = |metric: Metric| {
            move |rank: &&Rank| Cell::metric(&metric, context.metric(&metric, rank.identity.rank))
        };
        // When ranks wait, what they wait for matters more than their rates.
        let is_stuck = !context.job.diagnosis.culprits.is_empty();
        let (wait, rate) = if is_stuck { (1, 5) } else { (5, 2) };
        let one_host = ranks.iter().all(|rank| rank.identity.host == ranks[0].identity.host);
        let has_no_calls = ranks.iter().all(|rank| main_thread(rank).is_none());
        let call = |cell: fn(&Rank) -> Cell| {
            move |rank: &&Rank| if has_no_calls { Cell::text("") } else { cell(rank) }
        };
        let sheet = Sheet::of(&ranks, |rank| rank.identity.rank)
            .column("Rank", 0, |rank| match rank.identity.rank {
                rank if context.job.is_culprit(rank) => {
                    Cell::number(rank.into(), format!("! {rank}")).styled(theme::BAD)
                }
                rank => Cell::exact(rank),
            })
            .column("Host", if one_host { 7 } else { 3 }, |rank| Cell::text(&rank.identity.host))
            .column("State", 0, |rank| activity::state(rank))
            .column("Call", 0, call(|rank| activity::call(main_thread(rank))))
            .steady(13)
            .column("For", 1, call(|rank| activity::since(rank, main_thread(rank))))
            .steady(7)
            .column("Waits", wait, call(|rank| activity::waits(main_thread(rank))))
            .steady(8)
            .column("Where", wait, call(|rank| activity::place(rank, main_thread(rank))))
            .cut_to(16)
            .column("Section", 1, |rank| activity::section(main_thread(rank)))
            .column("MPI", if is_stuck { 2 } else { 0 }, |rank| {
                context.metric(&Metric::MpiShare, rank.identity.rank).map(Cell::share)
            })
            .column("History", 4, |rank| match rank.mpi_ns {
                Some(_) => Cell::trend(Metric::MpiShare, Some(rank.identity.rank)),
                None => Cell::text(""),
            })
            .column(context.title("Msgs"), rate, metric(Metric::MessagesSent))
            .column(context.title("Sent"), rate, metric(Metric::BytesSent))
            .steady(8)
            .column(context.title("Received"), 6, metric(Metric::BytesReceived))
            .column("CPU", 4, metric(Metric::Cpu))
            .steady(5)
            .column("Memory", 6, metric(Metric::Memory))
            .column(context.title("I/O"), 8, metric(Metric::IoBytes))
            .column("Pid", 8, |rank| rank.identity.pid.map(Cell::exact));
        self.table.fill(sheet.build());
        self.overview.outdate();
    }

    fn caption(&self, context: &Context) -> String {
        format!("Ranks · {}", context.span())
    }

    fn draw(&mut self, context: &Context, area: Rect, buffer: &mut Buffer) {
        let needed = context.totals.ranks().len().max(3) + 2;
        self.table.draw("", context, rows(area, 0, needed), buffer);
        self.overview.draw(
            self.table.selected().unwrap_or(0),
            context,
            rows(area, needed, usize::MAX),
            buffer,
        );
    }

    fn opened(&self) -> Option<Action> {
        Some(Action::Open(Subject::Rank(self.table.selected_key()?.parse().ok()?)))
    }

    fn table(&mut self) -> Option<&mut Table> {
        Some(&mut self.table)
    }

    fn hints(&self) -> &'static [Hint] {
        &[("Enter", "detail")]
    }

    fn rank(&self, _: &Context) -> Option<u32> {
        self.table.selected_key()?.parse().ok()
    }
}
