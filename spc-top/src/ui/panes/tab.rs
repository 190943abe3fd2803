//! The list of panes.

use clap::ValueEnum;

use super::{
    Pane, algorithms, counters, functions, grid, histograms, hotspots, io, jobs, nodes, peers,
    rank, ranks, sections, sites, timeline, why,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Tab {
    /// The jobs of the source
    Jobs,
    /// What each rank is doing
    #[default]
    Ranks,
    /// Thousands of ranks at a glance
    Grid,
    /// Who waits for whom, and what wastes the allocation
    Why,
    /// MPI functions, with minimum, mean and maximum over ranks
    Functions,
    /// The source lines that call MPI
    Sites,
    /// Who sends how much to whom
    Peers,
    /// Message sizes and call durations, with percentiles
    Histograms,
    /// Named counters with their meaning and bins
    Counters,
    /// Which algorithm serves which size of collective
    Algorithms,
    /// Any metric by rank and time
    Timeline,
    /// The application's own sections
    Sections,
    /// POSIX and stdio calls
    Io,
    /// The functions and lines that take the time outside MPI, by sampling
    Hotspots,
    /// Hosts, and the age of their data
    Nodes,
    /// One rank in detail
    Rank,
}

impl Tab {
    /// Those that have a tab. One rank's pane is opened from others.
    pub fn bar() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied().filter(|&tab| tab != Self::Rank)
    }

    pub fn beside(self, step: isize) -> Self {
        let bar: Vec<_> = Self::bar().collect();
        let at = if self == Self::Rank { Self::Ranks } else { self } as isize;
        bar[(at + step).rem_euclid(bar.len() as isize) as usize]
    }

    /// By its letter, or by its place in the bar.
    pub fn by_key(key: char) -> Option<Self> {
        let mut places = Self::bar().zip(1..);
        Some(places.find(|&(tab, place)| tab.key() == key || key.to_digit(10) == Some(place))?.0)
    }

    pub fn key(self) -> char {
        self.title(false).chars().find(char::is_ascii_uppercase).unwrap_or_default()
    }

    /// The short ones fit 80 columns.
    pub fn title(self, short: bool) -> &'static str {
        let (full, brief) = match self {
            Self::Jobs => ("Jobs", None),
            Self::Ranks | Self::Rank => ("Ranks", None),
            Self::Grid => ("Grid", None),
            Self::Why => ("Why", None),
            Self::Functions => ("Functions", Some("Funcs")),
            Self::Sites => ("Sites", None),
            Self::Peers => ("Peers", None),
            Self::Histograms => ("Histograms", Some("Hists")),
            Self::Counters => ("Counters", Some("Ctrs")),
            Self::Algorithms => ("Algorithms", Some("Algos")),
            Self::Timeline => ("Timeline", Some("Time")),
            Self::Sections => ("sEctions", Some("sEcts")),
            Self::Io => ("I/O", None),
            Self::Hotspots => ("hOtspots", Some("hOt")),
            Self::Nodes => ("Nodes", None),
        };
        brief.filter(|_| short).unwrap_or(full)
    }

    pub fn purpose(self) -> String {
        let help = self.to_possible_value().and_then(|value| value.get_help().cloned());
        format!("{}.", help.unwrap_or_default())
    }

    pub fn pane(self) -> Box<dyn Pane> {
        match self {
            Self::Jobs => Box::<jobs::Jobs>::default(),
            Self::Ranks => Box::<ranks::Ranks>::default(),
            Self::Grid => Box::<grid::Grid>::default(),
            Self::Why => Box::<why::Why>::default(),
            Self::Functions => Box::<functions::Functions>::default(),
            Self::Sites => Box::<sites::Sites>::default(),
            Self::Peers => Box::<peers::Peers>::default(),
            Self::Histograms => Box::<histograms::Histograms>::default(),
            Self::Counters => Box::<counters::Counters>::default(),
            Self::Algorithms => Box::<algorithms::Algorithms>::default(),
            Self::Timeline => Box::<timeline::Timeline>::default(),
            Self::Sections => Box::<sections::Sections>::default(),
            Self::Io => Box::<io::Calls>::default(),
            Self::Hotspots => Box::<hotspots::Hotspots>::default(),
            Self::Nodes => Box::<nodes::Nodes>::default(),
            Self::Rank => Box::<rank::OneRank>::default(),
        }
    }

    /// Whether it switches between totals and rates.
    pub fn has_rates(self) -> bool {
        !matches!(self, Self::Jobs | Self::Why | Self::Timeline)
    }

    /// Views of ranks tell what happens now, and profiles where the time has gone.
    pub fn starts_with_rates(self) -> bool {
        matches!(self, Self::Ranks | Self::Grid | Self::Nodes | Self::Rank)
    }

    /// Whether it shows the call sites, histograms or hotspots of its figures.
    pub fn needs_details(self) -> bool {
        matches!(self, Self::Sites | Self::Histograms | Self::Hotspots)
    }

    /// Whether it can show one rank's figures in place of the job's.
    pub fn can_narrow(self) -> bool {
        use Tab::*;
        matches!(
            self,
            Functions | Sites | Histograms | Counters | Algorithms | Sections | Io | Hotspots
        )
    }
}
