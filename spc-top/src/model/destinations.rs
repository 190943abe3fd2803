//! Whom a call site sends to.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use spc_layout::snapshot::{Snapshot, Traffic};

use super::matrix;
use super::sites::Place;

/// Summed over the ranks that send, the most bytes first. No rank stands for all other peers.
pub fn of_site(
    job: &Snapshot,
    function: &str,
    is_wanted: impl Fn(Place) -> bool,
) -> Vec<(Option<u32>, Traffic)> {
    let mut wanted = HashMap::default();
    let mut sums: BTreeMap<_, Traffic> = BTreeMap::new();
    for rank in job.ranks() {
        for link in rank.links.iter().filter(|link| link.sent != Traffic::default()) {
            let site = link.site.and_then(|index| rank.sites.get(index as usize));
            let Some(site) = site.filter(|site| &*site.function == function) else { continue };
            if *wanted.entry(Place::of(rank, site)).or_insert_with_key(|place| is_wanted(*place)) {
                let sum = sums.entry(link.peer).or_default();
                *sum = matrix::sum([*sum, link.sent]);
            }
        }
    }
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by_key(|(_, traffic)| Reverse(traffic.bytes));
    sums
}
