//! Takes one consistent reading of a data file, and makes a [`Rank`] of it.

use std::sync::Arc;

use super::Cache;
use super::counters::CounterReader;
use super::data::{Data, Front};
use super::tables::{Tables, collect_exactly};
use super::texts::Texts;
use super::threads::{self, ThreadReading};
use crate::clock::{self, Clock, Frequency};
use crate::error::{Cause, invalid};
use crate::process::Stat;
use crate::records::{Header, NONE, Phase};
use crate::segment::TableKind;
use crate::snapshot::{Detail, Identity, Level, ProcessKind, Rank, State, ThreadLevel, Usage};
use crate::{catalog, classic};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    Running,
    Ended,
    /// A copy that the rank made of its own data.
    Saved,
}

/// The raw contents of a data file at one moment.
pub struct Reading {
    liveness: Liveness,
    front: Front,
    counter_words: Vec<u64>,
    tables: Option<Tables>,
    threads: Vec<ThreadReading>,
    /// By the rank's clock: now, or its last sign of life.
    now: u64,
}

/// What carries over from one reading of a rank to the next.
#[derive(Debug, Default)]
pub struct Decoder {
    instance: u64,
    uid: u32,
    front_words: Option<usize>,
    descriptor_revision: u64,
    identity: Arc<Identity>,
    /// From the last time that it was seen running.
    alive_at: u64,
    usage: Option<Usage>,
}

impl Decoder {
    const TRIES: usize = 4;

    pub fn new(instance: u64, uid: u32) -> Self {
        Self { instance, uid, ..Self::default() }
    }

    pub fn capture(
        &mut self,
        data: Data,
        liveness: Liveness,
        detail: Detail,
    ) -> Result<Reading, Cause> {
        let len = self.front_words.map_or_else(|| Front::measure(data), Ok)?;
        self.front_words = Some(len);
        let directory = Front::read(data, len)?;
        let header = &directory.header;
        if header.instance != self.instance {
            return Err(invalid("its data file belongs to another process"));
        }
        let clock =
            code(Clock::ALL, header.clock).ok_or_else(|| invalid("its clock is unknown"))?;
        let totals = |front: &Front| -> Result<_, Cause> {
            let counter_words = front.counter_words(data)?;
            let tables = (detail == Detail::Tables).then(|| Tables::read(data, front));
            Ok((counter_words, tables.transpose()?))
        };
        if liveness != Liveness::Running {
            let threads = threads::read(data, &directory)?;
            let stamps =
                [header.started_at, header.stopped_at, header.finalized_at, header.exited_at];
            let signs = stamps.into_iter().chain(threads.iter().map(ThreadReading::last_active_at));
            let now = signs.fold(self.alive_at, u64::max);
            let (counter_words, tables) = totals(&directory)?;
            return Ok(Reading { liveness, front: directory, counter_words, tables, threads, now });
        }
        let millisecond = header.hz / 1000;
        let mut tries = Self::TRIES;
        loop {
            // The threads are read before and after the totals: see `records::thread`.
            let mut threads = threads::read(data, &directory)?;
            let front = Front::read(data, len)?;
            let (counter_words, tables) = totals(&front)?;
            let now = clock.now();
            self.alive_at = now;
            let doubtful = threads::confirm(&mut threads, data, &front, now)?;
            tries -= 1;
            if doubtful < millisecond || tries == 0 {
                return Ok(Reading { liveness, front, counter_words, tables, threads, now });
            }
            std::thread::yield_now();
        }
    }

    /// Whether the rank has replaced its descriptor since this was last asked.
    pub fn descriptor_changed(&mut self, reading: &Reading) -> bool {
        let revision = reading.front.header.descriptor_revision;
        std::mem::replace(&mut self.descriptor_revision, revision) != revision
    }

    pub fn decode(
        &mut self,
        data: Data,
        reading: Reading,
        counters: &mut CounterReader,
        cache: &mut Cache,
    ) -> Result<Rank, Cause> {
        let Reading { liveness, front, counter_words: mut words, tables, threads, now } = reading;
        let header = &front.header;
        let frequency = Frequency::from_hz(header.hz);
        let between = |start: u64, end: u64| frequency.ns(end.saturating_sub(start));
        let texts = &mut Texts::new(data, &front, &mut cache.names);

        let identity = read_identity(header, self.uid, texts)?;
        if *self.identity != identity {
            self.identity = Arc::new(identity);
        }
        let has_mpi = self.identity.kind != ProcessKind::Plain;
        let timed = self.identity.level >= Some(Level::Profile);
        let finalized = header.phase == Phase::Finalized as u64;
        let stopped_at = (header.phase != Phase::Running as u64).then_some(header.stopped_at);
        let end = stopped_at.unwrap_or(now);

        // Totals hold the calls that have returned. Those in progress are added here.
        let open: Vec<_> = threads.iter().filter_map(|thread| thread.open_call(now)).collect();
        for &(call, cycles) in &open {
            let name = texts.get(call.function().word())?;
            let index = name.starts_with("MPI_").then(|| catalog::call_index(&name)).flatten();
            for word in index.map(classic::timer).into_iter().chain([classic::MPI_TIME]) {
                words[word] = words[word].saturating_add(cycles);
            }
        }

        let mut rank = Rank {
            identity: self.identity.clone(),
            state: match (liveness, finalized) {
                (Liveness::Running, _) => State::Running,
                (_, true) => State::Finished,
                (_, false) => State::Dead,
            },
            taken_unix_ns: match liveness {
                Liveness::Running => clock::unix_ns(),
                _ => header.started_unix_ns.saturating_add(between(header.started_at, now)),
            },
            elapsed_ns: Some(between(header.started_at, end)),
            mpi_ns: (timed && has_mpi).then(|| frequency.ns(words[classic::MPI_TIME])),
            paused_ns: frequency.ns(header.paused_time).saturating_add(match header.paused_at {
                0 => 0,
                paused_at => between(paused_at, end),
            }),
            init_ns: has_mpi.then(|| frequency.ns(header.init_time)),
            finalize_ns: stopped_at
                .filter(|_| has_mpi)
                .map(|start| between(start, if finalized { header.finalized_at } else { now })),
            counters: counters.read(&words, frequency, &mut cache.catalogs)?,
            hidden_threads: header.hidden_threads as u32,
            exited: header.exited_at != 0 && liveness != Liveness::Running,
            peak_threads: front.used_rows(TableKind::Threads) as u32,
            ..Rank::default()
        };
        let Some(tables) = tables else { return Ok(rank) };

        let mpi_cycles = |id| {
            let thread = threads.iter().find(|thread| thread.id() == id);
            (timed && has_mpi).then(|| thread.map_or(0, |thread| thread.mpi_cycles(now)))
        };
        rank.functions = tables.functions(&open, header, timed.then_some(frequency), texts)?;
        rank.peers = tables.peers();
        rank.links = tables.links();
        rank.modules = tables.modules(&mut cache.modules, texts)?;
        rank.sites = tables.sites(&open, rank.modules.len(), frequency, texts)?;
        let listed = threads.iter().filter(|thread| thread.is_listed());
        rank.threads =
            collect_exactly(listed.map(|it| it.decode(now, frequency, rank.sites.len(), texts)))?;
        rank.communicators = tables.communicators(texts)?;
        rank.sections = tables.application.sections(now, mpi_cycles, frequency, texts)?;
        rank.io = tables.application.io(frequency, texts)?;
        rank.usage = self.read_usage(header, liveness).map(|usage| Usage {
            user_ns: usage.user_ns.saturating_sub(header.earlier_user_ns),
            system_ns: usage.system_ns.saturating_sub(header.earlier_system_ns),
            ..usage
        });
        Ok(rank)
    }

    fn read_usage(&mut self, header: &Header<u64>, liveness: Liveness) -> Option<Usage> {
        if liveness == Liveness::Running {
            // In another pid namespace the number names some other process, or none.
            let stat = Stat::of(header.pid).filter(|stat| stat.start_ticks == header.start_ticks);
            self.usage = stat.map(|stat| stat.usage).or(self.usage);
            return self.usage;
        }
        let own_account = (header.peak_resident_bytes > 0).then(|| Usage {
            user_ns: header.user_ns,
            system_ns: header.system_ns,
            peak_resident_bytes: Some(header.peak_resident_bytes),
            ..Usage::default()
        });
        let last_seen =
            |Usage { user_ns, system_ns, .. }| Usage { user_ns, system_ns, ..Usage::default() };
        own_account.or(self.usage.map(last_seen))
    }
}

fn code<T: Copy, const N: usize>(all: [T; N], word: u64) -> Option<T> {
    all.get(word as usize).copied()
}

/// A rank or an index, which may be [`NONE`].
pub fn optional(word: u64) -> Option<u32> {
    (word < NONE).then_some(word as u32)
}

fn read_identity(header: &Header<u64>, uid: u32, texts: &mut Texts) -> Result<Identity, Cause> {
    if header.world_size > Identity::MAX_WORLD_SIZE.into() || header.rank >= header.world_size {
        let Header { rank, world_size, .. } = header;
        return Err(invalid(format!("it claims to be rank {rank} of {world_size}")));
    }
    Ok(Identity {
        job_key: texts.string(header.job_key)?,
        tag: texts.string(header.tag)?,
        run_id: texts.string(header.run_id)?,
        scheduler_job: texts.string(header.scheduler_job)?,
        kind: code(ProcessKind::ALL, header.kind).unwrap_or(ProcessKind::Plain),
        rank: header.rank as u32,
        world_size: optional(header.world_size),
        host: texts.string(header.host)?,
        pid: optional(header.pid),
        uid,
        instance: header.instance,
        command: texts.string(header.command)?,
        library: texts.string(header.library)?,
        level: code(Level::ALL, header.level),
        thread_level: code(ThreadLevel::ALL, header.thread_level),
        library_threads: header.library_threads as u32,
        started_unix_ns: header.started_unix_ns,
    })
}
