//! `libspc.so`, the library that is preloaded into each rank.
//!
//! Imports run one way: `hooks -> pmlib -> lifecycle -> mpi -> record -> {config, sys}`.

#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

#[macro_use]
mod sys;

mod config;
mod hooks;
mod lifecycle;
mod mpi;
mod pmlib;
mod record;
