//! The one type that a data file is made of.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A native 64-bit integer that another process may read at any moment.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct Word(AtomicU64);

impl Word {
    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    /// A plain add, for a word that one thread at a time writes.
    #[inline(always)]
    pub fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }

    /// Whoever sees this value also sees everything that was written before it.
    #[inline(always)]
    pub fn set_release(&self, value: u64) {
        self.0.store(value, Release);
    }

    #[inline(always)]
    pub fn get_acquire(&self) -> u64 {
        self.0.load(Acquire)
    }

    /// For a word with several writers.
    #[inline(always)]
    pub fn atomic(&self) -> &AtomicU64 {
        &self.0
    }
}

/// Where a UTF-8 string lies in the text table: its byte offset times 4096, plus its length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text(pub u32);

impl Text {
    pub const MAX_BYTES: usize = 4095;

    pub(crate) fn new(offset_bytes: usize, len_bytes: usize) -> Self {
        Self((offset_bytes << 12 | len_bytes) as u32)
    }

    pub(crate) fn offset_bytes(self) -> usize {
        self.0 as usize >> 12
    }

    pub(crate) fn len_bytes(self) -> usize {
        self.0 as usize & Self::MAX_BYTES
    }

    #[inline(always)]
    pub fn word(self) -> u64 {
        self.0.into()
    }
}
