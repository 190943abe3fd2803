//! Publishes simulated ranks with the real writer, for measuring readers at scale.
//!
//! `simulate RANKS` puts them in `SPC_DIR`. Each line on standard input
//! adds a second of work to every rank, and is answered with `ready`. The ranks run until the input
//! ends. Each is like one of a 3-D stencil code: 16 functions, 26 peers and 48 call sites, of which
//! 16 were used only to set up. Sizes and times are random, so they compress worse than real ones.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{env, fs, io};

use anyhow::{Context, Result};
use clap::Parser;
use nix::fcntl::{FallocateFlags, fallocate};
use object::{Object, ObjectSection, ReadCache};
use spc_layout::classic::{self, Block};
use spc_layout::clock::{self, Clock, Frequency};
use spc_layout::descriptor::CounterList;
use spc_layout::records::{HistogramKind, Phase};
use spc_layout::segment::Segment;
use spc_layout::snapshot::{Identity, Level, Module};
use spc_layout::writer::{self, DataFile, Published};
use spc_layout::{catalog, descriptor, directory, results};

const FUNCTIONS: [&str; 16] = [
    "MPI_Isend",
    "MPI_Irecv",
    "MPI_Waitall",
    "MPI_Allreduce",
    "MPI_Send",
    "MPI_Recv",
    "MPI_Wait",
    "MPI_Sendrecv",
    "MPI_Bcast",
    "MPI_Reduce",
    "MPI_Barrier",
    "MPI_Allgather",
    "MPI_Alltoallv",
    "MPI_Gather",
    "MPI_Scan",
    "MPI_Test",
];
const FREQUENCY: Frequency = Frequency::from_hz(1_000_000_000);
const PEERS: u32 = 26;
const SITES: usize = 48;
const BUSY_SITES: usize = 32;
const HEAD_START_SECONDS: u64 = 60;
const RANKS_PER_HOST: u32 = 128;

#[derive(Parser)]
struct Args {
    ranks: u32,
    #[arg(long, default_value = "simulated")]
    tag: String,
    /// How long ago the job started, by the wall clock
    #[arg(long, default_value_t = 0)]
    age_seconds: u64,
    /// The binary over whose code the call sites are spread [default: this program]
    #[arg(long)]
    module: Option<PathBuf>,
    /// Where the ranks save their final results at the end
    #[arg(long)]
    output: Option<PathBuf>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let code = Code::of(&args.module.map_or_else(env::current_exe, Ok)?)?;
    let job = Identity {
        job_key: format!("simulated-{:x}", writer::random_id()),
        tag: args.tag,
        world_size: Some(args.ranks),
        pid: Some(std::process::id()),
        command: "simulate".into(),
        level: Some(Level::Profile),
        started_unix_ns: clock::unix_ns() - args.age_seconds * 1_000_000_000,
        ..Identity::default()
    };
    let directory = directory::default_dir();
    let ranks = (0..args.ranks).map(|rank| {
        let host = format!("n{:04}", rank / RANKS_PER_HOST);
        let identity = Identity { rank, host, instance: writer::random_id(), ..job.clone() };
        Rank::publish(&directory, &identity, &code)
    });
    let ranks = ranks.collect::<Result<Vec<_>>>()?;
    let mut random = Random(1);
    let mut lines = io::stdin().lines();
    let mut seconds = HEAD_START_SECONDS;
    loop {
        ranks.iter().for_each(|rank| work(rank.data.segment(), seconds, &mut random));
        println!("ready");
        if lines.next().is_none() {
            break;
        }
        seconds = 1;
    }
    let Some(output) = args.output else { return Ok(()) };
    ranks.iter().try_for_each(|rank| rank.save(&output))
}

struct Rank {
    identity: Identity,
    counters: CounterList,
    data: DataFile,
    files: Published,
}

impl Rank {
    fn publish(directory: &Path, identity: &Identity, code: &Code) -> Result<Self> {
        let data = DataFile::create(directory, identity.instance)?;
        // Many nodes' worth of ranks fit on one machine only without the pages that stay empty.
        let flags = FallocateFlags::FALLOC_FL_PUNCH_HOLE | FallocateFlags::FALLOC_FL_KEEP_SIZE;
        let file = fs::File::options().write(true).open(data.path())?;
        fallocate(&file, flags, 0, size_of::<Segment>() as _)?;

        let segment = data.segment();
        segment.describe(identity, Clock::Nanoseconds, FREQUENCY);
        // As if it had started a while ago.
        segment
            .header
            .started_at
            .set(Clock::Nanoseconds.now().saturating_sub(HEAD_START_SECONDS * 1_000_000_000));
        add_rows(segment, identity.rank, identity.world_size.unwrap_or(1), code);
        let counters = Block::new(segment, Level::Profile, &[12288]).list().clone();
        let xml = descriptor::render(data.path(), identity, FREQUENCY, &counters);
        let files = writer::publish(directory, identity, &xml)?;
        Ok(Self { identity: identity.clone(), counters, data, files })
    }

    fn save(&self, output: &Path) -> Result<()> {
        let Self { identity, counters, data, .. } = self;
        data.segment().header.phase.set(Phase::Finalized as u64);
        data.segment().header.stopped_at.set(Clock::Nanoseconds.now());
        let xml = descriptor::render(data.path(), identity, FREQUENCY, counters);
        Ok(results::append(output, identity, &xml, &data.segment().compact())?)
    }
}

impl Drop for Rank {
    fn drop(&mut self) {
        self.files.remove();
    }
}

fn add_rows(segment: &Segment, rank: u32, size: u32, code: &Code) {
    let text = |text: &str| segment.add_text(text).unwrap_or_default().word();
    let names = FUNCTIONS.map(text);
    for name in names {
        segment.functions().append(|row| row.name.set(name));
        for kind in [HistogramKind::Bytes, HistogramKind::Nanoseconds] {
            segment.histograms().append(|row| {
                row.function.set(name);
                row.kind.set(kind as u64);
            });
        }
    }
    for step in 1..=PEERS.min(size - 1) {
        let peer = u64::from((rank + step) % size);
        segment.peers().append(|row| row.rank.set(peer));
        segment.links().append(|row| row.site_and_peer.set(peer));
    }
    segment.modules().append(|row| {
        row.path.set(text(&code.module.path));
        row.size_bytes.set(code.module.size_bytes);
        row.modified_unix_ns.set(code.module.modified_unix_ns);
    });
    for site in 0..SITES {
        segment.sites().append(|row| {
            row.function.set(names[site % names.len()]);
            row.offset.set(code.address + 16 + code.size_bytes / SITES as u64 * site as u64);
            row.calls.set(1);
            row.time.set(u64::from(rank) * 7919 % 100_000);
        });
    }
    segment.threads().append(|row| row.id.set(u64::from(rank) + 1000));
    segment.communicators().append(|row| {
        row.id.set(1);
        row.site_and_size.set(size.into());
    });
}

/// The text section of a real binary, so that a reader has symbols to resolve.
struct Code {
    module: Module,
    address: u64,
    size_bytes: u64,
}

impl Code {
    fn of(path: &Path) -> Result<Self> {
        let metadata = path.metadata()?;
        let module = Module {
            path: std::path::absolute(path)?.to_string_lossy().into(),
            size_bytes: metadata.len(),
            modified_unix_ns: metadata.modified()?.duration_since(UNIX_EPOCH)?.as_nanos() as u64,
            ..Module::default()
        };
        let file = ReadCache::new(fs::File::open(path)?);
        let elf = object::File::parse(&file)?;
        let text = elf.section_by_name(".text").context("it has no code")?;
        Ok(Self { module, address: text.address(), size_bytes: text.size() })
    }
}

/// 100 steps a second, with a quarter of the time in MPI.
fn work(segment: &Segment, seconds: u64, random: &mut Random) {
    let steps = 100 * seconds;
    for (index, site) in segment.sites().rows[..BUSY_SITES].iter().enumerate() {
        let function = index % FUNCTIONS.len();
        let (ns, bytes) = (random.around(steps * 78_000), random.around(steps * 4096));
        let row = &segment.functions().rows[function];
        for (calls, time, sent) in
            [(&site.calls, &site.time, &site.bytes_sent), (&row.calls, &row.time, &row.bytes_sent)]
        {
            calls.add(steps);
            time.add(ns);
            sent.add(bytes);
        }
        if let Some(call) = catalog::call_index(FUNCTIONS[function]) {
            segment.classic[call].add(steps);
            segment.classic[classic::timer(call)].add(ns);
        }
        segment.classic[classic::MPI_TIME].add(ns);
        segment.threads().rows[0].mpi_time.add(ns);
        let histograms = &segment.histograms().rows[2 * function..];
        for (histogram, buckets) in histograms.iter().zip([12..15, 13..19]) {
            let share = steps / buckets.len() as u64;
            histogram.buckets[buckets].iter().for_each(|bucket| bucket.add(random.around(share)));
        }
    }
    let peers = segment.peers().used.get() as usize;
    for (peer, link) in segment.peers().rows[..peers].iter().zip(segment.links().rows) {
        let (sent, received) = (random.around(steps * 4096), random.around(steps * 4096));
        for messages in [&peer.messages_sent, &peer.messages_received, &link.messages] {
            messages.add(steps);
        }
        for bytes in [&peer.bytes_sent, &link.bytes, &segment.classic[classic::BYTES_SENT]] {
            bytes.add(sent);
        }
        peer.bytes_received.add(received);
    }
    segment.communicators().rows[0].sequence.add(steps);
}

struct Random(u64);

impl Random {
    /// Within a quarter of `mean`.
    fn around(&mut self, mean: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        mean - mean / 4 + (self.0 >> 20) % (mean / 2 + 1)
    }
}
