//! What the ranks' message counts and listed operations prove about a send or a receive.

use std::collections::{HashMap, HashSet};

use spc_layout::snapshot::{Partner, Rank, Snapshot, Traffic, Wait};

use super::activity::{PATIENCE_NS, Waiter};
use crate::model::spread::total;
use crate::model::{SECOND_NS, matrix};

/// No network is taken to be slower than this.
const SLOWEST_BYTES_PER_SECOND: u64 = 5_000_000;
/// What a rank is taken to have under way when its counts are incomplete.
const ASSUMED_BACKLOG_BYTES: u64 = 50_000_000;

pub const POSTED_RECEIVES: &str = "SPC_POSTED_RECEIVES";
const NONBLOCKING_SENDS: [&str; 5] =
    ["MPI_Isend", "MPI_Issend", "MPI_Ibsend", "MPI_Irsend", "MPI_Start"];

/// Sender, receiver, tag and communicator. No sender or tag stands for a wildcard.
type Envelope = (Option<u32>, u32, Option<i32>, Option<u64>);

pub struct Messages<'a> {
    job: &'a Snapshot,
    /// The receives that waiters list.
    receives: HashSet<Envelope>,
    /// By sender and receiver: the blocking sends in progress, which are counted on return.
    uncounted: HashMap<(u32, u32), Vec<&'a Wait>>,
    /// Their bytes, where all are known.
    uncounted_sizes: HashMap<(u32, u32), Option<u64>>,
    /// For ranks with complete counts: what was sent to them, and by them, and not yet received.
    backlogs: HashMap<u32, [Traffic; 2]>,
    /// The ranks that may have posted a receive which none of their calls lists.
    hidden_receivers: HashSet<u32>,
    /// For each rank, how long its latest waiter has waited.
    quiet_ns: HashMap<u32, u64>,
}

impl<'a> Messages<'a> {
    /// `waiters` are in the order of their ranks.
    pub fn new(job: &'a Snapshot, waiters: &[Waiter<'a>]) -> Self {
        let mut messages = Self {
            job,
            receives: HashSet::new(),
            uncounted: HashMap::new(),
            uncounted_sizes: HashMap::new(),
            backlogs: backlogs(job),
            hidden_receivers: HashSet::new(),
            quiet_ns: HashMap::new(),
        };
        for threads in waiters.chunk_by(|a, b| a.number() == b.number()) {
            let me = threads[0].number();
            messages.hidden_receivers.extend(hides_receives(threads).then_some(me));
            let latest = threads.iter().map(|waiter| waiter.call.elapsed_ns).min();
            messages.quiet_ns.extend(latest.map(|ns| (me, ns)));
            let waits = threads.iter().flat_map(|waiter| &waiter.call.waits);
            messages.receives.extend(waits.filter_map(|wait| receive_envelope(me, wait)));
        }
        for waiter in
            waiters.iter().filter(|waiter| waiter.call.function.to_lowercase().contains("send"))
        {
            for wait in &waiter.call.waits {
                if let Wait::Send { to: Partner::Rank(to), .. } = *wait {
                    messages.uncounted.entry((waiter.number(), to)).or_default().push(wait);
                    let sum =
                        messages.uncounted_sizes.entry((waiter.number(), to)).or_insert(Some(0));
                    *sum = sum.zip(waiter.call.sending_bytes).map(|(a, b)| a.saturating_add(b));
                }
            }
        }
        messages
    }

    /// The ranks with a waiter for whose every operation some waiter lists the other half.
    pub fn fully_matched(&self, waiters: &[Waiter]) -> HashSet<u32> {
        let operations = || {
            let waiters = waiters.iter().enumerate();
            waiters.flat_map(|(index, w)| {
                w.call.waits.iter().map(move |wait| (index, w.number(), wait))
            })
        };
        let mut receivers = HashMap::<_, Vec<_>>::new();
        for (index, me, wait) in operations() {
            if let Some(envelope) = receive_envelope(me, wait) {
                receivers.entry(envelope).or_default().push(index);
            }
        }
        let mut matches = vec![0; waiters.len()];
        for (sender, me, wait) in operations() {
            let mut forms = send_envelopes(me, wait).into_iter().flatten();
            if let Some(receiver) = forms.find_map(|form| receivers.get_mut(&form)?.pop()) {
                matches[sender] += 1;
                matches[receiver] += 1;
            }
        }
        let matched = waiters.iter().zip(matches).filter(|&(waiter, matches)| {
            matches > 0
                && matches == waiter.call.waits.len()
                && self.surely_awaited(waiter).is_empty()
        });
        matched.map(|(waiter, _)| waiter.number()).collect()
    }

    /// Whether some waiter lists a receive that fits this send.
    pub fn has_receive(&self, me: u32, send: &Wait) -> bool {
        send_envelopes(me, send).into_iter().flatten().any(|form| self.receives.contains(&form))
    }

    /// The messages that `from` has sent and `to` has not received, if the counts tell.
    pub fn unreceived(&self, from: u32, to: u32) -> Option<u64> {
        (self.backlogs.contains_key(&from) && self.backlogs.contains_key(&to)).then_some(())?;
        let (sent, _) = exchanged(self.job.rank(from)?, to);
        let (_, received) = exchanged(self.job.rank(to)?, from);
        let uncounted = self.uncounted.get(&(from, to)).map_or(0, Vec::len);
        sent.messages.saturating_add(uncounted as u64).checked_sub(received.messages)
    }

    /// The ranks from which a call lists more receives than there are messages to fill them.
    pub fn surely_awaited(&self, waiter: &Waiter) -> Vec<u32> {
        let senders = waiter.call.waits.iter().filter_map(|wait| match wait {
            Wait::Receive { from: Partner::Rank(from), .. } => Some(*from),
            _ => None,
        });
        let mut senders: Vec<_> = senders.collect();
        senders.sort_unstable();
        let unserved = senders.chunk_by(|a, b| a == b).filter(|receives| {
            let sent = self.unreceived(receives[0], waiter.number());
            sent.is_some_and(|sent| sent < receives.len() as u64)
        });
        unserved.map(|receives| receives[0]).collect()
    }

    /// Whether the operation's data may be on its way: its other half may have been posted, and
    /// the slowest network would not yet have carried all that the two ranks have outstanding.
    pub fn may_be_moving(&self, waiter: &Waiter, wait: &Wait) -> bool {
        let me = waiter.number();
        let (may_be_posted, peer) = match *wait {
            Wait::Send { to: Partner::Rank(to), .. } => {
                let may_receive = self.has_receive(me, wait) || self.hidden_receivers.contains(&to);
                (may_receive && self.unreceived(me, to) != Some(0), to)
            }
            Wait::Receive { from: Partner::Rank(from), .. } => {
                (self.unreceived(from, me) != Some(0), from)
            }
            _ => (self.backlogs.get(&me).is_none_or(|[inbound, _]| inbound.messages > 0), me),
        };
        let backlog = |rank| match self.backlogs.get(&rank) {
            Some(&both) => matrix::sum(both).bytes,
            None => ASSUMED_BACKLOG_BYTES,
        };
        let bytes = backlog(me).max(backlog(peer)).saturating_add(self.uncounted_bytes(me, wait));
        let transfer_ns = bytes.saturating_mul(SECOND_NS / SLOWEST_BYTES_PER_SECOND);
        let peer_quiet_ns = self.quiet_ns.get(&peer).copied();
        let quiet_ns = peer_quiet_ns.map(|ns| ns.min(waiter.call.elapsed_ns));
        may_be_posted && quiet_ns.is_some_and(|ns| ns < PATIENCE_NS.saturating_add(transfer_ns))
    }

    /// The bytes of the blocking sends in progress that bear on a wait. Where their size is not
    /// known, what they have moved so far is in the receiver's memory, and so no more than that.
    fn uncounted_bytes(&self, me: u32, wait: &Wait) -> u64 {
        let (sender, receiver) = match *wait {
            Wait::Send { to: Partner::Rank(to), .. } if self.uncounted.contains_key(&(me, to)) => {
                (me, to)
            }
            Wait::Receive { from: Partner::Rank(from), .. } => {
                let Some(sends) = self.uncounted.get(&(from, me)) else { return 0 };
                let mut forms =
                    sends.iter().filter_map(|send| send_envelopes(from, send)).flatten();
                let fits = forms.any(|form| Some(form) == receive_envelope(me, wait));
                // Once received, it hides the bytes of an earlier send that is still in transit.
                let may_hide =
                    self.job.rank(from).is_some_and(|rank| calls(rank, &NONBLOCKING_SENDS) > 0);
                if !fits && !may_hide {
                    return 0;
                }
                (from, me)
            }
            _ => return 0,
        };
        let resident = self.job.rank(receiver).and_then(|rank| rank.usage?.resident_bytes);
        self.uncounted_sizes[&(sender, receiver)].or(resident).unwrap_or(u64::MAX)
    }
}

/// The calls of the functions whose names start in one of these ways.
fn calls(rank: &Rank, prefixes: &[&str]) -> u64 {
    let is_meant = |name: &str| prefixes.iter().any(|prefix| name.starts_with(prefix));
    total(rank.functions.iter().filter(|row| is_meant(&row.name)).map(|row| row.calls))
}

fn receive_envelope(me: u32, wait: &Wait) -> Option<Envelope> {
    match *wait {
        Wait::Receive { from: Partner::Rank(from), tag, communicator } => {
            Some((Some(from), me, tag, communicator))
        }
        Wait::Receive { from: Partner::Any, tag, communicator } => {
            Some((None, me, tag, communicator))
        }
        _ => None,
    }
}

/// The receives that would match a send, the most specific first.
fn send_envelopes(me: u32, wait: &Wait) -> Option<[Envelope; 4]> {
    let &Wait::Send { to: Partner::Rank(to), tag, communicator } = wait else { return None };
    let forms = [(Some(me), Some(tag)), (Some(me), None), (None, Some(tag)), (None, None)];
    Some(forms.map(|(from, tag)| (from, to, tag, communicator)))
}

/// What a rank has sent to a peer, and received from it.
fn exchanged(rank: &Rank, peer: u32) -> (Traffic, Traffic) {
    let row = rank.peers.binary_search_by_key(&Some(peer), |row| row.rank);
    row.map(|row| (rank.peers[row].sent, rank.peers[row].received)).unwrap_or_default()
}

fn has_complete_counts(rank: &Rank) -> bool {
    let others = rank.peers.first().filter(|row| row.rank.is_none());
    rank.paused_ns == 0 && others.is_none_or(|row| (row.sent, row.received) == Default::default())
}

fn backlogs(job: &Snapshot) -> HashMap<u32, [Traffic; 2]> {
    let complete = job.ranks().iter().filter(|rank| has_complete_counts(rank));
    let mut backlogs: HashMap<_, _> =
        complete.map(|rank| (rank.identity.rank, [Traffic::default(); 2])).collect();
    for (from, to, sent) in matrix::pairs(job) {
        let Some(receiver) = to.and_then(|to| job.rank(to)) else { continue };
        let (_, received) = exchanged(receiver, from);
        let outstanding = Traffic {
            messages: sent.messages.saturating_sub(received.messages),
            bytes: sent.bytes.saturating_sub(received.bytes),
        };
        for (rank, side) in [(receiver.identity.rank, 0), (from, 1)] {
            if let Some(backlog) = backlogs.get_mut(&rank) {
                backlog[side] = matrix::sum([backlog[side], outstanding]);
            }
        }
    }
    backlogs
}

/// Whether a rank may have more non-blocking receives posted than its waiters list.
fn hides_receives(threads: &[Waiter]) -> bool {
    let rank = threads[0].rank;
    // A polling loop may also list probes, which look just like receives.
    let completing = threads.iter().filter(|waiter| waiter.call.function.starts_with("MPI_Wait"));
    let listed = completing.flat_map(|waiter| &waiter.call.waits);
    let listed = listed.filter(|wait| matches!(wait, Wait::Receive { .. })).count() as u64;
    let may_have_freed = calls(rank, &["MPI_Irecv"]) > 0 && calls(rank, &["MPI_Request_free"]) > 0;
    let posted = rank.counters.get(POSTED_RECEIVES);
    rank.paused_ns > 0 || may_have_freed || posted.is_none_or(|posted| posted.value > listed)
}
