//! Starts the recording with the first way into MPI, and stops it with the last way out.

use std::sync::{Mutex, MutexGuard, PoisonError};

use spc_layout::clock::{self, Calibration, Clock};
use spc_layout::process::Stat;
use spc_layout::records::Phase;
use spc_layout::snapshot::{Identity, Level, ProcessKind};

use super::publication;
use super::recording::Recording;
use crate::config::{SETTINGS, launch};
use crate::mpi::abi::Abi;
use crate::mpi::args::Handle;
use crate::mpi::library::Library;
use crate::mpi::state::Locked;
use crate::record::{SEGMENT, trace};
use crate::sys::usage::Usage;
use crate::sys::warn;

/// A way into MPI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entrance {
    World,
    Session(Handle),
}

struct Life {
    /// Those that are open, oldest first. Our group of the world comes from the first.
    entrances: Vec<Entrance>,
    /// From before the first of them, with the process's number of threads.
    before: Option<(Calibration, u32)>,
    started: bool,
}

fn life() -> MutexGuard<'static, Life> {
    static LIFE: Mutex<Life> =
        Mutex::new(Life { entrances: Vec::new(), before: None, started: false });
    LIFE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The library and its ABI, if this process records.
fn known_library() -> Option<(&'static Library, Abi)> {
    let library = Library::get().filter(|_| !Recording::now().has(Recording::NEVER))?;
    Some((library, library.abi?))
}

fn thread_count() -> u32 {
    Stat::of("self").and_then(|stat| stat.usage.threads).unwrap_or(0)
}

pub fn before_init() {
    let Some(library) = Library::bind() else { return };
    if SETTINGS.level == Level::Off || library.abi.is_none() {
        let first = !Recording::switch(Recording::NEVER, true).has(Recording::NEVER);
        if first && SETTINGS.level != Level::Off && launch::may_be_rank_0() {
            warn(format_args!("unknown MPI library {:?}; nothing is counted", library.version));
        }
        return;
    }
    super::internals::before_init(library);
    life().before.get_or_insert_with(|| (Calibration::start(Clock::best()), thread_count()));
}

pub fn after_init(entrance: Entrance) {
    let Some((library, abi)) = known_library() else { return };
    let mut life = life();
    if life.entrances.is_empty() {
        let Some(world) = world_group(library, &abi, entrance) else { return };
        let (Some(rank), size) = library.place_in(world) else { return };
        if !std::mem::replace(&mut life.started, true)
            && let Some(before) = life.before
        {
            start(library, abi, entrance, (rank, size), before);
        }
        Locked::new().groups.world = Some(world);
        SEGMENT.header.phase.set(Phase::Running as u64);
    }
    life.entrances.push(entrance);
    if entrance == Entrance::World {
        let header = &SEGMENT.header;
        Locked::new().remember_world(header.rank.get() as u32, header.world_size.get() as u32);
    }
    Recording::switch(Recording::ACTIVE, true);
}

fn world_group(library: &Library, abi: &Abi, entrance: Entrance) -> Option<Handle> {
    match entrance {
        Entrance::World => library.group(abi.comm_world),
        Entrance::Session(session) => library.world_group_of(session),
    }
}

fn start(
    library: &Library,
    mut abi: Abi,
    entrance: Entrance,
    (rank, world_size): (u32, u32),
    (calibration, threads_before): (Calibration, u32),
) {
    let (clock, frequency) = (calibration.clock, calibration.frequency());
    let timed = SETTINGS.level >= Level::Profile;
    abi.status_count = library.status_count(&abi);
    let mut state = Locked::new();
    state.abi = abi;
    state.books.open(&SETTINGS, frequency, timed);
    drop(state);
    Recording::switch(Recording::TIMED, timed);
    Recording::switch(Recording::SLOW_CLOCK, clock == Clock::Nanoseconds);

    // A session has no thread level or parent to ask about.
    let has_world = entrance == Entrance::World;
    let spawned = has_world && library.was_spawned(&abi);
    let identity = Identity {
        kind: if spawned { ProcessKind::Spawned } else { ProcessKind::Mpi },
        rank,
        library: library.version.clone(),
        thread_level: has_world.then(|| library.thread_level(&abi)).flatten(),
        library_threads: thread_count().saturating_sub(threads_before),
        ..publication::process_identity(world_size)
    };
    if rank == 0 && !spawned {
        SETTINGS.warn_of_mistakes();
    }
    SETTINGS.leave_mistakes_unsaid();
    if let (Some(settings), Some(dir)) = (&SETTINGS.trace, &SETTINGS.output) {
        let is_traced = trace::start(settings, dir, &identity, clock, frequency);
        Recording::switch(Recording::TRACED, is_traced);
    }
    publication::publish(identity, clock, frequency);

    let (header, now) = (&SEGMENT.header, clock.now());
    header.init_time.set(now.saturating_sub(calibration.cycles));
    header.started_at.set(now);
    header.started_unix_ns.set(clock::unix_ns());
    if let Some(usage) = Usage::now() {
        header.earlier_user_ns.set(usage.user_ns);
        header.earlier_system_ns.set(usage.system_ns);
    }
    if Recording::now().has(Recording::PAUSED) {
        header.paused_at.set(now);
        trace::pause(now);
    }
}

/// Returns whether this ends the process's use of MPI.
pub fn before_finalize(entrance: Entrance) -> bool {
    let Some((library, abi)) = known_library() else { return false };
    let mut life = life();
    let is_it = |open: &Entrance| match (*open, entrance) {
        (Entrance::Session(open), Entrance::Session(closing)) => abi.same(open, closing),
        (open, closing) => open == closing,
    };
    let Some(position) = life.entrances.iter().position(is_it) else { return false };
    life.entrances.remove(position);
    let Some(&next) = life.entrances.first() else {
        super::internals::before_finalize(library);
        Locked::new().free_groups(true);
        SEGMENT.header.stopped_at.set(Recording::now().clock().now());
        SEGMENT.header.phase.set_release(Phase::Finalizing as u64);
        return true;
    };
    if position == 0 {
        let world = world_group(library, &abi, next);
        let old = std::mem::replace(&mut Locked::new().groups.world, world);
        old.into_iter().for_each(|group| library.free_group(group));
    }
    false
}

/// After the call for which [`before_finalize`] returned true.
pub fn after_finalize() {
    let recording = Recording::switch(Recording::ACTIVE, false);
    SEGMENT.header.finalized_at.set(recording.clock().now());
    SEGMENT.header.phase.set_release(Phase::Finalized as u64);
    trace::finalized();
    // A launcher kills the ranks that are left as soon as one exits with an error.
    publication::save();
    super::transport::stop_counting();
}
