//! Builds the graph of who waits for whom.
//!
//! It errs one way only: a wait is stuck if that is proven, and whatever is unknown may end it.

use std::collections::{HashMap, HashSet};

use spc_layout::snapshot::{Partner, Rank, Snapshot, State, Wait};

use super::activity::{self, Doubt, Waiter};
use super::communicators::{Collective, Communicators, plain};
use super::graph::{Edge, Gate, Graph, Node};
use super::messages::Messages;

/// A waiter with its place in the graph.
pub struct Blocked<'a> {
    pub waiter: Waiter<'a>,
    pub node: Node,
    pub doubt: Option<Doubt>,
}

pub struct Waits<'a> {
    pub graph: Graph,
    pub messages: Messages<'a>,
    /// In the order of their ranks.
    pub threads: Vec<Blocked<'a>>,
    /// The ranks with a waiter, but also with a thread that uses MPI and is not waiting.
    at_work: HashSet<u32>,
}

/// Whether a rank has threads, beside these waiters, that may end their waits.
type ThreadTest = fn(&Rank, &[Waiter]) -> bool;

impl<'a> Waits<'a> {
    /// `waiters` are in the order of their ranks.
    pub fn new(job: &'a Snapshot, waiters: &[Waiter<'a>]) -> Self {
        Self::build(job, waiters, activity::has_other_threads)
    }

    /// As it would be if the threads that have been away from MPI for a second never came back.
    pub fn without_silent_threads(job: &'a Snapshot, waiters: &[Waiter<'a>]) -> Self {
        Self::build(job, waiters, activity::has_active_threads)
    }

    fn build(job: &'a Snapshot, waiters: &[Waiter<'a>], has_others: ThreadTest) -> Self {
        let mut graph = Graph::default();
        let numbers = job.ranks().iter().map(|rank| rank.identity.rank).chain(job.missing_ranks());
        let ranks: HashMap<_, _> = numbers.map(|rank| (rank, graph.add_rank(rank))).collect();
        for rank in job.ranks().iter().filter(|rank| rank.state == State::Finished) {
            graph.set_gate(ranks[&rank.identity.rank], Gate::Any);
        }
        let messages = Messages::new(job, waiters);

        let mut builder = Builder {
            all_matched: messages.fully_matched(waiters),
            communicators: Communicators::new(job, &ranks, &mut graph),
            at_work: HashSet::new(),
            messages,
            ranks,
            graph,
        };
        let by_rank = waiters.chunk_by(|a, b| a.number() == b.number());
        let threads = by_rank
            .flat_map(|threads| builder.rank(threads, has_others(threads[0].rank, threads)))
            .collect();
        Self { graph: builder.graph, messages: builder.messages, threads, at_work: builder.at_work }
    }

    /// Whether a chain of waits goes on through this rank.
    pub fn is_held(&self, rank: u32) -> bool {
        !self.of_rank(rank).is_empty() && !self.at_work.contains(&rank)
    }

    /// Whether any waiter has a thread beside it that may end its wait.
    pub fn hopes_for_threads(&self) -> bool {
        !self.at_work.is_empty()
            || self.threads.iter().any(|it| it.doubt == Some(Doubt::OtherThreads))
    }

    pub fn of_rank(&self, rank: u32) -> &[Blocked<'a>] {
        let first = self.threads.partition_point(|thread| thread.waiter.number() < rank);
        let end = self.threads.partition_point(|thread| thread.waiter.number() <= rank);
        &self.threads[first..end]
    }
}

struct Builder<'a> {
    graph: Graph,
    ranks: HashMap<u32, Node>,
    messages: Messages<'a>,
    communicators: Communicators<'a>,
    /// The ranks with a waiter whose every operation has its other half listed.
    all_matched: HashSet<u32>,
    at_work: HashSet<u32>,
}

impl<'a> Builder<'a> {
    /// A rank can go on if any of its threads can.
    fn rank(&mut self, waiters: &[Waiter<'a>], has_others: bool) -> Vec<Blocked<'a>> {
        let (rank, node) = (waiters[0].rank, self.ranks[&waiters[0].number()]);
        let mut threads: Vec<_> = waiters.iter().map(|&waiter| self.thread(waiter)).collect();
        if has_others && rank.threads.len() > waiters.len() {
            self.at_work.insert(rank.identity.rank);
            return threads;
        }
        self.graph.set_gate(node, if has_others { Gate::Free } else { Gate::Any });
        for thread in &mut threads {
            self.graph.link(node, thread.node, Edge::Blames);
            thread.doubt = thread.doubt.or(has_others.then_some(Doubt::OtherThreads));
        }
        threads
    }

    fn thread(&mut self, waiter: Waiter<'a>) -> Blocked<'a> {
        let (call, node) = (waiter.call, self.graph.add(Gate::Any));
        let proven = self.messages.surely_awaited(&waiter);
        for rank in &proven {
            self.graph.link(node, self.ranks[rank], Edge::Blames);
        }
        let mut doubts = Vec::from_iter(waiter.doubt());
        if waiter.needs_all() && !proven.is_empty() {
            self.graph.set_gate(node, Gate::All);
        } else {
            // Any one of its operations may be the last that is pending.
            let edge = if proven.is_empty() { Edge::Blames } else { Edge::Hopes };
            let moving = call.waits.iter().any(|wait| self.is_moving_for_sure(&waiter, wait));
            for wait in &call.waits {
                let (target, doubt) = self.operation(&waiter, wait);
                target.into_iter().for_each(|target| self.graph.link(node, target, edge));
                doubts.extend(doubt);
            }
            doubts.extend(moving.then_some(Doubt::Transfer));
            let is_vague = call.truncated || call.waits.is_empty();
            doubts.extend(is_vague.then_some(Doubt::UnknownOperations));
        }
        if self.graph.blamed(node).next().is_none() {
            self.graph.link(node, self.ranks[&waiter.number()], Edge::Blames);
        }
        let doubt = doubts.into_iter().min();
        if doubt.is_some() {
            self.graph.set_gate(node, Gate::Free);
        }
        Blocked { waiter, node, doubt }
    }

    /// Whom the operation waits for, and why it may complete without them.
    fn operation(&mut self, waiter: &Waiter<'a>, wait: &'a Wait) -> (Option<Node>, Option<Doubt>) {
        let target = match *wait {
            Wait::Send { to: Partner::Rank(peer), .. }
            | Wait::Receive { from: Partner::Rank(peer), .. } => self.ranks.get(&peer).copied(),
            Wait::Receive { from: Partner::Any, communicator, .. } => {
                Some(self.communicators.any_member(communicator, &mut self.graph))
            }
            Wait::Collective { ref function, sequence, communicator: Some(id) } => {
                let collective = Collective { id, sequence, name: plain(function) };
                let absent = self.communicators.awaited(collective, &mut self.graph);
                return (absent, absent.is_none().then_some(Doubt::InCollective));
            }
            _ => None,
        };
        match target {
            None => (None, Some(Doubt::UnknownOperations)),
            _ => (target, self.messages.may_be_moving(waiter, wait).then_some(Doubt::Transfer)),
        }
    }

    /// If two calls have the other half of everything that they list, MPI will complete them.
    fn is_moving_for_sure(&self, waiter: &Waiter, wait: &Wait) -> bool {
        let peer_agrees = match *wait {
            Wait::Send { to: Partner::Rank(peer), .. }
            | Wait::Receive { from: Partner::Rank(peer), .. } => self.all_matched.contains(&peer),
            _ => false,
        };
        peer_agrees && self.all_matched.contains(&waiter.number())
    }
}
