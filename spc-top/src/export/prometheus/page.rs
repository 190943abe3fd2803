//! Prometheus's text format, version 0.0.4. It wants the series of a metric in one block, so a
//! page collects them by metric, from any number of jobs.

use std::collections::BTreeMap;
use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use spc_layout::snapshot::Histogram;

use crate::model::distribution::Distribution;
use crate::model::seconds;

pub struct Metric {
    pub name: &'static str,
    /// `counter`, `gauge` or `histogram`.
    pub kind: &'static str,
    pub help: &'static str,
}

/// Escaped pairs with commas between them.
#[derive(Clone, Default)]
pub struct Labels(String);

impl Labels {
    pub fn with(&self, name: &str, value: impl Display) -> Self {
        let comma = if self.0.is_empty() { "" } else { "," };
        let mut text = format!("{}{comma}{name}=\"", self.0);
        for character in value.to_string().chars() {
            match character {
                '\\' | '"' => text.extend(['\\', character]),
                '\n' => text.push_str("\\n"),
                // Prometheus's lexer takes it for the end of the input.
                '\0' => text.push(char::REPLACEMENT_CHARACTER),
                _ => text.push(character),
            }
        }
        Self(text + "\"")
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Page {
    families: BTreeMap<String, Family>,
}

#[derive(Default, Serialize, Deserialize)]
struct Family {
    heading: String,
    series: String,
}

/// The times of the last page. One that includes a call in progress can step back a little, which
/// Prometheus would take for a restart from zero, and so for a huge rate.
#[derive(Default)]
pub struct Floors {
    earlier: HashMap<(&'static str, String), u64>,
    latest: HashMap<(&'static str, String), u64>,
}

impl Floors {
    /// Forgets the series that were not on the page that has just been written.
    pub fn turn_page(&mut self) {
        self.earlier = std::mem::take(&mut self.latest);
    }

    /// `ns` in seconds, or the series's last value if that was higher.
    pub fn seconds(&mut self, metric: &Metric, labels: &Labels, ns: u64) -> f64 {
        let key = (metric.name, labels.0.clone());
        let ns = self.earlier.get(&key).map_or(ns, |&floor| floor.max(ns));
        self.latest.insert(key, ns);
        seconds(ns)
    }
}

impl Page {
    pub fn put(&mut self, metric: &Metric, labels: &Labels, value: impl Display) {
        self.line(metric, "", labels, value);
    }

    /// `edges` are edges of [`Histogram`]'s buckets, and `unit` turns one into the metric's unit.
    pub fn histogram(
        &mut self,
        metric: &Metric,
        labels: &Labels,
        events: &Distribution,
        (edges, unit): (impl Iterator<Item = u64>, impl Fn(u64) -> f64),
        sum: impl Display,
    ) {
        for edge in edges {
            debug_assert_eq!(Histogram::upper_edge(Histogram::bucket_of(edge)), Some(edge));
            self.line(metric, "_bucket", &labels.with("le", unit(edge)), events.events_up_to(edge));
        }
        self.line(metric, "_bucket", &labels.with("le", "+Inf"), events.events());
        self.line(metric, "_sum", labels, sum);
        self.line(metric, "_count", labels, events.events());
    }

    fn line(&mut self, metric: &Metric, suffix: &str, labels: &Labels, value: impl Display) {
        let Metric { name, kind, help } = metric;
        let family = match self.families.get_mut(*name) {
            Some(family) => family,
            None => self.families.entry(name.to_string()).or_insert(Family {
                heading: format!("# HELP {name} {help}\n# TYPE {name} {kind}\n"),
                series: String::new(),
            }),
        };
        let (open, close) = if labels.0.is_empty() { ("", "") } else { ("{", "}") };
        writeln!(family.series, "{name}{suffix}{open}{}{close} {value}", labels.0)
            .expect("a string takes any text");
    }

    pub fn append(&mut self, other: &Page) {
        for (name, more) in &other.families {
            let family = self.families.entry(name.clone()).or_default();
            family.heading.clone_from(&more.heading);
            family.series.push_str(&more.series);
        }
    }

    pub fn series_bytes(&self) -> usize {
        self.families.values().map(|family| family.series.len()).sum()
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let parts = self.families.values().flat_map(|family| [&family.heading, &family.series]);
        parts.into_iter().try_for_each(|part| out.write_all(part.as_bytes()))
    }
}
