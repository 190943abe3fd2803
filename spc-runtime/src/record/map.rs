//! The hash map of the hot path.
//!
//! A send looks up four things, and the standard map's extra dozen instructions for each would be
//! most of what we may add to it. This one is a multiplication, a shift and a comparison. It never
//! deletes: a value becomes vacant in place, ready for MPI to use its handle again, and is dropped
//! when the map would otherwise grow.

use crate::sys::rarely;

pub trait Value: Default {
    /// True of the default value.
    fn is_vacant(&self) -> bool;
}

impl<T> Value for Option<T> {
    fn is_vacant(&self) -> bool {
        self.is_none()
    }
}

/// A map of up to this many stays in the cache in any order.
const CACHED_KEYS: usize = 1024;
/// 2^64 over the golden ratio, whose multiples spread most evenly.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// Key 0 marks an unused slot. Looking it up finds a vacant value.
pub struct Map<V> {
    slots: Vec<(u64, V)>,
    multiplier: u64,
    /// The number of slots, less one.
    mask: usize,
    used: usize,
    rebuilt_with: usize,
}

impl<V: Value> Map<V> {
    pub const fn new() -> Self {
        Self { slots: Vec::new(), multiplier: GOLDEN, mask: 0, used: 0, rebuilt_with: 0 }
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
        let full = (self.used + 1) * spread(self.used) > self.slots.len();
        let collides = || !self.is_at(self.home(key), 0);
        if full || collides() && self.used > self.rebuilt_with + self.rebuilt_with / 4 {
            self.rebuild(key, full);
        }
        let (Ok(index) | Err(index)) = self.probe(key, self.home(key));
        self.slots[index].0 = key;
        self.used += 1;
        index
    }

    /// Makes room for `new_key`. Most values are vacant at any moment and come back soon, so they
    /// are only dropped when the map is full.
    fn rebuild(&mut self, new_key: u64, full: bool) {
        let mut kept = std::mem::take(&mut self.slots);
        kept.retain(|(key, value)| *key != 0 && !(full && value.is_vacant()));
        let len = match full {
            true => (kept.len() * (spread(kept.len()) + 1)).next_power_of_two().max(64),
            false => self.mask + 1,
        };
        self.slots.resize_with(len, Default::default);
        (self.mask, self.used, self.rebuilt_with) = (len - 1, kept.len(), kept.len());
        self.choose_multiplier(kept.iter().map(|slot| slot.0).chain([new_key]).collect());
        for slot in kept {
            let (Ok(index) | Err(index)) = self.probe(slot.0, self.home(slot.0));
            self.slots[index] = slot;
        }
    }

    /// Handles come from pools in steps of one size, which any fixed multiplier may spread badly.
    /// The first choice divides by that step. Neighbours then get neighbouring slots, so that going
    /// through more of them than the cache holds does not miss it each time. Stretching that a
    /// little lets a pool that wraps around the map fall into the gaps between its own blocks.
    fn choose_multiplier(&mut self, mut keys: Vec<u64>) {
        keys.sort_unstable();
        let mut gaps: Vec<_> = keys.windows(2).map(|pair| pair[1] - pair[0]).collect();
        gaps.sort_unstable();
        let step = gaps.get(gaps.len() / 8).map_or(0, |gap| gap.ilog2().min(16));
        let in_order = 1 << (32 - step);
        let in_order = [63, 8, 7, 6].map(|shift| in_order + (in_order >> shift));
        let mut best = self.fewest_collisions(&keys, &in_order);
        if best.0 > 0 && (keys.len() <= CACHED_KEYS || best.0 * 3 >= keys.len()) {
            let shift = 32u32.saturating_sub(self.slots.len().ilog2());
            let scattering = [1, 2, 3, 4, 5].map(|multiple| GOLDEN.wrapping_mul(multiple) >> shift);
            best = best.min(self.fewest_collisions(&keys, &scattering));
        }
        self.multiplier = best.1;
    }

    /// Their number, and the multiplier.
    fn fewest_collisions(&mut self, keys: &[u64], multipliers: &[u64]) -> (usize, u64) {
        let mut best = (usize::MAX, GOLDEN);
        for &multiplier in multipliers {
            self.multiplier = multiplier;
            let mut taken = vec![false; self.slots.len()];
            let collides = |key: &&u64| std::mem::replace(&mut taken[self.home(**key)], true);
            best = best.min((keys.iter().filter(collides).count(), multiplier));
            if best.0 == 0 {
                break;
            }
        }
        best
    }
}

/// Slots for each key. A small map can afford to be sparse.
fn spread(keys: usize) -> usize {
    if keys < CACHED_KEYS { 4 } else { 2 }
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

    #[test]
    fn a_large_map_of_pooled_keys_keeps_neighbours_close_and_finds_them_all() {
        let keys = || (0..20_000).map(|index| 0x5555_0000_0000 + index * 832);
        let mut map = Map::new();
        keys().for_each(|key| *map.entry(key) = Some(key));
        assert!(keys().all(|key| map.get(key) == Some(&Some(key))));
        assert!(keys().all(|key| map.home(key + 832).wrapping_sub(map.home(key)) & map.mask <= 2));
    }

    #[test]
    fn a_pool_of_blocks_that_wraps_around_the_map_stays_in_order() {
        // MPICH's requests: blocks of 1,024 handles, 4,096 apart.
        let keys = || (0..50_000).map(|index| 0xec00_0000 + index / 1024 * 4096 + index % 1024);
        let mut map = Map::new();
        keys().for_each(|key| *map.entry(key) = Some(()));
        assert!(keys().all(|key| map.home(key + 1).wrapping_sub(map.home(key)) & map.mask <= 2));
        assert!(keys().filter(|&key| map.is_at(map.home(key), key)).count() > 45_000);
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
