//! Ranks on other nodes. One long-lived agent on each node answers every request with a frame,
//! and a thread here keeps the links to them up.

mod hostlist;
mod link;
mod node;
mod transport;
pub mod wire;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use spc_layout::snapshot::Rank;

use link::Link;
use node::Node;
pub use node::NodeStatus;
pub use transport::Cluster;

/// How long a reading waits for the next answer: while no node has answered, or one that is up
/// works on its first frame; while others are still logging in; and ever after.
const FIRST_ANSWER: Duration = Duration::from_secs(15);
const LOGIN: Duration = Duration::from_secs(3);
const ANSWER: Duration = Duration::from_millis(500);
/// Counted instead of timed, so that suspending the viewer loses no node.
const MAX_MISSED_PINGS: u32 = 8;
const MAX_WARNINGS: usize = 100;

pub struct Remote {
    hub: Arc<Hub>,
}

struct Hub {
    cluster: Cluster,
    /// The agent's command line.
    agent: Vec<String>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    nodes: Vec<Node>,
    links: Vec<Link>,
    links_started: u64,
    warnings: Vec<String>,
    /// The viewer or the Slurm job has ended, so no link is started again.
    is_over: bool,
}

impl Remote {
    /// Returns at once; the first reading waits for the nodes.
    pub fn connect(cluster: Cluster, agent: Vec<String>) -> Result<Self> {
        let nodes = cluster.hosts.iter().map(|host| Node::new(host)).collect();
        let state = Mutex::new(State { nodes, ..State::default() });
        let hub = Arc::new(Hub { cluster, agent, state, changed: Condvar::new() });
        hub.start_links();
        let keeper = hub.clone();
        thread::Builder::new().spawn(move || keeper.keep_up())?;
        Ok(Self { hub })
    }

    /// The latest reading of every node, after a short wait for fresh ones.
    pub fn read(&self, with_hotspots: bool) -> Vec<Arc<Rank>> {
        self.request(if with_hotspots { wire::SAMPLE } else { wire::READ })
    }

    pub fn remove_dead(&self) {
        self.request(wire::REMOVE);
    }

    fn request(&self, request: u8) -> Vec<Arc<Rank>> {
        let mut state = self.hub.lock();
        let mut idle = HashSet::new();
        for node in state.nodes.iter_mut().filter(|node| node.asked.is_none()) {
            if let Some(link) = node.link {
                (node.asked, node.is_awaited) = (Some(Instant::now()), true);
                idle.insert(link);
            }
        }
        for link in &mut state.links {
            if request == wire::REMOVE || idle.contains(&link.id) {
                link.send(request);
            }
        }
        let start = Instant::now();
        while let Some(left) = state.patience(start).filter(|left| !left.is_zero()) {
            state = self.hub.changed.wait_timeout(state, left).unwrap_or_else(|e| e.into_inner()).0;
        }
        state.report_problems();
        state.nodes.iter().flat_map(|node| node.ranks.iter().cloned()).collect()
    }

    pub fn nodes(&self) -> Vec<NodeStatus> {
        self.hub.lock().nodes.iter().map(Node::status).collect()
    }

    pub fn has_ended(&self) -> bool {
        self.hub.lock().is_over
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.hub.lock().warnings)
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        let mut state = self.hub.lock();
        state.is_over = true;
        let mut links = std::mem::take(&mut state.links);
        drop(state);
        links.iter_mut().for_each(Link::hang_up);
        let grace = if self.hub.cluster.job.is_some() { ANSWER } else { Duration::ZERO };
        let deadline = Instant::now() + grace;
        links.into_iter().for_each(|link| link.finish(deadline));
    }
}

impl State {
    /// How much longer to wait, or `None` if no answer is awaited.
    fn patience(&self, start: Instant) -> Option<Duration> {
        let latest = self.nodes.iter().filter_map(|node| node.answered).max();
        let limits = self.nodes.iter().filter(|node| node.is_awaited).map(|node| match node {
            Node { answered: Some(_), .. } => ANSWER,
            Node { is_connected: false, .. } if latest.is_some() => LOGIN,
            _ => FIRST_ANSWER,
        });
        Some(limits.max()?.saturating_sub(latest.map_or(start, |at| at.max(start)).elapsed()))
    }

    fn report_problems(&mut self) {
        let mut hosts_by_problem: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for node in &mut self.nodes {
            node.is_awaited = false;
            if let NodeStatus { problem: Some(problem), age, host } = node.status()
                && !std::mem::replace(&mut node.is_reported, true)
            {
                hosts_by_problem.entry((problem, age.is_some())).or_default().push(host);
            }
        }
        for ((problem, has_data), hosts) in hosts_by_problem {
            let hosts = crate::text::hosts(hosts.iter().map(String::as_str));
            let effect = if has_data { "only old data" } else { "no data" };
            self.warn(format!("{effect} from {hosts}: {problem}"));
        }
    }

    fn warn(&mut self, warning: String) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(warning);
        }
    }
}

impl Hub {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes a node, unless it has since been moved to another link.
    fn update(&self, link: u64, node: usize, change: impl FnOnce(&mut Node)) {
        let node = &mut self.lock().nodes[node];
        if node.link == Some(link) {
            change(node);
            self.changed.notify_all();
        }
    }

    fn warn(&self, node: usize, text: &str) {
        self.lock().warn(format!("{}: {text}", self.cluster.hosts[node]));
    }

    fn keep_up(self: &Arc<Self>) {
        while !self.lock().is_over {
            thread::sleep(wire::PING_INTERVAL);
            let mut state = self.lock();
            for node in state.nodes.iter_mut().filter(|node| node.link.is_some()) {
                node.missed_pings += 1;
                if node.missed_pings > MAX_MISSED_PINGS {
                    node.lose("it stopped answering");
                }
            }
            let used: HashSet<_> = state.nodes.iter().filter_map(|node| node.link).collect();
            state.links.retain(|link| used.contains(&link.id));
            state.links.iter_mut().for_each(|link| link.send(wire::PING));
            let is_due = state.nodes.iter().any(|node| self.is_due(node));
            drop(state);
            if is_due && self.cluster.has_ended() {
                let mut state = self.lock();
                state.is_over = true;
                state.nodes.iter_mut().for_each(|node| node.lose("the Slurm job has ended"));
            } else if is_due {
                self.start_links();
            }
        }
    }

    fn is_due(&self, node: &Node) -> bool {
        let delay = self.cluster.retry_delay(node.failures);
        node.link.is_none() && node.lost.as_ref().is_none_or(|(at, _)| at.elapsed() >= delay)
    }

    /// One ssh for each node. One step for all that have failed equally often, since a single bad
    /// node makes a whole step fail.
    fn start_links(self: &Arc<Self>) {
        let mut state = self.lock();
        let mut groups: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (index, node) in state.nodes.iter().enumerate() {
            if self.is_due(node) && !state.is_over {
                let group = if self.cluster.job.is_some() { node.failures as usize } else { index };
                groups.entry(group).or_default().push(index);
            }
        }
        for group in groups.into_values() {
            state.links_started += 1;
            let id = state.links_started;
            let hosts: Vec<_> = group.iter().map(|&index| &*self.cluster.hosts[index]).collect();
            let command = self.cluster.command(&hosts, &self.agent);
            let names = hosts.iter().map(|&host| host.to_owned()).zip(group.clone()).collect();
            match Link::start(id, command, names, self.clone()) {
                Ok(link) => {
                    state.links.push(link);
                    group.iter().for_each(|&index| state.nodes[index].attach(id));
                }
                Err(error) => {
                    group.iter().for_each(|&index| state.nodes[index].lose(&format!("{error:#}")));
                }
            }
        }
    }
}
