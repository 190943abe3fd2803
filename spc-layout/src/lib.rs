//! The files in which spc's ranks publish their counters, and everything that reads them.
//!
//! A rank has a data file, laid out as a [`segment::Segment`], and an XML [`descriptor`]. To watch
//! the ranks of this node, refresh a [`directory::Monitor`] and group what it returns into jobs:
//!
//! ```
//! use spc_layout::directory::{Monitor, Owner};
//! use spc_layout::snapshot::Snapshot;
//!
//! # let dir = tempfile::tempdir()?;
//! # let dir = dir.path();
//! let mut monitor = Monitor::new(dir, Owner::Me); // usually `directory::default_dir()`
//! for job in Snapshot::group(monitor.refresh()?) {
//!     for rank in job.ranks() {
//!         if let Some(sends) = rank.counters.get("OMPI_SPC_SEND") {
//!             println!("{} rank {}: {}", rank.identity.tag, rank.identity.rank, sends.value);
//!         }
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`reader::RankReader`] reads one rank, [`results::read`] the final results that ranks save, and
//! [`writer`] is the publishing side.

pub mod catalog;
pub mod classic;
pub mod clock;
pub mod descriptor;
pub mod directory;
mod error;
pub mod family;
pub mod pool;
pub mod process;
pub mod reader;
pub mod records;
pub mod results;
pub mod segment;
pub mod settings;
pub mod snapshot;
pub mod trace;
pub mod word;
pub mod writer;

pub use error::{Cause, Error};
