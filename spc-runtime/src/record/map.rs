//! The hash map of the hot path.
//!
//! A send looks up four things, and the standard map's extra dozen instructions for each would be
//! most of what we may add to it. This one is a multiplication, a shift and a comparison. It never
//! deletes: a value becomes vacant in place, ready for MPI to use its handle again, and is dropped
//! when the map would otherwise grow.

use crate::sys::rarely;

pub trait Value: Default {
    /// The keys come from a pool in steps of one size, and can be very many. Neighbours then get
    /// neighbouring slots, so that going through them does not miss the cache each time.
    const IN_ORDER: bool = false;

    /// True of the default value.
    fn is_vacant(&self) -> bool;
}

impl<T> Value for Option<T> {
    fn is_vacant(&self) -> bool {
        self.is_none()
    }
}

/// A map up to this size stays in the cache in any order.
const CACHED_SLOTS: usize = 4096;
/// 2^64 over the golden ratio, whose multiples spread most evenly.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// Key 0 marks an unused slot. Looking it up finds a vacant value.
pub struct Map<V> {
    slots: Vec<(u64, V)>,
    multiplier: u64,
    /// The number of slots, less one.
    mask: usize,
    used: usize,
}

impl<V: Value> Map<V> {
    pub const fn new() -> Self {
        Self { slots: Vec::new(), multiplier: GOLDEN, mask: 0, used: 0 }
    }

    /// Keys must differ in their low 38 bits to spread out.
    #[inline(always)]
    fn home(&self, key: u64) -> usize {
        (key.wrapping_mul(self.multiplier) >> 32) as usize & self.mask
    }

    #[inline(always)]
    fn is_at(&self, index: usize, key: u64) -> bool {
        self.slots.get(index).is_some_and(|slot| slot.0 == key)
    }

    /// The slot that has `key`, or else the unused one where it would go.
    #[inline(always)]
    fn probe(&self, key: u64, mut index: usize) -> Result<usize, usize> {
        rarely();
        let step = (key.wrapping_mul(GOLDEN) >> 40) as usize | 1;
        loop {
            match self.slots.get(index) {
                Some(slot) if slot.0 == key => return Ok(index),
                Some(slot) if slot.0 != 0 => index = (index + step) & self.mask,
                _ => return Err(index),
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, key: u64) -> Option<&V> {
        let home = self.home(key);
        if self.is_at(home, key) {
            return Some(&self.slots[home].1);
        }
        Some(&self.slots[self.probe(key, home).ok()?].1)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, key: u64) -> Option<&mut V> {
        let home = self.home(key);
        if self.is_at(home, key) {
            return Some(&mut self.slots[home].1);
        }
        let index = self.probe(key, home).ok()?;
        Some(&mut self.slots[index].1)
    }

    /// The value of a key other than 0, which is vacant if the key is new.
    #[inline(always)]
    pub fn entry(&mut self, key: u64) -> &mut V {
        let home = self.home(key);
        if self.is_at(home, key) {
            return &mut self.slots[home].1;
        }
        let index = self.probe(key, home).unwrap_or_else(|_| self.claim(key));
        &mut self.slots[index].1
    }

    #[cold]
    #[inline(never)]
    fn claim(&mut self, key: u64) -> usize {
        // A small map can afford to be sparse, so that nearly every key is in its home slot.
        let spread = if self.slots.len() < 1024 { 4 } else { 2 };
        if (self.used + 1) * spread > self.slots.len() {
            let mut kept = std::mem::take(&mut self.slots);
            kept.retain(|(key, value)| *key != 0 && !value.is_vacant());
            let len = (kept.len() * (spread + 1)).next_power_of_two().max(64);
            self.slots.resize_with(len, Default::default);
            (self.mask, self.used) = (len - 1, kept.len());
            self.multiplier = match V::IN_ORDER && len > CACHED_SLOTS {
                true => keeping_order(kept.iter().map(|slot| slot.0).collect()),
                false => GOLDEN >> 32u32.saturating_sub(len.ilog2()),
            };
            for slot in kept {
                let (Ok(index) | Err(index)) = self.probe(slot.0, self.home(slot.0));
                self.slots[index] = slot;
            }
        }
        let (Ok(index) | Err(index)) = self.probe(key, self.home(key));
        self.slots[index].0 = key;
        self.used += 1;
        index
    }
}

/// The multiplier that divides by the largest power of two that keeps most of `keys` apart.
fn keeping_order(mut keys: Vec<u64>) -> u64 {
    keys.sort_unstable();
    let mut gaps: Vec<_> = keys.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps.sort_unstable();
    gaps.get(gaps.len() / 8).map_or(GOLDEN, |gap| 1 << (32 - gap.ilog2().min(16)))
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn it_agrees_with_the_standard_map(writes in prop::collection::vec((1..400u64, any::<Option<u8>>()), 0..1500)) {
            let (mut map, mut model) = (Map::new(), HashMap::new());
            for (key, value) in writes {
                *map.entry(key << 6) = value;
                model.insert(key << 6, value);
            }
            for key in (0..400).map(|key| key << 6) {
                prop_assert_eq!(map.get(key).copied().flatten(), model.get(&key).copied().flatten());
            }
        }
    }

    #[derive(Default)]
    struct Pooled(u64);

    impl Value for Pooled {
        const IN_ORDER: bool = true;

        fn is_vacant(&self) -> bool {
            self.0 == 0
        }
    }

    #[test]
    fn a_large_map_of_pooled_keys_keeps_neighbours_close_and_finds_them_all() {
        let keys = || (0..20_000).map(|index| 0x5555_0000_0000 + index * 832);
        let mut map = Map::new();
        keys().for_each(|key| *map.entry(key) = Pooled(key));
        assert!(keys().all(|key| map.get(key).is_some_and(|value| value.0 == key)));
        assert!(keys().all(|key| map.home(key + 832).wrapping_sub(map.home(key)) & map.mask <= 2));
    }

    #[test]
    fn keys_that_come_and_go_take_no_room() {
        let mut map = Map::new();
        for key in 1..10_000 {
            *map.entry(key) = Some(());
            *map.entry(key) = None;
        }
        assert_eq!(map.slots.len(), 64);
    }
}
