//! Likely causes, and what could not be seen.

use std::collections::{BTreeMap, BTreeSet};

use spc_layout::snapshot::{Partner, Rank, Snapshot, Wait};

use super::activity::{self, Doubt};
use super::communicators::plain;
use super::groups::verbs;
use super::waits::{Blocked, Waits};
use super::{numbers, sorted};
use crate::text::{self, counted, safe, sentence};

const MOST_STEPS: usize = 8;

/// `0 -> 1 -> 2 -> 0`, if each member of a deadlock of three or more waits for just the next.
pub fn cycle(waits: &Waits, members: &[u32]) -> Option<String> {
    let mut path = vec![*members.first().filter(|_| members.len() > 2)?];
    while path.len() <= MOST_STEPS.min(members.len()) {
        let threads = waits.of_rank(*path.last()?).iter().map(|thread| thread.node);
        let [next] = waits.graph.awaited(threads)[..] else { return None };
        path.push(next);
    }
    let steps: Vec<_> = path.iter().map(u32::to_string).collect();
    let rest =
        if members.len() > MOST_STEPS { format!(" -> ... -> {}", path[0]) } else { String::new() };
    Some(format!("Each waits for the next: {}{rest}.", steps.join(" -> ")))
}

/// Members of one communicator that have called different functions as its n-th collective.
pub fn mismatch(job: &Snapshot, waits: &Waits) -> Option<String> {
    let mut callers = BTreeMap::<_, BTreeMap<&str, BTreeSet<u32>>>::new();
    for thread in &waits.threads {
        for wait in &thread.waiter.call.waits {
            if let Wait::Collective { function, sequence, communicator: Some(id) } = wait {
                let functions = callers.entry((*id, *sequence)).or_default();
                functions.entry(plain(function)).or_default().insert(thread.waiter.number());
            }
        }
    }
    for rank in job.ranks() {
        for row in &rank.communicators {
            let functions = callers.get_mut(&(row.id, row.sequence));
            if let Some((functions, name)) = functions.zip(row.last_collective.as_ref()) {
                functions.entry(plain(name)).or_default().insert(rank.identity.rank);
            }
        }
    }
    let ((_, sequence), functions) = callers.iter().find(|(_, functions)| functions.len() > 1)?;
    let calls = functions.iter().map(|(function, ranks)| {
        format!("{} called {}", text::ranks(&Vec::from_iter(ranks.iter().copied())), safe(function))
    });
    Some(format!(
        "The collectives do not match. As number {sequence} on one communicator, {}.",
        calls.collect::<Vec<_>>().join(", and ")
    ))
}

/// The usual mistakes behind a deadlock.
pub fn mistake(waits: &Waits, members: &[u32]) -> Option<String> {
    let threads = || members.iter().flat_map(|&rank| waits.of_rank(rank));
    let unfitting = threads().find_map(|thread| {
        let &[Wait::Receive { from: Partner::Rank(from), .. }] = &thread.waiter.call.waits[..]
        else {
            return None;
        };
        let me = thread.waiter.number();
        let messages = waits.messages.unreceived(from, me).filter(|&messages| messages > 0)?;
        Some(format!(
            "Rank {from} has sent rank {me} {} that it has not received. Check that the tags and \
             communicators match.",
            counted(messages as usize, "message")
        ))
    });
    let all_send =
        threads().all(|thread| matches!(thread.waiter.call.waits[..], [Wait::Send { .. }]));
    let advice = "All send before they receive, and a send may block until its receive is posted. \
                  Use MPI_Sendrecv, or post the receives first.";
    threads()
        .find_map(|thread| wrong_envelope(waits, thread))
        .or(unfitting)
        .or(all_send.then(|| advice.into()))
        .or_else(|| crossed_collectives(threads()))
}

/// One line of source can be a collective on another communicator in each rank.
fn crossed_collectives<'a>(threads: impl Iterator<Item = &'a Blocked<'a>>) -> Option<String> {
    let communicators = threads.map(|thread| match thread.waiter.call.waits[..] {
        [Wait::Collective { communicator, .. }] => communicator,
        _ => None,
    });
    let words = "They are in collectives on different communicators. Ranks that share several must \
                 call their collectives in the same order.";
    (communicators.collect::<Option<BTreeSet<_>>>()?.len() > 1).then(|| words.into())
}

/// What a deadlock rests on that spc cannot see.
pub fn assumption(waits: &Waits, members: &[u32]) -> Option<String> {
    let mut threads = members.iter().flat_map(|&rank| waits.of_rank(rank));
    let words = "This takes it that no polling loop ends by itself, after some time or some steps.";
    threads.any(|thread| thread.waiter.call.polling.is_some()).then(|| words.into())
}

/// A send whose receiver waits for the sender too, but with no receive that fits.
fn wrong_envelope(waits: &Waits, thread: &Blocked) -> Option<String> {
    let me = thread.waiter.number();
    thread.waiter.call.waits.iter().find_map(|send| {
        let &Wait::Send { to: Partner::Rank(to), tag, communicator } = send else { return None };
        (waits.messages.unreceived(me, to) != Some(0) && !waits.messages.has_receive(me, send)).then_some(())?;
        let mut theirs = waits.of_rank(to).iter().flat_map(|other| &other.waiter.call.waits);
        let difference = theirs.find_map(|wait| match *wait {
            Wait::Receive { from, tag: wanted, communicator: used } if from == Partner::Rank(me) => {
                let other_tag = wanted.filter(|_| used == communicator).map(|tag| format!("with tag {tag}"));
                Some(other_tag.unwrap_or("on another communicator".into()))
            }
            _ => None,
        })?;
        Some(format!("Rank {me} sends to rank {to} with tag {tag}, but rank {to} receives from it {difference}."))
    })
}

/// The deadlock that only threads which seem to have nothing to do with MPI could still break.
pub fn silent_threads(job: &Snapshot, without_them: &Waits) -> Vec<String> {
    let deadlocks = without_them.graph.deadlocks();
    let Some(first) = deadlocks.first() else { return Vec::new() };
    let words = format!(
        "{} {} deadlocked unless a thread that has not called MPI in the last second steps in. The \
         thread level allows that, so spc cannot rule it out. If the other threads only compute or \
         sleep, as those of OpenMP and BLAS do, the wait will never end",
        text::who(job, &sorted(&deadlocks)),
        verbs(&deadlocks.concat()).0,
    );
    let causes = [cycle(without_them, first), mistake(without_them, first)];
    [sentence(words)].into_iter().chain(causes.into_iter().flatten()).collect()
}

/// Why ranks that wait for each other are not called deadlocked.
pub fn doubt(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::Transfer => "a long message may be on its way",
        Doubt::InCollective => "a collective that all have entered may just be slow",
        Doubt::OtherThreads => "another of their threads may yet end the wait",
        Doubt::SlowPolls => "a loop that polls so seldom may be doing something else too",
        Doubt::BusyPolls => "a loop that polls may be getting work done in between",
        Doubt::UnknownOperations => "not all that they wait for is known",
        Doubt::SeenOnce => "no second reading has confirmed it",
    }
}

pub fn thread_levels(waits: &Waits) -> Vec<String> {
    let mut offenders = BTreeMap::<_, Vec<_>>::new();
    for threads in waits.threads.chunk_by(|a, b| a.waiter.number() == b.waiter.number()) {
        let waiters: Vec<_> = threads.iter().map(|thread| thread.waiter).collect();
        let identity = &waiters[0].rank.identity;
        if let Some(level) =
            identity.thread_level.filter(|&level| activity::breaks(level, &waiters))
        {
            offenders.entry(level).or_default().push(identity.rank);
        }
    }
    let notes = offenders.iter().map(|(level, ranks)| {
        sentence(format!(
            "{} {} several threads inside MPI at once, which {} does not allow. Ask \
             MPI_Init_thread for MPI_THREAD_MULTIPLE",
            text::ranks(ranks),
            verbs(ranks).1,
            level.name(),
        ))
    });
    notes.collect()
}

/// The ranks of which nothing, or nothing new, is known.
pub fn blind_spots(job: &Snapshot, earlier: Option<&Snapshot>) -> Vec<String> {
    let is_stale = |rank: &Rank| {
        let before = earlier.and_then(|earlier| earlier.rank(rank.identity.rank));
        activity::is_alive(rank)
            && before.is_some_and(|old| old.taken_unix_ns == rank.taken_unix_ns)
    };
    let spots = [
        (
            job.missing_ranks().collect(),
            "Not seen",
            "They may be on other nodes (try --job or --hosts), not preloaded, or gone.",
        ),
        (
            numbers(job, |rank| activity::is_alive(rank) && !activity::shows_calls(rank)),
            "No current calls from",
            "Only SPC_LEVEL=profile, the default, and deep record them.",
        ),
        (numbers(job, is_stale), "No news from", "What is shown of them may be out of date."),
    ];
    let spots = spots.into_iter().filter(|(ranks, ..)| !ranks.is_empty());
    spots.map(|(ranks, lead, rest)| format!("{lead}: {}. {rest}", text::ranks(&ranks))).collect()
}
