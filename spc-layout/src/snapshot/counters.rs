//! Named counters. Ranks of a job share one catalog of names and hold only the values.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Name;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    /// Left out of the encoding, so that a recording can store it once for all ranks.
    #[serde(skip)]
    pub catalog: Arc<Catalog>,
    /// For each counter of the catalog in turn: its value, then its bins.
    pub words: Vec<u64>,
}

impl Counters {
    pub fn iter(&self) -> impl Iterator<Item = Counter<'_>> {
        let mut rest = self.words.as_slice();
        self.catalog.specs.iter().map_while(move |spec| {
            let (&value, tail) = rest.split_first()?;
            let (bins, tail) = tail.split_at_checked(spec.bin_count())?;
            rest = tail;
            Some(Counter { spec, value, bins })
        })
    }

    pub fn get(&self, name: &str) -> Option<Counter<'_>> {
        self.iter().find(|counter| &*counter.spec.name == name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counter<'a> {
    pub spec: &'a CounterSpec,
    /// In nanoseconds if the unit is [`Unit::Time`]. With bins, the number of events. A
    /// [`Kind::Gauge`] may be negative: read it as `i64`.
    pub value: u64,
    pub bins: &'a [u64],
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Catalog {
    pub specs: Vec<CounterSpec>,
    pub unavailable: Vec<Unavailable>,
}

impl Catalog {
    /// Why a counter that exists elsewhere has no value here.
    pub fn why_unavailable(&self, name: &str) -> Option<&str> {
        let group = self
            .unavailable
            .iter()
            .find(|group| group.names.iter().any(|n| n.eq_ignore_ascii_case(name)))?;
        Some(&group.reason)
    }
}

/// Counters that cannot be measured in this run, for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Unavailable {
    pub reason: String,
    pub names: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CounterSpec {
    pub name: Name,
    pub kind: Kind,
    pub unit: Unit,
    /// How events are sorted into bins, if the counter has any.
    pub rules: Option<Rules>,
}

impl CounterSpec {
    pub fn bin_count(&self) -> usize {
        match &self.rules {
            None => 0,
            Some(Rules::Range { edges }) => edges.len() + 1,
            Some(Rules::Collective { .. }) => 4,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    /// Only grows, so it has a rate. A timer is a sum whose unit is time.
    Sum,
    /// A current level, which rises and falls.
    Gauge,
    /// The highest that a level has been. Over ranks it takes the maximum, not the sum.
    Watermark,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Unit {
    Count,
    Bytes,
    /// Cycles in a rank's files, nanoseconds in a snapshot.
    Time,
    /// The application's own.
    Other(Name),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Rules {
    /// A bin for each inclusive upper edge, then one for everything larger.
    Range { edges: Vec<i32> },
    /// Four bins: small message on a small communicator, small on large, large on small, large
    /// on large. A size equal to its edge is small.
    Collective { message_edge: i32, communicator_edge: i32 },
}
