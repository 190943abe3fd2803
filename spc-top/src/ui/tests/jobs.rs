//! Readings to show.

use std::sync::Arc;
use std::time::Duration;

use spc_layout::snapshot::{
    CounterSpec, Kind, Link, Rank, Rules, Snapshot, Traffic, Unavailable, Unit,
};

use super::reading;
use crate::model::diagnosis::Verdict;
use crate::model::{SECOND_NS, sample};
use crate::source::NodeStatus;
use crate::ui::reading::{Job, Reading};

const EDGES: Rules = Rules::Collective { message_edge: 12288, communicator_edge: 64 };

/// Ten seconds of a ring exchange that has something for every pane.
pub fn halo(size: u32) -> Reading {
    reading(&halo_history(size, 10))
}

pub fn halo_history(size: u32, seconds: u64) -> Vec<Snapshot> {
    let at = |second| changed(&sample::halo(size, second), |rank| enrich(rank, second, size));
    (1..=seconds).map(at).collect()
}

/// Ranks 0 and 1 receive from each other, and the rest wait for them in a barrier.
pub fn deadlock() -> Reading {
    let at = |second| {
        sample::job(4, |number, rank| {
            let rank = rank.elapsed(second * SECOND_NS);
            let mpi_ns = (second - 4) * SECOND_NS;
            match number {
                0 | 1 => rank.calls("MPI_Recv", 19, 1, mpi_ns, 0).inside(
                    "MPI_Recv",
                    19,
                    [sample::receive(1 - number)],
                ),
                _ => {
                    rank.calls("MPI_Barrier", 30, 1, mpi_ns, 0).in_collective("MPI_Barrier", 30, 1)
                }
            }
        })
    };
    let mut job = Job::new(at(10), &[at(9)], false);
    (job.diagnosis.verdict, job.diagnosis.culprits) = (Verdict::Deadlock, vec![0, 1]);
    let job = Arc::new(job);
    Reading { jobs: vec![job.clone()], shown: Some(job), ..Reading::default() }
}

/// Of three nodes, one has gone silent and one never answered.
pub fn cluster() -> Reading {
    let at = |second| {
        let ranks = sample::halo(12, second).ranks()[..4].to_vec();
        Snapshot::group(ranks.into_iter().chain(sample::halo(12, 2).ranks()[4..8].to_vec()))
            .remove(0)
    };
    let node = |host: &str, age_ms: Option<u64>, problem: Option<&str>| NodeStatus {
        host: host.into(),
        age: age_ms.map(Duration::from_millis),
        problem: problem.map(String::from),
    };
    let nodes = vec![
        node("n01.cluster", Some(200), None),
        node("n02", Some(8000), Some("timed out")),
        node("n03", None, Some("ssh: connection refused")),
    ];
    Reading { nodes, ..reading(&[at(9), at(10)]) }
}

pub fn changed(job: &Snapshot, change: impl Fn(&mut Rank)) -> Snapshot {
    let mut ranks = job.ranks().to_vec();
    ranks.iter_mut().for_each(|rank| change(Arc::make_mut(rank)));
    Snapshot::group(ranks).remove(0)
}

fn enrich(rank: &mut Rank, second: u64, size: u32) {
    let steps = 100 * second;
    let catalog = Arc::make_mut(&mut rank.counters.catalog);
    let mut add = |name: &str, kind, rules, words: &[u64]| {
        catalog.specs.push(CounterSpec { name: name.into(), kind, unit: Unit::Count, rules });
        rank.counters.words.extend(words);
    };
    add("OMPI_SPC_BSEND", Kind::Sum, None, &[0]);
    let edges = Some(Rules::Range { edges: vec![12288] });
    add("OMPI_SPC_P2P_MESSAGE_SIZE", Kind::Sum, edges, &[steps, steps, 0]);
    let (small, large) = (90 * second, 10 * second);
    let doubling = "OMPI_SPC_BASE_ALLREDUCE_RECURSIVE_DOUBLING";
    add(doubling, Kind::Sum, Some(EDGES), &[small, small, 0, 0, 0]);
    add("OMPI_SPC_BASE_ALLREDUCE_RING", Kind::Sum, Some(EDGES), &[large, 0, 0, large, 0]);
    add("charge", Kind::Gauge, None, &[-3i64 as u64]);
    let reason = "Open MPI was built without --enable-spc".into();
    catalog.unavailable.push(Unavailable { reason, names: vec!["OMPI_SPC_MATCH_TIME".into()] });

    rank.functions[2].collective_bins = Some(Box::new((EDGES, [small, 0, large, 0])));
    rank.threads[0].section = Some("solve".into());
    let section = &mut rank.sections[0];
    (section.flops, section.bytes) = (8e8 * second as f64, 32e8 * second as f64);
    (section.thread, section.events) =
        (Some(rank.threads[0].id), vec![("page-faults".into(), steps)]);
    let sent = Traffic { messages: steps, bytes: steps * 4096 };
    rank.links.push(Link { site: Some(0), peer: Some((rank.identity.rank + 1) % size), sent });
}
