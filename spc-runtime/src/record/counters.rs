//! The application's own counters. Each is a word of the segment, like a built-in one.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use spc_layout::descriptor::Slot;
use spc_layout::word::Word;

use super::SEGMENT;
use crate::sys::biased::BiasedLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Sum,
    Gauge,
    Watermark,
    Timer,
    Histogram,
}

impl Shape {
    /// In the order of their codes in the API.
    pub const ALL: [Self; 5] =
        [Self::Sum, Self::Gauge, Self::Watermark, Self::Timer, Self::Histogram];
}

pub struct Counter {
    pub shape: Shape,
    pub slot: Slot,
    pub edges: Vec<i32>,
    value: &'static Word,
    bins: &'static [Word],
    /// Adds are plain for as long as one thread makes them all.
    bias: BiasedLock,
}

/// Sorted by name.
fn all() -> MutexGuard<'static, Vec<&'static Counter>> {
    static ALL: Mutex<Vec<&Counter>> = Mutex::new(Vec::new());
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn find(name: &str) -> Option<&'static Counter> {
    let all = all();
    all.binary_search_by_key(&name, |counter| &counter.slot.name).ok().map(|index| all[index])
}

impl Counter {
    pub fn register(shape: Shape, slot: Slot, edges: Vec<i32>) -> &'static Self {
        let words = SEGMENT.words();
        let bins = slot.bins.map(|bins| &words[bins.bins_offset / 8..][..=edges.len()]);
        let (value, bins) = (&words[slot.value_offset / 8], bins.unwrap_or_default());
        let bias = BiasedLock::new();
        let counter = &*Box::leak(Box::new(Self { shape, slot, edges, value, bins, bias }));
        let mut all = all();
        let index = all.partition_point(|other| other.slot.name < counter.slot.name);
        all.insert(index, counter);
        counter
    }

    #[inline(always)]
    pub fn add(&self, amount: u64) {
        self.write(
            || self.value.add(amount),
            move || _ = self.value.atomic().fetch_add(amount, Relaxed),
        );
    }

    #[inline(always)]
    pub fn set(&self, level: i64) {
        // The owner's plain add must not straddle another thread's store.
        self.write(|| self.value.set(level as u64), || self.value.set(level as u64));
    }

    #[inline(always)]
    pub fn raise(&self, level: u64) {
        if level > self.value.get() {
            let alone = || self.value.set(level);
            self.write(alone, || _ = self.value.atomic().fetch_max(level, Relaxed));
        }
    }

    #[inline(always)]
    pub fn count_in_bin(&self, value: i64) {
        let bin = self.edges.partition_point(|&edge| i64::from(edge) < value);
        let Some(bin) = self.bins.get(bin) else { return };
        let alone = || {
            bin.add(1);
            self.value.add(1);
        };
        self.write(alone, move || {
            bin.atomic().fetch_add(1, Relaxed);
            self.value.atomic().fetch_add(1, Relaxed);
        });
    }

    /// `shared` is right in any case, and `alone` faster.
    #[inline(always)]
    fn write(&self, alone: impl FnOnce(), shared: impl FnOnce()) {
        if self.bias.lock_as_owner() {
            alone();
            self.bias.unlock();
        } else if self.bias.is_shared() {
            shared();
        } else {
            self.write_as_newcomer(shared);
        }
    }

    #[cold]
    #[inline(never)]
    fn write_as_newcomer(&self, shared: impl FnOnce()) {
        // After a fork the owner may be gone with its flag still raised.
        while !super::is_abandoned() {
            if self.bias.own_or_share() {
                return shared();
            }
            if self.bias.lock_as_owner() {
                shared();
                return self.bias.unlock();
            }
        }
    }
}
