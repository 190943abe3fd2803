//! Which ranks are wanted, and how much of each.

use std::path::Path;

use clap::ValueEnum;
use spc_layout::directory::{Monitor, Owner};
use spc_layout::snapshot::{Detail, Rank};

/// Each includes the ones before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Depth {
    /// Identities, states, times and counters
    Counters,
    /// Every table, with call sites as addresses
    Tables,
    /// The functions, files and lines of call sites
    #[default]
    Symbols,
}

impl Depth {
    pub(super) fn detail(self) -> Detail {
        if self == Self::Counters { Detail::Counters } else { Detail::Tables }
    }
}

/// Agents take it as options, so that the rest never leaves their node.
#[derive(Clone, Default, clap::Args)]
pub struct Filter {
    #[arg(long)]
    pub tag: Option<String>,
    /// The scheduler's job id.
    #[arg(long)]
    pub job: Option<String>,
    #[arg(long)]
    pub run_id: Option<String>,
    #[arg(long)]
    pub all_users: bool,
    #[arg(long, value_enum, default_value_t)]
    pub depth: Depth,
}

impl Filter {
    pub(super) fn admits(&self, rank: &Rank) -> bool {
        let fits = |wanted: &Option<String>, found| wanted.as_ref().is_none_or(|w| w == found);
        fits(&self.tag, &rank.identity.tag)
            && fits(&self.job, &rank.identity.scheduler_job)
            && fits(&self.run_id, &rank.identity.run_id)
    }

    pub(super) fn monitor(&self, directory: &Path) -> Monitor {
        let owner = if self.all_users { Owner::Anyone } else { Owner::Me };
        let monitor = Monitor::new(directory, owner).with_detail(self.depth.detail());
        match &self.tag {
            Some(tag) => monitor.narrowed_to(tag),
            None => monitor,
        }
    }

    pub(super) fn options(&self) -> Vec<String> {
        let depth = self.depth.to_possible_value().map(|value| value.get_name().to_owned());
        [("tag", &self.tag), ("job", &self.job), ("run-id", &self.run_id), ("depth", &depth)]
            .into_iter()
            .filter_map(|(option, value)| Some(format!("--{option}={}", value.as_ref()?)))
            .chain(self.all_users.then(|| "--all-users".to_owned()))
            .collect()
    }
}
