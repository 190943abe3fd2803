//! From the load of the library, through its use of MPI if it has any, to the exit of the process.

pub mod application;
mod internals;
mod mpi;
pub mod process;
pub mod publication;
pub mod recording;
pub mod summary;
mod transport;

pub use mpi::{Entrance, after_finalize, after_init, before_finalize, before_init};
