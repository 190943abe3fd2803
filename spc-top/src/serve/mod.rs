//! The Prometheus endpoint.
//!
//! ```text
//! clients <-> http (one thread, never blocks) <-> collector (one thread) <-> a reader per user
//! ```
//!
//! Only readers open users' files. Each is a process with one user's rights and a limit on its
//! memory, so whatever those files do to it, the other users' metrics are served.

mod collector;
pub mod connection;
mod http;
pub mod reader;

use std::net::TcpListener;

use anyhow::Result;

pub use self::collector::Collector;

/// Returns only on an error.
pub fn run(listener: TcpListener, mut collector: Collector) -> Result<()> {
    Ok(http::serve(listener, move || collector.scrape())?)
}
