//! Ranks that have more work than the others, or less.

use std::collections::HashSet;

use super::{Finding, HABIT_SHARE, Kind, Run, call_at};
use crate::model::efficiency::busiest_first;
use crate::model::sections;
use crate::model::spread::Spread;
use crate::text::{self, duration, sentence};

impl Run<'_> {
    pub(super) fn imbalance(&self) -> Option<Finding> {
        let lost_share = self.efficiency.communication - self.efficiency.parallel;
        let stragglers = self.efficiency.stragglers.len();
        if lost_share < HABIT_SHARE || stragglers == 0 {
            return None;
        }
        // The few are the exception: workers are not slow because their master is idle.
        let (words, advice) =
            if stragglers * 2 > self.job.ranks().len() { self.idle()? } else { self.slow() };
        let text = sentence(format!("load imbalance: {words}"));
        Some(Finding { kind: Kind::Imbalance, lost_share, text, advice })
    }

    fn slow(&self) -> (String, &'static str) {
        let stragglers = &self.efficiency.stragglers;
        let mut words = format!(
            "{} {} {} outside MPI, against a mean of {}",
            text::who(self.job, stragglers),
            if stragglers.len() == 1 { "is slow, working" } else { "are slow, working up to" },
            duration(self.efficiency.max_useful_ns),
            duration(self.efficiency.mean_useful_ns),
        );
        let excess = |ns: Spread| ns.max.saturating_sub(ns.mean as u64);
        let sections = sections::totals(self.job);
        let uneven = sections.iter().filter(|row| {
            stragglers.contains(&row.self_ns.max_rank) && excess(row.self_ns) > self.gap_ns() / 2
        });
        if let Some(row) = uneven.max_by_key(|row| excess(row.self_ns)) {
            words += &format!(", mostly in section \"{}\"", text::fit(&row.sum.name, 60));
        }
        words.extend(self.place_of_waiting().map(|call| format!(". The others wait in {call}")));
        let advice = if self.fill_their_hosts(stragglers) {
            "All ranks of those hosts are slow, so check the hosts before the program."
        } else {
            "Spread the work more evenly, or check that no rank shares its core."
        };
        (words, advice)
    }

    fn idle(&self) -> Option<(String, &'static str)> {
        let mut splits = busiest_first(self.job);
        splits.retain(|(_, split)| split.useful_ns() <= self.efficiency.mean_useful_ns);
        let mut ranks: Vec<_> = splits.iter().map(|&(rank, _)| rank).collect();
        ranks.sort_unstable();
        let (has, waits) = match ranks.len() {
            1 => ("has less work,", "It waits"),
            _ => ("have less work, down to", "They wait"),
        };
        let mut words = format!(
            "{} {has} {} outside MPI, against up to {} for the others",
            text::who(self.job, &ranks),
            duration(splits.last()?.1.useful_ns()),
            duration(self.efficiency.max_useful_ns),
        );
        words.extend(self.place_of_waiting().map(|call| format!(". {waits} in {call}")));
        let advice = "Spread the work more evenly. A rank that only hands out work can take some \
                      too, or serve more workers.";
        Some((words, advice))
    }

    /// What the mean rank loses.
    fn gap_ns(&self) -> u64 {
        self.efficiency.max_useful_ns - self.efficiency.mean_useful_ns
    }

    /// None if no call holds much of the lost time, as when ranks wait in `MPI_Finalize`.
    fn place_of_waiting(&self) -> Option<String> {
        let waited_ns = |ns: Spread| (ns.mean as u64).saturating_sub(ns.min);
        let row = self.sites.iter().max_by_key(|row| waited_ns(row.ns))?;
        (waited_ns(row.ns) > self.gap_ns() / 10).then(|| call_at(row))
    }

    /// Whether these ranks are all the ranks of their hosts, which have several each.
    fn fill_their_hosts(&self, numbers: &[u32]) -> bool {
        let ranks = numbers.iter().filter_map(|&number| self.job.rank(number));
        let hosts: HashSet<_> = ranks.map(|rank| &rank.identity.host).collect();
        let residents = self.job.ranks().iter().filter(|rank| hosts.contains(&rank.identity.host));
        residents.count() == numbers.len() && numbers.len() > hosts.len()
    }
}
