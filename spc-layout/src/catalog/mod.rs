//! The built-in counters: their names, kinds, units and meanings.

mod names;

pub use names::{ALGORITHMS, CALLS};

use crate::snapshot::{Kind, Unit};

/// What the pattern-free counters mean, as `(name, meaning)`. These exist on every MPI.
#[rustfmt::skip]
const PORTABLE: &[(&str, &str)] = &[
    ("OMPI_SPC_BYTES_RECEIVED_USER", "Point-to-point payload that arrived"),
    ("OMPI_SPC_BYTES_SENT_USER", "Point-to-point payload sent"),
    ("OMPI_SPC_BYTES_PUT", "Bytes written by one-sided calls"),
    ("OMPI_SPC_BYTES_GET", "Bytes read by one-sided calls"),
    ("OMPI_SPC_P2P_MESSAGE_SIZE", "Point-to-point messages sent, binned by size"),
    ("SPC_UNSIZED_RECEIVES", "Receives booked at the size of their buffer, as MPI did not say what arrived"),
    ("SPC_POSTED_RECEIVES", "Non-blocking receives posted and not yet completed"),
    ("SPC_MAX_POSTED_RECEIVES", "The most non-blocking receives that were posted at once"),
    ("SPC_LAST_MESSAGE_SIZE", "The latest point-to-point message sent or received"),
    ("SPC_MAX_MESSAGE_SIZE", "The largest point-to-point message sent or received"),
    ("SPC_MPI_TIME", "Time in MPI calls, summed over threads"),
    ("SPC_LAST_CALL_TIME", "The latest MPI call that returned"),
    ("SPC_MAX_CALL_TIME", "The longest MPI call that returned"),
];

/// The same for those that only Open MPI's internals can tell.
#[rustfmt::skip]
pub const INTERNAL: &[(&str, &str)] = &[
    ("OMPI_SPC_BYTES_RECEIVED_MPI", "Bytes received for the library's own purposes, such as collectives"),
    ("OMPI_SPC_BYTES_SENT_MPI", "Bytes sent for the library's own purposes, such as collectives"),
    ("OMPI_SPC_UNEXPECTED", "Messages that arrived before their receive was posted"),
    ("OMPI_SPC_OUT_OF_SEQUENCE", "Messages that arrived before an earlier one from their sender"),
    ("OMPI_SPC_OOS_QUEUE_HOPS", "Steps taken through the out-of-sequence queue"),
    ("OMPI_SPC_MATCH_TIME", "Time spent matching messages with receives"),
    ("OMPI_SPC_MATCH_QUEUE_TIME", "Time spent queueing unexpected messages"),
    ("OMPI_SPC_OOS_MATCH_TIME", "Time spent matching out-of-sequence messages"),
    ("OMPI_SPC_OOS_MATCH_QUEUE_TIME", "Time spent queueing out-of-sequence messages"),
    ("OMPI_SPC_UNEXPECTED_IN_QUEUE", "Unexpected messages that wait for their receive"),
    ("OMPI_SPC_OOS_IN_QUEUE", "Out-of-sequence messages that wait for their turn"),
    ("OMPI_SPC_MAX_UNEXPECTED_IN_QUEUE", "The most unexpected messages that waited at once"),
    ("OMPI_SPC_MAX_OOS_IN_QUEUE", "The most out-of-sequence messages that waited at once"),
    ("OMPI_SPC_EAGER_MESSAGES", "Messages sent without waiting for the receiver"),
    ("OMPI_SPC_NOT_EAGER_MESSAGES", "Messages sent after a handshake with the receiver"),
    ("OMPI_SPC_QUEUE_ALLOCATION", "Memory allocated for queued messages"),
    ("OMPI_SPC_MAX_QUEUE_ALLOCATION", "The most memory allocated for queued messages"),
    ("OMPI_SPC_UNEXPECTED_QUEUE_DATA", "Payload in the unexpected queue"),
    ("OMPI_SPC_MAX_UNEXPECTED_QUEUE_DATA", "The most payload in the unexpected queue"),
    ("OMPI_SPC_OOS_QUEUE_DATA", "Payload in the out-of-sequence queue"),
    ("OMPI_SPC_MAX_OOS_QUEUE_DATA", "The most payload in the out-of-sequence queue"),
];

/// Those of them that only the mmap pull request has, from changes inside Open MPI's functions.
pub const UNMEASURED: [&str; 10] = [
    "OMPI_SPC_OOS_QUEUE_HOPS",
    "OMPI_SPC_MATCH_QUEUE_TIME",
    "OMPI_SPC_OOS_MATCH_TIME",
    "OMPI_SPC_OOS_MATCH_QUEUE_TIME",
    "OMPI_SPC_QUEUE_ALLOCATION",
    "OMPI_SPC_MAX_QUEUE_ALLOCATION",
    "OMPI_SPC_UNEXPECTED_QUEUE_DATA",
    "OMPI_SPC_MAX_UNEXPECTED_QUEUE_DATA",
    "OMPI_SPC_OOS_QUEUE_DATA",
    "OMPI_SPC_MAX_OOS_QUEUE_DATA",
];

pub const ALGORITHM_PREFIX: &str = "OMPI_SPC_BASE_";

/// The names of all the counters that need Open MPI's internals.
pub fn internal_names() -> impl Iterator<Item = String> {
    let algorithms = ALGORITHMS.iter().map(|name| [ALGORITHM_PREFIX, name].concat());
    INTERNAL.iter().map(|(name, _)| name.to_string()).chain(algorithms)
}

/// The names of all the built-in counters.
pub fn names() -> impl Iterator<Item = String> {
    let counts = CALLS.iter().map(|call| ["OMPI_SPC_", call].concat());
    let timers = CALLS.iter().filter(|&&call| call != "WTIME").map(|call| timer_name(call));
    let portable = PORTABLE.iter().map(|(name, _)| name.to_string());
    counts.chain(portable).chain(timers).chain(internal_names())
}

/// The position in [`CALLS`] of a function such as `MPI_Send`.
pub const fn call_index(function: &str) -> Option<usize> {
    let (_, name) = function.as_bytes().split_at("MPI_".len());
    let mut index = 0;
    while index < CALLS.len() {
        if name.eq_ignore_ascii_case(CALLS[index].as_bytes()) {
            return Some(index);
        }
        index += 1;
    }
    None
}

/// The name of the timer of the function at this position in [`CALLS`].
pub fn timer_name(call: &str) -> String {
    ["SPC_", call, "_TIME"].concat()
}

/// Whether spc or Open MPI defines the counter, and not the application.
pub fn is_built_in(name: &str) -> bool {
    name.starts_with("SPC_") || name.starts_with("OMPI_SPC_")
}

/// A built-in counter's kind and unit, which its name gives away. Open MPI's own descriptors say
/// nothing else.
pub fn kind_and_unit(name: &str) -> (Kind, Unit) {
    let words: Vec<_> = name.as_bytes().split(|&byte| byte == b'_').collect();
    let has = |word: &str| words.contains(&word.as_bytes());
    let holds_bytes = has("ALLOCATION") || has("DATA");
    let kind = if has("MAX") {
        Kind::Watermark
    } else if name.ends_with("_IN_QUEUE") || holds_bytes || has("LAST") || has("POSTED") {
        Kind::Gauge
    } else {
        Kind::Sum
    };
    let unit = if has("TIME") {
        Unit::Time
    } else if has("BYTES") || holds_bytes || kind != Kind::Sum && has("SIZE") {
        Unit::Bytes
    } else {
        Unit::Count
    };
    (kind, unit)
}

/// One line on what a built-in counter measures.
pub fn meaning(name: &str) -> Option<String> {
    if let Some((_, meaning)) = PORTABLE.iter().chain(INTERNAL).find(|(known, _)| *known == name) {
        return Some(meaning.to_string());
    }
    if let Some((function, algorithm)) = algorithm(name) {
        return Some(format!("Runs of Open MPI's \"{algorithm}\" algorithm for {function}"));
    }
    let known = |call: &&str| CALLS.contains(call);
    if let Some(call) = name.strip_prefix("OMPI_SPC_").filter(known) {
        return Some(format!("Calls of {}", c_name(call)));
    }
    let call = name.strip_prefix("SPC_")?.strip_suffix("_TIME").filter(known)?;
    Some(format!("Time in {}", c_name(call)))
}

/// The function and, in words, the algorithm of a counter such as `OMPI_SPC_BASE_BCAST_CHAIN`.
pub fn algorithm(name: &str) -> Option<(String, String)> {
    let rest = name.strip_prefix(ALGORITHM_PREFIX)?;
    let splits =
        CALLS.iter().filter_map(|call| Some((call, rest.strip_prefix(call)?.strip_prefix('_')?)));
    let (call, algorithm) = splits.max_by_key(|(call, _)| call.len())?;
    Some((c_name(call), algorithm.to_ascii_lowercase().replace('_', " ")))
}

fn c_name(call: &str) -> String {
    format!("MPI_{}{}", &call[..1], call[1..].to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_kind_and_unit() {
        for (name, kind, unit) in [
            ("OMPI_SPC_WTIME", Kind::Sum, Unit::Count),
            ("OMPI_SPC_MATCH_QUEUE_TIME", Kind::Sum, Unit::Time),
            ("OMPI_SPC_P2P_MESSAGE_SIZE", Kind::Sum, Unit::Count),
            ("OMPI_SPC_MAX_OOS_QUEUE_DATA", Kind::Watermark, Unit::Bytes),
            ("OMPI_SPC_UNEXPECTED_IN_QUEUE", Kind::Gauge, Unit::Count),
            ("SPC_MAX_MESSAGE_SIZE", Kind::Watermark, Unit::Bytes),
            ("SPC_MAX_CALL_TIME", Kind::Watermark, Unit::Time),
        ] {
            assert_eq!(kind_and_unit(name), (kind, unit), "{name}");
        }
    }

    #[test]
    fn the_manual_has_every_counter_once_and_no_other() {
        let manual = include_str!("../../../docs/counters.md");
        let rows = manual.lines().filter(|line| line.starts_with("| `"));
        let cells = rows.flat_map(|row| row.split('|')).map(str::trim);
        let lists = cells.filter(|cell| cell.starts_with('`') && cell.ends_with('`'));
        let listed = lists.flat_map(|list| list.split(", ")).map(|name| name.trim_matches('`'));
        let mut listed: Vec<_> = listed.filter(|name| name.contains("SPC_")).collect();
        let mut known: Vec<_> = names().collect();
        listed.sort_unstable();
        known.sort_unstable();
        assert_eq!(listed, known);
    }

    #[test]
    fn an_algorithm_belongs_to_the_longest_collective_that_fits() {
        assert_eq!(
            meaning("OMPI_SPC_BASE_REDUCE_SCATTER_RING").unwrap(),
            "Runs of Open MPI's \"ring\" algorithm for MPI_Reduce_scatter"
        );
        assert!(names().all(|name| meaning(&name).is_some()));
    }
}
