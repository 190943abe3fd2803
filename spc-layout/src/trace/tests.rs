use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn origin() -> Origin {
    Origin {
        job_key: "run/launch".into(),
        tag: "demo".into(),
        host: "n01".into(),
        instance: 7,
        rank: 1,
        world_size: 4,
        pid: 10,
        thread_id: 11,
        thread_index: 0,
        clock: Clock::Cycles,
        hz: 2_000_000_000,
        filtered: false,
    }
}

fn create(dir: &Path) -> (Writer, PathBuf) {
    let mut writer = Writer::create(dir, &origin(), Anchor { cycles: 1, unix_ns: 2 }).unwrap();
    assert_eq!(writer.define(RegionKind::Mpi, "MPI_Send"), Some(0));
    (writer, fs::read_dir(dir).unwrap().next().unwrap().unwrap().path())
}

fn all(file: &TraceFile) -> Result<Vec<(u64, Event)>, crate::Error> {
    let mut events = file.events()?;
    std::iter::from_fn(|| events.read().transpose()).collect()
}

fn any_event() -> impl Strategy<Value = Event> {
    any::<(u8, [u64; 4], [u32; 2])>().prop_map(|(kind, [a, b, c, d], [x, y])| {
        let peer = (x % 5).wrapping_sub(1);
        let message = Message { order: a, communicator: b, peer, tag: y, bytes: c };
        match kind % 8 {
            0 => Event::Enter(0),
            1 => Event::Leave(0),
            2 => Event::Send(message),
            3 => Event::Receive(message),
            4 => Event::Post(a),
            5 => Event::Cancel(a),
            6 => Event::Pause(x),
            _ => Event::Collective(Collective {
                communicator: a,
                sequence: b,
                rank: x,
                root: y,
                bytes_sent: c,
                bytes_received: d,
            }),
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(9), ..Default::default() })]

    #[test]
    fn events_come_back_wherever_the_flushes_fall(
        steps in prop::collection::vec((any_event(), any::<u32>(), any::<bool>()), 0..40),
    ) {
        let dir = tempfile::tempdir().unwrap();
        let (mut writer, path) = create(dir.path());
        let (mut time, mut expected) = (0, Vec::new());
        for (event, cycles, flush) in steps {
            if let Event::Enter(_) | Event::Leave(_) | Event::Receive(_) | Event::Pause(_) = event {
                time += u64::from(cycles);
            }
            let mark = writer.mark();
            writer.write(time + 5, Event::Enter(0));
            writer.rewind(mark);
            writer.write(time, event);
            expected.push((time, event));
            if flush {
                writer.flush().unwrap();
            }
        }
        let file = TraceFile::open(&path).unwrap();
        prop_assert_eq!(&file.origin, &origin());
        prop_assert_eq!(all(&file).unwrap(), expected);
    }

    #[test]
    fn no_damage_panics(
        events in prop::collection::vec(any_event(), 10),
        damage in prop::collection::vec((any::<bool>(), 0..160usize, any::<u8>()), 1..4),
    ) {
        let dir = tempfile::tempdir().unwrap();
        let (mut writer, path) = create(dir.path());
        events.into_iter().for_each(|event| writer.write(9, event));
        drop(writer);
        let mut bytes = fs::read(&path).unwrap();
        for (in_header, at, byte) in damage {
            bytes[at + if in_header { 0 } else { HEADER_BYTES }] = byte;
        }
        fs::write(&path, bytes).unwrap();
        if let Ok(events) = TraceFile::open(&path).and_then(|file| all(&file)) {
            prop_assert!(events.is_sorted_by_key(|(time, _)| *time));
        }
    }
}

#[test]
fn a_file_is_read_as_it_was_when_opened_while_its_rank_goes_on() {
    let dir = tempfile::tempdir().unwrap();
    let (mut writer, path) = create(dir.path());
    let mut write = |times: std::ops::Range<u64>| {
        for time in times {
            if writer.is_full() {
                writer.flush().unwrap();
            }
            writer.write(time, Event::Enter(0));
        }
    };
    write(0..100_000);
    let file = TraceFile::open(&path).unwrap();
    write(100_000..200_000);
    assert!(all(&file).unwrap().into_iter().map(|(time, _)| time).eq(0..100_000));
}

#[test]
fn a_later_version_and_a_short_file_are_refused_by_name() {
    let dir = tempfile::tempdir().unwrap();
    let (writer, path) = create(dir.path());
    drop(writer);
    let mut bytes = fs::read(&path).unwrap();
    bytes[8] = 2;
    for (bytes, cause) in [(&bytes[..], "its version is 2, not 1"), (&bytes[..99], "cut short")] {
        fs::write(&path, bytes).unwrap();
        assert!(TraceFile::open(&path).unwrap_err().to_string().ends_with(cause));
    }
}
