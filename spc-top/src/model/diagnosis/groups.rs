//! Sorts ranks into groups that do the same thing, and says what that is.

use std::collections::{BTreeMap, HashSet};

use spc_layout::snapshot::{Communicator, Partner, Rank, Snapshot, State, Wait};

use super::Group;
use super::activity::{self, Doubt};
use super::waits::{Blocked, Waits};
use crate::model::sites::Place;
use crate::text::{self, duration, safe, sentence};

/// What a rank that is not waiting is doing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Doing {
    Exited,
    Dead,
    Stopped,
    Finished,
    Unseen,
    Hidden,
    Working,
    Polling,
    Calling,
}

/// A function and where it is called.
type CallSite<'a> = (&'a str, Option<Place<'a>>);

/// Culprits come first, and ranks that wait come before those that neither wait nor are to blame.
pub fn groups(job: &Snapshot, waits: &Waits, culprits: &[u32]) -> Vec<Group> {
    let is_bystander = |rank: u32| culprits.binary_search(&rank).is_err();
    let mut waiting = BTreeMap::<_, Vec<_>>::new();
    for thread in &waits.threads {
        let (rank, call) = (thread.waiter.rank, thread.waiter.call);
        let site = (&*call.function, Place::at(rank, call.site));
        let key = (
            is_bystander(rank.identity.rank),
            rank.state,
            site,
            thread.doubt == Some(Doubt::InCollective),
        );
        waiting.entry(key).or_default().push(thread);
    }
    let mut others = BTreeMap::<_, Vec<_>>::new();
    let unseen = culprits.iter().copied().filter(|&rank| job.rank(rank).is_none());
    for number in job.ranks().iter().map(|rank| rank.identity.rank).chain(unseen) {
        if waits.of_rank(number).is_empty() {
            let (doing, site, ns) = job.rank(number).map_or((Doing::Unseen, None, 0), doing);
            // Where each busy bystander happens to be at this instant is of no interest.
            let key = match doing {
                Doing::Working | Doing::Polling | Doing::Calling if is_bystander(number) => {
                    (true, Doing::Calling, None)
                }
                _ => (is_bystander(number), doing, site),
            };
            others.entry(key).or_default().push((number, ns));
        }
    }
    let waiting = waiting.iter().map(|(&(bystander, _, site, _), threads)| {
        ((bystander, false), waiting_group(job, waits, site, threads))
    });
    let others = others.iter().map(|(&(bystander, doing, site), ranks)| {
        ((bystander, bystander), other_group(job, doing, site, ranks))
    });
    let mut groups: Vec<_> = others.chain(waiting).collect();
    groups.sort_by_key(|(order, group)| (*order, group.ranks[0]));
    groups.into_iter().map(|(_, group)| group).collect()
}

/// With its current or else its last call, and the time in that call or since it.
fn doing(rank: &Rank) -> (Doing, Option<CallSite<'_>>, u64) {
    let mut calls = rank.threads.iter().flat_map(|thread| &thread.call);
    let last = rank.threads.iter().flat_map(|thread| &thread.last_call).min_by_key(|c| c.ago_ns);
    let (doing, site, ns) = match (calls.next(), last) {
        (Some(call), _) => {
            let doing = if call.polling.is_some() { Doing::Polling } else { Doing::Calling };
            (doing, Some((&*call.function, Place::at(rank, call.site))), call.elapsed_ns)
        }
        (_, Some(last)) => {
            (Doing::Working, Some((&*last.function, Place::at(rank, last.site))), last.ago_ns)
        }
        _ => (Doing::Working, None, rank.elapsed_ns.unwrap_or(0)),
    };
    match rank.state {
        State::Finished => (Doing::Finished, None, 0),
        _ if !activity::shows_calls(rank) => (Doing::Hidden, None, 0),
        State::Dead if rank.exited => (Doing::Exited, site, ns),
        State::Dead => (Doing::Dead, site, ns),
        _ if activity::is_stopped(rank) => (Doing::Stopped, site, ns),
        _ => (doing, site, ns),
    }
}

fn other_group(job: &Snapshot, doing: Doing, site: Option<CallSite>, rows: &[(u32, u64)]) -> Group {
    let ranks: Vec<_> = rows.iter().map(|&(rank, _)| rank).collect();
    let (is, has) = verbs(&ranks);
    let time = span(rows.iter().map(|&(_, ns)| ns));
    let call = site.map_or("MPI_Init".into(), call_at);
    let words = match doing {
        Doing::Exited => format!("exited outside MPI, after {call}"),
        Doing::Dead => format!("died outside MPI, after {call}"),
        Doing::Stopped => format!("{is} stopped by a signal or a debugger, in or after {call}"),
        Doing::Finished => format!("{has} finished"),
        Doing::Unseen => "cannot be seen from here".into(),
        Doing::Hidden => "cannot show a current call below level profile".into(),
        Doing::Working => format!("{has} been outside MPI for {time}, since {call}"),
        Doing::Polling => format!("{is} computing, and polling now and then with {call}"),
        Doing::Calling if site.is_none() => format!("{is} not waiting"),
        Doing::Calling => format!("{is} busy, at present in {call}"),
    };
    let text = sentence(format!("{} {words}{}", text::who(job, &ranks), section(job, &ranks)));
    group(ranks, vec![], site, text)
}

fn waiting_group(job: &Snapshot, waits: &Waits, site: CallSite, threads: &[&Blocked]) -> Group {
    let mut ranks: Vec<_> = threads.iter().map(|thread| thread.waiter.number()).collect();
    ranks.dedup();
    let (first, (_, has)) = (threads[0], verbs(&ranks));
    let time = span(threads.iter().map(|thread| thread.waiter.call.elapsed_ns));
    let (call, polls) = (call_at(site), first.waiter.call.polling.is_some());
    let mut words = match (first.waiter.rank.state, polls) {
        (State::Dead, true) => format!("died polling with {call}"),
        (State::Dead, false) => format!("died in {call}"),
        (_, true) => format!("{has} polled for {time} with {call}"),
        (_, false) => format!("{has} spent {time} in {call}"),
    };
    let known = threads.iter().filter(|thread| thread.waiter.call.waits.iter().any(names_ranks));
    let mut waits_for = waits.graph.awaited(known.map(|thread| thread.node));
    if first.doubt == Some(Doubt::InCollective) {
        waits_for.clear();
        words += ", which all members have entered";
    } else if !waits_for.is_empty() {
        let is_open = |wait: &Wait| {
            matches!(wait, Wait::Collective { .. } | Wait::Receive { from: Partner::Any, .. })
        };
        // Such a set of ranks holds the waiting ones too.
        if first.waiter.call.waits.iter().all(is_open) && waits_for.len() > ranks.len() {
            waits_for.retain(|rank| ranks.binary_search(rank).is_err());
        }
        let is_mutual = ranks.len() > 1 && waits_for == ranks;
        let peers = if is_mutual { "each other".into() } else { text::ranks(&waits_for) };
        words +=
            &format!(", waiting {}", object(threads, &peers, !is_mutual && waits_for.len() > 1));
    }
    let text = sentence(format!("{} {words}{}", text::who(job, &ranks), section(job, &ranks)));
    group(ranks, waits_for, Some(site), text)
}

fn names_ranks(wait: &Wait) -> bool {
    !matches!(
        wait,
        Wait::Other
            | Wait::Send { to: Partner::Unknown, .. }
            | Wait::Receive { from: Partner::Unknown, .. }
            | Wait::Collective { communicator: None, .. }
    )
}

/// `to receive from rank 1 with tag 7`, with as much as the group's operations have in common.
fn object(threads: &[&Blocked], peers: &str, are_several: bool) -> String {
    let all = || threads.iter().flat_map(|thread| &thread.waiter.call.waits);
    let words = common(all().map(|wait| match wait {
        Wait::Send { .. } => "to send to",
        Wait::Receive { from: Partner::Any, .. } if are_several => "to receive from any of",
        Wait::Receive { .. } => "to receive from",
        _ => "for",
    }));
    let tag = common(all().map(|wait| match *wait {
        Wait::Send { tag, .. } => Some(tag),
        Wait::Receive { tag, .. } => tag,
        _ => None,
    }));
    let communicators = threads.iter().flat_map(|thread| {
        thread.waiter.call.waits.iter().map(|wait| match *wait {
            Wait::Send { communicator, .. }
            | Wait::Receive { communicator, .. }
            | Wait::Collective { communicator, .. } => origin(thread.waiter.rank, communicator?),
            Wait::Other => None,
        })
    });
    let mut words = format!("{} {peers}", words.unwrap_or("for"));
    words.extend(tag.flatten().map(|tag| format!(" with tag {tag}")));
    words.extend(
        common(communicators).flatten().map(|place| format!(" on a communicator made at {place}")),
    );
    words
}

/// Where a communicator other than the world was made.
fn origin(rank: &Rank, id: u64) -> Option<Place<'_>> {
    let mut made = rank.communicators.iter().filter(|row| row.id != Communicator::WORLD);
    Place::at(rank, made.find(|row| row.id == id)?.created_at)
}

/// The section that all the ranks are in, if there is one.
fn section(job: &Snapshot, ranks: &[u32]) -> String {
    let threads = ranks.iter().filter_map(|&rank| job.rank(rank)).flat_map(|rank| &rank.threads);
    let name = common(threads.map(|thread| thread.section.as_deref())).flatten();
    name.map(|name| format!(", in section \"{}\"", text::fit(name, 60))).unwrap_or_default()
}

/// The call that all these ranks wait in, if there is one.
pub fn common_call(waits: &Waits, ranks: &[u32]) -> Option<String> {
    let waiters = ranks.iter().flat_map(|&rank| waits.of_rank(rank)).map(|thread| thread.waiter);
    common(waiters.map(|w| (&*w.call.function, Place::at(w.rank, w.call.site)))).map(call_at)
}

fn common<T: Eq + std::hash::Hash>(values: impl Iterator<Item = T>) -> Option<T> {
    let distinct: HashSet<_> = values.collect();
    (distinct.len() == 1).then(|| distinct.into_iter().next())?
}

fn group(ranks: Vec<u32>, waits_for: Vec<u32>, site: Option<CallSite>, text: String) -> Group {
    let function = site.map(|(function, _)| safe(function).into_owned());
    let position = site.and_then(|(_, place)| place).map(|place| place.position());
    Group { ranks, waits_for, function, position, text }
}

pub fn verbs(ranks: &[u32]) -> (&'static str, &'static str) {
    if ranks.len() == 1 { ("is", "has") } else { ("are", "have") }
}

pub fn call_at((function, place): CallSite) -> String {
    match place {
        Some(place) => format!("{} at {place}", safe(function)),
        None => safe(function).into_owned(),
    }
}

/// `5.00 s`, or `1.20 s to 5.00 s` if the times differ by much.
fn span(times_ns: impl Iterator<Item = u64> + Clone) -> String {
    let (least, most) = (times_ns.clone().min().unwrap_or(0), times_ns.max().unwrap_or(0));
    if least >= most - most / 5 {
        return duration(least);
    }
    format!("{} to {}", duration(least), duration(most))
}
