//! What is taken from inside the MPI library: level `deep`, and mirrored pvars. Also the dump that
//! Open MPI's users ask for.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use spc_layout::catalog;
use spc_layout::classic::Block;
use spc_layout::clock::Clock;
use spc_layout::snapshot::Level;

use super::recording::Recording;
use crate::config::SETTINGS;
use crate::mpi::abi::Family;
use crate::mpi::library::Library;
use crate::mpi::open_mpi::{self, Series, own_counters};
use crate::mpi::pvars::{mirror, variables};
use crate::record::SEGMENT;
use crate::sys::{self, warn};

pub fn before_init(library: &Library) {
    if SETTINGS.level == Level::Deep {
        open_mpi::hook(library);
    }
}

/// Adds the counters that depend on the library, and says why the others are missing.
pub fn add_counters(block: &mut Block, clock: Clock) {
    let Some(library) = Library::get() else { return };
    let first = block.list().slots.len();
    let is_open_mpi = library.abi.is_some_and(|abi| abi.family == Family::OpenMpi);
    let obstacle = if !is_open_mpi {
        Some("it needs Open MPI's internals, and this is another MPI")
    } else if Series::of(library).is_none() {
        Some("it needs Open MPI's internals, which spc knows only in 4.1 and 5.0")
    } else {
        (SETTINGS.level != Level::Deep)
            .then_some("it needs Open MPI's internals; set SPC_LEVEL=deep")
    };
    let mut mirrored = Vec::new();
    if obstacle.is_none() {
        open_mpi::add_counters(library, block);
        if own_counters::exist(library) {
            mirrored.extend(own_counters::MIRRORED);
        }
    }
    // A built-in counter is there already, or has its reason below.
    let is_new = |name: &&str| catalog::meaning(name).is_none() && !is_listed(block, name);
    mirrored.extend(SETTINGS.tools.pvars.iter().map(String::as_str).filter(is_new));
    let refused = mirror::open(library, block, clock, &mirrored);
    Recording::switch(Recording::MIRRORING, refused.len() < mirrored.len());
    for (name, reason) in refused {
        block.mark_unavailable(&reason, [name.to_owned()]);
        if SEGMENT.header.rank.get() == 0 {
            warn(format_args!("{name} is not mirrored: {reason}"));
        }
    }

    let never = "no release of Open MPI measures it, and no hook can";
    let not_built = "it needs level deep on an Open MPI built with --enable-spc";
    let groups = [
        (never, catalog::UNMEASURED.map(String::from).to_vec()),
        (not_built, own_counters::MIRRORED.map(String::from).to_vec()),
        (obstacle.unwrap_or_default(), catalog::internal_names().collect()),
    ];
    for (reason, mut names) in groups {
        names.retain(|name| !is_listed(block, name));
        block.mark_unavailable(reason, names);
    }
    variables::add(&block.list().slots[first..]);
}

/// As a counter, or as unavailable.
fn is_listed(block: &Block, name: &str) -> bool {
    let list = block.list();
    let missing = list.unavailable.iter().flat_map(|group| &group.names);
    list.slots.iter().map(|slot| &slot.name).chain(missing).any(|listed| &**listed == name)
}

pub fn set_descriptor(path: &Path) {
    _ = variables::DESCRIPTOR.set(path.as_os_str().as_bytes().to_vec());
}

/// While MPI still works.
pub fn before_finalize(library: &Library) {
    Recording::switch(Recording::MIRRORING, false);
    mirror::close(library);
    // A library with counters of its own dumps those.
    if SETTINGS.tools.dump && !own_counters::exist(library) {
        dump();
    }
}

/// Each rank writes its own lines, and at once, so that it takes no communication.
fn dump() {
    let mut text = format!("MPI_COMM_WORLD Rank {}:\n", SEGMENT.header.rank.get());
    for variable in variables::since(0) {
        let (name, value) = (&*variable.name, variable.outward(variable.total()));
        let is_alias = variables::ALIASES.iter().any(|(alias, _)| *alias == name);
        if value != 0 && !is_alias && SETTINGS.tools.is_attached(name) {
            _ = writeln!(text, "{name} -> {}", value as i64);
        }
    }
    text.push('\n');
    sys::say(&text);
}
