//! `top` for MPI jobs: everything that reads what `libspc.so` publishes.

mod commands;
mod doctor;
mod export;
mod launch;
mod model;
mod output;
mod sampler;
mod serve;
mod source;
mod store;
mod symbols;
mod text;
mod timeline;
mod ui;
mod users;

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::run().unwrap_or_else(|error| {
        output::note(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}
