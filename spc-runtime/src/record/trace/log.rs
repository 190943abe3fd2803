//! One thread's log: what to leave out, and when to stop.

use std::fmt::Display;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use spc_layout::clock::{Clock, Frequency};
use spc_layout::snapshot::Identity;
use spc_layout::trace::{Anchor, EMPTY_BYTES, Event, Mark, Origin, RegionKind, State, Writer};

use super::symbols;
use crate::config::trace::Trace;
use crate::config::voice;
use crate::record::io::muted;
use crate::record::map::Map;
use crate::record::thread::Thread;
use crate::sys::loader::UNLOADS;
use crate::sys::{KeepErrno, allocator, signals, warn};

const _: () = assert!(size_of::<Thread>() <= allocator::STORAGE_OFFSET);

/// Runs what takes memory or system calls. The event may come from a signal handler, or from inside
/// the program's own `malloc`.
fn carefully<T>(work: impl FnOnce() -> T) -> T {
    let _errno = KeepErrno::new();
    signals::uninterrupted(|| allocator::without_malloc(|| muted(work)))
}

/// What the logs of a rank share.
pub struct Plan {
    settings: &'static Trace,
    dir: &'static Path,
    origin: Origin,
    shortest_cycles: u64,
    room_bytes: AtomicU64,
    threads: AtomicU32,
    has_warned: AtomicBool,
    /// The number of pauses, and the time of the last.
    pub epoch: AtomicU32,
    pub paused_at: AtomicU64,
}

impl Plan {
    pub fn new(
        settings: &'static Trace,
        dir: &'static Path,
        identity: &Identity,
        clock: Clock,
        frequency: Frequency,
    ) -> Self {
        let origin = Origin {
            job_key: identity.job_key.clone(),
            tag: identity.tag.clone(),
            host: identity.host.clone(),
            instance: identity.instance,
            rank: identity.rank,
            world_size: identity.world_size.unwrap_or(1),
            pid: std::process::id(),
            thread_id: 0,
            thread_index: 0,
            clock,
            hz: frequency.hz(),
            filtered: settings.has_patterns(),
        };
        Self {
            settings,
            dir,
            origin,
            shortest_cycles: (settings.shortest.as_secs_f64() * frequency.hz() as f64) as u64,
            room_bytes: settings.size_bytes.into(),
            threads: 0.into(),
            has_warned: false.into(),
            epoch: 0.into(),
            paused_at: 0.into(),
        }
    }

    /// Counts `bytes` against the cap and has them written. A failure is the log's last state.
    fn spend<T, E: Display>(
        &self,
        bytes: u64,
        write: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, State> {
        let stop = |state: State, cause: &dyn Display| {
            if !self.has_warned.swap(true, Relaxed)
                && voice::is_first_on_node_to_say(("trace", state as u8), &self.origin.job_key)
            {
                warn(format_args!("rank {} stops tracing: {cause}", self.origin.rank));
            }
            state
        };
        let cap = self.settings.size_bytes;
        self.room_bytes.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(bytes)).map_err(
            |_| stop(State::Capped, &format_args!("it has reached SPC_TRACE_SIZE, {cap} bytes")),
        )?;
        write().map_err(|error| stop(State::Failed, &error))
    }
}

/// A region that has been entered, with nothing kept since.
struct Tentative {
    region: u32,
    entered_at: u64,
    before: Mark,
}

/// Deeper regions are kept however short, so that all of these fit an empty buffer.
const MAX_TENTATIVE: usize = 256;

pub struct Log {
    plan: &'static Plan,
    writer: Writer,
    /// By address, as of this many unloads. The inner `None` is for a region that is left out.
    regions: Map<Option<Option<u32>>>,
    unloads: u32,
    /// By a hash of kind and name, so that a region stays the same across an unload.
    defined: Map<Option<Option<u32>>>,
    /// Outermost first. Always empty without a minimum duration.
    tentative: Vec<Tentative>,
    epoch: u32,
    is_stopped: bool,
}

impl Log {
    pub fn create(plan: &'static Plan) -> Option<Box<Self>> {
        carefully(|| {
            let origin = Origin {
                thread_id: nix::unistd::gettid().as_raw() as u32,
                thread_index: plan.threads.fetch_add(1, Relaxed),
                ..plan.origin.clone()
            };
            let create = || Writer::create(plan.dir, &origin, Anchor::now(origin.clock));
            let writer = plan.spend(EMPTY_BYTES as u64, create).ok()?;
            let tentative =
                Vec::with_capacity(if plan.shortest_cycles > 0 { MAX_TENTATIVE } else { 0 });
            Some(Box::new(Self {
                plan,
                writer,
                regions: Map::new(),
                unloads: 0,
                defined: Map::new(),
                tentative,
                epoch: 0,
                is_stopped: false,
            }))
        })
    }

    #[inline(always)]
    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    pub fn conclude(&self, state: State) {
        if !self.is_stopped {
            self.writer.set_anchor(Anchor::now(self.plan.origin.clock));
            carefully(|| self.writer.set_state(state));
        }
    }

    /// Logs the last pause, which another thread may have begun.
    #[cold]
    pub fn catch_up(&mut self) {
        self.epoch = self.plan.epoch.load(Relaxed);
        self.write(self.plan.paused_at.load(Relaxed), Event::Pause(self.epoch));
    }

    /// The region that `key` stands for, unless it is left out. It makes room for entering it.
    #[inline(always)]
    pub fn region(
        &mut self,
        key: u64,
        kind: RegionKind,
        name: impl FnOnce() -> String,
    ) -> Option<u32> {
        if self.epoch != self.plan.epoch.load(Relaxed) {
            self.catch_up();
        }
        self.make_room();
        match self.regions.get(key) {
            Some(&Some(region)) if self.unloads == UNLOADS.load(Relaxed) => region,
            _ => self.define(key, kind, name),
        }
    }

    #[cold]
    #[inline(never)]
    fn define(&mut self, key: u64, kind: RegionKind, name: impl FnOnce() -> String) -> Option<u32> {
        if signals::is_on_small_stack() {
            return None;
        }
        carefully(|| {
            let unloads = UNLOADS.load(Relaxed);
            if std::mem::replace(&mut self.unloads, unloads) != unloads {
                self.regions = Map::new();
            }
            let region = self.region_named(kind, &name());
            *self.regions.entry(key).insert(region)
        })
    }

    fn region_named(&mut self, kind: RegionKind, name: &str) -> Option<u32> {
        let key = BuildHasherDefault::<DefaultHasher>::new().hash_one((kind as u8, name)).max(1);
        if let Some(&Some(region)) = self.defined.get(key) {
            return region;
        }
        let plain = (kind == RegionKind::Function).then(|| symbols::plain(name));
        let plain = plain.as_deref().unwrap_or(name);
        let last = plain.rsplit("::").next().unwrap_or(plain);
        let is_wanted = self.plan.settings.admits(&[name, plain, last]);
        let region = is_wanted.then(|| self.before_tentative(|writer| writer.define(kind, name)));
        *self.defined.entry(key).insert(region.flatten())
    }

    /// Does something for good, and keeps the tentative regions such that they can be taken back.
    fn before_tentative<T>(&mut self, work: impl FnOnce(&mut Writer) -> T) -> T {
        if let Some(first) = self.tentative.first() {
            self.writer.rewind(first.before);
        }
        let result = work(&mut self.writer);
        for open in &mut self.tentative {
            open.before = self.writer.mark();
            self.writer.write(open.entered_at, Event::Enter(open.region));
        }
        result
    }

    #[inline(always)]
    fn make_room(&mut self) {
        if self.writer.is_full() {
            self.flush();
        }
    }

    #[cold]
    #[inline(never)]
    fn flush(&mut self) {
        let plan = self.plan;
        let flush = |writer: &mut Writer| plan.spend(writer.buffered_bytes(), || writer.flush());
        if !self.is_stopped {
            let state = carefully(|| self.before_tentative(flush).err());
            self.conclude(state.unwrap_or(State::Open));
            self.is_stopped = state.is_some();
        }
    }

    #[inline(always)]
    pub fn write(&mut self, now: u64, event: Event) {
        self.tentative.clear();
        self.writer.write(now, event);
        self.make_room();
    }

    #[inline(always)]
    pub fn enter(&mut self, region: u32, now: u64) {
        if self.plan.shortest_cycles > 0 {
            if self.tentative.len() == MAX_TENTATIVE {
                self.tentative.clear();
            }
            self.tentative.push(Tentative { region, entered_at: now, before: self.writer.mark() });
        }
        self.writer.write(now, Event::Enter(region));
    }

    #[inline(always)]
    pub fn leave(&mut self, region: u32, now: u64) {
        match self.tentative.pop() {
            Some(open)
                if open.region == region
                    && now.saturating_sub(open.entered_at) < self.plan.shortest_cycles =>
            {
                self.writer.rewind(open.before)
            }
            _ => self.write(now, Event::Leave(region)),
        }
    }
}
