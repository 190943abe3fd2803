//! Which threads are waiting, and how sure that is.

use spc_layout::snapshot::{Call, Level, Polling, Rank, State, Thread, ThreadLevel};

use crate::model::SECOND_NS;
use crate::model::spread::total;

/// From this long on, a thread counts as waiting.
pub const PATIENCE_NS: u64 = SECOND_NS;
/// A loop that does more between two polls is at work.
const SPIN_WORK_NS: u64 = 2_000;
/// One that does more than this may be, as a search that asks for news at each step is.
const BARE_LOOP_NS: u64 = 150;
/// What going to sleep and waking up may cost.
const NAP_WORK_NS: u64 = 20_000;
/// With longer naps, the thread may well be looking after a device or a timer.
const LONGEST_NAP_NS: u64 = 20_000_000;
/// The kernel reports CPU time in steps of this.
const CPU_STEP_NS: u64 = 10_000_000;

/// Why a wait may end although all the ranks that it names are stuck.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    Transfer,
    InCollective,
    OtherThreads,
    SlowPolls,
    BusyPolls,
    UnknownOperations,
    SeenOnce,
}

/// A thread in a call, or in a polling loop that does nothing else.
#[derive(Clone, Copy)]
pub struct Waiter<'a> {
    pub rank: &'a Rank,
    pub call: &'a Call,
    /// Two readings found it in the same wait.
    pub is_steady: bool,
    /// It polls, and does more in between than a bare loop would.
    may_work: bool,
}

impl<'a> Waiter<'a> {
    /// `before` is an earlier reading of the rank.
    pub fn of(rank: &'a Rank, thread: &'a Thread, before: Option<&Rank>) -> Option<Self> {
        let call = thread.call.as_ref()?;
        let earlier = before.and_then(|before| {
            let same = |old: &&Thread| (old.id, old.serial) == (thread.id, thread.serial);
            Some((before, before.threads.iter().find(same)?.call.as_ref()?))
        });
        let (mut is_steady, mut may_work) = (earlier.is_some(), false);
        if let Some(polling) = call.polling {
            let gap_ns = gap_ns(call, polling);
            let work_ns = earlier.and_then(|before| cpu_per_poll_ns(before, (rank, call)));
            let idles = match earlier {
                // Its CPU time is gone with it, and others are not to be blamed for waiting.
                _ if rank.state == State::Dead => gap_ns < LONGEST_NAP_NS,
                Some(_) => gap_ns < SPIN_WORK_NS || naps(work_ns?, gap_ns),
                None => gap_ns < SPIN_WORK_NS,
            };
            idles.then_some(())?;
            let outside = 1.0 - polling.inside_ns as f64 / call.elapsed_ns.max(1) as f64;
            let own_ns = work_ns.map_or(gap_ns, |ns| gap_ns.min((ns as f64 * outside) as u64));
            may_work = gap_ns < NAP_WORK_NS && own_ns > BARE_LOOP_NS;
            let old = earlier.and_then(|(_, old)| old.polling);
            is_steady &= old.is_some_and(|old| old.polls < polling.polls);
        }
        Some(Self { rank, call, is_steady, may_work })
    }

    pub fn number(&self) -> u32 {
        self.rank.identity.rank
    }

    /// Whether it returns only when all its operations are complete. A polling loop may ask about
    /// several sets of requests, so one success is enough to end it.
    pub fn needs_all(&self) -> bool {
        let name = &*self.call.function;
        self.call.polling.is_none() && name != "MPI_Waitany" && name != "MPI_Waitsome"
    }

    /// What may end the wait, whatever its operations are.
    pub fn doubt(&self) -> Option<Doubt> {
        match self.call.polling {
            Some(polling) if gap_ns(self.call, polling) > LONGEST_NAP_NS => Some(Doubt::SlowPolls),
            _ if self.may_work => Some(Doubt::BusyPolls),
            _ => (!self.is_steady).then_some(Doubt::SeenOnce),
        }
    }
}

/// The mean time between two polls.
fn gap_ns(call: &Call, polling: Polling) -> u64 {
    call.elapsed_ns.saturating_sub(polling.inside_ns) / polling.polls.max(1)
}

/// The process's CPU time for each poll between two readings. On a crowded core the time between
/// polls tells nothing, but this does.
fn cpu_per_poll_ns((before, old): (&Rank, &Call), (rank, call): (&Rank, &Call)) -> Option<u64> {
    let polls = call.polling?.polls.saturating_sub(old.polling?.polls).max(1);
    let user_ns = rank.usage?.user_ns.saturating_sub(before.usage?.user_ns);
    Some(user_ns.saturating_sub(CPU_STEP_NS) / polls)
}

fn naps(work_ns: u64, gap_ns: u64) -> bool {
    work_ns < SPIN_WORK_NS || (work_ns < NAP_WORK_NS && work_ns < gap_ns / 4)
}

/// Whether a thread other than the rank's waiters may yet call MPI or end a polling loop.
pub fn has_other_threads(rank: &Rank, waiters: &[Waiter]) -> bool {
    let all_poll = waiters.iter().all(|waiter| waiter.call.polling.is_some());
    let may_call = match rank.identity.thread_level {
        Some(ThreadLevel::Multiple) | None => true,
        Some(ThreadLevel::Serialized | ThreadLevel::Funneled) => all_poll,
        Some(ThreadLevel::Single) => false,
    };
    let own_threads = rank.usage.and_then(|usage| usage.threads).map(|threads| {
        let listed = rank.threads.len() + rank.hidden_threads as usize;
        listed.max(threads.saturating_sub(rank.identity.library_threads) as usize)
    });
    may_call && own_threads.is_none_or(|threads| threads > waiters.len())
}

/// Whether such a thread has used MPI in the last second, or cannot be seen.
pub fn has_active_threads(rank: &Rank, waiters: &[Waiter]) -> bool {
    let active = rank.threads.iter().filter(|thread| {
        thread.call.is_some() || thread.last_call.as_ref().is_some_and(|it| it.ago_ns < PATIENCE_NS)
    });
    has_other_threads(rank, waiters)
        && active.count() + rank.hidden_threads as usize > waiters.len()
}

/// Whether threads are inside MPI together although the thread level forbids it.
pub fn breaks(level: ThreadLevel, waiters: &[Waiter]) -> bool {
    let inside = waiters.iter().filter(|waiter| match level {
        ThreadLevel::Multiple => false,
        // Under a lock, threads may take turns to poll.
        ThreadLevel::Serialized => waiter.call.polling.is_none(),
        ThreadLevel::Single | ThreadLevel::Funneled => true,
    });
    inside.count() > 1
}

pub fn is_alive(rank: &Rank) -> bool {
    matches!(rank.state, State::Running | State::Unknown)
}

/// Whether the process lives on after `MPI_Finalize`.
pub fn lingers(rank: &Rank) -> bool {
    rank.state == State::Running
        && shows_calls(rank)
        && rank.finalize_ns.is_some()
        && rank.threads.iter().all(|thread| thread.call.is_none())
}

pub fn is_stopped(rank: &Rank) -> bool {
    rank.state == State::Running && rank.usage.is_some_and(|usage| usage.stopped)
}

/// Whether the rank publishes its current calls.
pub fn shows_calls(rank: &Rank) -> bool {
    rank.identity.level >= Some(Level::Profile)
}

/// Whether a rank has called MPI between two readings, other than to poll.
pub fn has_moved(before: &Rank, now: &Rank) -> bool {
    let calls = |rank: &Rank| {
        let is_poll = |name: &str| {
            ["MPI_Test", "MPI_Iprobe", "MPI_Improbe", "MPI_Request_get_status", "MPI_Wtime"]
                .iter()
                .any(|poll| name.starts_with(poll))
        };
        let rows = rank.functions.iter().filter(|row| !is_poll(&row.name));
        total(rows.map(|row| row.calls))
    };
    if now.functions.is_empty() {
        before.counters != now.counters
    } else {
        calls(before) != calls(now)
    }
}
