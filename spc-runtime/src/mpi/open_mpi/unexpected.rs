//! Follows ob1's queues of unexpected messages: one for each communicator and sender.
//!
//! After a message has arrived or left, we look at the length of that one queue. The level is the
//! sum of the lengths last seen, and the number of unexpected messages is that plus those that have
//! left. Neither depends on the order in which threads get here, so no lock is held around the
//! library's own work.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::layout::{Header, Layout, read};
use super::tally::{self, Tally};

struct Communicator {
    handle: usize,
    /// The address of ob1's array, in which a peer is null until it is first needed.
    peers: usize,
    /// Each peer's queue, as long as we last saw it.
    lengths: Vec<u32>,
}

pub struct Queues {
    by_context: Vec<Option<Communicator>>,
    level: u64,
    left: u64,
    /// The most that `level + left` has been.
    arrived: u64,
}

impl Queues {
    pub fn lock() -> MutexGuard<'static, Self> {
        static QUEUES: Mutex<Queues> =
            Mutex::new(Queues { by_context: Vec::new(), level: 0, left: 0, arrived: 0 });
        QUEUES.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Messages that came before their communicator are in its queues already.
    ///
    /// # Safety
    /// `peers` is an array of `size` peers that lasts until [`close`](Self::close).
    pub unsafe fn open(
        &mut self,
        layout: &Layout,
        (handle, context): (usize, usize),
        (peers, size): (usize, usize),
    ) {
        self.by_context.resize_with(self.by_context.len().max(context + 1), || None);
        self.by_context[context] = Some(Communicator { handle, peers, lengths: vec![0; size] });
        (0..size).for_each(|source| self.look(layout, context, source));
        self.publish();
    }

    /// What is still queued is dropped with it.
    pub fn close(&mut self, handle: usize) {
        let mut all = self.by_context.iter_mut();
        if let Some(closed) = all.find_map(|entry| entry.take_if(|comm| comm.handle == handle)) {
            let dropped: u64 = closed.lengths.iter().copied().map(u64::from).sum();
            self.level -= dropped;
            self.left += dropped;
            self.publish();
        }
    }

    /// After the library has handled this message, which has come in or, if `left`, left its queue.
    #[inline]
    pub fn update(&mut self, layout: &Layout, header: Header, left: bool) {
        let before = self.level;
        self.look(layout, header.context.into(), header.source as usize);
        self.left += u64::from(left);
        if left || self.level != before {
            self.publish();
        }
    }

    #[inline]
    fn look(&mut self, layout: &Layout, context: usize, source: usize) {
        let Some(Some(comm)) = self.by_context.get_mut(context) else { return };
        let Some(seen) = comm.lengths.get_mut(source) else { return };
        // SAFETY: the index is within the array, and a peer lasts as long as its communicator.
        let length = match unsafe { read(comm.peers + 8 * source) } {
            0 => return,
            // SAFETY: as above.
            peer => (unsafe { read::<usize>(peer + layout.queue_length) }) as u32,
        };
        self.level = self.level + u64::from(length) - u64::from(std::mem::replace(seen, length));
    }

    fn publish(&mut self) {
        let new = (self.level + self.left).saturating_sub(self.arrived);
        self.arrived += new;
        Tally::Unexpected.add(new);
        tally::set_queue_level(self.level);
    }
}
