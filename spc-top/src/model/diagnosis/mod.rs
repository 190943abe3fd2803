//! Is the job stuck, and on whom? `docs/why.md` states the rules.

mod activity;
mod communicators;
mod deaths;
mod graph;
mod groups;
mod messages;
mod notes;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;
mod waits;

use spc_layout::snapshot::{ProcessKind, Rank, Snapshot, State};

use self::activity::{Doubt, PATIENCE_NS, Waiter};
use self::groups::verbs;
use self::waits::Waits;
use super::numbers;
use crate::text::{self, sentence};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No rank has waited on one thing for a second.
    Progressing,
    /// Some have, in a call or a polling loop.
    Waiting,
    /// Waits form a cycle that nothing can break.
    Deadlock,
    Dead,
    Finished,
    /// The ranks publish no current calls, and not all of them were seen to move.
    Unknown,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        ["progressing", "waiting", "deadlock", "dead", "finished", "unknown"][self as usize]
    }
}

/// All text in it is safe for a terminal.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    pub verdict: Verdict,
    /// Ascending.
    pub culprits: Vec<u32>,
    /// Of a job that died: the other ranks that the headline points at. Ascending.
    pub suspects: Vec<u32>,
    /// One sentence, fit for a banner. It does not repeat the verdict.
    pub headline: String,
    /// Ranks that are doing the same thing, the culprits first.
    pub groups: Vec<Group>,
    /// More sentences: likely causes, and what could not be seen.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// Ascending.
    pub ranks: Vec<u32>,
    /// The ranks that they wait for, ascending.
    pub waits_for: Vec<u32>,
    /// The call that they are in, or else their last, and its source line as `halo.c:18`.
    pub function: Option<String>,
    pub position: Option<String>,
    /// One sentence that names the ranks, their hosts, the call and its source line.
    pub text: String,
}

/// `earlier` is a previous reading of the same job. Without one there is no verdict of deadlock.
pub fn diagnose(job: &Snapshot, earlier: Option<&Snapshot>) -> Diagnosis {
    let has_dead = super::has_dead(job);
    let mut waiters = waiters(job, earlier);
    // A launcher kills the survivors at once, so after a death even the shortest wait tells.
    waiters.retain(|waiter| has_dead || waiter.call.elapsed_ns >= PATIENCE_NS);
    let mut diagnosis = if has_dead {
        deaths::diagnose(job, earlier, &Waits::new(job, &waiters))
    } else if waiters.is_empty() {
        quiet(job, earlier)
    } else {
        stuck(job, &waiters)
    };
    diagnosis.notes.extend(notes::blind_spots(job, earlier));
    diagnosis
}

/// Whether a reading in the next second may well give a graver verdict than these two.
pub fn is_unsettled(job: &Snapshot, earlier: &Snapshot) -> bool {
    let calls = |rank: &Rank| -> Vec<_> {
        let young = rank.threads.iter().filter(|thread| {
            thread.call.as_ref().is_some_and(|call| call.elapsed_ns < PATIENCE_NS * 5 / 4)
        });
        young.map(|thread| (thread.id, thread.serial)).collect()
    };
    job.ranks().iter().filter(|rank| activity::is_alive(rank)).any(|rank| {
        earlier.rank(rank.identity.rank).is_none_or(|before| {
            before.taken_unix_ns == rank.taken_unix_ns
                || calls(rank).iter().any(|call| calls(before).contains(call))
        })
    })
}

/// Whether every rank that runs has waited for a second, so that none is at work.
pub fn is_at_standstill(job: &Snapshot) -> bool {
    let is_waiting = |rank: &Rank| {
        let mut waiters = rank.threads.iter().filter_map(|thread| Waiter::of(rank, thread, None));
        waiters.any(|waiter| waiter.call.elapsed_ns >= PATIENCE_NS)
    };
    job.is_running()
        && job.ranks().iter().all(|rank| rank.state != State::Running || is_waiting(rank))
}

/// The earlier reading of the same process.
fn before<'a>(rank: &Rank, earlier: Option<&'a Snapshot>) -> Option<&'a Rank> {
    earlier?.rank(rank.identity.rank).filter(|before| {
        before.identity.instance == rank.identity.instance
            && before.taken_unix_ns < rank.taken_unix_ns
    })
}

/// A stopped rank waits for nothing but a signal.
fn waiters<'a>(job: &'a Snapshot, earlier: Option<&Snapshot>) -> Vec<Waiter<'a>> {
    let ranks = job.ranks().iter();
    let ranks = ranks.filter(|rank| rank.state != State::Finished && !activity::is_stopped(rank));
    let waiters = ranks.flat_map(|rank| {
        let before = before(rank, earlier);
        rank.threads.iter().filter_map(move |thread| Waiter::of(rank, thread, before))
    });
    waiters.collect()
}

fn quiet(job: &Snapshot, earlier: Option<&Snapshot>) -> Diagnosis {
    let stopped = numbers(job, activity::is_stopped);
    let is_obscure = |rank: &Rank| {
        activity::is_alive(rank)
            && !activity::shows_calls(rank)
            && !before(rank, earlier).is_some_and(|before| activity::has_moved(before, rank))
    };
    let (obscure, lingering) = (numbers(job, is_obscure), numbers(job, activity::lingers));
    let (verdict, words) = if job.ranks().iter().all(|rank| rank.state == State::Finished) {
        (Verdict::Finished, format!("{} ended normally", text::counted(job.ranks().len(), "rank")))
    } else if !stopped.is_empty() {
        let (who, is) = (text::who(job, &stopped), verbs(&stopped).0);
        (Verdict::Progressing, format!("no rank is waiting, but {who} {is} stopped"))
    } else if job.identity().kind == ProcessKind::Plain {
        (Verdict::Progressing, "the process does not use MPI".into())
    } else if !lingering.is_empty() {
        let (who, has) = (text::who(job, &lingering), verbs(&lingering).1);
        (Verdict::Progressing, format!("{who} {has} left MPI_Finalize, but not yet exited"))
    } else if !obscure.is_empty() {
        let who = text::who(job, &obscure);
        (Verdict::Unknown, format!("{who} may be working or waiting: only level profile tells"))
    } else {
        (Verdict::Progressing, "no rank has waited on one thing for a second".into())
    };
    Diagnosis {
        verdict,
        culprits: vec![],
        suspects: vec![],
        headline: sentence(words),
        groups: vec![],
        notes: vec![],
    }
}

fn stuck(job: &Snapshot, waiters: &[Waiter]) -> Diagnosis {
    let waits = &Waits::new(job, waiters);
    let deadlocks = waits.graph.deadlocks();
    let mut notes = Vec::from_iter(notes::mismatch(job, waits));
    let (verdict, culprits, words) = if let Some(first) = deadlocks.first() {
        notes.extend(notes::cycle(waits, first).into_iter().chain(notes::mistake(waits, first)));
        let culprits = sorted(&deadlocks);
        notes.extend(notes::assumption(waits, &culprits));
        let mut words = wait_for_each_other(job, &culprits);
        words.extend(groups::common_call(waits, &culprits).map(|call| format!(" in {call}")));
        if deadlocks.len() > 1 {
            words += &format!(", in {} separate cycles", deadlocks.len());
        }
        if job.missing_ranks().next().is_some() {
            (Verdict::Waiting, culprits, words + ", but only a part of the job is seen")
        } else {
            (Verdict::Deadlock, culprits, words + ", and nothing can end the wait")
        }
    } else {
        let ends = waits.graph.ends(waits.threads.iter().map(|thread| thread.node));
        if waits.hopes_for_threads() && job.missing_ranks().next().is_none() {
            notes.extend(notes::silent_threads(job, &Waits::without_silent_threads(job, waiters)));
        }
        (Verdict::Waiting, sorted(&ends), held_up(job, waits, &sorted(&ends)))
    };
    notes.extend(notes::thread_levels(waits));
    let groups = groups::groups(job, waits, &culprits);
    Diagnosis { verdict, culprits, suspects: vec![], headline: sentence(words), groups, notes }
}

fn sorted(sets: &[Vec<u32>]) -> Vec<u32> {
    let mut ranks = sets.concat();
    ranks.sort_unstable();
    ranks
}

fn wait_for_each_other(job: &Snapshot, ranks: &[u32]) -> String {
    let words = if ranks.len() == 1 { "waits for itself" } else { "wait for each other" };
    format!("{} {words}", text::who(job, ranks))
}

/// Says who waits for the ends of the chains, and what those are doing.
fn held_up(job: &Snapshot, waits: &Waits, ends: &[u32]) -> String {
    let (idle, mutual): (Vec<_>, Vec<_>) = ends.iter().partition(|&&end| !waits.is_held(end));
    let clauses = [
        (!idle.is_empty()).then(|| waiting_for(job, waits, &idle)),
        (!mutual.is_empty()).then(|| in_doubt(job, waits, &mutual)),
    ];
    Vec::from_iter(clauses.into_iter().flatten()).join("; ")
}

/// For ranks whose waits lead to nobody else, but are not proven to be stuck.
fn in_doubt(job: &Snapshot, waits: &Waits, ranks: &[u32]) -> String {
    let threads = ranks.iter().flat_map(|&rank| waits.of_rank(rank));
    let (who, (is, has)) = (text::who(job, ranks), verbs(ranks));
    match threads.filter_map(|thread| thread.doubt).min() {
        Some(Doubt::InCollective) => {
            format!("{who} {is} in a slow collective, which all its members have entered")
        }
        Some(Doubt::UnknownOperations) | None => {
            format!("{who} {has} been in one call for long, and not all that it needs is known")
        }
        Some(doubt) => format!("{}, but {}", wait_for_each_other(job, ranks), notes::doubt(doubt)),
    }
}

/// For ranks that others wait for, and that are not held themselves.
fn waiting_for(job: &Snapshot, waits: &Waits, idle: &[u32]) -> String {
    let leads_there = waits.graph.leads_to(idle);
    let threads = waits.threads.iter().filter(|thread| leads_there[thread.node.index()]);
    let mut waiting: Vec<_> = threads.map(|thread| thread.waiter.number()).collect();
    waiting.dedup();
    let all = |test: fn(&Rank) -> bool| idle.iter().all(|&rank| job.rank(rank).is_some_and(test));
    let (is, has) = verbs(idle);
    let state = if all(|rank| rank.state == State::Finished) {
        format!(", which {has} finished and will never answer")
    } else if all(activity::is_stopped) {
        format!(", which {is} stopped")
    } else if all(|rank| {
        activity::shows_calls(rank) && rank.threads.iter().all(|t| t.call.is_none())
    }) {
        format!(", which {is} outside MPI")
    } else if idle.iter().all(|&rank| !waits.of_rank(rank).is_empty()) {
        format!(", which also {has} threads that are not waiting")
    } else if idle.iter().all(|&rank| job.rank(rank).is_none()) {
        ", which cannot be seen".into()
    } else {
        String::new()
    };
    let (count, verb) = (text::counted(waiting.len(), "rank"), verbs(&waiting).0);
    format!("{count} {verb} waiting for {}{state}", text::who(job, idle))
}
