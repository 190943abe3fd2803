//! This process's files: making them, saving their final contents, and removing them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use spc_layout::classic::Block;
use spc_layout::clock::{Clock, Frequency};
use spc_layout::directory::{self, Owner, names};
use spc_layout::process::Stat;
use spc_layout::records::Phase;
use spc_layout::snapshot::{Identity, ProcessKind};
use spc_layout::writer::{self, DataFile, Published};
use spc_layout::{descriptor, results};

use super::recording::Recording;
use crate::config::{SETTINGS, launch};
use crate::record::SEGMENT;
use crate::sys::{mapping, warn};

const STALE_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

struct Publication {
    identity: Identity,
    xml: String,
    files: Option<Published>,
    /// A digest of the totals as they were last saved, or the failure to.
    saved: Option<Result<u32, ()>>,
}

fn publication() -> MutexGuard<'static, Option<Publication>> {
    static PUBLICATION: Mutex<Option<Publication>> = Mutex::new(None);
    PUBLICATION.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Our exit handler has run. Another library's may still finalise MPI after it.
static EXITING: AtomicBool = AtomicBool::new(false);

/// The part of an identity that has nothing to do with MPI.
pub fn process_identity() -> Identity {
    Identity {
        host: names::host(),
        pid: Some(std::process::id()),
        instance: writer::random_id(),
        command: std::env::current_exe().unwrap_or_default().to_string_lossy().into_owned(),
        level: Some(SETTINGS.level),
        ..Identity::default()
    }
}

/// If there can be no files, counting goes on in private memory, for the final results.
pub fn publish(identity: Identity, clock: Clock, frequency: Frequency) {
    SEGMENT.describe(&identity, clock, frequency);
    SEGMENT.header.start_ticks.set(Stat::of("self").map_or(0, |stat| stat.start_ticks));
    let mut block = Block::new(&SEGMENT, SETTINGS.level, &SETTINGS.size_edges);
    super::internals::add_counters(&mut block, clock);
    if launch::is_first_on_node(identity.rank) {
        _ = directory::sweep(&SETTINGS.dir, Owner::Me, STALE_AFTER);
    }

    let data = DataFile::create(&SETTINGS.dir, identity.instance);
    let path = data.as_ref().map_or(SETTINGS.dir.as_path(), DataFile::path);
    let xml = descriptor::render(path, &identity, frequency, block.list());
    let files = data.and_then(|data| {
        data.segment().copy_from(&SEGMENT);
        mapping::replace(&SEGMENT, data)?;
        writer::publish(&SETTINGS.dir, &identity, &xml)
    });
    _ = files.as_ref().inspect(|files| super::internals::set_descriptor(&files.descriptor));
    match &files {
        Err(error) => warn(format_args!("rank {} cannot be watched live: {error}", identity.rank)),
        // A spawned world shares its parent's tag, so this is the usual thing there.
        Ok(files) if files.suffixed && identity.kind != ProcessKind::Spawned => warn(format_args!(
            "another job has the tag {}, so this rank is published as {}",
            identity.tag,
            files.descriptor.display()
        )),
        Ok(_) => {}
    }
    *publication() = Some(Publication { identity, xml, files: files.ok(), saved: None });
}

/// Appends the results to `SPC_OUTPUT`, unless they are there already.
pub fn save() {
    let mut publication = publication();
    let Some(publication) = publication.as_mut() else { return };
    let header = &SEGMENT.header;
    if let Ok(usage) = getrusage(UsageWho::RUSAGE_SELF) {
        header.user_ns.set(usage.user_time().num_nanoseconds() as u64);
        header.system_ns.set(usage.system_time().num_nanoseconds() as u64);
        header.peak_resident_bytes.set_release(usage.max_rss() as u64 * 1024);
    }
    if let Some(dir) = &SETTINGS.output {
        let data = SEGMENT.compact();
        let digest = results::digest(&data);
        if publication.saved.is_none_or(|saved| saved.is_ok_and(|saved| saved != digest)) {
            let outcome = results::append(dir, &publication.identity, &publication.xml, &data);
            let rank = publication.identity.rank;
            let complain =
                |error| warn(format_args!("rank {rank} cannot save its results: {error}"));
            publication.saved = Some(outcome.map(|()| digest).map_err(complain));
        }
    }
    // Files that hold the only copy of the results stay.
    let finished = EXITING.load(Relaxed) && header.phase.get() == Phase::Finalized as u64;
    if finished && !SETTINGS.keep && publication.saved != Some(Err(())) {
        publication.files.take().inspect(Published::remove);
    }
}

pub fn at_exit() {
    // A child that was forked without our handler shares the segment, but not the right to end it.
    if SEGMENT.header.pid.get() == u64::from(std::process::id()) {
        EXITING.store(true, Relaxed);
        SEGMENT.header.exited_at.set(Recording::now().clock().now());
        save();
    }
}

/// Lets go of the parent's counters and, with their mapping, of its lock.
pub fn in_forked_child() {
    if SEGMENT.header.pid.get() != 0 {
        Recording::switch(Recording::ACTIVE, false);
        Recording::switch(Recording::NEVER, true);
        crate::record::trace::in_forked_child();
        mapping::make_private(&SEGMENT);
    }
}
