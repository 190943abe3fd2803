//! From a handle to its communicator. Most calls name the same one as the call before, so what a
//! message needs of that one is kept at hand.

#![allow(unsafe_code)]

use std::ptr::NonNull;

use super::{Communicator, Object};
use crate::mpi::abi::Abi;
use crate::mpi::args::Handle;
use crate::mpi::groups::{Routes, known_route};
use crate::record::Route;
use crate::record::map::Map;
use crate::sys::rarely;

pub struct Directory {
    all: Map<Option<Communicator>>,
    /// It points into `all`, so it is cleared before each change to that.
    recent: Recent,
}

struct Recent {
    /// As it was passed, with whatever lay in the rest of its register.
    handle: u64,
    communicator: Option<NonNull<Communicator>>,
    routes: NonNull<Routes>,
    id: u64,
}

impl Recent {
    /// True of handle 0, which no ABI has.
    const NONE: Self = Self {
        handle: 0,
        communicator: None,
        routes: NonNull::slice_from_raw_parts(NonNull::dangling(), 0),
        id: 0,
    };
}

impl Object {
    /// Differs between kinds of object, whatever their handles.
    #[inline(always)]
    fn key(self, of_handle: impl Fn(Handle) -> u64) -> u64 {
        match self {
            Self::Comm(comm) => of_handle(comm),
            Self::Win(win) => of_handle(win) ^ 1 << 62,
            Self::File(file) => file.0 as u64 ^ 1 << 61,
        }
    }
}

impl Directory {
    pub const fn new() -> Self {
        Self { all: Map::new(), recent: Recent::NONE }
    }

    #[inline(always)]
    fn recall(&mut self, abi: &Abi, object: Object) -> Option<&Recent> {
        let handle = object.key(|handle| handle.0 as u64);
        if self.recent.handle != handle {
            rarely();
            let communicator = self.all.get_mut(object.key(|handle| abi.key(handle)))?.as_mut()?;
            let (routes, id) = (communicator.peers.routes().into(), communicator.id);
            self.recent = Recent { handle, communicator: Some(communicator.into()), routes, id };
        }
        Some(&self.recent)
    }

    /// The caller leaves its `peers` and `id` as they are.
    #[inline(always)]
    pub fn get(&mut self, abi: &Abi, object: Object) -> Option<&mut Communicator> {
        // SAFETY: `all` has not changed since this was taken from it, and is borrowed with `self`.
        Some(unsafe { self.recall(abi, object)?.communicator?.as_mut() })
    }

    /// The peer with this rank and the object's id, if that peer has been met before.
    #[inline(always)]
    pub fn peer(&mut self, abi: &Abi, object: Object, rank: i32) -> Option<(Route, u64)> {
        let recent = self.recall(abi, object)?;
        // SAFETY: they are empty, or held by a communicator that is still in `all`.
        Some((known_route(unsafe { recent.routes.as_ref() }, rank)?, recent.id))
    }

    pub fn insert(&mut self, abi: &Abi, object: Object, communicator: Communicator) {
        self.recent = Recent::NONE;
        *self.all.entry(object.key(|handle| abi.key(handle))) = Some(communicator);
    }

    pub fn remove(&mut self, abi: &Abi, object: Object) {
        self.recent = Recent::NONE;
        self.all.get_mut(object.key(|handle| abi.key(handle))).map(Option::take);
    }
}
