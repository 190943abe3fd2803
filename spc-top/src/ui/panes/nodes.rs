//! The job's hosts, and how fresh their data is.

use std::collections::BTreeMap;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use spc_layout::snapshot::State;

use super::{Action, Hint, Pane, Subject};
use crate::model::metric::{self, Metric};
use crate::source::NodeStatus;
use crate::text;
use crate::ui::context::Context;
use crate::ui::theme;
use crate::ui::widgets::{self, Cell, Sheet, Table, heading, split_off_bottom};

#[derive(Default)]
pub struct Nodes {
    table: Table,
    rows: Vec<Node>,
}

#[derive(Default)]
struct Node {
    host: String,
    ranks: Vec<u32>,
    dead: u32,
    status: Option<NodeStatus>,
}

impl Pane for Nodes {
    fn update(&mut self, context: &Context) {
        self.rows = nodes(context);
        let values = |metric: &Metric, node: &Node| -> Vec<f64> {
            node.ranks.iter().filter_map(|&rank| context.metric(metric, rank)).collect()
        };
        let sum = |metric: Metric| {
            move |node: &Node| {
                Cell::metric(&metric, values(&metric, node).into_iter().reduce(|a, b| a + b))
            }
        };
        let age =
            |status: &NodeStatus| status.age.map(|age| Cell::time(age.as_nanos() as u64)).into();
        let sheet = Sheet::of(&self.rows, |node| format!("host {}", node.host))
            .column("Host", 0, |node| Cell::text(&node.host))
            .column("Ranks", 0, |node| {
                // A host that was named by an alias has its ranks in another row.
                (!node.ranks.is_empty()).then(|| Cell::exact(node.ranks.len() as u32))
            })
            .column("Dead", 1, |node| match node.dead {
                0 => Cell::text(""),
                dead => Cell::exact(dead).styled(theme::BAD),
            })
            .column("Data age", 0, |node| node.status.as_ref().map_or(Cell::text(""), age))
            .column("Link", 1, |node| node.status.as_ref().map_or(Cell::text(""), link))
            .column("MPI", 0, |node| metric::mean(values(&Metric::MpiShare, node)).map(Cell::share))
            .column(context.title("Msgs"), 3, sum(Metric::MessagesSent))
            .column(context.title("Sent"), 2, sum(Metric::BytesSent))
            .column("CPU", 2, sum(Metric::Cpu))
            .column("Memory", 2, sum(Metric::Memory))
            .column(context.title("I/O"), 4, sum(Metric::IoBytes))
            .column("Which", 4, |node| Cell::text(text::rank_ranges(&node.ranks)));
        self.table.fill(sheet.build());
    }

    fn caption(&self, context: &Context) -> String {
        format!("Nodes · {}", context.span())
    }

    fn draw(&mut self, context: &Context, area: Rect, buffer: &mut Buffer) {
        let (area, below) = split_off_bottom(area, 4);
        self.table.draw("", context, area, buffer);
        let Some(node) = self.table.selected().map(|row| &self.rows[row]) else { return };
        let below = heading(&format!("{}: {}", node.host, text::ranks(&node.ranks)), below, buffer);
        let (below, last) = split_off_bottom(below, 1);
        if let Some(problem) = node.status.as_ref().and_then(|status| status.problem.as_ref()) {
            widgets::paragraph(problem, theme::BAD, below, buffer);
        }
        let missing: Vec<_> = context.totals.missing_ranks().collect();
        if !missing.is_empty() {
            let words = format!("Not seen on any node: {}", text::ranks(&missing));
            widgets::put(&words, theme::WARNING, last, buffer);
        }
    }

    fn opened(&self) -> Option<Action> {
        Some(Action::Open(Subject::Rank(*self.rows[self.table.selected()?].ranks.first()?)))
    }

    fn table(&mut self) -> Option<&mut Table> {
        Some(&mut self.table)
    }

    fn hints(&self) -> &'static [Hint] {
        &[("Enter", "first rank")]
    }
}

/// The hosts of the ranks and those that were asked, the ones with a problem first.
fn nodes(context: &Context) -> Vec<Node> {
    let mut nodes: BTreeMap<&str, Node> = BTreeMap::new();
    for rank in context.totals.ranks() {
        let node = nodes.entry(&rank.identity.host).or_default();
        node.ranks.push(rank.identity.rank);
        node.dead += u32::from(rank.state == State::Dead);
    }
    for status in &context.reading.nodes {
        // Ranks know their host by its name up to the first dot.
        let short = status.host.split('.').next().filter(|short| nodes.contains_key(short));
        nodes.entry(short.unwrap_or(&status.host)).or_default().status = Some(status.clone());
    }
    let mut nodes: Vec<_> =
        nodes.into_iter().map(|(host, node)| Node { host: host.into(), ..node }).collect();
    nodes.sort_by_key(|node| node.status.as_ref().is_none_or(|status| status.problem.is_none()));
    nodes
}

pub fn link(status: &NodeStatus) -> Cell {
    match (&status.problem, status.age) {
        (Some(problem), _) => Cell::text(problem).styled(theme::BAD),
        (None, None) => Cell::text("connecting").styled(theme::WARNING),
        (None, Some(_)) => Cell::text("answering").styled(theme::GOOD),
    }
}
