//! Numbers, lists and users' text as people read them. What this module adds is plain ASCII.

mod lists;
mod terminal;
mod units;

pub use lists::{counted, hosts, rank_ranges, ranks};
pub use terminal::{fit, safe, width};
pub use units::{bytes, count, counter_value, duration, percent};
