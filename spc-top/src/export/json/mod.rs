//! The JSON report, which `schemas/report.schema.json` describes. It is written a rank at a time,
//! each on a line of its own.

pub mod object;
mod tables;
mod threads;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{self, Write};
use std::sync::Arc;

use spc_layout::snapshot::{Hotspots, Identity, ProcessKind, Rank, Snapshot, State, Usage};

use self::object::Object;
use crate::model::efficiency::Efficiency;
use crate::model::findings;

/// Rises when a field is removed or changes its meaning.
const VERSION: u32 = 1;

pub fn write(jobs: &[Snapshot], out: &mut dyn Write) -> io::Result<()> {
    write!(out, "{{\"version\":{VERSION},\"jobs\":[")?;
    lines(out, jobs, job)?;
    out.write_all(b"],\"ranks\":[")?;
    lines(out, jobs.iter().flat_map(Snapshot::ranks).map(|rank| &**rank), rank)?;
    out.write_all(b"]}\n")
}

fn lines<T>(
    out: &mut dyn Write,
    items: impl IntoIterator<Item = T>,
    fill: fn(&mut Object, T),
) -> io::Result<()> {
    for (index, item) in items.into_iter().enumerate() {
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        object::write(out, |object| fill(object, item))?;
    }
    out.write_all(b"\n")
}

fn job(out: &mut Object, job: &Snapshot) {
    launch(out, job.identity());
    out.put("ranks_seen", job.ranks().len());
    out.put("missing_ranks", job.missing_ranks().collect::<Vec<_>>());
    let efficiency = Efficiency::measure(job);
    out.known("why_no_efficiency", efficiency.as_ref().err());
    out.known_object("efficiency", efficiency.ok(), |out, efficiency| {
        out.put("parallel", efficiency.parallel)
            .put("load_balance", efficiency.load_balance)
            .put("communication", efficiency.communication)
            .put("mpi_share", efficiency.mpi_share)
            .put("stragglers", efficiency.stragglers);
    });
    out.array("findings", findings::of(job), |out, finding| {
        out.put("kind", finding.kind.name())
            .put("lost_share", finding.lost_share)
            .put("text", finding.text)
            .put("advice", finding.advice);
    });
    out.array("unavailable", unavailable(job), |out, (reason, counters)| {
        out.put("reason", reason).put("counters", counters);
    });
}

/// The counters that some rank cannot measure, by reason.
fn unavailable(job: &Snapshot) -> BTreeMap<&str, BTreeSet<&str>> {
    let mut seen = HashSet::new();
    let catalogs = job.ranks().iter().map(|rank| &rank.counters.catalog);
    let mut reasons = BTreeMap::<_, BTreeSet<_>>::new();
    for catalog in catalogs.filter(|catalog| seen.insert(Arc::as_ptr(catalog))) {
        for group in &catalog.unavailable {
            let names = group.names.iter().map(|name| &**name);
            reasons.entry(group.reason.as_str()).or_default().extend(names);
        }
    }
    reasons
}

/// What a job and its ranks both say.
fn launch(out: &mut Object, identity: &Identity) {
    let kind = match identity.kind {
        ProcessKind::Mpi => "mpi",
        ProcessKind::Spawned => "spawned",
        ProcessKind::Plain => "plain",
    };
    out.put("tag", &identity.tag)
        .put("job_key", &identity.job_key)
        .text("run_id", &identity.run_id)
        .text("scheduler_job", &identity.scheduler_job)
        .put("uid", identity.uid)
        .put("kind", kind)
        .known("world_size", identity.world_size)
        .text("command", &identity.command)
        .text("library", &identity.library)
        .known("level", identity.level.map(|level| level.name()))
        .seconds("started_unix_seconds", Some(identity.started_unix_ns).filter(|&ns| ns > 0));
}

fn rank(out: &mut Object, rank: &Rank) {
    let identity = &rank.identity;
    out.put("rank", identity.rank).put("host", &identity.host).known("pid", identity.pid);
    out.put("state", rank.state.name());
    launch(out, identity);
    out.known("thread_level", identity.thread_level.map(|level| level.name()))
        .seconds("taken_unix_seconds", rank.taken_unix_ns)
        .known("times_are_lower_bounds", (rank.state == State::Dead).then_some(true))
        .seconds("elapsed_seconds", rank.elapsed_ns)
        .seconds("mpi_seconds", rank.mpi_ns)
        .seconds("paused_seconds", rank.elapsed_ns.and(Some(rank.paused_ns)))
        .seconds("init_seconds", rank.init_ns)
        .seconds("finalize_seconds", rank.finalize_ns)
        .known_object("usage", rank.usage, usage);
    tables::counters(out, &rank.counters);
    // Open MPI's own files have counters and nothing else.
    if identity.level.is_some() {
        tables::write(out, rank);
        threads::write(out, rank);
        out.known_object("hotspots", rank.hotspots.as_ref(), hotspots);
    }
}

fn hotspots(out: &mut Object, hotspots: &Hotspots) {
    out.known("refusal", hotspots.refusal.as_ref());
    if !hotspots.is_unavailable() {
        out.seconds("mpi_seconds", hotspots.mpi_ns).seconds("lost_seconds", hotspots.lost_ns);
        out.array("code", &hotspots.rows, |out, row| {
            let (file, line) = row.code.line.clone().unzip();
            out.put("module", &row.code.module).known("function", row.code.function.as_ref());
            out.known("file", file).known("line", line).seconds("seconds", row.ns);
        });
    }
}

fn usage(out: &mut Object, usage: Usage) {
    out.seconds("user_seconds", usage.user_ns)
        .seconds("system_seconds", usage.system_ns)
        .known("resident_bytes", usage.resident_bytes)
        .known("peak_resident_bytes", usage.peak_resident_bytes)
        .known("threads", usage.threads)
        .put("stopped", usage.stopped);
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use spc_layout::snapshot::{Kind, Unit};

    use super::*;
    use crate::model::sample::{self, MS};

    fn report(job: Snapshot) -> Value {
        let mut bytes = Vec::new();
        write(&[job], &mut bytes).unwrap();
        serde_json::from_slice(&bytes).unwrap()
    }

    #[test]
    fn a_rank_has_the_documented_shape() {
        let report = report(sample::halo(2, 10));
        let rank = &report["ranks"][0];
        assert_eq!((&rank["mpi_seconds"], &rank["state"]), (&json!(3.8), &json!("running")));
        assert_eq!(rank["counters"]["OMPI_SPC_SEND"], 1000);
        assert_eq!(rank["functions"]["MPI_Send"]["sizes"], json!({"4096": 1000}));
        assert_eq!(rank["peers"]["1"]["bytes_received"], 4_096_000);
        assert_eq!(
            (&rank["sites"][0]["file"], &rank["sites"][0]["line"]),
            (&json!("halo.c"), &json!(18))
        );
        assert_eq!(rank["sections"]["solve"]["self_seconds"], 8.0);
        assert_eq!(rank["io"]["write"], json!({"calls": 10, "bytes": 5120, "seconds": 0.01}));
        assert_eq!(report["jobs"][0]["efficiency"]["stragglers"], json!([1]));
    }

    #[test]
    fn what_was_not_measured_is_left_out() {
        let report =
            report(sample::job(1, |_, sample| sample.calls("MPI_Send", 1, 1, 1, 1).counts_only()));
        let rank = &report["ranks"][0];
        assert_eq!(rank.get("mpi_seconds"), None);
        assert_eq!(rank["functions"]["MPI_Send"].get("seconds"), None);
        assert_eq!(report["jobs"][0].get("efficiency"), None);
    }

    #[test]
    fn names_stay_text_and_values_stay_exact() {
        let name = "\"}\n</script>\\";
        let report = report(sample::job(1, |_, sample| {
            sample
                .section(name, 1, 1)
                .with(|rank| rank.sections[0].flops = f64::NAN)
                .counter(name, Kind::Sum, Unit::Count, u64::MAX)
                .counter("level", Kind::Gauge, Unit::Count, -3i64 as u64)
                .counter("time", Kind::Sum, Unit::Time, 1500 * MS)
        }));
        let rank = &report["ranks"][0];
        assert_eq!(rank["counters"], json!({name: u64::MAX, "level": -3, "time": 1.5}));
        assert_eq!(rank["sections"][name].get("flops"), None);
    }
}
