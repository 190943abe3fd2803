//! The panes, one a file, and what they have in common.

mod algorithms;
mod counters;
mod functions;
mod grid;
mod histograms;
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

/// `m` and `n` go through a list of metrics, and round.
fn next_metric(metrics: &[Metric], current: &Metric, input: Input) -> Metric {
    let at = metrics.iter().position(|metric| metric == current).unwrap_or(0);
    let step = if input == Input::Char('m') { 1 } else { metrics.len() - 1 };
    metrics[(at + step) % metrics.len()].clone()
}
