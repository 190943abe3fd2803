//! An AND/OR graph of waits. An edge leads from what waits to what it waits for.

use petgraph::Direction::Incoming;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

pub type Node = NodeIndex;

/// What a node needs of the nodes that it waits for, to go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// With no edge it is free.
    All,
    /// With no edge it never goes on.
    Any,
    /// It may go on whatever they do.
    Free,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// The target is to blame for the wait.
    Blames,
    /// The target might end the wait, but there is a likelier cause.
    Hopes,
}

#[derive(Clone, Copy)]
struct Vertex {
    gate: Gate,
    /// The rank that it stands for. Other nodes are threads, and sets of ranks that many wait for.
    rank: Option<u32>,
}

#[derive(Default)]
pub struct Graph(DiGraph<Vertex, Edge>);

impl Graph {
    pub fn add(&mut self, gate: Gate) -> Node {
        self.0.add_node(Vertex { gate, rank: None })
    }

    /// A free node, until [`Self::set_gate`] says otherwise.
    pub fn add_rank(&mut self, rank: u32) -> Node {
        self.0.add_node(Vertex { gate: Gate::Free, rank: Some(rank) })
    }

    /// A node that blames all the targets.
    pub fn join(&mut self, gate: Gate, targets: impl IntoIterator<Item = Node>) -> Node {
        let node = self.add(gate);
        targets.into_iter().for_each(|target| self.link(node, target, Edge::Blames));
        node
    }

    pub fn set_gate(&mut self, node: Node, gate: Gate) {
        self.0[node].gate = gate;
    }

    pub fn link(&mut self, from: Node, to: Node, edge: Edge) {
        self.0.add_edge(from, to, edge);
    }

    pub fn blamed(&self, node: Node) -> impl Iterator<Item = Node> + '_ {
        self.0.edges(node).filter(|edge| *edge.weight() == Edge::Blames).map(|edge| edge.target())
    }

    /// By node index: whether anything that is free can, step by step, let it go on.
    fn movable(&self) -> Vec<bool> {
        let needs = |node: Node| match self.0[node].gate {
            Gate::All => self.0.edges(node).count(),
            Gate::Any => 1,
            Gate::Free => 0,
        };
        let mut missing: Vec<_> = self.0.node_indices().map(needs).collect();
        let mut freed: Vec<_> = self.0.node_indices().filter(|n| missing[n.index()] == 0).collect();
        while let Some(node) = freed.pop() {
            for waiter in self.0.neighbors_directed(node, Incoming) {
                let count = &mut missing[waiter.index()];
                freed.extend((*count == 1).then_some(waiter));
                *count = count.saturating_sub(1);
            }
        }
        missing.into_iter().map(|count| count == 0).collect()
    }

    /// The cycles that nothing can break, each as its ranks. A cycle that only waits for another
    /// is left out.
    pub fn deadlocks(&self) -> Vec<Vec<u32>> {
        let movable = self.movable();
        let mut cycles = Vec::new();
        let mut leads_to_cycle = vec![false; self.0.node_count()];
        for part in self.parts(|node| !movable[node.index()]) {
            let behind_another = part.exits.iter().any(|exit| leads_to_cycle[exit.index()]);
            // A lone rank that could also be served by itself is waiting for the others.
            let is_cycle = part.nodes.len() > 1 && (part.ranks.len() > 1 || part.exits.is_empty());
            for node in part.nodes {
                leads_to_cycle[node.index()] = behind_another || is_cycle;
            }
            cycles.extend((is_cycle && !behind_another).then_some(part.ranks));
        }
        cycles.sort();
        cycles
    }

    /// The ends of the chains of blame from `roots`: single ranks, or ranks that blame each other.
    pub fn ends(&self, roots: impl IntoIterator<Item = Node>) -> Vec<Vec<u32>> {
        let mut reached = vec![false; self.0.node_count()];
        self.walk(roots, |node| !std::mem::replace(&mut reached[node.index()], true));
        let parts = self.parts(|node| reached[node.index()]).into_iter();
        let ends = parts.filter(|part| part.exits.is_empty() && !part.ranks.is_empty());
        let mut ends: Vec<_> = ends.map(|part| part.ranks).collect();
        ends.sort();
        ends
    }

    /// The ranks that `roots` blame directly, in ascending order.
    pub fn awaited(&self, roots: impl IntoIterator<Item = Node>) -> Vec<u32> {
        let (mut seen, mut ranks) = (std::collections::HashSet::new(), Vec::new());
        self.walk(roots.into_iter().flat_map(|root| self.blamed(root)), |node| {
            let is_new = seen.insert(node);
            ranks.extend(self.0[node].rank.filter(|_| is_new));
            is_new && self.0[node].rank.is_none()
        });
        ranks.sort_unstable();
        ranks
    }

    /// By node index: whether a chain of blame leads to one of these ranks, which are ascending.
    pub fn leads_to(&self, ranks: &[u32]) -> Vec<bool> {
        let is_meant =
            |node: &Node| self.0[*node].rank.is_some_and(|it| ranks.binary_search(&it).is_ok());
        let mut stack: Vec<_> = self.0.node_indices().filter(is_meant).collect();
        let mut reached = vec![false; self.0.node_count()];
        while let Some(node) = stack.pop() {
            if !std::mem::replace(&mut reached[node.index()], true) {
                let edges = self.0.edges_directed(node, Incoming);
                stack.extend(edges.filter(|it| *it.weight() == Edge::Blames).map(|it| it.source()));
            }
        }
        reached
    }

    /// Follows blame from every node that `enter` accepts.
    fn walk(&self, roots: impl IntoIterator<Item = Node>, mut enter: impl FnMut(Node) -> bool) {
        let mut stack: Vec<_> = roots.into_iter().collect();
        while let Some(node) = stack.pop() {
            if enter(node) {
                stack.extend(self.blamed(node));
            }
        }
    }

    /// The strongly connected parts of the blame among some nodes. A part comes after all that it
    /// leads to.
    fn parts(&self, keep: impl Fn(Node) -> bool) -> Vec<Part> {
        let blame = self.0.filter_map(
            |_, _| Some(()),
            |index, &edge| {
                let (from, to) = self.0.edge_endpoints(index)?;
                (edge == Edge::Blames && keep(from) && keep(to)).then_some(())
            },
        );
        let mut part_of = vec![usize::MAX; blame.node_count()];
        // Unlike Tarjan's, this algorithm does not recurse, so a chain may be of any length.
        let parts = kosaraju_scc(&blame).into_iter().filter(|nodes| keep(nodes[0]));
        let parts = parts.enumerate().map(|(index, nodes)| {
            nodes.iter().for_each(|node| part_of[node.index()] = index);
            let targets = nodes.iter().flat_map(|&node| blame.neighbors(node));
            let exits = targets.filter(|target| part_of[target.index()] != index).collect();
            let mut ranks: Vec<_> = nodes.iter().filter_map(|&node| self.0[node].rank).collect();
            ranks.sort_unstable();
            Part { nodes, ranks, exits }
        });
        parts.collect()
    }
}

struct Part {
    nodes: Vec<Node>,
    ranks: Vec<u32>,
    /// The nodes outside it that it blames.
    exits: Vec<Node>,
}
