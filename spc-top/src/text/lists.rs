//! Lists of ranks and hosts that stay short however large the job is.

use std::collections::BTreeSet;
use std::path::Path;

use spc_layout::snapshot::{ProcessKind, Snapshot};

const MOST_RANGES: usize = 8;
const MOST_HOSTS: usize = 3;

/// Ascending ranks as `0-3, 8, 10-11`, ending in `and 120 more` if there are many ranges.
pub fn rank_ranges(ranks: &[u32]) -> String {
    let mut left = ranks.len();
    let runs = ranks.chunk_by(|a, b| a.checked_add(1) == Some(*b)).take(MOST_RANGES);
    let ranges: Vec<_> = runs
        .map(|run| {
            left -= run.len();
            match run {
                [first, .., last] => format!("{first}-{last}"),
                _ => run[0].to_string(),
            }
        })
        .collect();
    with_more(ranges.join(", "), left)
}

/// Ascending ranks as `rank 3` or `ranks 0-3, 8`.
pub fn ranks(ranks: &[u32]) -> String {
    match ranks {
        [] => "no rank".into(),
        [rank] => format!("rank {rank}"),
        _ => format!("ranks {}", rank_ranges(ranks)),
    }
}

/// The distinct hosts as `n01, n02, n03 and 61 more`.
pub fn hosts<'a>(hosts: impl IntoIterator<Item = &'a str>) -> String {
    let hosts: BTreeSet<_> = hosts.into_iter().collect();
    let named: Vec<_> = hosts.iter().take(MOST_HOSTS).map(|host| super::safe(host)).collect();
    with_more(named.join(", "), hosts.len() - named.len())
}

/// Ascending ranks with the hosts of those that were seen, as `ranks 0-7 (n01, n02)`.
pub fn who(job: &Snapshot, numbers: &[u32]) -> String {
    let seen = numbers.iter().filter_map(|&number| job.rank(number));
    match hosts(seen.map(|rank| rank.identity.host.as_str())) {
        hosts if hosts.is_empty() => ranks(numbers),
        hosts => format!("{} ({hosts})", ranks(numbers)),
    }
}

/// The job's program without its directory, as `halo` or `worker (spawned)`.
pub fn program(job: &Snapshot) -> String {
    let identity = job.identity();
    let name = Path::new(&identity.command).file_name().unwrap_or("-".as_ref()).display();
    match identity.kind {
        ProcessKind::Mpi => name.to_string(),
        ProcessKind::Spawned => format!("{name} (spawned)"),
        ProcessKind::Plain => format!("{name} (no MPI)"),
    }
}

/// With a capital letter and a full stop.
pub fn sentence(mut words: String) -> String {
    words.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    words + "."
}

/// `1 rank`, `4 ranks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn with_more(list: String, more: usize) -> String {
    if more == 0 { list } else { format!("{list} and {more} more") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lists_say_how_much_is_left_out() {
        assert_eq!(ranks(&[3]), "rank 3");
        assert_eq!(ranks(&[0, 1, 2, 3, 8, 10, 11]), "ranks 0-3, 8, 10-11");
        let even: Vec<_> = (0..100).map(|half| half * 2).collect();
        assert_eq!(rank_ranges(&even), "0, 2, 4, 6, 8, 10, 12, 14 and 92 more");
        assert_eq!(hosts(["b", "a", "b", "d", "c"]), "a, b, c and 1 more");
    }
}
