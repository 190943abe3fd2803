//! Pairs sends with receives. Between two ranks, on one communicator and with one tag, MPI gives the
//! n-th message that was sent to the n-th receive that was posted.

use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hash};

use anyhow::Result;
use foldhash::HashMap;
use spc_layout::trace::{Event, Origin, TraceFile};

use super::Reader;

fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// One end of a message.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct End {
    /// A hash of what must match and of the epoch. Its lowest bit says that this is the receive.
    side: u64,
    order: u64,
}

impl End {
    fn channel(self) -> u64 {
        self.side >> 1
    }
}

/// Finds the ends among one thread's events.
pub struct Ends<'a> {
    origin: &'a Origin,
    epoch: u32,
}

impl<'a> Ends<'a> {
    pub fn new(origin: &'a Origin) -> Self {
        Self { origin, epoch: 0 }
    }

    pub fn of(&mut self, event: Event) -> Option<End> {
        let (message, ranks, is_receive) = match event {
            Event::Send(message) => (message, [self.origin.rank, message.peer], false),
            Event::Receive(message) => (message, [message.peer, self.origin.rank], true),
            Event::Pause(epoch) => {
                self.epoch = epoch;
                return None;
            }
            _ => return None,
        };
        let channel = hash((ranks, message.communicator, message.tag, self.epoch));
        Some(End { side: channel << 1 | u64::from(is_receive), order: message.order })
    }

    /// Whether earlier messages may be missing.
    pub fn is_doubtful(&self) -> bool {
        self.epoch > 0 || self.origin.filtered
    }
}

/// Sends less receives, of the doubtful channels where these differ. Counting says nothing there.
#[derive(Default)]
pub struct Imbalances(HashMap<u64, i32>);

impl Imbalances {
    pub fn add(&mut self, end: End) {
        let step = if end.side & 1 == 0 { 1 } else { -1 };
        match self.0.entry(end.channel()) {
            Entry::Occupied(entry) if *entry.get() == -step => _ = entry.remove(),
            entry => {
                let balance = entry.or_default();
                *balance = balance.wrapping_add(step);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The ends of one rank, sorted.
pub struct Arrows<'a> {
    ends: Vec<End>,
    /// By side: where its ends start, and where the next one is if they come in order.
    places: HashMap<u64, [usize; 2]>,
    imbalances: &'a Imbalances,
}

impl<'a> Arrows<'a> {
    pub fn read(rank: &[TraceFile], imbalances: &'a Imbalances, reader: &Reader) -> Result<Self> {
        let mut ends = Vec::new();
        for file in rank {
            let mut finder = Ends::new(&file.origin);
            reader.each(file, |_, event, _| {
                ends.extend(finder.of(event));
                Ok(())
            })?;
        }
        ends.sort_unstable();
        Ok(Self { ends, places: HashMap::default(), imbalances })
    }

    /// The same for both ends of a message, and never 0.
    pub fn id(&mut self, end: End) -> Option<u64> {
        let find_first = || [self.ends.partition_point(|other| other.side < end.side); 2];
        let [first, next] = self.places.entry(end.side).or_insert_with(find_first);
        let is_next = self.ends.get(*next) == Some(&end);
        let at = if is_next { *next } else { self.ends.binary_search(&end).ok()? };
        *next = at + 1;
        let nth = at - *first;
        (!self.imbalances.0.contains_key(&end.channel())).then(|| hash((end.channel(), nth)).max(1))
    }
}
