//! The constants of the tool interface, which differ between the three ABIs.

#![allow(unsafe_code)]

use crate::mpi::abi::Family;
use crate::mpi::args::Handle;
use crate::mpi::library::Library;
use crate::sys::loader::Scope;

/// An enum with the list of its variants.
macro_rules! listed {
    ($(#[$doc:meta])* $name:ident: $($variant:ident)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }
    };
}

listed! {
    /// Every ABI numbers the classes in this order.
    Class: State Level Size Percentage HighWatermark LowWatermark Counter Aggregate Timer Generic
}

listed! {
    /// The types that the standard allows a pvar.
    Type: Char Int Unsigned UnsignedLong UnsignedLongLong Count Double
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    Invalid,
    Index,
    Name,
    Session,
    Handle,
    NoWrite,
    NotInitialised,
}

#[derive(Clone, Copy, Debug)]
pub struct Codes {
    first_class: i32,
    /// Indexed by [`Error`].
    errors: [i32; 7],
    /// Indexed by [`Type`].
    types: [usize; 7],
    pub no_object: i32,
    pub communicator: i32,
    pub user_basic: i32,
    pub all_handles: usize,
}

impl Codes {
    pub fn of(library: &Library) -> Option<Self> {
        // An executable holds its own copies of the library's data, and those are the ones in use.
        let data = |name| Scope::DEFAULT.find(name).or_else(|| library.find(name));
        Some(match library.abi?.family {
            Family::OpenMpi => Self {
                first_class: 0,
                errors: [72, 57, 73, 62, 59, 66, 55],
                types: [
                    data(c"ompi_mpi_char")?,
                    data(c"ompi_mpi_int")?,
                    data(c"ompi_mpi_unsigned")?,
                    data(c"ompi_mpi_unsigned_long")?,
                    data(c"ompi_mpi_unsigned_long_long")?,
                    data(c"ompi_mpi_count")?,
                    data(c"ompi_mpi_double")?,
                ],
                no_object: 0,
                communicator: 1,
                user_basic: 0,
                all_handles: usize::MAX,
            },
            Family::Mpich => Self {
                first_class: 240,
                errors: [74, 62, 73, 67, 64, 71, 60],
                types: [0x101, 0x405, 0x406, 0x808, 0x819, 0x845, 0x80b]
                    .map(|low| 0x4c00_0000 | low),
                no_object: 9700,
                communicator: 9701,
                user_basic: 221,
                // SAFETY: the symbol is a constant pointer.
                all_handles: unsafe { *(data(c"MPI_T_PVAR_ALL_HANDLES")? as *const usize) },
            },
            Family::Standard => Self {
                first_class: 1,
                errors: [1006, 1007, 1011, 1009, 1010, 1016, 1003],
                types: [0x243, 0x209, 0x20d, 0x20e, 0x20f, 0x202, 0x214],
                no_object: 1,
                communicator: 2,
                user_basic: 9,
                all_handles: 1,
            },
        })
    }

    pub fn class(&self, class: Class) -> i32 {
        self.first_class + class as i32
    }

    pub fn error(&self, error: Error) -> i32 {
        self.errors[error as usize]
    }

    pub fn datatype(&self, datatype: Type) -> Handle {
        Handle(self.types[datatype as usize])
    }
}
