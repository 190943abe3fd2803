use proptest::prelude::*;
use spc_layout::snapshot::Snapshot;

use super::*;
use crate::model::SECOND_NS;
use crate::model::sample::{self, MS, receive};

fn text_of(exporter: &mut Exporter, job: &Snapshot) -> String {
    let mut bytes = Vec::new();
    exporter.page(&[(job.clone(), diagnose(job, None))]).0.write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn text(job: &Snapshot) -> String {
    text_of(&mut Exporter::new(false, usize::MAX), job)
}

/// The values of a metric's series that have this text among their labels.
fn values(text: &str, name: &str, label: &str) -> Vec<f64> {
    let lines = text.lines().filter(|line| line.starts_with(&format!("{name}{{")));
    let lines = lines.filter(|line| line.contains(label));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect()
}

#[test]
fn ranks_replace_the_job_on_request() {
    let job = sample::halo(3, 2);
    assert_eq!(values(&text(&job), "spc_mpi_calls_total", "MPI_Send"), [600.0]);
    let text = text_of(&mut Exporter::new(true, usize::MAX), &job);
    assert_eq!(values(&text, "spc_mpi_calls_total", "MPI_Send"), [200.0; 3]);
    assert_eq!(values(&text, "spc_mpi_message_size_bytes_count", "MPI_Send"), [600.0]);
}

#[test]
fn a_call_in_progress_is_in_the_time_but_not_in_the_histogram() {
    let job = sample::job(1, |_, rank| {
        rank.calls("MPI_Recv", 1, 10, 6 * SECOND_NS, 8).inside("MPI_Recv", 1, [receive(0)])
    });
    assert_eq!(values(&text(&job), "spc_mpi_call_seconds_total", ""), [6.0]);
    assert_eq!(values(&text(&job), "spc_mpi_call_duration_seconds_sum", ""), [1.0]);
}

#[test]
fn a_time_never_steps_back() {
    let mut exporter = Exporter::new(false, usize::MAX);
    let seen = [500, 499, 498, 501].map(|ms| {
        let job = sample::job(1, |_, rank| rank.calls("MPI_Recv", 1, 1, ms * MS, 8));
        values(&text_of(&mut exporter, &job), "spc_mpi_seconds_total", "")[0]
    });
    assert_eq!(seen, [0.5, 0.5, 0.5, 0.501]);
}

#[test]
fn a_wait_is_stuck_only_once_every_rank_has_been_quiet_for_long() {
    let stuck = |worker_ago_seconds: u64| {
        let job = sample::job(2, |number, rank| match number {
            0 => rank.inside("MPI_Recv", 1, [receive(1)]).with(|rank| {
                rank.threads[0].call.as_mut().unwrap().elapsed_ns = 3600 * SECOND_NS;
            }),
            _ => rank.with(|rank| {
                let last = rank.threads[0].last_call.insert(Default::default());
                last.ago_ns = worker_ago_seconds * SECOND_NS;
            }),
        });
        assert_eq!(values(&text(&job), "spc_job_culprit", "rank=\"1\""), [1.0]);
        values(&text(&job), "spc_job_stuck", "")
    };
    assert_eq!((stuck(59), stuck(60)), (vec![0.0], vec![1.0]));
}

#[test]
fn what_is_not_measured_is_absent() {
    let job = sample::job(2, |_, rank| rank.calls("MPI_Send", 1, 5, MS, 8).counts_only());
    let text = text(&job);
    assert_eq!(values(&text, "spc_mpi_calls_total", ""), [10.0]);
    for name in ["spc_mpi_seconds", "spc_mpi_call_", "spc_job_stuck", "spc_job_quiet", "_ratio"] {
        assert!(!text.contains(name), "{name}");
    }
}

#[test]
fn a_job_too_large_for_the_page_keeps_its_status() {
    let job = sample::halo(4, 1);
    let (page, cut) = Exporter::new(true, 4096).page(&[(job.clone(), diagnose(&job, None))]);
    let mut bytes = Vec::new();
    page.write(&mut bytes).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    assert_eq!((cut, values(&text, "spc_job_stuck", "")), (1, vec![0.0]));
    assert!(!text.contains("spc_mpi_calls_total"));
}

#[test]
fn the_script_around_a_job_is_no_job() {
    let jobs = [("a", ProcessKind::Mpi), ("a", ProcessKind::Plain), ("b", ProcessKind::Plain)];
    let jobs = jobs.map(|(run, kind)| {
        let name = format!("{run}-{kind:?}");
        let job = sample::job(1, |_, rank| {
            rank.identity(|it| {
                (it.run_id, it.kind, it.job_key, it.tag) =
                    (run.into(), kind, name.clone(), name.clone());
            })
        });
        (job.clone(), diagnose(&job, None))
    });
    let mut bytes = Vec::new();
    Exporter::new(false, usize::MAX).page(&jobs).0.write(&mut bytes).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    assert_eq!(["a-Mpi", "a-Plain", "b-Plain"].map(|tag| text.contains(tag)), [true, false, true]);
}

#[test]
fn the_manual_lists_every_metric() {
    let manual = include_str!("../../../../docs/prometheus.md");
    for metric in metrics::ALL {
        assert!(manual.contains(&format!("`{}`", metric.name)), "{}", metric.name);
    }
}

proptest! {
    #![proptest_config(sample::seeded(64))]

    #[test]
    fn any_name_stays_within_its_label(name in r#"[\\"\n{}#=, na]{1,12}"#) {
        let text = text(&sample::job(1, |_, rank| rank.section(&name, 7, MS)));
        prop_assert!(text.lines().all(|line| line.starts_with("spc_") || line.contains(" spc_")));
        let line = text.lines().find(|line| line.starts_with("spc_section_calls_total")).unwrap();
        // These three escapes are JSON's too.
        let quoted = line.split_once("section=").unwrap().1.strip_suffix("} 7").unwrap();
        prop_assert_eq!(serde_json::from_str::<String>(quoted).unwrap(), name);
    }

    #[test]
    fn a_bucket_counts_the_messages_up_to_its_edge(size in 1u64..1 << 32) {
        let text = text(&sample::job(1, |_, rank| rank.calls("MPI_Send", 1, 3, MS, size)));
        for edge in (2..=30).step_by(2).map(|power| 1u64 << power) {
            let count = values(&text, "spc_mpi_message_size_bytes_bucket", &format!("le=\"{edge}\""));
            prop_assert_eq!(count, [if size <= edge { 3.0 } else { 0.0 }]);
        }
        prop_assert_eq!(values(&text, "spc_mpi_message_size_bytes_sum", ""), [3.0 * size as f64]);
    }
}
