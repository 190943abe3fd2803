//! Runs a command within a time limit.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// For a launcher to end its ranks.
const GRACE: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 64 << 10;

pub enum End {
    Exited(ExitStatus),
    TimedOut(Duration),
    NotStarted(io::Error),
}

impl End {
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Exited(status) if status.success())
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "ended with {status}"),
            Self::TimedOut(limit) => {
                write!(f, "did not end within {}", humantime::format_duration(*limit))
            }
            Self::NotStarted(error) => write!(f, "cannot be run: {error}"),
        }
    }
}

/// This program, to be given a subcommand.
pub fn own() -> Command {
    Command::new(std::env::current_exe().unwrap_or_default())
}

/// How it ended, and the start of its output and errors.
pub fn run(command: &mut Command, limit: Duration) -> (End, String) {
    attempt(command, limit).unwrap_or_else(|error| (End::NotStarted(error), String::new()))
}

fn attempt(command: &mut Command, limit: Duration) -> io::Result<(End, String)> {
    // A pipe would stay open for as long as any daemon that the command leaves behind.
    let mut file = File::from(memfd_create("output", MFdFlags::MFD_CLOEXEC)?);
    command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file.try_clone()?);
    let mut child = command.spawn()?;
    let end = wait(&mut child, limit)?.map_or(End::TimedOut(limit), End::Exited);
    if let End::TimedOut(_) = end {
        kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM)?;
        if wait(&mut child, GRACE)?.is_none() {
            child.kill().and_then(|()| child.wait())?;
        }
    }
    let mut output = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut output)?;
    Ok((end, String::from_utf8_lossy(&output).into_owned()))
}

fn wait(child: &mut Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    while child.try_wait()?.is_none() && start.elapsed() < limit {
        std::thread::sleep(Duration::from_millis(5));
    }
    child.try_wait()
}
