//! Everything that the library exports, and its entry points at load, fork and exit.

#![allow(unsafe_code)]

mod functions;
mod mpi;
mod mpi_t;
mod process;
