//! What a pane draws from: the shown job, narrowed and scaled as the user asked.

use spc_layout::snapshot::{Snapshot, Unit};

use super::reading::{Job, Reading};
use super::theme::Theme;
use super::widgets::Cell;
use crate::model::interval::Interval;
use crate::model::metric::{Metric, Scale};
use crate::model::trend::Step;
use crate::model::{self, SECOND_NS};
use crate::text;

#[derive(Clone)]
pub struct Context<'a> {
    pub reading: &'a Reading,
    pub job: &'a Job,
    pub theme: Theme,
    /// The one rank that the figures are narrowed to.
    pub only: Option<u32>,
    pub totals: Snapshot,
    pub interval: Option<Interval>,
    wants_rates: bool,
}

impl<'a> Context<'a> {
    /// `None` if there is no job to show.
    pub fn new(reading: &'a Reading, theme: Theme, only: Option<u32>, rates: bool) -> Option<Self> {
        let job = reading.shown.as_deref()?;
        let (totals, interval) = (job.totals.clone(), job.interval.clone());
        let all = Self { reading, job, theme, only: None, totals, interval, wants_rates: rates };
        Some(match only {
            Some(rank) => all.narrowed(rank),
            None => all,
        })
    }

    /// To one rank, if it was seen.
    pub fn narrowed(&self, rank: u32) -> Self {
        let narrow = |job: &Snapshot| {
            let at = job.ranks().binary_search_by_key(&rank, |it| it.identity.rank).ok()?;
            Snapshot::group([job.ranks()[at].clone()]).pop()
        };
        let Some(totals) = narrow(&self.totals) else { return self.clone() };
        let interval = self
            .interval
            .as_ref()
            .and_then(|interval| Some(Interval { change: narrow(&interval.change)?, ..*interval }));
        Self { only: Some(rank), totals, interval, ..*self }
    }

    pub fn without_rates(&self) -> Self {
        Self { wants_rates: false, ..self.clone() }
    }

    fn rates(&self) -> Option<&Interval> {
        self.interval.as_ref().filter(|_| self.wants_rates)
    }

    /// The totals or, for rates, the change over the last interval.
    pub fn figures(&self) -> &Snapshot {
        self.rates().map_or(&self.totals, |interval| &interval.change)
    }

    /// The time that the figures span, if they are a change.
    pub fn seconds(&self) -> Option<f64> {
        self.rates().map(|interval| interval.seconds)
    }

    /// `last 1.00 s` or `whole run`.
    pub fn span(&self) -> String {
        let last =
            |seconds| format!("last {}", text::duration((seconds * SECOND_NS as f64) as u64));
        self.seconds().map_or("whole run".into(), last)
    }

    /// The title of a column of growth.
    pub fn title(&self, title: &str) -> String {
        format!("{title}{}", if self.rates().is_some() { "/s" } else { "" })
    }

    /// A growth taken from the figures, as a total or a rate.
    pub fn growth(&self, unit: &Unit, amount: f64) -> Cell {
        Cell::quantity(unit, amount / self.seconds().unwrap_or(1.0))
    }

    pub fn count(&self, count: u64) -> Cell {
        self.growth(&Unit::Count, count as f64)
    }

    pub fn bytes(&self, bytes: u64) -> Cell {
        self.growth(&Unit::Bytes, bytes as f64)
    }

    pub fn time(&self, ns: u64) -> Cell {
        self.growth(&Unit::Time, ns as f64)
    }

    /// Turns a time summed over ranks into a share of all their time.
    pub fn share_of_time(&self) -> impl Fn(u64) -> Option<f64> + use<> {
        let job = self.figures();
        let (share, ranks) = (model::efficiency::share_of_run(job), job.ranks().len() as f64);
        move |ns| share(ns as f64 / ranks)
    }

    /// A metric of one rank, as a total or a rate.
    pub fn metric(&self, metric: &Metric, rank: u32) -> Option<f64> {
        metric.of(self.figures().rank(rank)?, self.seconds())
    }

    /// The steps of the trend up to the moment on screen, the newest first.
    pub fn past(&self) -> impl Iterator<Item = &'a Step> + use<'a> {
        let now_unix_ns = self.job.totals.taken_unix_ns();
        let steps = self.reading.trend.steps.iter().rev().map(|step| &**step);
        steps.skip_while(move |step| step.end_unix_ns > now_unix_ns)
    }

    /// Why there are no times, if there are none.
    pub fn why_untimed(&self) -> Option<&'static str> {
        let untimed = self.totals.ranks().iter().all(|rank| rank.mpi_ns.is_none());
        untimed.then_some(match self.totals.identity().level {
            Some(_) => "Times, call sites and current calls need SPC_LEVEL=profile.",
            None => "Open MPI's own files hold only counters.",
        })
    }
}

/// A metric's value with its unit.
pub fn metric_text(metric: &Metric, value: f64, is_rate: bool) -> String {
    match metric.scale() {
        Scale::Share => text::percent(value),
        Scale::Growth(unit) if is_rate => format!("{}/s", text::counter_value(&unit, value)),
        Scale::Growth(unit) | Scale::Level(unit) => text::counter_value(&unit, value),
    }
}
