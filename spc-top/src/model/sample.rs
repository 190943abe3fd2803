//! Snapshots built by hand, for tests.

use std::sync::Arc;

use proptest::test_runner::{Config, RngSeed};
use spc_layout::snapshot::*;

use super::SECOND_NS;

pub const MS: u64 = 1_000_000;
const STARTED_UNIX_NS: u64 = 1_700_000_000 * SECOND_NS;

/// Makes a property test repeatable.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A job whose ranks are [`rank`] as `shape` changes it.
pub fn job(size: u32, mut shape: impl FnMut(u32, Sample) -> Sample) -> Snapshot {
    let ranks = (0..size).map(|number| Arc::new(shape(number, rank(number, size)).build()));
    Snapshot::group(ranks).remove(0)
}

/// A ring exchange after `seconds`, with a row in every table. Rank 1 computes the longest.
pub fn halo(size: u32, seconds: u64) -> Snapshot {
    job(size, |number, sample| {
        let (steps, wait_ms) = (100 * seconds, if number == 1 { 20 } else { 300 });
        sample
            .elapsed(seconds * SECOND_NS)
            .calls("MPI_Send", 18, steps, seconds * 30 * MS, 4096)
            .calls("MPI_Recv", 19, steps, seconds * 50 * MS, 4096)
            .calls("MPI_Allreduce", 42, steps, seconds * wait_ms * MS, 8)
            .sent((number + 1) % size, steps, steps * 4096)
            .received((number + size - 1) % size, steps, steps * 4096)
            .section("solve", steps, seconds * 800 * MS)
            .counter("OMPI_SPC_SEND", Kind::Sum, Unit::Count, steps)
            .counter("OMPI_SPC_BYTES_SENT_USER", Kind::Sum, Unit::Bytes, steps * 4096)
            .with(|rank| {
                let (name, ns) = ("write".into(), Some(seconds * MS));
                rank.io.push(Io { name, calls: seconds, bytes: 512 * seconds, ns });
            })
    })
}

/// A rank with one thread that has run for 10 s outside MPI. Hosts have four ranks each.
pub fn rank(rank: u32, size: u32) -> Sample {
    let identity = Identity {
        job_key: "key".into(),
        tag: "demo".into(),
        rank,
        world_size: Some(size),
        host: format!("n{:02}", rank / 4 + 1),
        pid: Some(4000 + rank),
        instance: rank.into(),
        command: "/opt/app/halo".into(),
        library: "Open MPI v4.1.4".into(),
        level: Some(Level::Profile),
        thread_level: Some(ThreadLevel::Single),
        started_unix_ns: STARTED_UNIX_NS,
        ..Identity::default()
    };
    let usage = Usage { resident_bytes: Some(64 << 20), threads: Some(1), ..Usage::default() };
    let sample = Sample(Rank {
        identity: Arc::new(identity),
        mpi_ns: Some(0),
        usage: Some(usage),
        modules: vec![Arc::new(Module { path: "/opt/app/halo".into(), ..Module::default() })],
        threads: vec![Thread { id: 4000 + rank, ..Thread::default() }],
        communicators: vec![Communicator { id: Communicator::WORLD, size, ..Default::default() }],
        ..Rank::default()
    });
    sample.elapsed(10 * SECOND_NS)
}

/// `events` events of one value.
pub fn histogram(value: u64, events: u64) -> Histogram {
    let mut counts = [0; Histogram::BUCKETS];
    counts[Histogram::bucket_of(value)] = events;
    Histogram::from_buckets(&counts)
}

/// A receive on the world, with tag 0.
pub fn receive(from: u32) -> Wait {
    Wait::Receive {
        from: Partner::Rank(from),
        tag: Some(0),
        communicator: Some(Communicator::WORLD),
    }
}

/// A send on the world, with tag 0.
pub fn send(to: u32) -> Wait {
    Wait::Send { to: Partner::Rank(to), tag: 0, communicator: Some(Communicator::WORLD) }
}

pub struct Sample(Rank);

impl Sample {
    pub fn build(self) -> Rank {
        self.0
    }

    pub fn with(mut self, change: impl FnOnce(&mut Rank)) -> Self {
        change(&mut self.0);
        self
    }

    pub fn identity(self, change: impl FnOnce(&mut Identity)) -> Self {
        self.with(|rank| change(Arc::make_mut(&mut rank.identity)))
    }

    pub fn state(self, state: State) -> Self {
        self.with(|rank| rank.state = state)
    }

    /// Read this long after it started, having used a whole core.
    pub fn elapsed(mut self, ns: u64) -> Self {
        self.0.elapsed_ns = Some(ns);
        self.0.taken_unix_ns = STARTED_UNIX_NS.saturating_add(ns);
        self.0.usage.iter_mut().for_each(|usage| usage.user_ns = ns);
        self
    }

    /// Drops what level `counts` does not record.
    pub fn counts_only(mut self) -> Self {
        (self.0.mpi_ns, self.0.sites, self.0.threads) = (None, vec![], vec![]);
        for function in &mut self.0.functions {
            (function.ns, function.durations) = (None, Histogram::default());
        }
        self.identity(|identity| identity.level = Some(Level::Counts))
    }

    /// Adds calls from a line of `halo.c` that take `ns` in all and move `size_bytes` each.
    pub fn calls(mut self, name: &str, line: u32, calls: u64, ns: u64, size_bytes: u64) -> Self {
        let bytes = calls * size_bytes;
        let (sent, received) = if name.ends_with("ecv") { (0, bytes) } else { (bytes, 0) };
        let site = self.site(name, line) as usize;
        let site = &mut self.0.sites[site];
        (site.calls, site.ns, site.bytes_sent, site.bytes_received) = (calls, ns, sent, received);
        self.0.functions.push(Function {
            name: name.into(),
            calls,
            ns: Some(ns),
            bytes_sent: sent,
            bytes_received: received,
            sizes: histogram(size_bytes, if size_bytes > 0 { calls } else { 0 }),
            durations: histogram(ns / calls.max(1), calls),
            collective_bins: None,
        });
        self.0.mpi_ns = self.0.mpi_ns.map(|sum| sum + ns);
        self.0.threads[0].mpi_ns += ns;
        self
    }

    pub fn sent(mut self, to: u32, messages: u64, bytes: u64) -> Self {
        self.peer(to).sent = Traffic { messages, bytes };
        self
    }

    pub fn received(mut self, from: u32, messages: u64, bytes: u64) -> Self {
        self.peer(from).received = Traffic { messages, bytes };
        self
    }

    pub fn section(self, name: &str, calls: u64, ns: u64) -> Self {
        let section = Section { name: name.into(), calls, ns, self_ns: ns, ..Section::default() };
        self.with(|rank| rank.sections.push(Section { mpi_ns: Some(ns / 4), ..section }))
    }

    pub fn counter(mut self, name: &str, kind: Kind, unit: Unit, value: u64) -> Self {
        let spec = CounterSpec { name: name.into(), kind, unit, rules: None };
        Arc::make_mut(&mut self.0.counters.catalog).specs.push(spec);
        self.0.counters.words.push(value);
        self
    }

    /// Its last thread has been in this call for 5 s.
    pub fn inside(mut self, name: &str, line: u32, waits: impl Into<Vec<Wait>>) -> Self {
        let site = Some(self.site(name, line));
        let call = Call { function: name.into(), site, waits: waits.into(), ..Call::default() };
        self.0.threads.last_mut().unwrap().call = Some(Call { elapsed_ns: 5 * SECOND_NS, ..call });
        self
    }

    /// Its last thread has been in the `sequence`-th collective of the world for 5 s.
    pub fn in_collective(self, name: &str, line: u32, sequence: u64) -> Self {
        let communicator = Some(Communicator::WORLD);
        self.inside(
            name,
            line,
            [Wait::Collective { function: name.into(), sequence, communicator }],
        )
        .with(|rank| {
            rank.finalize_ns = (name == "MPI_Finalize").then_some(5 * SECOND_NS);
            if rank.functions.iter().all(|row| &*row.name != name) {
                let calls = sequence;
                rank.functions.push(Function { name: name.into(), calls, ..Function::default() });
            }
            let world = &mut rank.communicators[0];
            (world.sequence, world.last_collective) = (sequence, Some(name.into()));
        })
    }

    fn site(&mut self, name: &str, line: u32) -> u32 {
        let offset = u64::from(line) * 16;
        let sites = &mut self.0.sites;
        let known = sites.iter().position(|site| (&*site.function, site.offset) == (name, offset));
        known.unwrap_or_else(|| {
            let (caller, file) = (Some("exchange".into()), Some("/src/halo.c".into()));
            let location = Some(Arc::new(Location { caller, file, line: Some(line) }));
            let function = name.into();
            sites.push(Site { function, module: Some(0), offset, location, ..Site::default() });
            sites.len() - 1
        }) as u32
    }

    fn peer(&mut self, rank: u32) -> &mut Peer {
        let peers = &mut self.0.peers;
        let index = peers.binary_search_by_key(&Some(rank), |peer| peer.rank);
        let index = index.unwrap_or_else(|index| {
            peers.insert(index, Peer { rank: Some(rank), ..Peer::default() });
            index
        });
        &mut peers[index]
    }
}
