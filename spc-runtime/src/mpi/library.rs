//! The MPI library in this process: finding it, and asking it things.
//!
//! Every question here is only asked of handles that MPI has accepted, and all are local but the
//! gather for PMlib's reports, which the program asks for.

#![allow(unsafe_code)]

use std::collections::HashSet;
use std::ffi::CStr;
use std::sync::OnceLock;

use spc_layout::family;
use spc_layout::snapshot::ThreadLevel;

use super::abi::{self, Abi, StatusCount, UNDEFINED};
use super::args::{Handle, Status};
use crate::sys::hide;
use crate::sys::loader::{self, Object, Scope};

pub struct Library {
    /// `None` for an MPI that we don't know, whose calls are passed through.
    pub abi: Option<Abi>,
    /// The first line of what it says of itself.
    pub version: String,
    /// The version of the standard that it follows.
    pub standard: (i32, i32),
    scope: Scope,
}

static LIBRARY: OnceLock<Library> = OnceLock::new();

/// Calls the library's `PMPI_<name>`, and says whether it succeeded.
macro_rules! ask {
    ($library:expr, $name:ident($($argument:expr),*)) => {{
        static FUNCTION: std::sync::OnceLock<Option<usize>> = std::sync::OnceLock::new();
        let name = const { $crate::c_string!("PMPI_", stringify!($name)) };
        if let Some(function) = *FUNCTION.get_or_init(|| $library.find(name)) {
            type Function = unsafe extern "C" fn($(ask!(@word $argument)),*) -> std::ffi::c_int;
            // SAFETY: each use passes the standard's arguments, each an integer or a pointer.
            unsafe { std::mem::transmute::<usize, Function>(function)($($argument as usize),*) == $crate::mpi::abi::SUCCESS }
        } else {
            false
        }
    }};
    (@word $argument:expr) => { usize };
}
pub(crate) use ask;

#[macro_export]
macro_rules! c_string {
    ($($part:expr),*) => {
        match std::ffi::CStr::from_bytes_with_nul(concat!($($part,)* "\0").as_bytes()) {
            Ok(text) => text,
            Err(_) => c"",
        }
    };
}

impl Library {
    /// The library, if it has been found.
    #[inline(always)]
    pub fn get() -> Option<&'static Self> {
        LIBRARY.get()
    }

    /// Finds the library, and takes back the exports that it lacks. `None` where there is no MPI,
    /// or a serial stand-in for one.
    pub fn bind() -> Option<&'static Self> {
        Self::get().or_else(|| {
            let scope = Object::containing(loader::next_definition(c"PMPI_Init")?)?.scope()?;
            Some(LIBRARY.get_or_init(|| {
                let mut library =
                    Self { abi: None, version: String::new(), standard: (0, 0), scope };
                ask!(
                    library,
                    Get_version(&raw mut library.standard.0, &raw mut library.standard.1)
                );
                library.version = library.read_version();
                library.abi = library.detect_abi();
                library.hide_missing();
                library
            }))
        })
    }

    /// A symbol of the library itself, never another tool's.
    pub fn find(&self, symbol: &CStr) -> Option<usize> {
        self.scope.find(symbol)
    }

    fn read_version(&self) -> String {
        let (mut text, mut len) = (vec![0u8; 16 << 10], 0);
        ask!(self, Get_library_version(text.as_mut_ptr(), &raw mut len));
        family::library_name(&text)
    }

    fn detect_abi(&self) -> Option<Abi> {
        let (mut major, mut minor) = (0, 0);
        if ask!(self, Abi_get_version(&raw mut major, &raw mut minor)) && major > 0 {
            return (major == 1).then_some(abi::STANDARD);
        }
        // An executable holds its own copies of the library's data, and those are the ones in use.
        let data = |name| Scope::DEFAULT.find(name).or_else(|| self.find(name)).map(Handle);
        if self.find(c"ompi_mpi_comm_world").is_some() {
            return Some(Abi {
                comm_world: data(c"ompi_mpi_comm_world")?,
                comm_self: data(c"ompi_mpi_comm_self")?,
                comm_null: data(c"ompi_mpi_comm_null")?,
                request_null: data(c"ompi_request_null")?,
                byte: data(c"ompi_mpi_byte")?,
                no_op: data(c"ompi_mpi_op_no_op")?,
                ..abi::OPEN_MPI
            });
        }
        family::has_mpich_abi(&self.version).then_some(abi::MPICH)
    }

    fn hide_missing(&self) {
        let exports = hide::exports();
        let lacks =
            |name: &CStr| self.find(name).is_none() && Scope::NEXT.find(&name[1..]).is_none();
        let profiling = exports.iter().filter(|export| export.name.to_bytes().starts_with(b"PMPI"));
        let missing: HashSet<_> = profiling
            .filter(|export| lacks(export.name))
            .flat_map(|export| [export.name, &export.name[1..]])
            .collect();
        hide::hide(
            &exports.iter().filter(|export| missing.contains(export.name)).collect::<Vec<_>>(),
        );
    }

    /// Finds the layout under which statuses that the library has filled read right.
    pub fn status_count(&self, abi: &Abi) -> StatusCount {
        let reads_right = |layout: &StatusCount| {
            let trials = [(0xfedc_ba98_u64, false), (0x12_3456_789a, false), (7, true)];
            trials.into_iter().all(|(bytes, cancelled)| {
                let mut room = [0; Status::WORDS];
                // SAFETY: the room is one status's, and lasts to the end of this block.
                let status = unsafe { Status::in_room(room.as_mut_ptr()) };
                ask!(self, Status_set_elements_x(status.address(), abi.byte.0, bytes))
                    && ask!(self, Status_set_cancelled(status.address(), cancelled))
                    && match layout.read_usual(status) {
                        Some(read) => read == bytes && !cancelled,
                        None => cancelled || bytes > u32::MAX.into(),
                    }
            })
        };
        StatusCount::LAYOUTS.into_iter().find(reads_right).unwrap_or(StatusCount::OPAQUE)
    }

    pub fn status_bytes(&self, status: Status, byte: Handle) -> u64 {
        let mut bytes = 0i64;
        ask!(self, Get_elements_x(status.address(), byte.0, &raw mut bytes));
        bytes.max(0) as u64
    }

    pub fn was_cancelled(&self, status: Status) -> bool {
        let mut cancelled = 0;
        ask!(self, Test_cancelled(status.address(), &raw mut cancelled));
        cancelled != 0
    }

    pub fn type_size(&self, datatype: Handle) -> u64 {
        let mut bytes = 0i64;
        ask!(self, Type_size_x(datatype.0, &raw mut bytes));
        bytes.max(0) as u64
    }

    pub fn thread_level(&self, abi: &Abi) -> Option<ThreadLevel> {
        let mut level = -1;
        ask!(self, Query_thread(&raw mut level));
        Some(ThreadLevel::ALL[abi.thread_levels.iter().position(|&code| code == level)?])
    }

    /// Whether `MPI_COMM_WORLD` exists, which it doesn't with sessions alone.
    pub fn has_world(&self) -> bool {
        let mut initialised = 0;
        ask!(self, Initialized(&raw mut initialised)) && initialised != 0
    }

    /// Sets an attribute on `MPI_COMM_SELF`. Those are deleted in `MPI_Finalize`, the newest first.
    /// The callback ignores its arguments.
    pub fn call_in_finalize(&self, delete: extern "C" fn() -> i32) -> bool {
        extern "C" fn no_copy(
            _: usize,
            _: i32,
            _: usize,
            _: usize,
            _: usize,
            flag: &mut i32,
        ) -> i32 {
            *flag = 0;
            abi::SUCCESS
        }
        let (Some(abi), mut key) = (self.abi, 0) else { return false };
        ask!(self, Comm_create_keyval(no_copy as *const (), delete, &raw mut key, 0))
            && ask!(self, Comm_set_attr(abi.comm_self.0, key, 0))
            && ask!(self, Comm_free_keyval(&raw mut key))
    }

    pub fn was_spawned(&self, abi: &Abi) -> bool {
        let mut parent = 0;
        ask!(self, Comm_get_parent(&raw mut parent)) && !abi.same(Handle(parent), abi.comm_null)
    }

    /// The caller frees it, as it does the next two.
    pub fn group(&self, comm: Handle) -> Option<Handle> {
        let mut group = 0;
        ask!(self, Comm_group(comm.0, &raw mut group)).then_some(Handle(group))
    }

    /// `None` unless it is an intercommunicator.
    pub fn remote_group(&self, comm: Handle) -> Option<Handle> {
        let (mut inter, mut group) = (0, 0);
        let is_inter = ask!(self, Comm_test_inter(comm.0, &raw mut inter)) && inter != 0;
        (is_inter && ask!(self, Comm_remote_group(comm.0, &raw mut group))).then_some(Handle(group))
    }

    pub fn world_group_of(&self, session: Handle) -> Option<Handle> {
        let (name, mut group) = (c"mpi://WORLD".as_ptr(), 0);
        ask!(self, Group_from_session_pset(session.0, name, &raw mut group))
            .then_some(Handle(group))
    }

    pub fn free_group(&self, mut group: Handle) {
        ask!(self, Group_free(&raw mut group.0));
    }

    /// This process's rank in a group, if it is a member, and the group's size.
    pub fn place_in(&self, group: Handle) -> (Option<u32>, u32) {
        let (mut rank, mut size) = (UNDEFINED, 0);
        ask!(self, Group_rank(group.0, &raw mut rank));
        ask!(self, Group_size(group.0, &raw mut size));
        (rank.try_into().ok(), size as u32)
    }

    pub fn fortran_group_size(&self, group: i32) -> Option<usize> {
        let convert = self.find(c"PMPI_Group_f2c").or_else(|| self.find(c"PMPI_Group_fromint"));
        type Convert = extern "C" fn(i32) -> usize;
        // SAFETY: both take an integer and return a handle. MPICH's handles need neither.
        let convert =
            convert.map(|convert| unsafe { std::mem::transmute::<usize, Convert>(convert) });
        let handle = || Handle(convert.map_or(group as usize, |convert| convert(group)));
        Some(self.place_in(handle()).1 as usize)
    }

    /// A part that is more than its rank's share of 2 GiB arrives empty.
    pub fn gather_at_rank_0(
        &self,
        part: &[u8],
        is_root: bool,
        size: usize,
    ) -> Option<Vec<Vec<u8>>> {
        let (byte, world) = self.abi.map(|abi| (abi.byte.0, abi.comm_world.0))?;
        let len = if part.len() <= i32::MAX as usize / size { part.len() as i32 } else { 0 };
        let mut lens = vec![0i32; if is_root { size } else { 0 }];
        ask!(self, Gather(&raw const len, 4, byte, lens.as_mut_ptr(), 4, byte, 0, world));
        let start_of = |end: &mut i32, len| Some(std::mem::replace(end, *end + len));
        let starts: Vec<_> = lens.iter().copied().scan(0, start_of).collect();
        // One more, since empty vectors share an address and MPI forbids equal buffers.
        let mut all = vec![0u8; lens.iter().sum::<i32>() as usize + 1];
        let (to, counts, places) = (all.as_mut_ptr(), lens.as_ptr(), starts.as_ptr());
        let done =
            ask!(self, Gatherv(part.as_ptr(), len, byte, to, counts, places, byte, 0, world));
        let parts = starts.iter().zip(&lens).map(|(&at, &len)| &all[at as usize..][..len as usize]);
        (done && is_root).then(|| parts.map(<[u8]>::to_vec).collect())
    }

    /// The rank in `to` of a valid rank in `from`.
    pub fn translate(&self, from: Handle, rank: u32, to: Handle) -> Option<u32> {
        let mut translated = UNDEFINED;
        ask!(self, Group_translate_ranks(from.0, 1, &raw const rank, to.0, &raw mut translated));
        translated.try_into().ok()
    }

    /// For each source and each destination of a neighbourhood collective, whether it exists. At
    /// the edge of a Cartesian grid it is the null process.
    pub fn neighbours(&self, comm: Handle, rank: u32, abi: &Abi) -> [Vec<bool>; 2] {
        let (mut topology, mut sources, mut destinations, mut weighted) = (UNDEFINED, 0, 0, 0);
        ask!(self, Topo_test(comm.0, &raw mut topology));
        if topology == abi.cart {
            let mut dimensions = 0;
            ask!(self, Cartdim_get(comm.0, &raw mut dimensions));
            let exist = (0..dimensions).flat_map(|dimension: i32| {
                let (mut below, mut above) = (0, 0);
                ask!(self, Cart_shift(comm.0, dimension, 1, &raw mut below, &raw mut above));
                [below != abi.proc_null, above != abi.proc_null]
            });
            let exist: Vec<_> = exist.collect();
            return [exist.clone(), exist];
        }
        if topology == abi.graph {
            ask!(self, Graph_neighbors_count(comm.0, rank, &raw mut sources));
            destinations = sources;
        } else if topology == abi.dist_graph {
            let counts = (&raw mut sources, &raw mut destinations, &raw mut weighted);
            ask!(self, Dist_graph_neighbors_count(comm.0, counts.0, counts.1, counts.2));
        }
        [sources, destinations].map(|count: i32| vec![true; count as usize])
    }
}
