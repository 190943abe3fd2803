//! All that the wrappers share, behind one lock.
//!
//! The lock is held for the few nanoseconds before and after a call, never during it. Nor is it held
//! while we ask MPI something: MPI may hold a lock of its own while a callback enters a wrapper.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use crossbeam_utils::CachePadded;

use super::abi::{self, Abi};
use super::args::{Count, Handle, Status};
use super::communicators::Communicators;
use super::groups::Groups;
use super::library::Library;
use super::requests::Requests;
use crate::record::map::Map;
use crate::record::{Books, Route};
use crate::sys::biased::BiasedLock;
use crate::sys::{KeepErrno, rarely};

pub struct State {
    pub abi: Abi,
    pub books: Books,
    pub communicators: Communicators,
    pub groups: Groups,
    pub requests: Requests,
    /// The sender and the communicator's id of each message that a probe has matched.
    pub messages: Map<Option<(Route, u64)>>,
    type_sizes: Map<Option<u64>>,
    /// The datatype that was looked up last, and its size. No ABI has a valid handle 0.
    recent_type: (Handle, u64),
}

struct Shared(UnsafeCell<State>);

// SAFETY: only the holder of `LOCK` reaches the state, and none of its `Rc`s outlives the guard.
unsafe impl Sync for Shared {}

static LOCK: CachePadded<BiasedLock> = CachePadded::new(BiasedLock::new());
static STATE: Shared = Shared(UnsafeCell::new(State {
    abi: abi::MPICH,
    books: Books::new(),
    communicators: Communicators::new(),
    groups: Groups::new(),
    requests: Requests::new(),
    messages: Map::new(),
    type_sizes: Map::new(),
    recent_type: (Handle(0), 0),
}));

/// The state, locked. It has no size, so that passing it around costs nothing.
pub struct Locked(PhantomData<*mut State>);

impl Locked {
    /// The lock is not re-entrant.
    #[inline(always)]
    pub fn new() -> Self {
        LOCK.lock();
        Self(PhantomData)
    }

    #[inline(always)]
    pub fn try_new() -> Option<Self> {
        if LOCK.try_lock() { Some(Self(PhantomData)) } else { None }
    }

    /// Whether the lock stays taken for far longer than a thread that runs holds it.
    #[cold]
    pub fn seems_stuck() -> bool {
        let _errno = KeepErrno::new();
        let is_taken = |_| {
            std::thread::sleep(std::time::Duration::from_micros(100));
            Self::try_new().is_none()
        };
        LOCK.is_shared() && (0..100).all(is_taken)
    }

    /// Whether more than one thread has used MPI.
    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        LOCK.is_shared()
    }

    /// Lets go of the lock for a while. The state may change meanwhile.
    pub fn unlocked<T>(&mut self, work: impl FnOnce() -> T) -> T {
        struct Relock;
        impl Drop for Relock {
            fn drop(&mut self) {
                LOCK.lock();
            }
        }
        let _errno = KeepErrno::new();
        LOCK.unlock();
        let _relock = Relock;
        work()
    }

    pub fn ask<T>(&mut self, question: impl FnOnce(&Library) -> T) -> Option<T> {
        self.unlocked(|| Library::get().map(question))
    }

    /// The size of some elements, if that takes no question to MPI. A type with no elements is not
    /// looked at, since it may be null.
    #[inline(always)]
    pub fn known_bytes(&mut self, count: Count, datatype: Handle) -> Option<u64> {
        if self.recent_type.0 != datatype {
            rarely();
            let Some(&Some(size)) = self.type_sizes.get(self.abi.key(datatype)) else {
                return (count.0 <= 0).then_some(0);
            };
            self.recent_type = (datatype, size);
        }
        Some((count.0 as u64).wrapping_mul(self.recent_type.1))
    }

    /// For a count and a type that MPI has accepted.
    #[inline(always)]
    pub fn bytes(&mut self, count: Count, datatype: Handle) -> u64 {
        match self.recent_type {
            (recent, size) if recent == datatype => (count.0 as u64).wrapping_mul(size),
            _ => self.bytes_of_another_type(count, datatype),
        }
    }

    #[cold]
    #[inline(never)]
    fn bytes_of_another_type(&mut self, count: Count, datatype: Handle) -> u64 {
        self.known_bytes(count, datatype).unwrap_or_else(|| {
            let size = self.ask(|library| library.type_size(datatype)).unwrap_or(0);
            let key = self.abi.key(datatype);
            (count.0 as u64).wrapping_mul(*self.type_sizes.entry(key).insert(size))
        })
    }

    /// Its handle may come back for another type.
    pub fn forget_type(&mut self, datatype: Handle) {
        let key = self.abi.key(datatype);
        self.type_sizes.get_mut(key).map(Option::take);
        self.recent_type = (Handle(0), 0);
    }

    /// The bytes of a status that MPI has filled, unless its operation was cancelled.
    #[inline(always)]
    pub fn read_status(&mut self, status: Status) -> Option<u64> {
        self.abi.status_count.read_usual(status).or_else(|| self.read_unusual_status(status))
    }

    #[cold]
    #[inline(never)]
    fn read_unusual_status(&mut self, status: Status) -> Option<u64> {
        let was_cancelled = self.ask(|library| library.was_cancelled(status))?;
        (!was_cancelled).then(|| self.status_bytes(status))
    }

    /// Whatever the status says of cancellation, which a file access leaves unset.
    pub fn status_bytes(&mut self, status: Status) -> u64 {
        let (usual, byte) = (self.abi.status_count.read_unflagged(status), self.abi.byte);
        usual.or_else(|| self.ask(|library| library.status_bytes(status, byte))).unwrap_or(0)
    }
}

impl Drop for Locked {
    #[inline(always)]
    fn drop(&mut self) {
        LOCK.unlock();
    }
}

impl Deref for Locked {
    type Target = State;

    #[inline(always)]
    fn deref(&self) -> &State {
        // SAFETY: this guard holds the lock, and `unlocked` borrows it whole.
        unsafe { &*STATE.0.get() }
    }
}

impl DerefMut for Locked {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut State {
        // SAFETY: as above.
        unsafe { &mut *STATE.0.get() }
    }
}
