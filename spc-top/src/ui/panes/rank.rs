//! One rank in detail: who it is, its threads, and where its time and messages go.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use spc_layout::snapshot::{Peer, Rank, Thread, Traffic};

use super::{Action, Hint, Pane, Subject, functions};
use crate::model::functions::totals;
use crate::model::metric::Metric;
use crate::text;
use crate::ui::context::{Context, metric_text};
use crate::ui::input::Input;
use crate::ui::widgets::{self, Cell, Sheet, Table, chart, columns, fact, heading, put, rows};
use crate::ui::{activity, theme};

#[derive(Default)]
pub struct OneRank {
    number: u32,
    threads: Table,
    functions: Table,
    peers: Table,
}

impl Pane for OneRank {
    fn update(&mut self, context: &Context) {
        let rank = context.totals.rank(self.number).unwrap_or(&context.totals.ranks()[0]);
        self.number = rank.identity.rank;
        let context = &context.narrowed(self.number);
        let figures = &context.figures().ranks()[0];
        self.threads.fill(threads(rank, context));
        self.functions.fill(functions::sheet(&totals(context.figures()), context));
        self.peers.fill(peers(figures, context));
    }

    fn caption(&self, context: &Context) -> String {
        let culprit = if context.job.is_culprit(self.number) { ", a culprit" } else { "" };
        format!("Rank {}{culprit} · {}", self.number, context.span())
    }

    fn draw(&mut self, context: &Context, area: Rect, buffer: &mut Buffer) {
        let Some(rank) = context.totals.rank(self.number) else { return };
        for (row, line) in facts(rank).into_iter().enumerate() {
            widgets::put_line(line, rows(area, row, 1), buffer);
        }
        let context = &context.narrowed(self.number);
        let area = draw_metrics(self.number, context, rows(area, 2, usize::MAX), buffer);

        let title = match rank.hidden_threads {
            0 => "Threads that use MPI".into(),
            hidden => format!("Threads that use MPI, without {hidden} that found no room"),
        };
        let area = heading(&title, area, buffer);
        let height = 1 + self.threads.len().clamp(1, (usize::from(area.height) / 3).max(1));
        let none = context.why_untimed().unwrap_or("None.");
        if self.threads.len() > 1 {
            self.threads.draw(none, context, rows(area, 0, height), buffer);
        } else {
            self.threads.draw_plain(none, context, rows(area, 0, height), buffer);
        }
        let call = self.threads.selected().and_then(|row| rank.threads.get(row)?.call.as_ref());
        let waits = call.map(|call| activity::waits_in_full(rank, call)).unwrap_or_default();
        let room = rows(area, height, if area.height > 20 { 3 } else { 1 });
        widgets::paragraph(&waits, theme::PLAIN, room, buffer);

        let [left, right] =
            widgets::halves(rows(area, height + usize::from(room.height), usize::MAX));
        self.functions.draw_plain("None.", context, heading("Functions", left, buffer), buffer);
        self.peers.draw_plain("None.", context, heading("Peers", right, buffer), buffer);
    }

    fn input(&mut self, input: Input, context: &Context) -> Option<Action> {
        if let Input::Left | Input::Right = input {
            let ranks = context.totals.ranks();
            let at = ranks.partition_point(|rank| rank.identity.rank < self.number);
            self.number = ranks[input.move_column(at, ranks.len())].identity.rank;
            self.update(context);
        } else {
            self.threads.input(input);
        }
        None
    }

    fn hints(&self) -> &'static [Hint] {
        &[("Esc", "back"), ("←→", "rank"), ("o", "only this rank")]
    }

    fn rank(&self, _: &Context) -> Option<u32> {
        Some(self.number)
    }

    fn open(&mut self, subject: &Subject) {
        if let Subject::Rank(number) = subject {
            self.number = *number;
        }
    }
}

fn facts(rank: &Rank) -> [Line<'static>; 2] {
    let (identity, state) = (&rank.identity, activity::state(rank));
    let line = |facts: Vec<(&str, Option<String>)>| -> Line {
        let known = facts.into_iter().filter_map(|(label, value)| Some((label, value?)));
        known.filter(|it| !it.1.is_empty()).flat_map(|(label, value)| fact(label, value)).collect()
    };
    let mut first = line(vec![
        ("on", Some(identity.host.clone())),
        ("pid", identity.pid.map(|pid| pid.to_string())),
        ("elapsed", rank.elapsed_ns.map(|ns| activity::time(rank, ns).text)),
        ("threads", rank.usage.and_then(|usage| usage.threads).map(|count| count.to_string())),
        ("MPI_Init", rank.init_ns.map(text::duration)),
        ("MPI_Finalize", rank.finalize_ns.map(text::duration)),
        ("paused", (rank.paused_ns > 0).then(|| text::duration(rank.paused_ns))),
    ]);
    first.spans.insert(0, widgets::span(state.text + " ", state.style));
    let second = line(vec![
        ("program", Some(identity.command.clone())),
        ("level", identity.level.map(|level| level.name().into())),
        ("with", identity.thread_level.map(|level| level.name().into())),
        ("of", Some(identity.library.clone())),
    ]);
    [first, second]
}

/// Returns the rest of the area.
fn draw_metrics(rank: u32, context: &Context, area: Rect, buffer: &mut Buffer) -> Rect {
    use Metric::{BytesReceived, BytesSent, Cpu, Memory, MessagesSent, MpiShare};
    const LABEL: usize = 25;
    let sides = [[MpiShare, Cpu, Memory], [MessagesSent, BytesSent, BytesReceived]];
    for (side, metrics) in widgets::halves(area).into_iter().zip(sides) {
        for (row, metric) in metrics.iter().enumerate() {
            let row = rows(side, row, 1);
            let text = |value| metric_text(metric, value, context.seconds().is_some());
            let value = context.metric(metric, rank).map_or("-".into(), text);
            put(metric.name(), theme::FAINT, row, buffer);
            widgets::put_right(&value, theme::PLAIN, columns(row, 0, LABEL), buffer);
            chart::sparkline(
                context,
                metric,
                Some(rank),
                columns(row, LABEL + 1, usize::MAX),
                buffer,
            );
        }
    }
    rows(area, 3, usize::MAX)
}

fn threads(rank: &Rank, context: &Context) -> Sheet {
    let figures = &context.figures().ranks()[0];
    let share_of_time = context.share_of_time();
    let share = |thread: &Thread| {
        share_of_time(figures.threads.iter().find(|it| it.id == thread.id)?.mpi_ns).map(Cell::share)
    };
    Sheet::of(&rank.threads, |thread| thread.id)
        .column("Thread", 0, |thread| Cell::exact(thread.id))
        .column("Call", 0, |thread| activity::call(Some(thread)))
        .steady(13)
        .column("For", 0, |thread| activity::since(rank, Some(thread)))
        .steady(7)
        .column("Waits", 3, |thread| activity::waits(Some(thread)))
        .column("Where", 0, |thread| activity::place(rank, Some(thread)))
        .column("Section", 1, |thread| activity::section(Some(thread)))
        .column("MPI", 2, share)
        .build()
}

fn peers(rank: &Rank, context: &Context) -> Sheet {
    let mut peers = rank.peers.clone();
    let all_bytes = |peer: &Peer| [peer.sent, peer.received, peer.put, peer.get].map(|it| it.bytes);
    peers.sort_by_key(|peer| std::cmp::Reverse(crate::model::spread::total(all_bytes(peer))));
    let one_sided = peers.iter().any(|peer| (peer.put, peer.get) != Default::default());
    let rare =
        |traffic: Traffic| if one_sided { context.bytes(traffic.bytes) } else { Cell::text("") };
    Sheet::of(&peers, |peer| format!("{:?}", peer.rank))
        .column("Peer", 0, |peer| {
            peer.rank.map_or(Cell::number(-1.0, "others".into()), Cell::exact)
        })
        .column(context.title("Sent"), 0, |peer| context.bytes(peer.sent.bytes))
        .column(context.title("Msgs"), 2, |peer| context.count(peer.sent.messages))
        .column(context.title("Received"), 0, |peer| context.bytes(peer.received.bytes))
        .column(context.title("Msgs"), 3, |peer| context.count(peer.received.messages))
        .column(context.title("Put"), 1, |peer| rare(peer.put))
        .column(context.title("Get"), 1, |peer| rare(peer.get))
        .build()
}
