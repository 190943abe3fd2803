//! Names the function, file and line of call sites. A site whose binary has changed or gone
//! keeps only its module and offset.

mod demangle;
mod image;
mod mapped;
mod table;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use spc_layout::snapshot::{Location, Module, Rank, State};

pub use demangle::demangle;
use image::Image;
pub use mapped::MappedFiles;

#[derive(Default)]
pub struct Symbols {
    modules: HashMap<Arc<Module>, Known>,
}

#[derive(Default)]
struct Known {
    /// By offset, failures included.
    sites: HashMap<u64, Option<Arc<Location>>>,
    image: Option<Image>,
    /// The search for the file has failed, and is not repeated for every site.
    is_lost: bool,
}

impl Symbols {
    /// Fills in the locations that are missing, and remembers those that are not: they may come
    /// from a node or a time that had a binary which is not here now.
    pub fn resolve(&mut self, ranks: &mut [Arc<Rank>]) {
        for rank in ranks.iter() {
            self.learn(rank);
        }
        for rank in ranks {
            for (row, location) in self.missing(rank) {
                Arc::make_mut(rank).sites[row].location = Some(location);
            }
        }
    }

    /// Remembers the locations that a rank already has.
    fn learn(&mut self, rank: &Rank) {
        for (index, module) in rank.modules.iter().enumerate().filter(|(_, m)| is_identified(m)) {
            let mut sites = (rank.sites.iter())
                .filter(|site| site.module == Some(index as u32) && site.location.is_some())
                .peekable();
            if sites.peek().is_some() {
                let known = self.modules.entry(module.clone()).or_default();
                for site in sites {
                    let location = known.sites.entry(site.offset).or_default();
                    if location.is_none() {
                        location.clone_from(&site.location);
                    }
                }
            }
        }
    }

    /// For a fresh reading, which nothing shares yet.
    pub fn fill(&mut self, rank: &mut Rank) {
        for (row, location) in self.missing(rank) {
            rank.sites[row].location = Some(location);
        }
    }

    /// The locations that can be found for the sites that have none, by row.
    fn missing(&mut self, rank: &Rank) -> Vec<(usize, Arc<Location>)> {
        let pid = rank.identity.pid.filter(|_| rank.state == State::Running);
        let mut found = Vec::new();
        for (index, module) in rank.modules.iter().enumerate().filter(|(_, m)| is_identified(m)) {
            let known = self.modules.entry(module.clone()).or_default();
            for (row, site) in rank.sites.iter().enumerate() {
                if site.module == Some(index as u32) && site.location.is_none() {
                    found.extend(known.locate(module, pid, site.offset).map(|at| (row, at)));
                }
            }
        }
        found
    }

    /// Forgets the modules of other ranks than these, which pile up in a reader that runs for days.
    pub fn release_unused(&mut self, ranks: &[Arc<Rank>]) {
        const MAX_MODULES: usize = 256;
        if self.modules.len() > MAX_MODULES {
            let used: HashSet<_> = ranks.iter().flat_map(|rank| &rank.modules).collect();
            self.modules.retain(|module, _| used.contains(module));
        }
    }
}

/// Whether anything tells this module from another build at its path.
fn is_identified(module: &Module) -> bool {
    !module.build_id.is_empty() || module.size_bytes > 0
}

impl Known {
    fn locate(&mut self, module: &Module, pid: Option<u32>, offset: u64) -> Option<Arc<Location>> {
        if let Some(location) = self.sites.get(&offset) {
            return location.clone();
        }
        if !self.is_lost && !self.image.as_ref().is_some_and(Image::is_unchanged) {
            self.image = Image::find(module, pid);
            self.is_lost = self.image.is_none();
        }
        // The offset is a return address, which may already belong to the next line.
        let location = self.image.as_ref().and_then(|image| image.locate(offset.checked_sub(1)?));
        self.sites.entry(offset).or_insert(location.map(Arc::new)).clone()
    }
}
