//! The classic block: the first 8 KiB of a data file, in Open MPI's SPC format.
//!
//! ```text
//! word 0                                                                           word 1023
//! | call counts | traffic, watermarks | timers | added values ->     <- rules and bins | sizes |
//! ```
//!
//! The i-th listed counter is word i. What every level has comes first, so the positions of the
//! built-in counters are constants although the list differs between levels.

use quick_xml::escape::escape;

use crate::catalog::{self, CALLS};
use crate::descriptor::{BinSlots, CounterList, Shape, Slot};
use crate::segment::{Segment, TABLES, TableKind};
use crate::snapshot::{Kind, Level, Name, Rules, Unavailable, Unit};

pub const BYTES: usize = 8192;
pub const WORDS: usize = BYTES / 8;

macro_rules! positions {
    ($list:ident from $first:expr; $($position:ident = $name:literal,)*) => {
        const $list: &[&str] = &[$($name),*];
        positions!(@each $first; $($position)*);
    };
    (@each $at:expr;) => {};
    (@each $at:expr; $position:ident $($rest:ident)*) => {
        pub const $position: usize = $at;
        positions!(@each $position + 1; $($rest)*);
    };
}

positions! {
    COUNTED from CALLS.len();
    BYTES_RECEIVED = "OMPI_SPC_BYTES_RECEIVED_USER",
    BYTES_SENT = "OMPI_SPC_BYTES_SENT_USER",
    BYTES_PUT = "OMPI_SPC_BYTES_PUT",
    BYTES_GET = "OMPI_SPC_BYTES_GET",
    UNSIZED_RECEIVES = "SPC_UNSIZED_RECEIVES",
    POSTED_RECEIVES = "SPC_POSTED_RECEIVES",
    MAX_POSTED_RECEIVES = "SPC_MAX_POSTED_RECEIVES",
    LAST_MESSAGE_SIZE = "SPC_LAST_MESSAGE_SIZE",
    MAX_MESSAGE_SIZE = "SPC_MAX_MESSAGE_SIZE",
}

pub const MESSAGES_SENT: usize = MAX_MESSAGE_SIZE + 1;

positions! {
    TIMED from MESSAGES_SENT + 1;
    MPI_TIME = "SPC_MPI_TIME",
    LAST_CALL_TIME = "SPC_LAST_CALL_TIME",
    MAX_CALL_TIME = "SPC_MAX_CALL_TIME",
}

/// The most edges that `OMPI_SPC_P2P_MESSAGE_SIZE` may have, and the word of its first bin.
pub const MAX_SIZE_EDGES: usize = 31;
pub const SIZE_BINS: usize = WORDS - (MAX_SIZE_EDGES + 1);

/// The position in [`CALLS`] of the one function that is counted but not timed.
pub const WTIME: usize = catalog::call_index("MPI_Wtime").unwrap();

/// The word of the timer of the function at this position in [`CALLS`].
pub const fn timer(call: usize) -> usize {
    MAX_CALL_TIME + 1 + call - (call > WTIME) as usize
}

/// The application's share of the block. Built-in counters that come later need the rest.
const OWN_WORDS: usize = 256;

/// Lays counters out in a segment's classic block, and lists them for the descriptor.
pub struct Block<'a> {
    segment: &'a Segment,
    list: CounterList,
    /// The lowest word that rules and bins take.
    floor: usize,
    /// How many counters lie in the block, and how many of its words are the application's.
    values: usize,
    own_words: usize,
}

impl<'a> Block<'a> {
    /// With the counters that every MPI has at `level`. Edges past [`MAX_SIZE_EDGES`] are dropped.
    pub fn new(segment: &'a Segment, level: Level, size_edges: &[i32]) -> Self {
        let edges = size_edges[..size_edges.len().min(MAX_SIZE_EDGES)].to_vec();
        let floor = SIZE_BINS + edges.len() + 1;
        let mut block =
            Self { segment, list: CounterList::default(), floor, values: 0, own_words: 0 };
        let counts = CALLS.iter().map(|call| ["OMPI_SPC_", call].concat());
        for name in counts.chain(COUNTED.iter().map(|name| name.to_string())) {
            block.add_built_in(&name, None);
        }
        block.add_built_in("OMPI_SPC_P2P_MESSAGE_SIZE", Some(&Rules::Range { edges }));

        let timed_calls = CALLS.iter().filter(|&&call| call != CALLS[WTIME]);
        let timers = TIMED.iter().map(|name| name.to_string());
        let timers = timers.chain(timed_calls.map(|call| catalog::timer_name(call)));
        if level >= Level::Profile {
            timers.for_each(|name| _ = block.add_built_in(&name, None));
        } else {
            block.mark_unavailable("level counts reads no clock; set SPC_LEVEL=profile", timers);
        }
        block
    }

    /// Adds a counter of the [`catalog`].
    pub fn add_built_in(&mut self, name: &str, rules: Option<&Rules>) -> Option<&Slot> {
        let (kind, unit) = catalog::kind_and_unit(name);
        self.add(name.into(), kind, unit, rules)
    }

    /// Gives a counter the next word, and room for its bins. `None` if the block is full.
    pub fn add(
        &mut self,
        name: Name,
        kind: Kind,
        unit: Unit,
        rules: Option<&Rules>,
    ) -> Option<&Slot> {
        let encoded = Encoded::new(rules);
        let position = self.values;
        self.floor = self.floor.checked_sub(encoded.words()).filter(|&floor| floor > position)?;
        self.values += 1;
        self.place(name, kind, unit, position, self.floor, &encoded)
    }

    /// Adds a counter of the application's. Past their share of the block, or with a name or unit
    /// too long for its lines, they go to the `values` table. `None` if that is full too.
    pub fn add_own(
        &mut self,
        name: Name,
        kind: Kind,
        unit: Unit,
        rules: Option<&Rules>,
    ) -> Option<&Slot> {
        let encoded = Encoded::new(rules);
        let words = 1 + encoded.words();
        let fits_lines = escape(&*name).len() <= 100
            && !matches!(&unit, Unit::Other(unit) if escape(&**unit).len() > 60);
        if fits_lines && self.own_words + words <= OWN_WORDS && self.values + words <= self.floor {
            self.own_words += words;
            return self.add(name, kind, unit, rules);
        }
        let table = Some(self.segment.values()).filter(|table| table.room() >= words)?;
        let position = TABLES[TableKind::Values as usize].offset / 8 + table.used.get() as usize;
        table.used.add(words as u64);
        self.place(name, kind, unit, position, position + 1, &encoded)
    }

    /// `value` and `rules` are words of the segment. The bins follow the rules.
    fn place(
        &mut self,
        name: Name,
        kind: Kind,
        unit: Unit,
        value: usize,
        rules: usize,
        encoded: &Encoded,
    ) -> Option<&Slot> {
        for (word, numbers) in self.segment.words()[rules..].iter().zip(encoded.numbers.chunks(2)) {
            word.set(bytemuck::cast([numbers[0], numbers.get(1).copied().unwrap_or(0)]));
        }
        let (rules_offset, bins_offset) = (rules * 8, (rules + encoded.rule_words()) * 8);
        let bins = encoded.shape.map(|shape| BinSlots { shape, rules_offset, bins_offset });
        self.list.slots.push(Slot { name, kind, unit, value_offset: value * 8, bins });
        self.list.slots.last()
    }

    pub fn mark_unavailable(&mut self, reason: &str, names: impl IntoIterator<Item = String>) {
        let names: Vec<_> = names.into_iter().map(Name::from).collect();
        if !names.is_empty() {
            self.list.unavailable.push(Unavailable { reason: reason.to_owned(), names });
        }
    }

    pub fn list(&self) -> &CounterList {
        &self.list
    }
}

/// Rules as the data file holds them. The first number is the count of bins.
struct Encoded {
    shape: Option<Shape>,
    numbers: Vec<i32>,
}

impl Encoded {
    fn new(rules: Option<&Rules>) -> Self {
        let (shape, numbers) = match rules {
            None => (None, Vec::new()),
            Some(Rules::Range { edges }) => {
                (Some(Shape::Range), [&[edges.len() as i32 + 1], &edges[..]].concat())
            }
            Some(&Rules::Collective { message_edge, communicator_edge }) => {
                (Some(Shape::Collective), vec![4, message_edge, communicator_edge, 0])
            }
        };
        Self { shape, numbers }
    }

    fn rule_words(&self) -> usize {
        self.numbers.len().div_ceil(2)
    }

    /// With the bins.
    fn words(&self) -> usize {
        self.rule_words() + self.numbers.first().map_or(0, |&count| count as usize)
    }
}
