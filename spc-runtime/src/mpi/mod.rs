//! What we know of the MPI library and of the program's handles.

pub mod abi;
pub mod args;
pub mod communicators;
mod groups;
pub mod library;
pub mod open_mpi;
pub mod pvars;
pub mod requests;
pub mod state;
