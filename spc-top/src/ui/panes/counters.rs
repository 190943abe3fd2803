//! Named counters, the application's own among them, with their meaning and bins.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use spc_layout::catalog;
use spc_layout::snapshot::{CounterSpec, Kind, Name, Unit};

use super::{Action, Hint, Pane, Subject};
use crate::model::counters::{self, CounterTotal};
use crate::model::metric::{Metric, value_unit};
use crate::text;
use crate::ui::context::Context;
use crate::ui::theme;
use crate::ui::widgets::{self, Cell, Sheet, Table, chart, heading, rows, split_off_bottom};

#[derive(Default)]
pub struct Counters {
    table: Table,
    details: Vec<Detail>,
}

struct Detail {
    name: Name,
    /// Its exact value, or why it has none.
    value: String,
    spec: Option<CounterSpec>,
    bins: Vec<u64>,
}

struct Row<'a> {
    name: &'a Name,
    /// `Err` is the reason why it is unavailable.
    total: Result<&'a CounterTotal<'a>, &'a str>,
    change: Option<&'a CounterTotal<'a>>,
}

impl Pane for Counters {
    fn update(&mut self, context: &Context) {
        let totals = counters::totals(&context.totals);
        let changes = context.interval.as_ref().map(|it| counters::totals(&it.change));
        let changes: HashMap<_, _> =
            changes.iter().flatten().map(|it| (&it.spec.name, it)).collect();
        let rows = rows_of(&totals, &changes, context);
        let rate = |row: &Row| {
            let change = row.change.filter(|change| change.spec.kind == Kind::Sum)?;
            let rate = context.interval.as_ref()?.per_second(change.sum as f64);
            Some(Cell::quantity(value_unit(change.spec), rate))
        };
        let many = context.totals.ranks().len() > 1;
        let over_ranks = |part: fn(&CounterTotal) -> f64| {
            move |row: &Row| match shown(row, context) {
                _ if !many => Cell::text(""),
                None => Cell::absent(),
                Some(it) if it.spec.kind == Kind::Sum => {
                    context.growth(value_unit(it.spec), part(it))
                }
                Some(it) => Cell::quantity(value_unit(it.spec), part(it)),
            }
        };
        let sheet = Sheet::of(&rows, |row| row.name.clone())
            .column("Counter", 0, |row| {
                Cell::text(row.name).styled(if row.total.is_ok() {
                    theme::PLAIN
                } else {
                    theme::FAINT
                })
            })
            .steady(42)
            .column("Value", 0, |row| match row.total {
                Ok(total) => Cell::quantity(value_unit(total.spec), total.value() as f64),
                Err(_) => Cell { text: "unavailable".into(), ..Cell::absent() },
            })
            .column("Per second", 0, |row| match context.interval {
                Some(_) => rate(row).into(),
                None => Cell::text(""),
            })
            .column("History", 1, |row| match row.total {
                Ok(total) => Cell::trend(Metric::Counter(total.spec.clone()), context.only),
                Err(_) => Cell::text(""),
            })
            .column(context.title("Min"), 3, over_ranks(|it| it.min as f64))
            .column(context.title("Mean"), 4, over_ranks(|it| it.mean()))
            .column(context.title("Max"), 2, over_ranks(|it| it.max as f64))
            .column("At rank", 4, |row| match shown(row, context) {
                _ if !many => Cell::text(""),
                total => {
                    total.filter(|it| it.max > it.min).map(|it| Cell::exact(it.max_rank)).into()
                }
            })
            .column("Meaning", 5, |row| {
                Cell::text(catalog::meaning(row.name).unwrap_or_default()).styled(theme::FAINT)
            });
        self.table.fill(sheet.build());
        self.details = rows.iter().map(|row| detail(row, context)).collect();
    }

    fn caption(&self, context: &Context) -> String {
        format!("Counters · spread and bins: {}", context.span())
    }

    fn draw(&mut self, context: &Context, area: Rect, buffer: &mut Buffer) {
        let detail = self.table.selected().map(|row| &self.details[row]);
        let room = (usize::from(area.height) / 2).saturating_sub(3);
        let bins =
            detail.and_then(|it| Some(chart::counter_bins(it.spec.as_ref()?, &it.bins, room)));
        let bins = bins.unwrap_or_default();
        let (area, below) = split_off_bottom(area, 3 + bins.len().max(1));
        self.table.draw("This job has no counters.", context, area, buffer);
        let Some(detail) = detail else { return };
        let below = heading(&detail.name, below, buffer);
        let meaning = catalog::meaning(&detail.name).map(|meaning| meaning + ". ");
        let words = meaning.unwrap_or_default() + &detail.value;
        let style = if detail.spec.is_some() { theme::PLAIN } else { theme::WARNING };
        widgets::paragraph(
            &words,
            style,
            rows(below, 0, if bins.is_empty() { 3 } else { 2 }),
            buffer,
        );
        chart::bars(&bins, rows(below, 2, usize::MAX), buffer);
    }

    fn opened(&self) -> Option<Action> {
        let spec = self.details[self.table.selected()?].spec.clone()?;
        Some(Action::Open(Subject::Metric(Metric::Counter(spec))))
    }

    fn table(&mut self) -> Option<&mut Table> {
        Some(&mut self.table)
    }

    fn hints(&self) -> &'static [Hint] {
        &[("Enter", "timeline")]
    }
}

/// The application's own come first, then those that have counted, and the unavailable last.
fn rows_of<'a>(
    totals: &'a [CounterTotal],
    changes: &HashMap<&Name, &'a CounterTotal>,
    context: &'a Context,
) -> Vec<Row<'a>> {
    let mut rows: Vec<_> = totals
        .iter()
        .map(|total| {
            let name = &total.spec.name;
            Row { name, total: Ok(total), change: changes.get(name).copied() }
        })
        .collect();
    rows.sort_by_key(|row| {
        let built_in = spc_layout::catalog::is_built_in(row.name);
        (built_in, built_in && row.total.is_ok_and(|total| (total.min, total.max) == (0, 0)))
    });
    let mut listed: HashSet<_> = rows.iter().map(|row| row.name).collect();
    let mut catalogs = HashSet::new();
    let ranks = context.totals.ranks().iter().map(|rank| &rank.counters.catalog);
    for group in ranks.filter(|it| catalogs.insert(Arc::as_ptr(it))).flat_map(|it| &it.unavailable)
    {
        let names = group.names.iter().filter(|name| listed.insert(name));
        rows.extend(names.map(|name| Row { name, total: Err(&group.reason), change: None }));
    }
    rows
}

fn shown<'a>(row: &Row<'a>, context: &Context) -> Option<&'a CounterTotal<'a>> {
    if context.seconds().is_some() { row.change } else { row.total.ok() }
}

fn detail(row: &Row, context: &Context) -> Detail {
    let value = match row.total {
        Err(reason) => format!("Unavailable: {reason}."),
        Ok(total) => {
            let how = match total.spec.kind {
                Kind::Sum => "Sum",
                Kind::Gauge => "Current level, summed",
                Kind::Watermark => "Highest level",
            };
            let unit = match &total.spec.unit {
                _ if total.spec.rules.is_some() => " events".into(),
                Unit::Count => String::new(),
                Unit::Bytes => " bytes".into(),
                Unit::Time => " ns".into(),
                Unit::Other(unit) => format!(" {unit}"),
            };
            format!("{how} over {}: {}{unit}.", text::counted(total.ranks, "rank"), total.value())
        }
    };
    Detail {
        name: row.name.clone(),
        value,
        spec: row.total.ok().map(|total| total.spec.clone()),
        bins: shown(row, context).map(|total| total.bins.clone()).unwrap_or_default(),
    }
}
