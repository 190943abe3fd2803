//! The hash map of the hot path.
//!
//! A send looks up four things, and the standard map's extra dozen instructions for each would be
//! most of what we may add to it. This one is a multiplication, a shift and a comparison. It never
//! deletes: a value becomes vacant in place, ready for MPI to use its handle again, and is dropped
//! when the map would otherwise grow.

pub trait Value: Default {
    /// True of the default value.
    fn is_vacant(&self) -> bool;
}

impl<T> Value for Option<T> {
    fn is_vacant(&self) -> bool {
        self.is_none()
    }
}

/// Key 0 marks an unused slot. Looking it up finds a vacant value.
pub struct Map<V> {
    slots: Vec<(u64, V)>,
    shift: u32,
    used: usize,
}

impl<V: Value> Map<V> {
    pub const fn new() -> Self {
        Self { slots: Vec::new(), shift: 63, used: 0 }
    }

    /// The slot that has `key`, or else the unused one where it would go.
    #[inline(always)]
    fn find(&self, key: u64) -> Result<usize, usize> {
        let home = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize;
        match self.slots.get(home) {
            Some(slot) if slot.0 == key => Ok(home),
            _ => self.probe(key, home),
        }
    }

    #[inline(always)]
    fn probe(&self, key: u64, mut index: usize) -> Result<usize, usize> {
        loop {
            match self.slots.get(index) {
                Some(slot) if slot.0 == key => return Ok(index),
                Some(slot) if slot.0 != 0 => index = (index + 1) & (self.slots.len() - 1),
                _ => return Err(index),
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, key: u64) -> Option<&V> {
        Some(&self.slots[self.find(key).ok()?].1)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, key: u64) -> Option<&mut V> {
        let index = self.find(key).ok()?;
        Some(&mut self.slots[index].1)
    }

    /// The value of a key other than 0, which is vacant if the key is new.
    #[inline(always)]
    pub fn entry(&mut self, key: u64) -> &mut V {
        let index = self.find(key).unwrap_or_else(|_| self.claim(key));
        &mut self.slots[index].1
    }

    #[cold]
    #[inline(never)]
    fn claim(&mut self, key: u64) -> usize {
        if (self.used + 1) * 2 > self.slots.len() {
            let mut kept = std::mem::take(&mut self.slots);
            kept.retain(|(key, value)| *key != 0 && !value.is_vacant());
            let len = (kept.len() * 3).next_power_of_two().max(64);
            self.slots.resize_with(len, Default::default);
            (self.shift, self.used) = (64 - len.ilog2(), kept.len());
            for slot in kept {
                let (Ok(index) | Err(index)) = self.find(slot.0);
                self.slots[index] = slot;
            }
        }
        let (Ok(index) | Err(index)) = self.find(key);
        self.slots[index].0 = key;
        self.used += 1;
        index
    }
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
    fn keys_that_come_and_go_take_no_room() {
        let mut map = Map::new();
        for key in 1..10_000 {
            *map.entry(key) = Some(());
            *map.entry(key) = None;
        }
        assert_eq!(map.slots.len(), 64);
    }
}
