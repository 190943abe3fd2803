//! Communicators, and the windows and files that are made from them.
//!
//! Each has an id that its members arrive at without talking. It is a hash of the parent's id, the
//! parent's count of collectives, and the world rank of the first member: the children of one
//! collective have no member in common. Where the members share no parent, it is a hash of the
//! members and of how many communicators they have had before.

mod directory;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use spc_layout::records::{CommunicatorRow, NONE, WaitKind, WaitRow};
use spc_layout::snapshot;
use spc_layout::word::Text;

use super::args::{File, Handle};
pub use super::groups::Peers;
use super::library::Library;
use super::state::Locked;
use crate::record::account::Account;
use crate::record::{Route, SEGMENT};
use directory::Directory;

/// Members are compared one by one up to this many. A larger communicator without a parent has no id.
const MAX_HASHED_MEMBERS: u32 = 2048;

/// Anything that has members.
#[derive(Clone, Copy)]
pub enum Object {
    Comm(Handle),
    Win(Handle),
    File(File),
}

/// How a new communicator comes by its id.
#[derive(Clone, Copy)]
pub enum Lineage {
    /// From a collective on its parent.
    Child {
        parent: u64,
        sequence: u64,
    },
    Members,
    /// We did not see it being made.
    Unknown,
}

pub struct Communicator {
    /// The remote group, for an intercommunicator.
    pub peers: Rc<Peers>,
    /// 0 if it has none.
    pub id: u64,
    pub rank: u32,
    pub local_size: u32,
    pub is_inter: bool,
    /// Tells it from a later one with the same handle.
    pub serial: u64,
    /// Of the call that began a file's split read.
    pub split_read: Option<&'static Account>,
    sequence: u64,
    /// Asked for at the first neighbourhood collective.
    neighbours: Option<Rc<[Vec<bool>; 2]>>,
    row: Option<&'static CommunicatorRow>,
}

impl Communicator {
    fn new(peers: Rc<Peers>, id: u64, rank: u32, local_size: u32, is_inter: bool) -> Self {
        Self {
            peers,
            id,
            rank,
            local_size,
            is_inter,
            serial: 0,
            split_read: None,
            sequence: 0,
            neighbours: None,
            row: None,
        }
    }

    /// Of both groups.
    #[inline(always)]
    pub fn size(&self) -> u32 {
        self.local_size + if self.is_inter { self.peers.size() } else { 0 }
    }

    /// Counts a collective, and returns it as something to wait for.
    #[inline(always)]
    pub fn enter(&mut self, function: Text) -> WaitRow<u64> {
        self.sequence += 1;
        if let Some(row) = self.row {
            row.last_collective.set(function.word());
            row.sequence.set(self.sequence);
        }
        WaitRow::new(WaitKind::Collective, function.0, self.sequence as i64, self.id)
    }

    /// One with the same members, made by the collective with this sequence number.
    pub fn duplicate(&self, sequence: u64) -> Self {
        let id = if self.id == 0 { 0 } else { id_from((self.id, sequence)) };
        Self::new(self.peers.clone(), id, self.rank, self.local_size, self.is_inter)
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        if let Some(row) = self.row {
            row.id.set(0);
        }
    }
}

pub struct Communicators {
    by_handle: Directory,
    made: u64,
    /// How many have been made of each set of members.
    generations: BTreeMap<u64, u64>,
}

impl Communicators {
    pub const fn new() -> Self {
        Self { by_handle: Directory::new(), made: 0, generations: BTreeMap::new() }
    }
}

fn id_from(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish().max(snapshot::Communicator::WORLD + 1)
}

impl Locked {
    /// Asks MPI nothing, so the handle may be anything.
    #[inline(always)]
    pub fn known(&mut self, object: Object) -> Option<&mut Communicator> {
        let state = &mut **self;
        state.communicators.by_handle.get(&state.abi, object)
    }

    /// For a handle that MPI has accepted.
    #[inline(always)]
    pub fn accepted(&mut self, comm: Handle) -> Option<&mut Communicator> {
        if self.known(Object::Comm(comm)).is_none() {
            self.learn(comm, Lineage::Unknown, None);
        }
        self.known(Object::Comm(comm))
    }

    /// The peer with this rank and the communicator's id, if that peer has been met before.
    #[inline(always)]
    pub fn met_in(&mut self, comm: Handle, rank: i32) -> Option<(Route, u64)> {
        let state = &mut **self;
        state.communicators.by_handle.peer(&state.abi, Object::Comm(comm), rank)
    }

    /// The peer with this rank, and the object's id. `None` if the object is not known.
    #[inline(always)]
    pub fn route_in(&mut self, object: Object, rank: i32) -> Option<(Route, u64)> {
        let communicator = self.known(object)?;
        let id = communicator.id;
        match communicator.peers.known_route(rank) {
            Some(route) => Some((route, id)),
            None => {
                crate::sys::rarely();
                let peers = communicator.peers.clone();
                Some((self.route(&peers, rank), id))
            }
        }
    }

    /// See [`Library::neighbours`].
    pub fn neighbours(&mut self, comm: Handle) -> Option<Rc<[Vec<bool>; 2]>> {
        let abi = self.abi;
        let communicator = self.accepted(comm)?;
        if communicator.neighbours.is_none() {
            let rank = communicator.rank;
            let neighbours = self.ask(|library| library.neighbours(comm, rank, &abi))?;
            self.known(Object::Comm(comm))?.neighbours = Some(Rc::new(neighbours));
        }
        self.known(Object::Comm(comm))?.neighbours.clone()
    }

    pub fn forget(&mut self, object: Object) {
        let state = &mut **self;
        state.communicators.by_handle.remove(&state.abi, object);
    }

    /// `site` is the index of the call site that made it.
    pub fn remember(&mut self, object: Object, mut communicator: Communicator, site: Option<u32>) {
        self.forget(object);
        self.communicators.made += 1;
        communicator.serial = self.communicators.made;
        if communicator.id != 0 && crate::config::SETTINGS.level >= snapshot::Level::Profile {
            let table = SEGMENT.communicators();
            let free =
                table.rows.iter().take(table.used.get() as usize).find(|row| row.id.get() == 0);
            communicator.row = free.or_else(|| Some(table.append(|_| ())?.1)).inspect(|row| {
                row.sequence.set(0);
                row.last_collective.set(0);
                row.site_and_size
                    .set(site.map_or(NONE, u64::from) << 32 | u64::from(communicator.size()));
                row.id.set_release(communicator.id);
            });
        }
        let state = &mut **self;
        state.communicators.by_handle.insert(&state.abi, object, communicator);
    }

    pub fn remember_world(&mut self, rank: u32, size: u32) {
        let world =
            Communicator::new(Peers::world(size), snapshot::Communicator::WORLD, rank, size, false);
        self.remember(Object::Comm(self.abi.comm_world), world, None);
        self.learn(self.abi.comm_self, Lineage::Members, None);
    }

    /// Asks MPI about a valid communicator.
    #[cold]
    #[inline(never)]
    pub fn learn(&mut self, comm: Handle, lineage: Lineage, site: Option<u32>) {
        let world = self.groups.world;
        let answers = self.ask(|library| {
            let (local, remote) = (library.group(comm)?, library.remote_group(comm));
            let (rank, local_size) = library.place_in(local);
            let members = world.and_then(|world| {
                // A sum, so that both sides of an intercommunicator get the same.
                let mut groups = [local].into_iter().chain(remote);
                groups.try_fold(0u64, |sum, group| {
                    Some(sum.wrapping_add(hash_members(library, group, world, lineage)?))
                })
            });
            let peers = remote.inspect(|_| library.free_group(local)).unwrap_or(local);
            Some((peers, library.place_in(peers).1, rank?, local_size, remote.is_some(), members))
        });
        let Some((group, size, rank, local_size, is_inter, members)) = answers.flatten() else {
            return;
        };
        let id = members.map_or(0, |members| match lineage {
            Lineage::Child { parent: 0, .. } | Lineage::Unknown => 0,
            Lineage::Child { parent, sequence } => id_from((parent, sequence, members)),
            Lineage::Members => {
                let generation = self.communicators.generations.entry(members).or_default();
                *generation += 1;
                id_from((members, *generation))
            }
        });
        let peers = self.groups.adopt(group, size);
        self.remember(
            Object::Comm(comm),
            Communicator::new(peers, id, rank, local_size, is_inter),
            site,
        );
    }
}

/// Hashes the world ranks of as many of a group's members as its id needs.
fn hash_members(library: &Library, group: Handle, world: Handle, lineage: Lineage) -> Option<u64> {
    let count = match lineage {
        Lineage::Child { .. } => 1,
        Lineage::Members => {
            Some(library.place_in(group).1).filter(|&size| size <= MAX_HASHED_MEMBERS)?
        }
        Lineage::Unknown => return None,
    };
    let members: Option<Vec<_>> =
        (0..count).map(|rank| library.translate(group, rank, world)).collect();
    members.map(id_from)
}
