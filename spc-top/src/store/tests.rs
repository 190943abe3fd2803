use std::fs;
use std::path::Path;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use spc_layout::snapshot::*;

use super::items::Items;
use super::record;
use super::*;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A rank whose numbers and tables grow with `step`.
pub fn rank(job: &str, rank: u32, step: u64) -> Rank {
    let spec = CounterSpec { name: "SENT".into(), kind: Kind::Sum, unit: Unit::Bytes, rules: None };
    let location =
        Location { caller: Some("halo".into()), file: Some("a.c".into()), line: Some(7) };
    let site = |index| Site {
        function: "MPI_Send".into(),
        module: Some(0),
        offset: 0x1000 + index,
        location: (index != 1).then(|| Arc::new(location.clone())),
        calls: step * 1000,
        ..Site::default()
    };
    let wait = Wait::Send { to: Partner::Rank(1), tag: 5 - step as i32, communicator: Some(!step) };
    let call = Call { function: "MPI_Send".into(), waits: vec![wait], ..Call::default() };
    Rank {
        identity: Arc::new(Identity {
            job_key: job.into(),
            tag: job.into(),
            rank,
            world_size: Some(4),
            ..Identity::default()
        }),
        taken_unix_ns: step,
        counters: Counters {
            catalog: Arc::new(Catalog { specs: vec![spec], unavailable: Vec::new() }),
            words: vec![step << 33 | u64::from(rank)],
        },
        sites: (0..step.min(3)).map(site).collect(),
        modules: vec![Arc::new(Module { path: "/bin/a".into(), ..Module::default() })],
        threads: vec![Thread { call: (step % 3 != 1).then_some(call), ..Thread::default() }],
        ..Rank::default()
    }
}

fn frame(step: u64) -> Vec<Arc<Rank>> {
    (0..4.min(step as u32 + 1)).map(|number| Arc::new(rank("job", number, step))).collect()
}

fn write(path: &Path, steps: std::ops::Range<u64>) -> Writer {
    let mut writer = Writer::open(path).unwrap();
    steps.for_each(|step| writer.append(step, &frame(step)).unwrap());
    writer
}

/// Checks every frame, last first, and gives their times.
fn verified_times(path: &Path) -> Vec<u64> {
    let mut recording = Recording::open(path).unwrap();
    for index in (0..recording.len()).rev() {
        assert_eq!(recording.frame(index).unwrap(), frame(recording.time_unix_ns(index)));
    }
    (0..recording.len()).map(|index| recording.time_unix_ns(index)).collect()
}

#[test]
fn frames_come_back_in_any_order_and_share_what_repeats() {
    let file = tempfile::NamedTempFile::new().unwrap();
    write(file.path(), 0..70);
    assert_eq!(verified_times(file.path()), Vec::from_iter(0..70));
    // Four identities, a catalog, a module and a location.
    assert_eq!(Recording::open(file.path()).unwrap().shared_items(), 7);
}

#[test]
fn a_file_cut_anywhere_opens_to_its_last_whole_frame_and_can_be_continued() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = Writer::open(file.path()).unwrap();
    let ends = [0, 1, 2].map(|step| {
        writer.append(step, &frame(step)).unwrap();
        writer.size_bytes() as usize
    });
    drop(writer);
    let bytes = fs::read(file.path()).unwrap();
    let edges = ends.into_iter().flat_map(|end| [end - 1, end]);
    for length in (record::PREAMBLE_BYTES..bytes.len()).step_by(11).chain(edges) {
        fs::write(file.path(), &bytes[..length]).unwrap();
        let whole = ends.iter().filter(|&&end| end <= length).count() as u64;
        assert_eq!(verified_times(file.path()), Vec::from_iter(0..whole));
        write(file.path(), 8..10);
        assert_eq!(verified_times(file.path()), Vec::from_iter((0..whole).chain(8..10)));
    }
}

#[test]
fn a_cut_is_told_with_the_frames_that_are_left() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let size_bytes = write(file.path(), 0..2).size_bytes();
    file.as_file().set_len(size_bytes - 1).unwrap();
    let mut warnings = Vec::new();
    assert_eq!(
        Recording::open(file.path()).unwrap().last_readings(Detail::Tables, &mut warnings),
        frame(0)
    );
    assert!(warnings[0].ends_with("cut short after 1 whole frame"), "{warnings:?}");
}

#[test]
fn a_flipped_bit_never_gives_a_wrong_frame() {
    let file = tempfile::NamedTempFile::new().unwrap();
    write(file.path(), 0..3);
    let bytes = fs::read(file.path()).unwrap();
    for at in record::PREAMBLE_BYTES..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1 << (at % 8);
        fs::write(file.path(), damaged).unwrap();
        let mut recording = Recording::open(file.path()).unwrap();
        let good = (0..recording.len())
            .filter_map(|index| Some((index, recording.frame(index).ok()?)))
            .inspect(|(index, ranks)| assert_eq!(*ranks, frame(*index as u64)));
        assert!(good.count() < 3, "byte {at} is not checked");
    }
}

#[test]
fn thinning_keeps_both_ends_and_always_makes_room() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.spc");
    let mut writer = write(&path, 0..200);
    for round in 0..12 {
        let before = verified_times(&path).len();
        writer.thin().unwrap();
        let after = verified_times(&path);
        assert!(after.len() <= before / 2 + 3, "{before} frames became {}", after.len());
        assert_eq!((after[0], after[after.len() - 1]), (0, 199 + round));
        writer.append(200 + round, &frame(200 + round)).unwrap();
    }
}

#[test]
fn ranks_that_left_before_the_end_keep_their_last_reading() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = write(file.path(), 0..5);
    let later = Arc::new(rank("later", 0, 9));
    writer.append(9, std::slice::from_ref(&later)).unwrap();
    let readings =
        Recording::open(file.path()).unwrap().last_readings(Detail::Tables, &mut Vec::new());
    assert_eq!(readings, [vec![later], frame(4)].concat());
}

#[test]
fn a_reading_of_counters_has_them_all_and_no_table() {
    let file = tempfile::NamedTempFile::new().unwrap();
    write(file.path(), 0..3);
    let read = Recording::open(file.path()).unwrap().last_readings(Detail::Counters, &mut vec![]);
    assert_eq!(
        (&read[2].identity, &read[2].counters),
        (&frame(2)[2].identity, &frame(2)[2].counters)
    );
    assert!(read[2].sites.is_empty() && read[2].threads.is_empty());
}

#[test]
fn other_files_and_busy_recordings_are_not_written_to() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let refusal = || format!("{:#}", Writer::open(file.path()).err().unwrap());
    let writer = write(file.path(), 0..1);
    assert!(refusal().contains("another spc-top"));
    drop(writer);
    fs::write(file.path(), "my thesis, the only copy").unwrap();
    assert!(refusal().contains("not a recording"));
    assert_eq!(fs::read(file.path()).unwrap(), b"my thesis, the only copy");
}

#[test]
fn a_record_cannot_be_much_smaller_than_what_it_unpacks_to() {
    let (mut items, mut bytes) = (Items::default(), Vec::new());
    items.push(0, &vec![0; 2 << 20]).unwrap();
    record::pack(items, record::Kind::Key, false, 0, &mut bytes).unwrap();
    assert!(bytes.len() > 32 << 10);
}

/// Rows that are a few bytes each when packed, and hundreds in memory.
fn bulky_frame() -> Vec<Arc<Rank>> {
    vec![Arc::new(Rank { threads: vec![Thread::default(); 100_000], ..rank("job", 0, 0) })]
}

#[test]
fn a_record_that_unpacks_to_too_much_memory_is_refused() {
    let mut bytes = StreamWriter::default().frame(0, &frame(0)).unwrap();
    let rank = Rank::clone(&bulky_frame()[0]);
    let row = Row { catalog: 1, modules: Vec::new(), locations: Vec::new(), rank };
    let mut items = Items::default();
    items.push(0, &rmp_serde::to_vec(&row).unwrap()).unwrap();
    record::pack(items, record::Kind::Key, false, 0, &mut bytes).unwrap();
    let error = StreamReader::default().push(&bytes).unwrap_err();
    assert_eq!(error.to_string(), "it unpacks to over 256 times its size");
}

#[test]
fn the_writer_pads_what_the_reader_would_refuse() {
    let (file, ranks) = (tempfile::NamedTempFile::new().unwrap(), bulky_frame());
    let mut writer = Writer::open(file.path()).unwrap();
    (0..2).for_each(|time| writer.append(time, &ranks).unwrap());
    let mut recording = Recording::open(file.path()).unwrap();
    assert!(recording.frame(0).unwrap() == ranks && recording.frame(1).unwrap() == ranks);
}

#[test]
fn an_impossible_world_size_is_refused() {
    let identity = Arc::new(Identity { world_size: Some(u32::MAX), ..Identity::default() });
    let bytes = StreamWriter::default().frame(0, &[Arc::new(Rank { identity, ..Rank::default() })]);
    let error = StreamReader::default().push(&bytes.unwrap()).unwrap_err();
    assert!(error.to_string().contains("at most"));
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_stream_survives_any_chunking(steps in prop::collection::vec(0..9u64, 1..8), chunk in 1..99usize) {
        let (mut writer, mut reader) = (StreamWriter::default(), StreamReader::default());
        for step in steps {
            let bytes = writer.frame(step, &frame(step)).unwrap();
            let frames = bytes.chunks(chunk).filter_map(|bytes| reader.push(bytes).unwrap());
            prop_assert_eq!(Vec::from_iter(frames), [frame(step)]);
        }
    }

    #[test]
    fn garbage_under_a_right_checksum_is_an_error(label in 0..5u32, content: Vec<u8>, shared: bool) {
        let (mut items, mut bytes) = (Items::default(), record::preamble());
        prop_assume!(items.push(label, &content).is_ok());
        let kind = if shared { record::Kind::Shared } else { record::Kind::Chained };
        record::pack(items, kind, false, 0, &mut bytes).unwrap();
        prop_assert!(StreamReader::default().push(&bytes).is_err());
    }
}
