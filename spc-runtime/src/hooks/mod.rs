//! Everything that the library exports, and its entry points at load, fork and exit.

#![allow(unsafe_code)]

mod api;
mod functions;
mod mpi;
mod mpi_t;
mod pmlib;
mod posix;
mod process;
mod unload;

/// Runs work of our own outside an MPI call, where its I/O would pass for the program's.
fn ours<T>(work: impl FnOnce() -> T) -> Option<T> {
    crate::record::io::muted(|| crate::sys::shielded(work))
}
