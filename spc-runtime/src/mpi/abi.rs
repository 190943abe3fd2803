//! The constants and layouts in which the three families of MPI differ.

use spc_layout::family;

use super::args::{Handle, Handles, Ptr, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    OpenMpi,
    /// MPICH and its relatives, such as Intel MPI.
    Mpich,
    /// The ABI of the MPI 5 standard.
    Standard,
}

#[derive(Clone, Copy, Debug)]
pub struct Abi {
    pub family: Family,
    /// The bits of a handle that mean something.
    pub handle_mask: usize,
    pub comm_world: Handle,
    pub comm_self: Handle,
    pub comm_null: Handle,
    pub request_null: Handle,
    pub byte: Handle,
    pub no_op: Handle,
    pub in_place: Ptr,
    pub proc_null: i32,
    pub any_source: i32,
    pub root: i32,
    pub cart: i32,
    pub graph: i32,
    pub dist_graph: i32,
    pub thread_levels: [i32; 4],
    pub err_in_status: i32,
    pub err_unsupported_operation: i32,
    pub status_ignore: usize,
    pub status_size: usize,
    pub status_source: usize,
    pub status_error: usize,
    pub status_count: StatusCount,
}

/// Where a status keeps its byte count and its cancelled flag, which no header promises.
/// `Library` tries the layouts on the real library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StatusCount {
    /// The offset of 64 bits that are the count, as long as the 32 bits at `flag_at` are 0.
    count_at: usize,
    flag_at: usize,
    /// Not 0 if the library always has to be asked.
    opaque: u32,
}

pub const SUCCESS: i32 = 0;
pub const UNDEFINED: i32 = -32766;

/// Its handles are addresses in the library, which `Library` fills in.
pub const OPEN_MPI: Abi = Abi {
    family: Family::OpenMpi,
    handle_mask: usize::MAX,
    comm_world: Handle(0),
    comm_self: Handle(0),
    comm_null: Handle(0),
    request_null: Handle(0),
    byte: Handle(0),
    no_op: Handle(0),
    in_place: Ptr(1),
    proc_null: -2,
    any_source: -1,
    root: -4,
    cart: 1,
    graph: 2,
    dist_graph: 3,
    thread_levels: [0, 1, 2, 3],
    err_in_status: 18,
    err_unsupported_operation: 52,
    status_ignore: 0,
    status_size: 24,
    status_source: 0,
    status_error: 8,
    status_count: StatusCount::OPAQUE,
};

pub const MPICH: Abi = Abi {
    family: Family::Mpich,
    handle_mask: 0xffff_ffff,
    comm_world: Handle(family::MPICH.comm_world),
    comm_self: Handle(0x4400_0001),
    comm_null: Handle(0x0400_0000),
    request_null: Handle(0x2c00_0000),
    byte: Handle(family::MPICH.byte),
    no_op: Handle(0x5800_000e),
    in_place: Ptr(usize::MAX),
    proc_null: -1,
    any_source: -2,
    root: -3,
    cart: 2,
    graph: 1,
    dist_graph: 3,
    thread_levels: [0, 1, 2, 3],
    err_in_status: 17,
    err_unsupported_operation: 44,
    status_ignore: 1,
    status_size: 20,
    status_source: 8,
    status_error: 16,
    status_count: StatusCount::OPAQUE,
};

pub const STANDARD: Abi = Abi {
    family: Family::Standard,
    handle_mask: usize::MAX,
    comm_world: Handle(family::STANDARD.comm_world),
    comm_self: Handle(0x102),
    comm_null: Handle(0x100),
    request_null: Handle(0x180),
    byte: Handle(family::STANDARD.byte),
    no_op: Handle(0x3d),
    in_place: Ptr(1),
    proc_null: -3,
    any_source: -1,
    root: -4,
    cart: 211,
    graph: 212,
    dist_graph: 213,
    thread_levels: [0, 1024, 2048, 4096],
    err_in_status: 19,
    err_unsupported_operation: 55,
    status_ignore: 0,
    status_size: 32,
    status_source: 0,
    status_error: 8,
    status_count: StatusCount::OPAQUE,
};

impl Abi {
    /// Equal for equal handles.
    #[inline(always)]
    pub fn key(&self, handle: Handle) -> u64 {
        (handle.0 & self.handle_mask) as u64
    }

    #[inline(always)]
    pub fn same(&self, a: Handle, b: Handle) -> bool {
        self.key(a) == self.key(b)
    }

    #[inline(always)]
    pub fn wide_handles(&self) -> bool {
        self.family != Family::Mpich
    }

    #[inline(always)]
    pub fn handle_at(&self, handles: Handles, index: usize) -> Handle {
        handles.get(index, self.wide_handles())
    }

    #[inline(always)]
    pub fn ignores(&self, status: Status) -> bool {
        status.address() == self.status_ignore
    }

    #[inline(always)]
    pub fn source(&self, status: Status) -> i32 {
        status.field(self.status_source)
    }

    /// It follows the source in every ABI.
    #[inline(always)]
    pub fn tag(&self, status: Status) -> i32 {
        status.field(self.status_source + size_of::<i32>())
    }

    #[inline(always)]
    pub fn error(&self, status: Status) -> i32 {
        status.field(self.status_error)
    }
}

impl StatusCount {
    pub const OPAQUE: Self = Self { count_at: 0, flag_at: 0, opaque: 1 };
    /// Open MPI's, then MPICH's own and that of its standard ABI. MPICH keeps the flag in one word
    /// with the count's high bits.
    pub const LAYOUTS: [Self; 3] = [Self::at(16, 12), Self::at(0, 4), Self::at(12, 16)];

    const fn at(count_at: usize, flag_at: usize) -> Self {
        Self { count_at, flag_at, opaque: 0 }
    }

    /// The bytes, unless the library has to be asked: the operation may have been cancelled, or have
    /// moved 4 GiB or more.
    #[inline(always)]
    pub fn read_usual(&self, status: Status) -> Option<u64> {
        let is_usual = status.field::<u32>(self.flag_at) | self.opaque == 0;
        is_usual.then(|| status.field(self.count_at))
    }

    /// The same for a status whose flag may be unset. That is read only where it is part of the count.
    pub fn read_unflagged(&self, status: Status) -> Option<u64> {
        let is_apart = self.flag_at < self.count_at;
        if is_apart { Some(status.field(self.count_at)) } else { self.read_usual(status) }
    }
}
