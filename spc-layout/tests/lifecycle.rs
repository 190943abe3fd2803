//! The writer and the readers together, through real files.

use std::fs;
use std::path::Path;
use std::time::Duration;

use spc_layout::classic::{self, Block};
use spc_layout::clock::{Clock, Frequency};
use spc_layout::directory::{Monitor, Owner, sweep};
use spc_layout::reader::RankReader;
use spc_layout::records::Phase;
use spc_layout::snapshot::{Detail, Identity, Level, Rank, Rules, Snapshot, State};
use spc_layout::writer::{self, DataFile, Published};
use spc_layout::{descriptor, results};

struct FakeRank {
    identity: Identity,
    data: DataFile,
    files: Published,
    xml: String,
}

fn start(dir: &Path, job_key: &str) -> FakeRank {
    let identity = Identity {
        job_key: job_key.into(),
        tag: "t".into(),
        host: "n01".into(),
        world_size: Some(2),
        level: Some(Level::Profile),
        instance: writer::random_id(),
        ..Identity::default()
    };
    let frequency = Frequency::from_hz(2_000_000_000);
    let data = DataFile::create(dir, identity.instance).unwrap();
    data.segment().describe(&identity, Clock::Nanoseconds, frequency);
    let block = Block::new(data.segment(), Level::Profile, &[8, 64]);
    let xml = descriptor::render(data.path(), &identity, frequency, block.list());
    let files = writer::publish(dir, &identity, &xml).unwrap();
    FakeRank { identity, data, files, xml }
}

fn file_count(dir: &Path) -> usize {
    fs::read_dir(dir).unwrap().count()
}

#[test]
fn counters_come_back_with_their_bins_and_in_nanoseconds() {
    let dir = tempfile::tempdir().unwrap();
    let rank = start(dir.path(), "a <&> b");
    let words = &rank.data.segment().classic;
    words[classic::MESSAGES_SENT].set(7);
    words[classic::SIZE_BINS + 2].set(7);
    words[classic::timer(spc_layout::catalog::call_index("MPI_Cancel").unwrap())].set(3000);

    let read = RankReader::open(&dir.path().join("spc_data.n01.t.0.xml")).unwrap().read().unwrap();
    assert_eq!(read.identity.job_key, "a <&> b");
    let sizes = read.counters.get("OMPI_SPC_P2P_MESSAGE_SIZE").unwrap();
    assert_eq!((sizes.value, sizes.bins), (7, &[0, 0, 7][..]));
    assert_eq!(sizes.spec.rules, Some(Rules::Range { edges: vec![8, 64] }));
    assert_eq!(read.counters.get("SPC_CANCEL_TIME").unwrap().value, 1500);
}

#[test]
fn a_monitor_keeps_the_final_values_of_a_rank_that_removed_its_files() {
    let dir = tempfile::tempdir().unwrap();
    let mut monitor = Monitor::new(dir.path(), Owner::Me);
    let rank = start(dir.path(), "job");
    assert_eq!(monitor.refresh().unwrap()[0].state, State::Running);

    rank.data.segment().classic[0].set(45);
    rank.data.segment().header.phase.set(Phase::Finalized as u64);
    rank.files.remove();
    drop(rank);
    let last = monitor.refresh().unwrap().remove(0);
    assert_eq!(
        (last.state, last.counters.get("OMPI_SPC_SEND").unwrap().value),
        (State::Finished, 45)
    );
    assert_eq!(file_count(dir.path()), 0);
}

#[test]
fn a_reading_of_counters_is_the_whole_one_less_its_tables() {
    let dir = tempfile::tempdir().unwrap();
    let rank = start(dir.path(), "job");
    let segment = rank.data.segment();
    segment.classic[0].set(45);
    for (table, peer, messages) in [(segment.peers(), 1, 3), (segment.one_sided_peers(), 1, 4)] {
        table.append(|row| {
            row.rank.set(peer);
            row.messages_sent.set(messages);
        });
    }
    drop(rank);
    let read = |detail| Monitor::new(dir.path(), Owner::Me).with_detail(detail).refresh().unwrap();
    let whole = Rank::clone(&read(Detail::Tables)[0]);
    let peers: Vec<_> = whole.peers.iter().map(|it| (it.sent.messages, it.put.messages)).collect();
    assert_eq!(peers, [(3, 4)]);
    assert_eq!(*read(Detail::Counters)[0], whole.reduced_to(Detail::Counters));
}

#[test]
fn a_monitor_of_one_tag_opens_no_other_job() {
    let dir = tempfile::tempdir().unwrap();
    let _rank = start(dir.path(), "job");
    fs::write(dir.path().join("spc_data.n01.other.0.xml"), "damaged").unwrap();
    let mut monitor = Monitor::new(dir.path(), Owner::Me).narrowed_to("t");
    assert_eq!((monitor.refresh().unwrap().len(), monitor.take_warnings().len()), (1, 0));
}

#[test]
fn a_dead_holder_of_the_name_is_moved_aside_and_a_running_one_keeps_it() {
    let dir = tempfile::tempdir().unwrap();
    drop(start(dir.path(), "dead"));
    let (second, third) = (start(dir.path(), "second"), start(dir.path(), "third"));
    assert_eq!((second.files.suffixed, third.files.suffixed), (false, true));

    let jobs = Snapshot::group(Monitor::new(dir.path(), Owner::Me).refresh().unwrap());
    let states: Vec<_> =
        jobs.iter().map(|job| (&*job.identity().job_key, job.ranks()[0].state)).collect();
    assert_eq!(
        states,
        [("dead", State::Dead), ("second", State::Running), ("third", State::Running)]
    );
}

#[test]
fn a_sweep_takes_dead_ranks_and_leftovers_and_spares_the_running_and_the_young() {
    let dir = tempfile::tempdir().unwrap();
    let _running = start(dir.path(), "running");
    drop(start(dir.path(), "dead"));
    drop(DataFile::create(dir.path(), 7).unwrap());
    let _starting = DataFile::create(dir.path(), 8).unwrap();

    sweep(dir.path(), Owner::Me, Duration::from_secs(3600)).unwrap();
    assert_eq!(file_count(dir.path()), 6);
    let swept = sweep(dir.path(), Owner::Me, Duration::ZERO).unwrap();
    assert_eq!((swept.ranks, swept.leftovers, file_count(dir.path())), (1, 1, 3));
}

#[test]
fn a_cut_record_of_final_results_hides_no_other() {
    let (dir, output) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let rank = start(dir.path(), "job");
    let save = |sends| {
        rank.data.segment().classic[0].set(sends);
        let data = rank.data.segment().compact();
        results::append(output.path(), &rank.identity, &rank.xml, &data).unwrap();
        fs::read_dir(output.path()).unwrap().next().unwrap().unwrap().path()
    };
    save(1);
    let path = save(2);
    let file = fs::OpenOptions::new().write(true).open(&path).unwrap();
    file.set_len(file.metadata().unwrap().len() - 100).unwrap();
    save(3);

    let read = results::read(&path).unwrap();
    let sends: Vec<_> = read.ranks.iter().map(|rank| rank.counters.words[0]).collect();
    assert_eq!(sends, [1, 3]);
    assert!(read.warning.unwrap().to_string().contains("cut short"));
}

proptest::proptest! {
    #![proptest_config(proptest::prelude::ProptestConfig {
        cases: 200,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_damaged_header_or_table_never_panics_the_reader(
        damage in proptest::collection::vec((1024..1160usize, 0..64u32, proptest::num::u64::ANY), 1..12),
        noise in proptest::num::u64::ANY,
    ) {
        let dir = tempfile::tempdir().unwrap();
        let (good, bad) = (start(dir.path(), "good"), start(dir.path(), "bad"));
        let words = bad.data.segment().words();
        for (index, word) in words.iter().enumerate().skip(spc_layout::segment::TABLES[1].offset / 8) {
            word.set(noise.rotate_left(index as u32) >> (index % 61));
        }
        for (index, shift, value) in damage {
            words[index].set(value >> shift);
        }
        let ranks = Monitor::new(dir.path(), Owner::Me).refresh().unwrap();
        assert!(ranks.iter().any(|rank| rank.identity.instance == good.identity.instance));
    }
}
