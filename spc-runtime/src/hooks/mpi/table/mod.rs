//! One row for each MPI function that is wrapped. `functions!` explains a row.

mod collectives;
mod communicators;
mod files;
mod neighbours;
mod one_sided;
mod point_to_point;
mod reductions;
mod requests;
