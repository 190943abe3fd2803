//! Gets the line to where it goes in one write, so that the lines of many processes never mix.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::fd::RawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use spc_layout::directory::names;

use crate::config::summary::Destination;
use crate::config::{SETTINGS, launch};
use crate::sys::{descriptors, signals, warn};

/// Set once the program has closed stderr: to our copy of it and that file's identity, if any.
static CLOSED_STDERR: OnceLock<Option<(RawFd, (u64, u64))>> = OnceLock::new();

fn goes_to_stderr() -> bool {
    super::is_due()
        && SETTINGS.summary.as_ref().is_some_and(|s| s.destination == Destination::Stderr)
}

/// GNU's tools close the stream in an exit handler that runs before ours.
pub fn before_stderr_is_closed() {
    if goes_to_stderr() {
        let copy = descriptors::copy_out_of_the_way(libc::STDERR_FILENO).ok();
        _ = CLOSED_STDERR.set(copy.and_then(|copy| Some((copy, descriptors::identity(copy)?))));
    }
}

/// A daemon closes the descriptor, and whoever started it waits for that, so no copy is kept.
pub fn stderr_is_gone() {
    if goes_to_stderr() {
        _ = CLOSED_STDERR.set(None);
    }
}

pub fn send(destination: &Destination, line: &str) {
    signals::without_write_signals(|| {
        let (path, outcome) = match destination {
            Destination::Stderr => return to_stderr(line),
            Destination::Syslog(socket) => (socket, to_syslog(socket, line)),
            Destination::File(path) => (path, append(path, line)),
            Destination::Directory(dir) => (dir, to_directory(dir, line)),
        };
        if let Err(error) = outcome
            && launch::may_be_rank_0()
        {
            warn(format_args!("cannot log the summary to {}: {error}", path.display()));
        }
    });
}

fn to_stderr(line: &str) {
    let descriptor = match CLOSED_STDERR.get() {
        None => libc::STDERR_FILENO,
        Some(&Some((copy, file))) if descriptors::identity(copy) == Some(file) => copy,
        Some(_) => return,
    };
    _ = descriptors::write(descriptor, line.as_bytes());
}

/// The C library's `syslog` would disturb the program's own settings, and may block for good.
fn to_syslog(path: &Path, line: &str) -> io::Result<()> {
    let socket = UnixDatagram::unbound()?;
    socket.set_write_timeout(Some(Duration::from_secs(1)))?;
    let (priority, pid) = (libc::LOG_USER | libc::LOG_INFO, std::process::id());
    let message = format!("<{priority}>selfie[{pid}]: {}", line.trim_end());
    socket.send_to(message.as_bytes(), path).map(drop)
}

fn to_directory(dir: &Path, line: &str) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    append(&dir.join(format!("selfie.{}.{}.json", names::host(), std::process::id())), line)
}

fn append(path: &Path, line: &str) -> io::Result<()> {
    // A FIFO that nobody reads must not hold the process up.
    let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
    let mut file = OpenOptions::new().append(true).create(true).custom_flags(flags).open(path)?;
    file.write_all(line.as_bytes())
}
