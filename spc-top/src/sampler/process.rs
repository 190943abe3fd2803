//! The samples of one process.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;

use spc_layout::directory::names;
use spc_layout::snapshot::{Code, Name};

use super::maps::{Maps, Place};
use super::ring::{PERIOD_NS, Record, Ring};

#[derive(Default)]
pub struct Tally {
    /// The time outside MPI: by path and offset in that file, until a reading names them.
    pub unnamed_ns: HashMap<(Name, u64), u64>,
    pub named_ns: BTreeMap<Code, u64>,
    pub mpi_ns: u64,
    pub lost_ns: u64,
    pub refusal: Option<String>,
}

#[derive(Default)]
pub struct Process {
    pid: u32,
    instance: u64,
    maps: Maps,
    /// `None` for a thread that could not be sampled.
    threads: BTreeMap<u32, Option<Ring>>,
    pub tally: Tally,
    pub has_ended: bool,
}

impl Process {
    pub fn attach(pid: u32, instance: u64) -> Self {
        let mut process = Self { pid, instance, ..Self::default() };
        match read_maps(pid, instance) {
            Ok(maps) => process.maps = maps,
            Err(cause) => (process.tally.refusal, process.has_ended) = (Some(cause), true),
        }
        process.collect();
        process
    }

    /// Takes in the samples so far, and follows threads that have come or gone.
    pub fn collect(&mut self) {
        if self.has_ended {
            return;
        }
        let tasks = fs::read_dir(format!("/proc/{}/task", self.pid)).into_iter().flatten();
        let alive: BTreeSet<u32> =
            tasks.filter_map(|task| task.ok()?.file_name().to_str()?.parse().ok()).collect();
        self.drain();
        self.threads.retain(|thread, _| alive.contains(thread));
        for &thread in &alive {
            self.threads.entry(thread).or_insert_with(|| {
                Ring::open(thread).map_err(|cause| self.tally.refusal = Some(cause)).ok()?
            });
        }
        if alive.is_empty() {
            (self.maps, self.has_ended) = (Maps::default(), true);
        }
    }

    fn drain(&mut self) {
        let Self { pid, instance, maps, threads, tally, .. } = self;
        let mut is_fresh = false;
        let mut add = |record: Record| match record {
            Record::Lost(count) => tally.lost_ns += count * PERIOD_NS,
            Record::Sample(address, stack) => {
                let place = maps.place(address, stack).or_else(|| {
                    // It may have loaded a library.
                    if !std::mem::replace(&mut is_fresh, true) {
                        *maps = read_maps(*pid, *instance).ok()?;
                    }
                    maps.place(address, stack)
                });
                *match place {
                    Some(Place::Mpi) => &mut tally.mpi_ns,
                    Some(Place::Program(path, at)) => {
                        tally.unnamed_ns.entry((path, at)).or_default()
                    }
                    None => &mut tally.lost_ns,
                } += PERIOD_NS;
            }
        };
        threads.values_mut().flatten().for_each(|ring| ring.drain(&mut add));
    }
}

/// Only the rank has its data file mapped. In a container, its pid may be another process's here.
fn read_maps(pid: u32, instance: u64) -> Result<Maps, String> {
    let text = match fs::read(format!("/proc/{pid}/maps")) {
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
            return Err("the process is another user's; sampling it needs root".into());
        }
        bytes => String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned(),
    };
    let is_the_rank = text.contains(&names::data(instance));
    is_the_rank
        .then(|| Maps::parse(&text))
        .ok_or_else(|| "the process has ended, or runs in another pid namespace".into())
}
