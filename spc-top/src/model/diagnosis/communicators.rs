//! Who belongs to a communicator, and who has not reached a collective.
//!
//! Many ranks wait for the same sets of ranks. Each set is one node of the graph, and the sets of
//! the ranks behind each sequence number share their nodes, so the graph stays linear in size.

use std::collections::HashMap;

use spc_layout::snapshot::{Communicator, ProcessKind, Rank, Snapshot, Wait};

use super::graph::{Edge, Gate, Graph, Node};

const FINALIZE: &str = "MPI_Finalize";

/// The collectives that no member can leave before all have entered. The rest, such as those with
/// a root or with counts that may be zero, need only some of the members.
const SYNCHRONISING: [&str; 16] = [
    "MPI_Allgather",
    "MPI_Allreduce",
    "MPI_Alltoall",
    "MPI_Barrier",
    "MPI_Cart_create",
    "MPI_Comm_create",
    "MPI_Comm_dup",
    "MPI_Comm_split",
    "MPI_Comm_split_type",
    FINALIZE,
    "MPI_Iallgather",
    "MPI_Iallreduce",
    "MPI_Ialltoall",
    "MPI_Ibarrier",
    "MPI_Reduce_scatter_block",
    "MPI_Win_create",
];

/// Functions that connect a job to processes outside it.
const CONNECTING: [&str; 4] =
    ["MPI_Comm_spawn", "MPI_Comm_accept", "MPI_Comm_connect", "MPI_Comm_join"];

/// The `sequence`-th collective on a communicator, as one of its members has called it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Collective<'a> {
    pub id: u64,
    pub sequence: u64,
    /// In its [`plain`] form.
    pub name: &'a str,
}

struct Member<'a> {
    rank: &'a Rank,
    node: Node,
    state: &'a Communicator,
}

pub struct Communicators<'a> {
    job: &'a Snapshot,
    /// Sorted by sequence number.
    members: HashMap<u64, Vec<Member<'a>>>,
    /// Any rank of the job, or a process outside it if there may be one.
    anyone: Node,
    unseen: Option<Node>,
    any_member: HashMap<u64, Node>,
    /// For a communicator and whether all are needed: its first 1, 2, 3... members.
    prefixes: HashMap<(u64, bool), Vec<Node>>,
    strangers: HashMap<(u64, &'a str), Option<Node>>,
    /// How many ranks of the job may have called a function.
    callers: HashMap<&'a str, usize>,
    awaited: HashMap<Collective<'a>, Option<Node>>,
}

impl<'a> Communicators<'a> {
    pub fn new(job: &'a Snapshot, nodes: &HashMap<u32, Node>, graph: &mut Graph) -> Self {
        let mut members = HashMap::<_, Vec<_>>::new();
        for rank in job.ranks() {
            for state in &rank.communicators {
                let node = nodes[&rank.identity.rank];
                members.entry(state.id).or_default().push(Member { rank, node, state });
            }
        }
        members.values_mut().for_each(|list| list.sort_by_key(|member| member.state.sequence));
        let is_open = job.ranks().iter().any(|rank| {
            let connects = |name: &str| CONNECTING.iter().any(|prefix| name.starts_with(prefix));
            rank.identity.kind == ProcessKind::Spawned
                || rank.paused_ns > 0
                || rank.functions.iter().any(|row| connects(&row.name))
        });
        let unseen: Vec<_> = job.missing_ranks().map(|rank| nodes[&rank]).collect();
        Self {
            job,
            members,
            anyone: graph
                .join(if is_open { Gate::Free } else { Gate::Any }, nodes.values().copied()),
            unseen: (!unseen.is_empty()).then(|| graph.join(Gate::Any, unseen)),
            any_member: HashMap::new(),
            prefixes: HashMap::new(),
            strangers: HashMap::new(),
            callers: HashMap::new(),
            awaited: HashMap::new(),
        }
    }

    fn is_whole(&self, id: u64) -> bool {
        self.members.get(&id).is_some_and(|list| list.len() >= list[0].state.size as usize)
    }

    /// A node that can go on if any member can. Without the full list, any rank may be one.
    pub fn any_member(&mut self, id: Option<u64>, graph: &mut Graph) -> Node {
        let Some(id) = id.filter(|&id| self.is_whole(id)) else { return self.anyone };
        let nodes = self.members[&id].iter().map(|member| member.node);
        *self.any_member.entry(id).or_insert_with(|| graph.join(Gate::Any, nodes))
    }

    /// The members that a collective still needs. `None` if all have entered it, as far as is known.
    pub fn awaited(&mut self, collective: Collective<'a>, graph: &mut Graph) -> Option<Node> {
        if !self.awaited.contains_key(&collective) && self.members.contains_key(&collective.id) {
            let awaited = self.find_awaited(collective, graph);
            self.awaited.insert(collective, awaited);
        }
        self.awaited.get(&collective).copied().flatten()
    }

    fn find_awaited(&mut self, collective: Collective<'a>, graph: &mut Graph) -> Option<Node> {
        let Collective { id, sequence, name } = collective;
        let gate = if SYNCHRONISING.contains(&name) { Gate::All } else { Gate::Any };
        let strangers = self.strangers(id, name, gate, graph);
        // It is called once, and matches itself whatever came before.
        if name == FINALIZE {
            return strangers.or(self.unseen);
        }
        let members = &self.members[&id];
        let behind = members.partition_point(|member| member.state.sequence < sequence);
        let level = &members[behind..members.partition_point(|m| m.state.sequence <= sequence)];
        let prefixes = self.prefixes.entry((id, gate == Gate::All)).or_default();
        for member in members.iter().take(behind).skip(prefixes.len()) {
            prefixes
                .push(graph.join(gate, prefixes.last().copied().into_iter().chain([member.node])));
        }
        let astray = level.iter().filter(|member| {
            member.state.last_collective.as_deref().is_some_and(|other| plain(other) != name)
        });
        let mut absent: Vec<_> = astray.map(|member| member.node).chain(strangers).collect();
        absent.extend(prefixes[..behind].last());

        let is_whole = self.is_whole(id);
        if !absent.is_empty() {
            let node = graph.join(gate, absent);
            // It may be done with the help of a member that is unnamed, or has gone back to work.
            if gate == Gate::Any && (!is_whole || name.starts_with("MPI_I")) {
                let helper = self.any_member(Some(id), graph);
                graph.link(node, helper, Edge::Hopes);
            }
            return Some(node);
        }
        if let Some(unseen) = self.unseen.filter(|_| !is_whole) {
            return Some(unseen);
        }
        // A member that has left a barrier, which moves no data, must have called something else.
        let is_inside = |member: &Member| is_in(member.rank, id, sequence);
        let was_left = name == "MPI_Barrier" && !(is_whole && members.iter().all(is_inside));
        let callers = *self.callers.entry(name).or_insert_with(|| {
            self.job.ranks().iter().filter(|rank| may_have_called(rank, name)).count()
        });
        if was_left || (!is_whole && callers < members[0].state.size as usize) {
            return Some(self.any_member(Some(id), graph));
        }
        None
    }

    /// The members that have never called the function, whatever their sequence number is.
    fn strangers(&mut self, id: u64, name: &'a str, gate: Gate, graph: &mut Graph) -> Option<Node> {
        *self.strangers.entry((id, name)).or_insert_with(|| {
            let members = self.members[&id].iter().filter(|m| !may_have_called(m.rank, name));
            let nodes: Vec<_> = members.map(|member| member.node).collect();
            (!nodes.is_empty()).then(|| graph.join(gate, nodes))
        })
    }
}

/// A function and its large-count form match each other.
pub fn plain(name: &str) -> &str {
    name.strip_suffix("_c").unwrap_or(name)
}

fn may_have_called(rank: &Rank, name: &str) -> bool {
    if name == FINALIZE {
        return rank.finalize_ns.is_some();
    }
    rank.paused_ns > 0 || rank.functions.iter().any(|row| plain(&row.name) == name)
}

fn is_in(rank: &Rank, id: u64, number: u64) -> bool {
    let mut waits =
        rank.threads.iter().flat_map(|thread| &thread.call).flat_map(|call| &call.waits);
    waits.any(|wait| {
        matches!(*wait, Wait::Collective { sequence, communicator, .. }
            if (communicator, sequence) == (Some(id), number))
    })
}
