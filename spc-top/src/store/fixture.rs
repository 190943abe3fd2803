//! Opens a recording that version 0.1.0 wrote, with every field and variant that it knew. If this
//! fails, users' recordings no longer open: change the code, never the file. Give a new field its
//! default here.

use std::path::Path;
use std::sync::Arc;

use spc_layout::snapshot::*;

use super::Recording;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/store/fixtures/0.1.0.spc");

#[test]
fn the_first_versions_recording_opens() {
    let mut recording = Recording::open(Path::new(PATH)).unwrap();
    assert_eq!(recording.len(), 2);
    for step in 0..2 {
        assert_eq!(recording.time_unix_ns(step), 1000 + step as u64);
        assert_eq!(recording.frame(step).unwrap(), frame(step as u64));
    }
}

fn frame(step: u64) -> Vec<Arc<Rank>> {
    (0..4).map(|number| Arc::new(rank(number, step))).collect()
}

fn identity(number: usize) -> Identity {
    Identity {
        job_key: "key".into(),
        tag: "tag".into(),
        run_id: "0a".into(),
        scheduler_job: "4711".into(),
        kind: [ProcessKind::Mpi, ProcessKind::Spawned, ProcessKind::Plain][number % 3],
        rank: number as u32,
        world_size: Some(4),
        host: "n01".into(),
        pid: Some(5),
        uid: 6,
        instance: u64::MAX - number as u64,
        command: "/bin/halo".into(),
        library: "An MPI".into(),
        level: Some([Level::Off, Level::Counts, Level::Profile, Level::Deep][number]),
        thread_level: Some(ThreadLevel::ALL[number]),
        library_threads: 7,
        started_unix_ns: 8,
    }
}

fn counters(step: u64) -> Counters {
    let spec = |name: &str, kind, unit, rules| CounterSpec { name: name.into(), kind, unit, rules };
    let specs = vec![
        spec("A", Kind::Sum, Unit::Count, Some(Rules::Range { edges: vec![-1] })),
        spec("B", Kind::Gauge, Unit::Bytes, None),
        spec("C", Kind::Watermark, Unit::Time, None),
        spec("D", Kind::Sum, Unit::Other("cells".into()), None),
    ];
    let unavailable = vec![Unavailable { reason: "no clock".into(), names: vec!["E".into()] }];
    let words = vec![300 + step, 100, 200 + step, !step, 1 << 40 << step, 70_000];
    Counters { catalog: Arc::new(Catalog { specs, unavailable }), words }
}

fn thread() -> Thread {
    let waits = vec![
        Wait::Send { to: Partner::Rank(1), tag: 2, communicator: Some(3) },
        Wait::Receive { from: Partner::Any, tag: None, communicator: None },
        Wait::Receive { from: Partner::Unknown, tag: Some(4), communicator: Some(5) },
        Wait::Collective { function: "MPI_Bcast".into(), sequence: 6, communicator: Some(7) },
        Wait::Other,
    ];
    let polling = Some(Polling { polls: 8, inside_ns: 9, idle_ns: 10 });
    let function = "MPI_Testall".into();
    Thread {
        id: 11,
        mpi_ns: 12,
        serial: 13,
        call: Some(Call {
            sending_bytes: None,
            function,
            site: Some(0),
            elapsed_ns: 14,
            waits,
            truncated: true,
            polling,
        }),
        last_call: Some(LastCall { function: "MPI_Send".into(), site: Some(0), ago_ns: 15 }),
        section: Some("solve".into()),
    }
}

fn rank(number: usize, step: u64) -> Rank {
    let traffic = |messages| Traffic { messages, bytes: messages * 1000 + step };
    let location = Location { caller: Some("f".into()), file: Some("a.c".into()), line: Some(1) };
    let bins = (Rules::Collective { message_edge: 2, communicator_edge: 3 }, [4, 5, 6, 7]);
    Rank {
        identity: Arc::new(identity(number)),
        state: [State::Running, State::Finished, State::Dead, State::Unknown][number],
        taken_unix_ns: 20 + step,
        elapsed_ns: Some(21),
        mpi_ns: Some(22),
        paused_ns: 23,
        init_ns: Some(24),
        finalize_ns: Some(25),
        usage: Some(Usage {
            user_ns: 26,
            system_ns: 27,
            resident_bytes: Some(28),
            peak_resident_bytes: Some(29),
            threads: Some(30),
            stopped: true,
        }),
        counters: counters(step),
        functions: vec![Function {
            name: "MPI_Send".into(),
            calls: 31,
            ns: Some(32),
            bytes_sent: 33,
            bytes_received: 34,
            sizes: Histogram::from_buckets(&[0, 35, step]),
            durations: Histogram::from_buckets(&[step, 36]),
            collective_bins: Some(Box::new(bins)),
        }],
        peers: vec![Peer {
            rank: Some(1),
            sent: traffic(37),
            received: traffic(38),
            put: traffic(39),
            get: traffic(40),
        }],
        sites: vec![Site {
            function: "MPI_Send".into(),
            module: Some(0),
            offset: 41,
            location: Some(Arc::new(location)),
            calls: 42,
            ns: 43,
            bytes_sent: 44,
            bytes_received: 45,
        }],
        links: vec![Link { site: Some(0), peer: Some(1), sent: traffic(46) }],
        modules: vec![Arc::new(Module {
            path: "/bin/halo".into(),
            build_id: "ab".into(),
            size_bytes: 47,
            modified_unix_ns: 48,
        })],
        threads: vec![thread()],
        hidden_threads: 49,
        communicators: vec![Communicator {
            id: 50,
            size: 4,
            sequence: 51,
            last_collective: Some("MPI_Bcast".into()),
            created_at: Some(0),
        }],
        sections: vec![Section {
            name: "solve".into(),
            thread: Some(11),
            calls: 52,
            ns: 53,
            self_ns: 54,
            mpi_ns: Some(55),
            flops: 56.5,
            bytes: 57.5,
            events: vec![("cycles".into(), 58)],
        }],
        io: vec![Io { name: "write".into(), calls: 59, bytes: 60, ns: Some(61) }],
        ..Rank::default()
    }
}
