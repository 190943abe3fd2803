//! The process that reads one user's ranks. Each byte on its input asks for a [`Report`].

use std::collections::HashMap;
use std::io::{self, BufWriter, Read, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::Signal;
use nix::unistd::{Uid, seteuid};
use serde::{Deserialize, Serialize};
use spc_layout::directory::{self, Monitor, Owner};
use spc_layout::snapshot::{Snapshot, State};

use crate::export::prometheus::{self, Exporter, Page};
use crate::{output, source};

const MOST_MEMORY_BYTES: u64 = 1 << 30;
const MOST_PAGE_BYTES: usize = 16 << 20;
const MOST_WARNINGS: usize = 5;
/// How long a job stays on the page after its end was seen, so that every scraper gets its totals.
const LINGER: Duration = Duration::from_secs(300);

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub page: Page,
    pub truncated_jobs: usize,
    /// Since the reader started.
    pub bad_files: usize,
    /// It holds a job that a new reader might not find.
    pub is_needed: bool,
}

pub fn run(uid: u32, per_rank: bool) -> Result<()> {
    // The real id stays the server's, so the user can neither trace nor signal this process.
    seteuid(Uid::from_raw(uid)).with_context(|| format!("cannot read as user {uid}"))?;
    // After `seteuid`, which clears it.
    set_pdeathsig(Signal::SIGKILL)?;
    let memory_bytes = getrlimit(Resource::RLIMIT_DATA)?.0.min(MOST_MEMORY_BYTES);
    setrlimit(Resource::RLIMIT_DATA, memory_bytes, memory_bytes)?;
    directory::raise_open_file_limit();

    let mut reader = Reader {
        monitor: Monitor::new(directory::default_dir(), Owner::Me),
        exporter: Exporter::new(per_rank, MOST_PAGE_BYTES),
        ended: HashMap::new(),
        bad_files: 0,
    };
    let mut out = BufWriter::new(io::stdout().lock());
    while io::stdin().read(&mut [0])? > 0 {
        rmp_serde::encode::write(&mut out, &reader.report(Instant::now())?)?;
        out.flush()?;
    }
    Ok(())
}

struct Reader {
    monitor: Monitor,
    exporter: Exporter,
    /// When each job was first seen to have ended, by its key.
    ended: HashMap<String, Instant>,
    bad_files: usize,
}

impl Reader {
    fn report(&mut self, now: Instant) -> Result<Report> {
        let jobs = self.jobs(now)?;
        let jobs = prometheus::diagnosed(jobs, Some(|| self.jobs(now)))?;
        let (page, truncated_jobs) = self.exporter.page(&jobs);
        let warnings = self.monitor.take_warnings();
        self.bad_files += warnings.len();
        output::warn(warnings.iter().take(MOST_WARNINGS));
        let is_needed = !self.ended.is_empty() || jobs.iter().any(|(job, _)| job.is_running());
        Ok(Report { page, truncated_jobs, bad_files: self.bad_files, is_needed })
    }

    /// A fresh reading, the newest job first. Those that ended long ago are forgotten.
    fn jobs(&mut self, now: Instant) -> Result<Vec<Snapshot>> {
        let mut jobs = source::group(self.monitor.refresh().context("cannot look for ranks")?);
        let has_ended = |job: &&Snapshot| {
            job.ranks().iter().all(|rank| matches!(rank.state, State::Finished | State::Dead))
        };
        let keys = jobs.iter().filter(has_ended).map(|job| &job.identity().job_key);
        self.ended = keys.map(|key| (key.clone(), *self.ended.get(key).unwrap_or(&now))).collect();
        let is_old = |key: &str| self.ended.get(key).is_some_and(|&end| now - end > LINGER);
        self.monitor.retain(|rank| !is_old(&rank.identity.job_key));
        jobs.retain(|job| !is_old(&job.identity().job_key));
        jobs.reverse();
        Ok(jobs)
    }
}

#[cfg(test)]
mod tests {
    use spc_layout::clock::{Clock, Frequency};
    use spc_layout::snapshot::{Identity, Level};
    use spc_layout::writer::{self, DataFile};
    use spc_layout::{classic, descriptor};

    use super::*;

    #[test]
    fn a_job_is_kept_while_it_runs_and_for_a_while_after_its_end() {
        let directory = tempfile::tempdir().unwrap();
        let identity = Identity { instance: 1, world_size: Some(1), ..Identity::default() };
        let frequency = Frequency::from_hz(1_000_000_000);
        let data = DataFile::create(directory.path(), identity.instance).unwrap();
        data.segment().describe(&identity, Clock::Nanoseconds, frequency);
        let block = classic::Block::new(data.segment(), Level::Profile, &[12288]);
        let xml = descriptor::render(data.path(), &identity, frequency, block.list());
        writer::publish(directory.path(), &identity, &xml).unwrap();

        let mut reader = Reader {
            monitor: Monitor::new(directory.path(), Owner::Me),
            exporter: Exporter::new(false, usize::MAX),
            ended: HashMap::new(),
            bad_files: 0,
        };
        let start = Instant::now();
        let mut seen_after = |lingers| reader.jobs(start + LINGER * lingers).unwrap().len();
        assert_eq!([seen_after(0), seen_after(2)], [1, 1]);
        drop(data);
        assert_eq!([seen_after(4), seen_after(5), seen_after(6), seen_after(7)], [1, 1, 0, 0]);
    }
}
