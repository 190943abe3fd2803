//! The counters of this process as one list, which only grows.

use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

use spc_layout::catalog;
use spc_layout::classic::{self as at, Block};
use spc_layout::descriptor::Slot;
use spc_layout::snapshot::{Kind, Level, Name, Unit};
use spc_layout::word::Word;

use super::codes::Class;
use super::mirror;
use crate::config::SETTINGS;
use crate::mpi::open_mpi;
use crate::record::SEGMENT;
use crate::record::watermark::{self, Watermark};

#[derive(Clone)]
pub struct Variable {
    pub name: Name,
    pub kind: Kind,
    pub unit: Unit,
    pub source: Source,
}

#[derive(Clone, Copy)]
pub enum Source {
    /// A word of the segment, and the word and number of its bins.
    Words { position: usize, bins: Option<(usize, usize)> },
    /// The descriptor's path, which is text.
    Descriptor,
}

/// Empty while there is no descriptor.
pub static DESCRIPTOR: OnceLock<Vec<u8>> = OnceLock::new();

/// Open MPI 4's example program asks for these two by older names.
pub const ALIASES: [(&str, usize); 2] =
    [("OMPI_BYTES_SENT_USER", at::BYTES_SENT), ("OMPI_BYTES_RECEIVED_USER", at::BYTES_RECEIVED)];

/// What every MPI has is there from the start, since a tool may look before `MPI_Init`.
fn list() -> MutexGuard<'static, Vec<&'static Variable>> {
    static LIST: LazyLock<Mutex<Vec<&'static Variable>>> = LazyLock::new(|| {
        let block = Block::new(&SEGMENT, SETTINGS.level, &SETTINGS.size_edges);
        let others = ALIASES
            .map(|(name, position)| (name, Source::Words { position, bins: None }))
            .into_iter()
            .chain([("OMPI_SPC_XML_FILE", Source::Descriptor)])
            .map(|(name, source)| {
                let (kind, unit) = catalog::kind_and_unit(name);
                Variable { name: name.into(), kind, unit, source }
            });
        let all = block.list().slots.iter().map(Variable::of).chain(others);
        Mutex::new(all.collect::<Vec<_>>().leak().iter().collect())
    });
    LIST.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The counters that came later, the application's among them. They wait here, so that a process
/// that never uses the list doesn't build it.
static ADDED: Mutex<Vec<Variable>> = Mutex::new(Vec::new());

pub fn add(slots: &[Slot]) {
    let added = slots.iter().map(Variable::of);
    ADDED.lock().unwrap_or_else(PoisonError::into_inner).extend(added);
}

/// The variables from position `first` on.
pub fn since(first: usize) -> Vec<&'static Variable> {
    let mut list = list();
    let added = std::mem::take(&mut *ADDED.lock().unwrap_or_else(PoisonError::into_inner));
    list.extend(added.leak().iter());
    list.get(first..).unwrap_or_default().to_vec()
}

impl Variable {
    fn of(slot: &Slot) -> Self {
        // The rules start with the number of bins.
        let count = |rules_offset: usize| {
            bytemuck::cast::<u64, [u32; 2]>(SEGMENT.words()[rules_offset / 8].get())[0] as usize
        };
        let bins = slot.bins.map(|bins| (bins.bins_offset / 8, count(bins.rules_offset)));
        let source = Source::Words { position: slot.value_offset / 8, bins };
        Self { name: slot.name.clone(), kind: slot.kind, unit: slot.unit.clone(), source }
    }

    pub fn class(&self) -> Class {
        match (self.source, self.kind, &self.unit) {
            (Source::Descriptor, ..) => Class::Generic,
            (_, Kind::Gauge, _) => Class::Level,
            (_, Kind::Watermark, _) => Class::HighWatermark,
            (_, Kind::Sum, Unit::Time) => Class::Timer,
            (_, Kind::Sum, Unit::Count) => Class::Counter,
            (_, Kind::Sum, _) => Class::Aggregate,
        }
    }

    pub fn description(&self) -> String {
        let meaning = match self.source {
            Source::Descriptor => return "The path of this rank's descriptor".into(),
            Source::Words { .. } => catalog::meaning(&self.name)
                .or_else(|| catalog::meaning(&self.name.replace("OMPI_", "OMPI_SPC_")))
                .unwrap_or_else(|| self.name.to_string()),
        };
        if self.unit == Unit::Time { meaning + ", in microseconds" } else { meaning }
    }

    /// The counter's own value: with bins, its number of events. Times are in cycles.
    pub fn total(&self) -> u64 {
        match self.source {
            Source::Words { position, .. } => SEGMENT.words()[position].get(),
            Source::Descriptor => 0,
        }
    }

    /// Appends what a pvar shows of it: the bins if there are any, else the total.
    pub fn sample(&self, values: &mut Vec<u64>) {
        match self.source {
            Source::Words { bins: Some((first, count)), .. } => {
                values.extend(SEGMENT.words()[first..first + count].iter().map(Word::get));
            }
            Source::Words { position, bins: None } => {
                mirror::refresh_for(position);
                values.push(self.total());
            }
            Source::Descriptor => {}
        }
    }

    /// The level behind a watermark, where we follow that ourselves.
    pub fn watermark(&self) -> Option<Watermark> {
        let Source::Words { position, .. } = self.source else { return None };
        // Without timers, the word of a timer's watermark may be another counter's.
        let timed = (SETTINGS.level >= Level::Profile).then_some(watermark::CALL_TIME);
        let others = [timed, open_mpi::queue_watermark()].into_iter().flatten();
        let mut all =
            [watermark::POSTED_RECEIVES, watermark::MESSAGE_SIZE].into_iter().chain(others);
        all.find(|watermark| watermark.highest == position)
    }

    /// A stored value in the unit of the tool interface, which has times in microseconds.
    pub fn outward(&self, value: u64) -> u64 {
        (u128::from(value) * 1_000_000 / self.per_million()) as u64
    }

    /// The least stored value that reads as `value`.
    pub fn inward(&self, value: u64) -> u64 {
        (u128::from(value) * self.per_million()).div_ceil(1_000_000) as u64
    }

    fn per_million(&self) -> u128 {
        let hz = if self.unit == Unit::Time { SEGMENT.header.hz.get() } else { 0 };
        hz.max(1_000_000).into()
    }
}
