//! What the events refer to.

use std::collections::BTreeMap;
use std::ffi::CString;

use anyhow::Result;
use spc_layout::snapshot::Communicator;
use spc_layout::trace::{Region, RegionKind};

use super::library::{Handle, Library, call};
use super::{Archive, Location, events};
use crate::timeline::{Job, Survey};

const UNDEFINED: u32 = u32::MAX;
const PARADIGM_MPI: u8 = 4;

struct Definitions<'a> {
    library: &'a Library,
    writer: Handle,
    strings: u32,
}

pub(super) fn write(
    &Archive { library, handle }: &Archive,
    job: &Job,
    survey: &Survey,
    regions: &[Region],
    locations: &[Location],
) -> Result<()> {
    // Readers expect a file of local definitions for each location, even an empty one.
    call!(library, Archive_OpenDefFiles(handle))?;
    for location in locations {
        // SAFETY: the archive is open.
        let writer = unsafe { (library.Archive_GetDefWriter)(handle, location.id) };
        call!(library, Archive_CloseDefWriter(handle, writer))?;
    }
    call!(library, Archive_CloseDefFiles(handle))?;

    // SAFETY: as above.
    let writer = unsafe { (library.Archive_GetGlobalDefWriter)(handle) };
    let (length, start) = (survey.end_ns.saturating_add(1), survey.clocks.start_unix_ns);
    call!(library, GlobalDefWriter_WriteClockProperties(writer, 1_000_000_000, 0, length, start))?;
    let mut definitions = Definitions { library, writer, strings: 0 };
    definitions.system(job, locations)?;
    definitions.regions(regions)?;
    definitions.communicators(job, survey)
}

impl Definitions<'_> {
    fn string(&mut self, text: &str) -> Result<u32> {
        let (text, reference) = (CString::new(text.replace('\0', "\u{fffd}"))?, self.strings);
        self.strings += 1;
        call!(self.library, GlobalDefWriter_WriteString(self.writer, reference, text.as_ptr()))?;
        Ok(reference)
    }

    fn system(&mut self, job: &Job, locations: &[Location]) -> Result<()> {
        const PROCESS: u8 = 1;
        const CPU_THREAD: u8 = 1;
        let (library, writer) = (self.library, self.writer);
        let (name, class) = (self.string(job.tag())?, self.string("job")?);
        call!(library, GlobalDefWriter_WriteSystemTreeNode(writer, 0, name, class, UNDEFINED))?;
        let (class, mut nodes) = (self.string("node")?, BTreeMap::new());
        let mut parents = vec![0; job.world_size() as usize];
        for origin in job.ranks().map(|rank| &rank[0].origin) {
            if !nodes.contains_key(&origin.host) {
                let (node, name) = (nodes.len() as u32 + 1, self.string(&origin.host)?);
                call!(library, GlobalDefWriter_WriteSystemTreeNode(writer, node, name, class, 0))?;
                nodes.insert(&origin.host, node);
            }
            parents[origin.rank as usize] = nodes[&origin.host];
        }
        for (rank, node) in (0..).zip(parents) {
            let name = self.string(&format!("rank {rank}"))?;
            call!(
                library,
                GlobalDefWriter_WriteLocationGroup(writer, rank, name, PROCESS, node, UNDEFINED)
            )?;
        }
        for &Location { id, ref name, events } in locations {
            let (name, rank) = (self.string(name)?, id as u32);
            call!(
                library,
                GlobalDefWriter_WriteLocation(writer, id, name, CPU_THREAD, events, rank)
            )?;
        }
        Ok(())
    }

    fn regions(&mut self, regions: &[Region]) -> Result<()> {
        const PARADIGM_USER: u8 = 1;
        const PARADIGM_COMPILER: u8 = 2;
        let empty = self.string("")?;
        for (index, region) in (0..).zip(regions) {
            let paradigm = match region.kind {
                RegionKind::Mpi => PARADIGM_MPI,
                RegionKind::Section => PARADIGM_USER,
                RegionKind::Function => PARADIGM_COMPILER,
            };
            let (name, role, writer) = (self.string(&region.name)?, role(region), self.writer);
            call!(
                self.library,
                GlobalDefWriter_WriteRegion(
                    writer, index, name, name, empty, role, paradigm, 0, empty, 0, 0
                )
            )?;
        }
        Ok(())
    }

    fn communicators(&mut self, job: &Job, survey: &Survey) -> Result<()> {
        const COMM_LOCATIONS: u8 = 4;
        const COMM_GROUP: u8 = 5;
        const GLOBAL_MEMBERS: u32 = 1;
        let (library, writer) = (self.library, self.writer);
        let group = |reference, name, kind, flags, members: &[u64]| {
            let (len, members) = (members.len() as u32, members.as_ptr());
            call!(
                library,
                GlobalDefWriter_WriteGroup(
                    writer,
                    reference,
                    name,
                    kind,
                    PARADIGM_MPI,
                    flags,
                    len,
                    members
                )
            )
        };
        let world: Vec<_> = (0..u64::from(job.world_size())).collect();
        group(0, self.string("MPI ranks")?, COMM_LOCATIONS, 0, &world)?;
        for (index, (&id, users)) in (0..).zip(&survey.communicators) {
            let mut users: Vec<_> = users.iter().map(|(&world, &local)| (local, world)).collect();
            users.sort_unstable();
            let users: Vec<_> = users.into_iter().map(|(_, world)| u64::from(world)).collect();
            let (name, members) = match id {
                Communicator::WORLD => (self.string("MPI_COMM_WORLD")?, &world),
                _ => (self.string(&format!("communicator {id:x}"))?, &users),
            };
            group(index + 1, name, COMM_GROUP, GLOBAL_MEMBERS, members)?;
            call!(
                library,
                GlobalDefWriter_WriteComm(writer, index, name, index + 1, UNDEFINED, 0)
            )?;
        }
        Ok(())
    }
}

/// Its `OTF2_RegionRole`.
fn role(region: &Region) -> u8 {
    const FUNCTION: u8 = 1;
    const CODE: u8 = 4;
    const BARRIER: u8 = 15;
    const ONE_TO_ALL: u8 = 23;
    const ALL_TO_ONE: u8 = 24;
    const ALL_TO_ALL: u8 = 25;
    const OTHER_COLLECTIVE: u8 = 26;
    const FILE_IO: u8 = 27;
    const POINT_TO_POINT: u8 = 28;
    let name = region.name.to_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    match (region.kind, events::operation(&region.name)) {
        (RegionKind::Section, _) => CODE,
        (RegionKind::Function, _) => FUNCTION,
        (_, Some(_)) if has(&["barrier"]) => BARRIER,
        (_, Some(_)) if has(&["_all", "reduce_scatter"]) => ALL_TO_ALL,
        (_, Some(_)) if has(&["bcast", "scatter"]) => ONE_TO_ALL,
        (_, Some(_)) if has(&["gather", "reduce"]) => ALL_TO_ONE,
        (_, Some(_)) => OTHER_COLLECTIVE,
        _ if has(&["_file_"]) => FILE_IO,
        _ if has(&["send", "recv", "probe"]) => POINT_TO_POINT,
        _ => FUNCTION,
    }
}
