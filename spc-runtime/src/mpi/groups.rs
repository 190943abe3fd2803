//! From a rank in a communicator to a rank in the world.
//!
//! A rank is translated when it is first used. Translating a whole group takes quadratic time in
//! Open MPI, and most ranks only ever talk to a few others.

use std::cell::Cell;
use std::num::NonZeroU64;
use std::rc::Rc;

use super::args::Handle;
use super::state::Locked;
use crate::record::Route;
use crate::sys::rarely;

/// By rank, for those that have been met.
pub type Routes = [Cell<Option<NonZeroU64>>];

/// A negative rank is beyond any size.
#[inline(always)]
pub fn known_route(routes: &Routes, rank: i32) -> Option<Route> {
    let Some(route) = routes.get(rank as u32 as usize) else {
        rarely();
        return None;
    };
    route.get().map(Route)
}

/// The processes that a communicator's ranks name. Its duplicates, windows and files share it.
pub struct Peers {
    /// Zeroed pages, which take no memory until they are touched.
    routes: Box<Routes>,
    group: Cell<Numbering>,
}

#[derive(Clone, Copy)]
enum Numbering {
    World,
    /// A reference of our own to an MPI group.
    Group(Handle),
    /// The group was given back, as MPI was being finalised.
    Lost,
}

impl Peers {
    fn new(size: u32, numbering: Numbering) -> Rc<Self> {
        Rc::new(Self {
            routes: bytemuck::zeroed_slice_box(size as usize),
            group: Cell::new(numbering),
        })
    }

    pub fn world(size: u32) -> Rc<Self> {
        Self::new(size, Numbering::World)
    }

    #[inline(always)]
    pub fn size(&self) -> u32 {
        self.routes.len() as u32
    }

    #[inline(always)]
    pub fn routes(&self) -> &Routes {
        &self.routes
    }

    #[inline(always)]
    pub fn known_route(&self, rank: i32) -> Option<Route> {
        known_route(&self.routes, rank)
    }
}

pub struct Groups {
    /// A group of the whole world.
    pub world: Option<Handle>,
    /// Those that hold an MPI group, which is freed once nothing else refers to them.
    held: Vec<Rc<Peers>>,
}

impl Groups {
    pub const fn new() -> Self {
        Self { world: None, held: Vec::new() }
    }

    /// Takes over the reference to `group`.
    pub fn adopt(&mut self, group: Handle, size: u32) -> Rc<Peers> {
        let peers = Peers::new(size, Numbering::Group(group));
        self.held.push(peers.clone());
        peers
    }
}

impl Locked {
    /// [`Route::UNKNOWN`] also for a rank that is not valid.
    #[cold]
    #[inline(never)]
    pub fn route(&mut self, peers: &Rc<Peers>, rank: i32) -> Route {
        let Some(slot) = peers.routes.get(rank as usize) else { return Route::UNKNOWN };
        let world_rank = match (slot.get(), peers.group.get(), self.groups.world) {
            (Some(route), ..) => return Route(route),
            (_, Numbering::World, _) => Some(rank as u32),
            (_, Numbering::Group(group), Some(world)) => {
                self.ask(|library| library.translate(group, rank as u32, world)).flatten()
            }
            _ => None,
        };
        let route = self.books.route(world_rank);
        slot.set(Some(route.0));
        route
    }

    /// Gives back the groups that are no longer needed or, before MPI is finalised, all of them.
    pub fn free_groups(&mut self, all: bool) {
        let unused = self.groups.held.extract_if(.., |peers| all || Rc::strong_count(peers) == 1);
        let groups = unused.filter_map(|peers| match peers.group.replace(Numbering::Lost) {
            Numbering::Group(group) => Some(group),
            _ => None,
        });
        let mut groups: Vec<_> = groups.collect();
        groups.extend(self.groups.world.take_if(|_| all));
        if !groups.is_empty() {
            self.ask(|library| groups.into_iter().for_each(|group| library.free_group(group)));
        }
    }
}
