//! The panes, one a file, and what they have in common.

mod algorithms;
mod counters;
mod functions;
mod grid;
mod histograms;
mod hotspots;
mod io;
mod jobs;
pub mod nodes;
mod overview;
mod peers;
mod rank;
mod ranks;
mod sections;
mod sites;
mod tab;
mod timeline;
mod why;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use spc_layout::snapshot::Name;

pub use self::tab::Tab;

use super::context::Context;
use super::input::Input;
use super::widgets::Table;
use crate::model::metric::Metric;

/// Keys, and what they do.
pub type Hint = (&'static str, &'static str);

pub trait Pane {
    /// Takes in new figures. It is called before the other methods whenever they have changed.
    fn update(&mut self, context: &Context);

    /// What the pane shows, for the rule above it.
    fn caption(&self, context: &Context) -> String;

    fn draw(&mut self, context: &Context, area: Rect, buffer: &mut Buffer);

    fn input(&mut self, input: Input, _context: &Context) -> Option<Action> {
        let opened = self.table()?.input(input);
        opened.then(|| self.opened())?
    }

    /// What Enter does on the table's selected row.
    fn opened(&self) -> Option<Action> {
        None
    }

    /// The table that sorting and filtering act on.
    fn table(&mut self) -> Option<&mut Table> {
        None
    }

    /// Beyond the keys that all panes or all tables have.
    fn hints(&self) -> &'static [Hint] {
        &[]
    }

    /// The rank under the cursor.
    fn rank(&self, _context: &Context) -> Option<u32> {
        None
    }

    /// Turns to what another pane opened.
    fn open(&mut self, _subject: &Subject) {}
}

pub enum Action {
    Open(Subject),
    ShowJob(String),
    Seek { unix_ns: u64 },
}

pub enum Subject {
    Rank(u32),
    Function(Name),
    Metric(Metric),
}

impl Subject {
    /// The pane that shows it.
    pub fn tab(&self) -> Tab {
        match self {
            Self::Rank(_) => Tab::Rank,
            Self::Function(_) => Tab::Histograms,
            Self::Metric(_) => Tab::Timeline,
        }
    }
}

/// `m` and `n` go through the metrics that the job measures, and round.
fn next_metric(current: &Metric, input: Input, context: &Context) -> Metric {
    let mut metrics = measured(context);
    if input != Input::Char('m') {
        metrics.reverse();
    }
    let after = metrics.iter().skip_while(|metric| *metric != current).nth(1);
    after.or(metrics.first()).unwrap_or(current).clone()
}

/// A heat map starts with the MPI share, unless the job has no times.
fn prefer_measured(metric: &mut Metric, context: &Context) {
    if *metric == Metric::MpiShare && context.why_untimed().is_some() {
        *metric = measured(context).into_iter().next().unwrap_or_default();
    }
}

fn measured(context: &Context) -> Vec<Metric> {
    let mut metrics = context.reading.trend.metrics();
    metrics.retain(|it| context.totals.ranks().iter().any(|rank| it.of(rank, None).is_some()));
    metrics
}
