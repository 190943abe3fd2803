//! From the first `MPI_Init` or `MPI_Session_init` to the exit of the process.

mod internals;
mod mpi;
mod publication;
pub mod recording;

pub use mpi::{Entrance, after_finalize, after_init, before_finalize, before_init};
pub use publication::{at_exit, in_forked_child};
