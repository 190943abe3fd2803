//! Gauges, sparklines and bar charts.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use spc_layout::snapshot::{CounterSpec, Rules, Unit};

use super::{columns, put, put_right, rows};
use crate::model::metric::{Metric, Scale};
use crate::model::spread::total;
use crate::text;
use crate::ui::context::Context;
use crate::ui::theme;

/// Stop short of a full block, so that the rows of a table do not run together.
const LEVELS: [char; 7] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇'];

/// A share of the area's width, on a track that shows the rest.
pub fn gauge(share: f64, area: Rect, buffer: &mut Buffer) {
    let filled = (share.clamp(0.0, 1.0) * f64::from(area.width)).round() as usize;
    put(&"·".repeat(area.width.into()), theme::FAINT, area, buffer);
    put(&"■".repeat(filled), theme::ACCENT, area, buffer);
}

/// The recent past of one rank, or of the mean over ranks, the oldest first. Shares
/// are drawn out of 100%, and anything else out of its highest value.
pub fn sparkline(
    context: &Context,
    metric: &Metric,
    rank: Option<u32>,
    area: Rect,
    buffer: &mut Buffer,
) {
    let values = context.past().take(area.width.into()).map(|step| match rank {
        Some(rank) => step.of_rank(metric, rank),
        None => step.mean(metric),
    });
    let values: Vec<_> = values.collect();
    let least_top = if metric.scale() == Scale::Share { 1.0 } else { f64::MIN_POSITIVE };
    let top = values.iter().flatten().fold(least_top, |top, value| value.max(top));
    for (column, value) in area.columns().zip(values.into_iter().rev()) {
        let Some(value) = value else { continue };
        let level = LEVELS[(value / top * (LEVELS.len() - 1) as f64).round() as usize];
        let style = if value > 0.0 { theme::ACCENT } else { theme::FAINT };
        put(level.encode_utf8(&mut [0; 4]), style, column, buffer);
    }
}

/// A labelled bar for each bin, with its count and its share of all.
pub fn bars(bins: &[(String, u64)], area: Rect, buffer: &mut Buffer) {
    const FIGURES: usize = 15;
    let label_width = bins.iter().map(|(label, _)| text::width(label)).max().unwrap_or(0);
    let most = bins.iter().map(|bin| bin.1).max().unwrap_or(0).max(1) as f64;
    let all = total(bins.iter().map(|bin| bin.1)).max(1) as f64;
    for (row, &(ref label, count)) in bins.iter().enumerate() {
        let (row, count) = (rows(area, row, 1), count as f64);
        let style = if count == 0.0 { theme::FAINT } else { theme::PLAIN };
        put_right(label, style, columns(row, 0, label_width), buffer);
        let figures = format!("  {:>5} {:>6}", text::count(count), text::percent(count / all));
        put(&figures, style, columns(row, label_width, FIGURES), buffer);
        let bar = columns(row, label_width + FIGURES, usize::MAX);
        let length = (count / most * f64::from(bar.width)).ceil() as usize;
        put(&"■".repeat(length), theme::ACCENT, bar, buffer);
    }
}

/// Adds neighbouring bins together until there are at most `most`. A bin is given by its
/// inclusive upper edge, which the last may lack.
pub fn by_edges(bins: &[(Option<String>, u64)], most: usize) -> Vec<(String, u64)> {
    let mut below = None;
    let merged = bins.chunks(bins.len().div_ceil(most.max(1)).max(1)).map(|bins| {
        let label = match (&bins[bins.len() - 1].0, below) {
            (Some(edge), _) => format!("<= {edge}"),
            (None, Some(below)) => format!("> {below}"),
            (None, None) => "any".into(),
        };
        below = bins[bins.len() - 1].0.as_ref();
        (label, total(bins.iter().map(|bin| bin.1)))
    });
    merged.collect()
}

/// A counter's bins with their edges, in at most `most` rows if they are a range.
pub fn counter_bins(spec: &CounterSpec, counts: &[u64], most: usize) -> Vec<(String, u64)> {
    let counts = counts.iter().copied();
    match &spec.rules {
        None => Vec::new(),
        Some(Rules::Range { edges }) => {
            // With bins the counter itself counts events, so only its name tells what was sorted.
            let unit = if spec.name.ends_with("MESSAGE_SIZE") { &Unit::Bytes } else { &spec.unit };
            let edges = edges.iter().map(|&edge| Some(text::counter_value(unit, edge.into())));
            by_edges(&edges.chain([None]).zip(counts).collect::<Vec<_>>(), most)
        }
        &Some(Rules::Collective { message_edge, communicator_edge }) => {
            let bytes = text::bytes(message_edge.into());
            let sides = [("<=", "<="), ("<=", " >"), (" >", "<="), (" >", " >")];
            let label =
                |(size, ranks)| format!("{size} {bytes}, {ranks} {communicator_edge} ranks");
            sides.into_iter().map(label).zip(counts).collect()
        }
    }
}
