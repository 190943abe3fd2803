//! Keeps one copy of what many ranks have in common.

use std::hash::Hash;
use std::sync::Arc;

#[derive(Debug)]
pub struct Pool<T: ?Sized> {
    items: foldhash::HashSet<Arc<T>>,
    /// At this size, what nobody else holds any longer is dropped.
    sweep_at: usize,
}

impl<T: ?Sized> Default for Pool<T> {
    fn default() -> Self {
        Self { items: Default::default(), sweep_at: 0 }
    }
}

impl<T: ?Sized + Eq + Hash> Pool<T> {
    const FEW: usize = 1024;

    /// The copy that equals `wanted`. If there is none yet, `make` gives it.
    pub fn get(&mut self, wanted: &T, make: impl FnOnce(&T) -> Arc<T>) -> Arc<T> {
        if let Some(known) = self.items.get(wanted) {
            return known.clone();
        }
        if self.items.len() >= self.sweep_at {
            self.items.retain(|item| Arc::strong_count(item) > 1);
            self.sweep_at = Self::FEW.max(2 * self.items.len());
        }
        let new = make(wanted);
        self.items.insert(new.clone());
        new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_held_stays_shared_and_the_rest_does_not_pile_up() {
        let mut pool = Pool::default();
        let mut get = |number: u32| pool.get(&number, |&number| Arc::new(number));
        let held = get(0);
        (1..10_000).for_each(|number| assert_eq!(*get(number), number));
        assert!(Arc::ptr_eq(&held, &get(0)));
        assert!(pool.items.len() <= Pool::<u32>::FEW);
    }
}
