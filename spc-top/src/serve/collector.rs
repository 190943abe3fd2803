//! Keeps a reader for each user who has files, and joins their reports into one page.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, ReadDir};
use std::io::{BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::unistd::geteuid;
use spc_layout::directory::{self, names};

use super::reader::Report;
use crate::export::prometheus::{Labels, Metric, Page};
use crate::output;

const MOST_USERS: usize = 256;
/// A search for users that takes longer goes on at the next scrape.
const SEARCH_TIME: Duration = Duration::from_secs(1);
/// How long a scrape waits for readers. Prometheus gives up after 10 s.
const PATIENCE: Duration = Duration::from_secs(3);
/// A reader that has not answered for this long is ended, and none is started more often.
const RESTART_AFTER: Duration = Duration::from_secs(60);
/// The reader of a user who has had neither files nor jobs for this long is ended.
const RETIRE_AFTER: Duration = Duration::from_secs(600);

const UP: &Metric = &Metric {
    name: "spc_exporter_user_up",
    kind: "gauge",
    help: "1 if the user's files were read in time for this scrape.",
};
const BAD_FILES: &Metric = &Metric {
    name: "spc_exporter_bad_files_total",
    kind: "counter",
    help: "Files of the user that could not be read.",
};
const TRUNCATED: &Metric = &Metric {
    name: "spc_exporter_truncated_jobs",
    kind: "gauge",
    help: "Jobs of the user whose series did not all fit on the page.",
};
const SKIPPED: &Metric = &Metric {
    name: "spc_exporter_skipped_users",
    kind: "gauge",
    help: "Users with files for whom no reader could be started.",
};

pub struct Collector {
    all_users: bool,
    per_rank: bool,
    search: Option<ReadDir>,
    readers: BTreeMap<u32, Reader>,
}

impl Collector {
    pub fn new(all_users: bool, per_rank: bool) -> Result<Self> {
        ensure!(!all_users || geteuid().is_root(), "only root can serve all users' jobs");
        let path = directory::default_dir();
        fs::read_dir(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { all_users, per_rank, search: None, readers: BTreeMap::new() })
    }

    /// Reads all users' ranks anew. A user whose reader is late keeps the last report.
    pub fn scrape(&mut self) -> Vec<u8> {
        let users = if self.all_users { self.find_users() } else { [geteuid().as_raw()].into() };
        self.readers.retain(|uid, reader| !reader.is_spent(users.contains(uid)));
        let skipped = users.into_iter().filter(|&uid| !self.attend(uid)).count();
        let deadline = Instant::now() + PATIENCE;
        let asked: Vec<_> = self.readers.values_mut().map(Reader::ask).collect();
        let mut page = Page::default();
        page.put(SKIPPED, &Labels::default(), skipped);
        for ((uid, reader), was_asked) in self.readers.iter_mut().zip(asked) {
            let labels = &Labels::default().with("uid", uid);
            page.put(UP, labels, u8::from(was_asked && reader.receive(deadline)));
            if let Some(report) = &reader.report {
                page.put(BAD_FILES, labels, report.bad_files);
                page.put(TRUNCATED, labels, report.truncated_jobs);
                page.append(&report.page);
            }
        }
        let mut body = Vec::with_capacity(page.series_bytes());
        page.write(&mut body).expect("a vector takes any bytes");
        body
    }

    /// The owners of ranks' files, by the file system's word. No file is opened.
    fn find_users(&mut self) -> BTreeSet<u32> {
        let start = Instant::now();
        let mut users = BTreeSet::new();
        let search = self.search.take().or_else(|| fs::read_dir(directory::default_dir()).ok());
        let Some(mut entries) = search else { return users };
        while let Some(Ok(entry)) = entries.next() {
            if names::is_live_file(&entry.file_name().to_string_lossy()) {
                users.extend(entry.metadata().map(|found| found.uid()));
            }
            if start.elapsed() > SEARCH_TIME {
                self.search = Some(entries);
                break;
            }
        }
        users
    }

    /// Whether the user now has a reader.
    fn attend(&mut self, uid: u32) -> bool {
        if !self.readers.contains_key(&uid) && self.readers.len() < MOST_USERS {
            match Reader::start(uid, self.per_rank) {
                Ok(reader) => _ = self.readers.insert(uid, reader),
                Err(error) => output::warn([format!("no reader for user {uid}: {error}")]),
            }
        }
        self.readers.contains_key(&uid)
    }
}

/// This end of [`super::reader`].
struct Reader {
    process: Child,
    reports: Receiver<Report>,
    report: Option<Report>,
    started_at: Instant,
    /// When the user was last seen to have files.
    wanted_at: Instant,
    /// While an answer is due.
    asked_at: Option<Instant>,
}

impl Reader {
    fn start(uid: u32, per_rank: bool) -> Result<Self> {
        // This path outlasts an upgrade of the program's file.
        let mut process = Command::new("/proc/self/exe")
            .arg0("spc-top")
            .args(["serve", "--reader-of", &uid.to_string()])
            .args(per_rank.then_some("--per-rank"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut answers = BufReader::new(process.stdout.take().context("it has no output")?);
        let (sender, reports) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            while rmp_serde::from_read(&mut answers).is_ok_and(|it| sender.send(it).is_ok()) {}
        })?;
        let now = Instant::now();
        Ok(Self { process, reports, report: None, started_at: now, wanted_at: now, asked_at: None })
    }

    /// Asks for a report, unless one is still due.
    fn ask(&mut self) -> bool {
        let is_asked = self.asked_at.is_none()
            && self.process.stdin.as_mut().is_some_and(|input| input.write_all(b"\n").is_ok());
        self.asked_at.get_or_insert_with(Instant::now);
        is_asked
    }

    fn receive(&mut self, deadline: Instant) -> bool {
        match self.reports.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(report) => (self.report, self.asked_at) = (Some(report), None),
            Err(RecvTimeoutError::Disconnected) => self.report = None,
            Err(RecvTimeoutError::Timeout) => {}
        }
        self.asked_at.is_none()
    }

    /// Ends a reader that hangs or has no more use, and says whether it is gone. One that cannot
    /// be killed keeps its place, so that they do not pile up.
    fn is_spent(&mut self, has_files: bool) -> bool {
        if has_files {
            self.wanted_at = Instant::now();
        }
        self.receive(Instant::now());
        let hangs = self.asked_at.is_some_and(|at| at.elapsed() > RESTART_AFTER);
        let is_needed = self.report.as_ref().is_some_and(|report| report.is_needed);
        if hangs || !is_needed && self.wanted_at.elapsed() > RETIRE_AFTER {
            let _ = self.process.kill();
            self.report = None;
        }
        matches!(self.process.try_wait(), Ok(Some(_))) && self.started_at.elapsed() > RESTART_AFTER
    }
}
