//! Tells the jobs of a source apart, and chooses among them.

use std::collections::HashSet;
use std::sync::Arc;

use nix::unistd::Uid;
use spc_layout::snapshot::{ProcessKind, Rank, Snapshot};

/// Groups readings into jobs, oldest first.
pub fn group(mut ranks: Vec<Arc<Rank>>) -> Vec<Snapshot> {
    crate::sampler::pass_on(&mut ranks);
    // A process that was read before its `MPI_Init` is no job of its own.
    let is_plain = |rank: &Rank| rank.identity.kind == ProcessKind::Plain;
    if ranks.iter().any(|rank| is_plain(rank)) {
        let mpi: HashSet<_> = ranks
            .iter()
            .filter(|rank| !is_plain(rank))
            .map(|rank| rank.identity.instance)
            .collect();
        ranks.retain(|rank| !is_plain(rank) || !mpi.contains(&rank.identity.instance));
    }
    Snapshot::group(ranks)
}

/// The job that a command takes unless told otherwise: the running one, else the newest. What the
/// user launched comes before what it spawned, any MPI job before a process without MPI, and all
/// of this user's before another's.
pub fn choose(jobs: &[Snapshot]) -> Option<usize> {
    let key = |job: &Snapshot| (standing(job), job.identity().started_unix_ns);
    (0..jobs.len()).max_by_key(|&index| key(&jobs[index]))
}

/// Whether the user may just as well have meant `other`. Ended jobs on a node are leftovers, but
/// those in a path were all saved on purpose.
pub fn is_rival(other: &Snapshot, chosen: &Snapshot, is_path: bool) -> bool {
    standing(other) == standing(chosen) && (is_path || other.is_running())
}

/// The name of the job's owner, if that is another user.
pub fn foreign_owner(job: &Snapshot) -> Option<String> {
    (!is_own(job)).then(|| crate::users::name(job.identity().uid))
}

fn is_own(job: &Snapshot) -> bool {
    job.identity().uid == Uid::effective().as_raw()
}

fn standing(job: &Snapshot) -> (bool, bool, bool, bool) {
    let kind = job.identity().kind;
    (is_own(job), kind != ProcessKind::Plain, job.is_running(), kind == ProcessKind::Mpi)
}

#[cfg(test)]
mod tests {
    use ProcessKind::{Mpi, Plain, Spawned};
    use State::{Dead, Finished, Running};
    use spc_layout::snapshot::{Identity, State};

    use super::*;

    fn process(started_unix_ns: u64, instance: u64, kind: ProcessKind, state: State) -> Arc<Rank> {
        let job_key = started_unix_ns.to_string();
        let identity = Identity { job_key, kind, instance, started_unix_ns, ..Identity::default() };
        Arc::new(Rank { identity: Arc::new(identity), state, ..Rank::default() })
    }

    #[test]
    fn the_running_else_the_newest_launched_mpi_job_is_chosen() {
        for (jobs, chosen) in [
            ([(Mpi, Running), (Mpi, Dead)], 0),
            ([(Mpi, Dead), (Mpi, Finished)], 1),
            ([(Mpi, Running), (Mpi, Running)], 1),
            ([(Mpi, Finished), (Spawned, Finished)], 0),
            ([(Mpi, Finished), (Spawned, Running)], 1),
            ([(Mpi, Dead), (Plain, Running)], 0),
        ] {
            let ranks = (0..).zip(jobs).map(|(at, (kind, state))| process(at, at, kind, state));
            assert_eq!(choose(&group(ranks.collect())), Some(chosen), "{jobs:?}");
        }
        assert_eq!(choose(&[]), None);
    }

    #[test]
    fn a_process_that_became_a_rank_appears_once() {
        let jobs = group(vec![process(1, 7, Plain, Running), process(2, 7, Mpi, Finished)]);
        assert_eq!(jobs.iter().map(|job| job.identity().kind).collect::<Vec<_>>(), [Mpi]);
    }
}
