//! MPI's performance variables, in both directions: our counters as pvars, and the library's pvars
//! as counters.

pub mod codes;
pub mod handle;
pub mod info;
pub mod mirror;
pub mod variables;

/// A pvar's name is this and its counter's, as in Open MPI.
pub const PREFIX: &str = "runtime_spc_";
