//! The start and end of any process. Most are asked for nothing, and have to stay fast.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use nix::sys::resource::{UsageWho, getrusage};
use spc_layout::clock::Clock;
use spc_layout::snapshot::Level;

use super::recording::Recording;
use super::{publication, summary};
use crate::config::{self, SETTINGS, launch};
use crate::record::{self, SEGMENT, events, io};
use crate::sys::{allocator, mapping, signals};

/// The settings were read as the library was loaded.
static IS_CONFIGURED: AtomicBool = AtomicBool::new(false);

pub fn at_load() {
    let clock = Clock::best();
    io::give_first_lane();
    if !config::matters_at_load() {
        return io::set_level(Level::Profile, clock);
    }
    IS_CONFIGURED.store(true, Relaxed);
    io::set_level(SETTINGS.level, clock);
    if SETTINGS.level != Level::Off {
        events::open(&SETTINGS.events);
        summary::start(clock);
        if SETTINGS.publish {
            publication::with(|_| ());
        }
    }
}

pub fn at_exit() {
    publication::finish();
    summary::log();
    // A rank has warned already. Launchers and scripts leave it to what they have started.
    let has_children =
        || getrusage(UsageWho::RUSAGE_CHILDREN).is_ok_and(|usage| usage.max_rss() > 0);
    if IS_CONFIGURED.load(Relaxed)
        && SETTINGS.has_unsaid_mistakes()
        && launch::may_be_rank_0()
        && !has_children()
    {
        SETTINGS.warn_of_mistakes();
    }
}

/// For `_exit`, which a signal handler or the child of `vfork` may call.
pub fn at_abrupt_exit() {
    abruptly(|| {
        publication::finish();
        summary::log();
    });
}

/// The files would outlast the program, and look like a dead one's.
pub fn before_exec() {
    if publication::has_begun() {
        abruptly(publication::finish);
    }
}

fn abruptly(work: impl FnOnce()) {
    let is_published = || SEGMENT.header.pid.get() == u64::from(std::process::id());
    let has_work = publication::has_begun() && is_published() || summary::is_due();
    if has_work && !publication::is_busy() && !signals::is_on_small_stack() {
        allocator::without_malloc(work);
    }
}

/// Lets go of the parent's counters and, with their mapping, of its lock.
pub fn in_forked_child() {
    io::in_forked_child();
    summary::in_forked_child();
    if IS_CONFIGURED.load(Relaxed) {
        SETTINGS.leave_mistakes_unsaid();
    }
    if publication::has_begun() {
        record::abandon();
        Recording::switch(Recording::ACTIVE, false);
        Recording::switch(Recording::NEVER, true);
        record::trace::in_forked_child();
        mapping::make_private(&SEGMENT);
    }
}
