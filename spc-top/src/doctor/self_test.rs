//! Launches two ranks under `spc-top run`, and compares the results with what they did.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use spc_layout::snapshot::{State, Traffic};

use super::Finding;
use super::child::{self, End};
use super::mpi::Mpi;
use super::probe::{ALONE, MESSAGE_BYTES, MESSAGES};
use crate::source::{Depth, SourceArgs};

/// Words in the output of a launch that failed, and what to do about them.
const REMEDIES: [(&str, &str); 3] = [
    ("run as root", "run the doctor as an ordinary user."),
    (
        ALONE,
        "the launcher and the library do not belong together. Name the right library with \
         --libmpi, or give srun the right --mpi, as in `spc-top doctor -- srun --mpi=pmix`.",
    ),
    ("SPC_LEVEL is off", "unset SPC_LEVEL."),
];
const LAUNCH: &str = "see whether the launcher can start your own programs here. Options that it \
                      needs go last, as in `spc-top doctor -- srun -p debug`.";
const COUNTS: &str = "look for a filter or `level: off` in the file that SPC_CONFIG names, and \
                      for another MPI tool in LD_PRELOAD. Every node must see libspc.so and TMPDIR.";

pub fn check(mpi: &Mpi, limit: Duration) -> Finding {
    let results = match tempfile::tempdir() {
        Ok(results) => results,
        Err(error) => {
            return Finding::failure(
                error.to_string(),
                "set TMPDIR to a directory that you may write to.",
            );
        }
    };
    let mut command = child::own();
    command.args(["run", "--quiet", "--tag", &format!("doctor-{}", std::process::id()), "-o"]);
    command.arg(results.path()).arg("--").args(&mpi.launcher).args(["-n", "2"]);
    command.arg(child::own().get_program()).args(["probe", "exchange"]).arg(&mpi.library);
    command.env("SPC_KEEP", "0");
    // Open MPI 4 and 5 would refuse two ranks on a node with one core.
    command.env("OMPI_MCA_rmaps_base_oversubscribe", "1");
    command.env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe");

    let (end, output) = child::run(&mut command, limit);
    let known = REMEDIES.iter().find(|(words, _)| output.contains(words)).map(|known| known.1);
    let finding = if let End::TimedOut(_) = end {
        Finding::failure(format!("the launch {end}"), format!("raise --timeout, or {LAUNCH}"))
    } else if !end.is_success() {
        Finding::failure(format!("the launch {end}"), known.unwrap_or(LAUNCH))
    } else if let Err(error) = verify(results.path()) {
        Finding::failure(format!("the ranks ran, but {error:#}"), known.unwrap_or(COUNTS))
    } else {
        let seen = format!("2 ranks sent each other {MESSAGES} messages, and all were counted");
        let warnings: Vec<_> = output.lines().filter(|line| line.starts_with("spc")).collect();
        if warnings.is_empty() {
            return Finding::ok(seen);
        }
        let remedy = "mend what these warnings name, or every job will print them.";
        return Finding::warning(seen, remedy).quoting(&warnings.join("\n"));
    };
    finding.quoting(&output)
}

fn verify(results: &Path) -> Result<()> {
    let job = SourceArgs::named(results).open_to(Depth::Tables).and_then(|mut it| it.selected());
    let job = job.ok().filter(|job| job.identity().world_size == Some(2));
    let job = job.context("nothing was counted")?;
    let expected = Traffic { messages: MESSAGES, bytes: MESSAGES * MESSAGE_BYTES as u64 };
    for number in 0..2 {
        let rank = job.rank(number).with_context(|| format!("rank {number} left no results"))?;
        ensure!(rank.state == State::Finished, "rank {number} is {}", rank.state.name());
        let peer = rank.peers.iter().find(|peer| peer.rank == Some(1 - number));
        let peer = peer.copied().unwrap_or_default();
        for (verb, seen) in [("sent", peer.sent), ("received", peer.received)] {
            ensure!(
                seen == expected,
                "rank {number} {verb} {MESSAGES} messages with {} bytes, and spc counted {} with {}",
                expected.bytes,
                seen.messages,
                seen.bytes
            );
        }
    }
    Ok(())
}
