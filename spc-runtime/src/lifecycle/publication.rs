//! This process's files: making them, saving their final contents, and removing them.
//!
//! A process is published as it becomes a rank, or before that without MPI. Either way the file is
//! mapped over the segment once, under the lock, before the application has a counter in it.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use spc_layout::classic::Block;
use spc_layout::clock::{self, Calibration, Clock, Frequency};
use spc_layout::directory::{self, Owner, names};
use spc_layout::process::Stat;
use spc_layout::reader::{Cache, RankReader};
use spc_layout::records::Phase;
use spc_layout::snapshot::{Identity, Kind, ProcessKind, Rank, Unit};
use spc_layout::writer::{self, DataFile, Published};
use spc_layout::{Error, descriptor, results};

use super::internals;
use crate::config::launch::{self, Launch};
use crate::config::{SETTINGS, voice};
use crate::mpi::pvars::variables;
use crate::record::{self, SEGMENT, events, io};
use crate::sys::usage::Usage;
use crate::sys::{mapping, warn};

const STALE_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Publication {
    identity: Identity,
    frequency: Frequency,
    pub block: Block<'static>,
    data_file: PathBuf,
    xml: String,
    files: Option<Published>,
    /// A digest of the totals as they were last saved, or the failure to.
    saved: Option<Result<u32, ()>>,
}

static PUBLICATION: Mutex<Option<Publication>> = Mutex::new(None);
/// Set before the lock is first taken, so that a forked child knows to keep away from it.
static BEGUN: AtomicBool = AtomicBool::new(false);
/// Our exit handler has run. Another's may still finalise MPI after it.
static EXITING: AtomicBool = AtomicBool::new(false);

fn lock() -> MutexGuard<'static, Option<Publication>> {
    BEGUN.store(true, Release);
    PUBLICATION.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn has_begun() -> bool {
    BEGUN.load(Acquire) && !record::is_abandoned()
}

/// Whether a thread is at work here, which a signal handler must not wait for.
pub fn is_busy() -> bool {
    has_begun() && PUBLICATION.try_lock().is_err()
}

/// The part of an identity that has nothing to do with MPI.
pub fn process_identity(world_size: u32) -> Identity {
    static INSTANCE: LazyLock<u64> = LazyLock::new(writer::random_id);
    let (launch, scheduler_job) = (Launch::find(world_size), launch::scheduler_job());
    let tag = SETTINGS.tag.as_ref().or(scheduler_job.as_ref()).unwrap_or(&launch.label);
    Identity {
        job_key: [&*SETTINGS.run_id, &launch.id].join("/").trim_start_matches('/').to_owned(),
        tag: names::clean_tag(tag),
        run_id: SETTINGS.run_id.clone(),
        scheduler_job: scheduler_job.unwrap_or_default(),
        kind: ProcessKind::Plain,
        world_size: Some(world_size),
        host: names::host(),
        pid: Some(std::process::id()),
        instance: *INSTANCE,
        command: std::env::current_exe().unwrap_or_default().to_string_lossy().into_owned(),
        level: Some(SETTINGS.level),
        started_unix_ns: clock::unix_ns(),
        ..Identity::default()
    }
}

/// Publishes a rank, or gives a process that is published already its name as one.
pub fn publish(identity: Identity, clock: Clock, frequency: Frequency) {
    let mut slot = lock();
    let publication = match slot.as_mut() {
        Some(publication) => publication.rename(identity, clock),
        None => slot.insert(Publication::new(identity, clock, frequency)),
    };
    let Some(files) = &publication.files else { return };
    internals::set_descriptor(&files.descriptor);
    // A spawned world shares its parent's tag, so this is the usual thing there.
    let Identity { kind, tag, job_key, .. } = &publication.identity;
    if files.suffixed && *kind == ProcessKind::Mpi && voice::is_first_on_node_to_say(tag, job_key) {
        let path = files.descriptor.display();
        warn(format_args!("another job has the tag {tag}, so this rank is published as {path}"));
    }
}

/// Runs `work` on the publication, which is first made, without MPI, if there is none.
pub fn with<T>(work: impl FnOnce(&mut Publication) -> T) -> Option<T> {
    if record::is_abandoned() {
        return None;
    }
    let mut slot = lock();
    if slot.is_none() && !EXITING.load(Relaxed) {
        let calibration = Calibration::start(Clock::best());
        let identity = process_identity(1);
        *slot = Some(Publication::new(identity, calibration.clock, calibration.frequency()));
    }
    slot.as_mut().map(work)
}

impl Publication {
    /// If there can be no files, counting goes on in private memory, for the final results.
    fn new(identity: Identity, clock: Clock, frequency: Frequency) -> Self {
        SEGMENT.describe(&identity, clock, frequency);
        SEGMENT.header.start_ticks.set(Stat::of("self").map_or(0, |stat| stat.start_ticks));
        let mut block = Block::new(&SEGMENT, SETTINGS.level, &SETTINGS.size_edges);
        if identity.kind != ProcessKind::Plain {
            internals::add_counters(&mut block, clock);
        }
        list_events(&mut block);
        if launch::is_first_on_node(identity.rank) {
            _ = directory::sweep(&SETTINGS.dir, Owner::Me, STALE_AFTER);
        }

        let data = DataFile::create(&SETTINGS.dir, identity.instance);
        let data_file = data.as_ref().map_or(SETTINGS.dir.as_path(), DataFile::path).to_owned();
        let mapped = data.and_then(|data| {
            data.segment().copy_from(&SEGMENT);
            mapping::replace(&SEGMENT, data)
        });
        io::set_level(SETTINGS.level, clock);
        io::open_table();
        let xml = descriptor::render(&data_file, &identity, frequency, block.list());
        let files = mapped.and_then(|()| writer::publish(&SETTINGS.dir, &identity, &xml));
        let files = complain(files, &identity);
        Self { identity, frequency, block, data_file, xml, files, saved: None }
    }

    /// The frequency stays, since timers have been converted with it.
    fn rename(&mut self, identity: Identity, clock: Clock) -> &mut Self {
        self.identity = identity;
        SEGMENT.describe(&self.identity, clock, self.frequency);
        internals::add_counters(&mut self.block, clock);
        let counters = self.block.list();
        self.xml = descriptor::render(&self.data_file, &self.identity, self.frequency, counters);
        self.files = self.files.take().and_then(|files| {
            complain(files.rename(&SETTINGS.dir, &self.identity, &self.xml), &self.identity)
        });
        SEGMENT.header.descriptor_revision.add(1);
        self
    }

    /// After one counter was added to the block.
    pub fn update_descriptor(&mut self) {
        descriptor::add_last_counter(&mut self.xml, self.block.list());
        if let Some(files) = &mut self.files
            && let Err(error) = files.replace_descriptor(&self.xml)
            && !error.is_not_found()
        {
            warn_once!("new counters cannot be watched live: {error}");
        }
        SEGMENT.header.descriptor_revision.add(1);
    }

    /// Appends the results to `SPC_OUTPUT`, unless they are there already.
    fn save(&mut self) {
        io::collect_early();
        events::refresh();
        let header = &SEGMENT.header;
        if let Some(usage) = Usage::now() {
            header.user_ns.set(usage.user_ns);
            header.system_ns.set(usage.system_ns);
            header.peak_resident_bytes.set_release(usage.peak_resident_bytes);
        }
        if let Some(dir) = &SETTINGS.output {
            let data = SEGMENT.compact();
            let digest = results::digest(&data);
            if self.saved.is_none_or(|saved| saved.is_ok_and(|saved| saved != digest)) {
                let outcome = results::append(dir, &self.identity, &self.xml, &data);
                let complain = |error| warn_of(&error, &self.identity, "results cannot be saved");
                self.saved = Some(outcome.map(|()| digest).map_err(complain));
            }
        }
        // Files that hold the only copy of the results stay.
        let finished = EXITING.load(Relaxed) && header.phase.get() == Phase::Finalized as u64;
        if finished && !SETTINGS.keep && self.saved != Some(Err(())) {
            self.files.take().inspect(Published::remove);
        }
    }
}

fn complain(files: Result<Published, Error>, identity: &Identity) -> Option<Published> {
    files.inspect_err(|error| warn_of(error, identity, "ranks cannot be watched live")).ok()
}

fn warn_of(error: &Error, identity: &Identity, consequence: &str) {
    if voice::speaks_of(error, identity) {
        warn(format_args!("{consequence} on {}: {error}", identity.host));
    }
}

fn list_events(block: &mut Block) {
    for (event, name) in events::of_process().iter().zip(&SEGMENT.header.events) {
        name.set(SEGMENT.add_text(&event.event.name).unwrap_or_default().word());
        let is_clock = event.event.name.ends_with("-clock");
        let unit = if is_clock { Unit::Other("ns".into()) } else { Unit::Count };
        if let Some(reason) = event.why_unavailable() {
            block.mark_unavailable(reason, [event.counter_name()]);
        } else if let Some(slot) = block.add(event.counter_name().into(), Kind::Sum, unit, None) {
            _ = event.word.set(slot.value_offset / 8);
            variables::add(std::slice::from_ref(slot));
        }
    }
}

pub fn save() {
    lock().as_mut().map(Publication::save);
}

/// What a reader would see of this process now.
pub fn snapshot() -> Option<Rank> {
    let slot = has_begun().then(lock)?;
    let (xml, data) = (slot.as_ref()?.xml.as_bytes(), SEGMENT.compact());
    RankReader::read_saved(xml, bytemuck::cast_slice(&data), 0, &mut Cache::default()).ok()
}

/// As the process exits, or is about to become another program.
pub fn finish() {
    EXITING.store(true, Relaxed);
    let header = &SEGMENT.header;
    // A child that was forked without our handler shares the segment, but not the right to end it.
    if has_begun() && header.pid.get() == u64::from(std::process::id()) {
        let now = Clock::ALL[header.clock.get() as usize].now();
        header.exited_at.set(now);
        if header.kind.get() == ProcessKind::Plain as u64 {
            header.stopped_at.set(now);
            header.phase.set_release(Phase::Finalized as u64);
        }
        save();
    }
}
