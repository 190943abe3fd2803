//! Call sites, merged across ranks by function and source line.

use std::cmp::Reverse;
use std::fmt;

use foldhash::HashMap;
use spc_layout::snapshot::{Name, Rank, Site, Snapshot};

use super::spread::{Spread, Tally, timed_ranks};
use crate::text;

/// Where a call is made. The copies of one source line that a compiler makes are one place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place<'a> {
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    pub caller: Option<&'a str>,
    /// The module's path and the offset in it, if there is no line.
    pub address: Option<(&'a str, u64)>,
}

impl<'a> Place<'a> {
    pub fn of(rank: &'a Rank, site: &'a Site) -> Self {
        let location = site.location.as_deref();
        let file = location.and_then(|location| location.file.as_deref());
        let line = file.and(location.and_then(|location| location.line));
        let module = site.module.and_then(|index| rank.modules.get(index as usize));
        Self {
            file,
            line,
            caller: location.and_then(|location| location.caller.as_deref()),
            address: module.filter(|_| line.is_none()).map(|module| (&*module.path, site.offset)),
        }
    }

    /// Of an index into the rank's sites, if anything is known of it.
    pub fn at(rank: &'a Rank, site: Option<u32>) -> Option<Self> {
        let place = Self::of(rank, rank.sites.get(site? as usize)?);
        (place != Self::default()).then_some(place)
    }

    /// `halo.c:18`, or `libsolver.so+0x1a2b` without debug information. Safe for a terminal.
    pub fn position(&self) -> String {
        match (self.file.zip(self.line), self.address) {
            (Some((file, line)), _) => format!("{}:{line}", text::safe(file_name(file))),
            (_, Some((module, offset))) => format!("{}+{offset:#x}", text::safe(file_name(module))),
            _ => "elsewhere".into(),
        }
    }
}

/// `halo.c:18 (exchange)`, or without a line `exchange (halo+0x120)`. Safe for a terminal.
impl fmt::Display for Place<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.caller.map(|caller| text::fit(caller, 60)) {
            Some(caller) if self.line.is_some() => write!(out, "{} ({caller})", self.position()),
            Some(caller) => write!(out, "{caller} ({})", self.position()),
            None => out.write_str(&self.position()),
        }
    }
}

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[derive(Clone, Debug, PartialEq)]
pub struct SiteTotal<'a> {
    pub function: &'a Name,
    pub place: Place<'a>,
    /// The ranks that have called from here.
    pub ranks: Vec<u32>,
    pub calls: u64,
    pub ns: Spread,
    pub bytes_sent: u64,
    pub bytes_received: u64,
}

/// The costliest first. Sites with neither calls nor time are left out.
pub fn totals(job: &Snapshot) -> Vec<SiteTotal<'_>> {
    let mut rows: HashMap<(&Name, Place), (Tally, [u64; 3])> = HashMap::default();
    for rank in job.ranks() {
        for site in rank.sites.iter().filter(|site| site.calls > 0 || site.ns > 0) {
            let (ns, sums) = rows.entry((&site.function, Place::of(rank, site))).or_default();
            ns.add(rank.identity.rank, site.ns);
            for (sum, value) in
                sums.iter_mut().zip([site.calls, site.bytes_sent, site.bytes_received])
            {
                *sum = sum.saturating_add(value);
            }
        }
    }
    let timed = timed_ranks(job);
    let mut totals: Vec<_> = rows
        .into_iter()
        .map(|((function, place), (ns, [calls, bytes_sent, bytes_received]))| SiteTotal {
            function,
            place,
            ranks: ns.ranks(),
            calls,
            ns: ns.spread(timed).unwrap_or_default(),
            bytes_sent,
            bytes_received,
        })
        .collect();
    totals.sort_by_key(|row| (Reverse(row.ns.sum), row.function, row.place));
    totals
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sample;

    #[test]
    fn one_line_is_one_site_wherever_its_row_is() {
        let job = sample::job(2, |rank, sample| {
            let sample = if rank == 1 { sample.calls("MPI_Recv", 9, 1, 1, 0) } else { sample };
            sample.calls("MPI_Send", 18, 5, 100, 0)
        });
        let totals = totals(&job);
        assert_eq!(totals[0].place.to_string(), "halo.c:18 (exchange)");
        assert_eq!(
            (totals[0].calls, &totals[0].ranks, &totals[1].ranks),
            (10, &vec![0, 1], &vec![1])
        );
    }

    #[test]
    fn a_site_without_debug_information_goes_by_its_address() {
        let mut rank = sample::rank(0, 1).calls("MPI_Send", 18, 1, 1, 0).build();
        rank.sites[0].location = None;
        assert_eq!(Place::at(&rank, Some(0)).unwrap().to_string(), "halo+0x120");
        assert_eq!(Place::at(&rank, Some(1)), None);
    }
}
