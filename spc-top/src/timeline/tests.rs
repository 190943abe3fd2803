use std::path::Path;

use indicatif::ProgressBar;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spc_layout::clock::Clock;
use spc_layout::snapshot::Communicator;
use spc_layout::trace::{Anchor, Collective, Origin, RegionKind, State, Writer};

use super::walk::{Lane, Regions, Sink, walk};
use super::*;

/// A rank on a node of its own, whose counter runs at 1 GHz. Its regions are one of each kind, and
/// then another of each.
fn rank(dir: &Path, rank: u32, anchor: Anchor) -> Writer {
    let origin = Origin {
        job_key: "job".into(),
        tag: "tag".into(),
        host: format!("n{rank}"),
        instance: rank.into(),
        rank,
        world_size: 2,
        pid: 1,
        thread_id: 1,
        thread_index: 0,
        clock: Clock::Cycles,
        hz: 1_000_000_000,
        filtered: false,
    };
    let mut writer = Writer::create(dir, &origin, anchor).unwrap();
    for (name, kind) in
        ["MPI_Barrier", "a", "b", "c", "d", "e"].iter().zip(RegionKind::ALL.iter().cycle())
    {
        writer.define(*kind, name);
    }
    writer
}

fn survey(dir: &Path) -> (Job, Survey, Reader) {
    let job = Job::all_in(dir, &mut Vec::new()).unwrap().remove(0);
    let reader = Reader::new(ProgressBar::hidden());
    let survey = Survey::take(&job, &reader).unwrap();
    (job, survey, reader)
}

/// The distance on the common axis between one moment on two nodes, and the note about it.
fn misplacement_ns(wall_clock_error_ns: i64, barriers: u64) -> (u64, String) {
    let dir = tempfile::tempdir().unwrap();
    let starts = [5_000, 9_000_000];
    for (number, error_ns) in [(0, 0), (1, wall_clock_error_ns)] {
        let (cycles, unix_ns) =
            (starts[number as usize], (1u64 << 60).saturating_add_signed(error_ns));
        let mut writer = rank(dir.path(), number, Anchor { cycles, unix_ns });
        for sequence in 1..=barriers {
            let (communicator, root) = (Communicator::WORLD, u32::MAX);
            let call = Collective {
                communicator,
                sequence,
                rank: number,
                root,
                bytes_sent: 0,
                bytes_received: 0,
            };
            // The ranks take turns at being late.
            let end = cycles + sequence * 1_000_000;
            writer.write(
                end - if sequence % 2 == u64::from(number) { 2_000 } else { 500_000 },
                Event::Enter(0),
            );
            writer.write(0, Event::Collective(call));
            writer.write(end, Event::Leave(0));
        }
    }
    let (job, survey, _) = survey(dir.path());
    let [a, b] = [0, 1].map(|index| survey.clocks.axis(&job.files[index]).ns(starts[index] + 77));
    (a.abs_diff(b), survey.notes.concat())
}

#[test]
fn barriers_put_a_node_with_a_wrong_wall_clock_in_its_place() {
    for error_ns in [-3_000_000_000, 40_000] {
        let (ns, note) = misplacement_ns(error_ns, 4);
        assert_eq!(ns, 0);
        assert!(note.ends_with(&format!("within {}", crate::text::duration(2_000))), "{note}");
    }
}

#[test]
fn without_barriers_the_wall_clock_stands_and_the_user_is_told() {
    let (ns, note) = misplacement_ns(40_000, 0);
    assert_eq!(ns, 40_000);
    assert!(note.starts_with("1 of 2 nodes are placed by their wall clocks"), "{note}");
}

#[derive(Default)]
struct Nesting {
    open: [Vec<u32>; 2],
    begun: usize,
    ns: u64,
}

impl Sink for Nesting {
    fn begin(&mut self, lane: Lane, ns: u64, index: u32, _: &Region) -> Result<()> {
        self.open[lane as usize].push(index);
        self.begun += 1;
        self.cut(ns, "")
    }

    fn end(&mut self, lane: Lane, ns: u64, index: u32) -> Result<()> {
        self.cut(ns, "").and(self.unfinished(lane, index))
    }

    fn event(&mut self, ns: u64, _: Event) -> Result<()> {
        self.cut(ns, "")
    }

    fn cut(&mut self, ns: u64, _: &str) -> Result<()> {
        assert!(std::mem::replace(&mut self.ns, ns) <= ns);
        Ok(())
    }

    fn unfinished(&mut self, lane: Lane, index: u32) -> Result<()> {
        assert_eq!(self.open[lane as usize].pop(), Some(index));
        Ok(())
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(9), ..Default::default() })]

    #[test]
    fn slices_nest_whatever_the_order_of_enters_and_leaves(
        steps in prop::collection::vec((0..9, 0..6u32), 0..60),
        state in prop::sample::select(&[State::Open, State::Finalized, State::Capped][..]),
    ) {
        let dir = tempfile::tempdir().unwrap();
        let mut writer = rank(dir.path(), 0, Anchor { cycles: 0, unix_ns: 0 });
        for (time, &(kind, region)) in (0..).zip(&steps) {
            let events = [Event::Enter(region), Event::Leave(region), Event::Pause(1)];
            writer.write(time, events[kind as usize / 4]);
        }
        writer.set_state(state);
        let ((job, survey, reader), mut sink) = (survey(dir.path()), Nesting::default());
        walk((&job, &survey, &reader), 0, &mut Regions::default(), &mut sink).unwrap();
        prop_assert!(sink.open.iter().all(Vec::is_empty));
        prop_assert!(sink.begun >= steps.iter().filter(|step| step.0 < 4).count());
    }
}
