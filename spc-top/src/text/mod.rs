//! Numbers, lists and users' text as people read them. What this module adds is plain ASCII.

mod layout;
mod lists;
mod spelling;
mod terminal;
mod units;

pub use layout::{PAGE_COLUMNS, Table, paragraph};
pub use lists::{counted, hosts, program, rank_ranges, ranks, sentence, who};
pub use spelling::nearest;
pub use terminal::{fit, safe, width};
pub use units::{bytes, count, counter_value, duration, percent};
