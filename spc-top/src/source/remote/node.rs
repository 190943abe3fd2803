//! What is known of one other node.

use std::sync::Arc;
use std::time::{Duration, Instant};

use spc_layout::snapshot::{Rank, State};

/// A node that takes longer to answer is shown as a problem.
const LATE: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeStatus {
    pub host: String,
    /// Since its latest data arrived. `None` if none has.
    pub age: Option<Duration>,
    /// Why it is not answering. Its ranks then keep their last reading.
    pub problem: Option<String>,
}

#[derive(Default)]
pub(super) struct Node {
    pub host: String,
    /// The link that is to carry its data.
    pub link: Option<u64>,
    pub ranks: Vec<Arc<Rank>>,
    /// Ranks that had ended before the link was lost, which a new agent may not find.
    ended: Vec<Arc<Rank>>,
    pub answered: Option<Instant>,
    /// Since when a frame has been due.
    pub asked: Option<Instant>,
    /// A reading waits for it. Not so once it has been late, until it answers.
    pub is_awaited: bool,
    /// Its agent has spoken on the present link.
    pub is_connected: bool,
    pub missed_pings: u32,
    /// Links in a row that brought no frame.
    pub failures: u32,
    pub lost: Option<(Instant, String)>,
    /// The user has been told of its present problem.
    pub is_reported: bool,
}

impl Node {
    pub fn new(host: &str) -> Self {
        Self { host: host.to_owned(), is_awaited: true, ..Self::default() }
    }

    pub fn attach(&mut self, link: u64) {
        self.link = Some(link);
        self.asked = Some(Instant::now());
        self.missed_pings = 0;
    }

    pub fn receive(&mut self, mut ranks: Vec<Arc<Rank>>) {
        let is_found = |old: &Rank| ranks.iter().any(|new| new.identity == old.identity);
        self.ended.retain(|old| !is_found(old));
        ranks.extend(self.ended.iter().cloned());
        self.ranks = ranks;
        self.answered = Some(Instant::now());
        (self.asked, self.lost, self.failures) = (None, None, 0);
        (self.is_awaited, self.is_reported) = (false, false);
    }

    pub fn lose(&mut self, reason: &str) {
        self.ended = self.ranks.clone();
        self.ended.retain(|rank| matches!(rank.state, State::Finished | State::Dead));
        self.lost = Some((Instant::now(), reason.to_owned()));
        self.failures += 1;
        (self.link, self.asked) = (None, None);
        (self.is_awaited, self.is_connected) = (false, false);
    }

    pub fn status(&self) -> NodeStatus {
        let waited = self.asked.map(|asked| asked.elapsed());
        let late = (waited.filter(|&waited| waited >= LATE || self.answered.is_none()))
            .map(|waited| format!("no answer for {} s", waited.as_secs()));
        NodeStatus {
            host: self.host.clone(),
            age: self.answered.map(|answered| answered.elapsed()),
            problem: self.lost.as_ref().map(|(_, reason)| reason.clone()).or(late),
        }
    }
}
