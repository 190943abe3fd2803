//! One `ssh` or `srun`, and the threads that read what it brings.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::Hub;
use super::wire::{self, Kind};
use crate::store::StreamReader;

pub struct Link {
    pub id: u64,
    child: Child,
}

impl Link {
    /// `nodes` gives the index of each node by its name.
    pub fn start(
        id: u64,
        mut command: Command,
        nodes: HashMap<String, usize>,
        hub: Arc<Hub>,
    ) -> Result<Self> {
        let program = command.get_program().display().to_string();
        // In a group of its own it outlasts Ctrl-C, so that a last reading can be taken.
        let mut child = (command.process_group(0))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {program}"))?;
        let pipes = child.stdout.take().zip(child.stderr.take());
        let link = Self { id, child };
        let ((stdout, stderr), stdin) = pipes.zip(link.child.stdin.as_ref()).context("no pipes")?;
        fcntl(stdin, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;

        let complaint = thread::Builder::new().spawn(|| last_line(stderr))?;
        thread::Builder::new().spawn(move || {
            let reason = match receive(id, stdout, &nodes, &hub) {
                Ok(()) => complaint.join().ok().flatten().unwrap_or(format!("{program} ended")),
                Err(error) => format!("{error:#}"),
            };
            for &index in nodes.values() {
                hub.update(id, index, |node| node.lose(&reason));
            }
        })?;
        Ok(link)
    }

    pub fn send(&mut self, request: u8) {
        // A pipe that is full or closed shows as silence from its nodes.
        let _ = self.child.stdin.as_mut().map(|stdin| stdin.write(&[request]));
    }

    /// Agents end when their input does, which also happens if this process is killed.
    pub fn hang_up(&mut self) {
        self.child.stdin = None;
    }

    /// Gives it until `deadline` to end by itself, so that Slurm records a completed step.
    pub fn finish(mut self, deadline: Instant) {
        self.hang_up();
        while Instant::now() < deadline && matches!(self.child.try_wait(), Ok(None)) {
            thread::sleep(Duration::from_millis(2));
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.hang_up();
        if let Ok(None) = self.child.try_wait() {
            let pid = Pid::from_raw(self.child.id() as i32);
            // SIGKILL would leave srun no time to cancel its step.
            let _ = kill(pid, Signal::SIGTERM);
            let _ = thread::Builder::new().spawn(move || nix::sys::wait::waitpid(pid, None));
        }
    }
}

fn receive(id: u64, stdout: impl Read, nodes: &HashMap<String, usize>, hub: &Hub) -> Result<()> {
    let mut readers: HashMap<usize, StreamReader> = HashMap::new();
    let mut input = BufReader::with_capacity(64 << 10, stdout);
    let mut line = Vec::new();
    while read_line(&mut input, &mut line)? {
        let Some((name, kind, content)) = wire::decode(&line) else { continue };
        let only = nodes.values().next().filter(|_| nodes.len() == 1);
        let Some(&index) = only.or_else(|| nodes.get(name)) else { continue };
        match kind {
            Kind::Alive => hub.update(id, index, |node| {
                node.is_connected = true;
                node.missed_pings = 0;
            }),
            Kind::Warning => hub.warn(index, &String::from_utf8_lossy(&content)),
            Kind::Data => match readers.entry(index).or_default().push(&content) {
                Ok(None) => {}
                Ok(Some(ranks)) => hub.update(id, index, |node| node.receive(ranks)),
                Err(error) => {
                    readers.remove(&index);
                    hub.update(id, index, |node| node.lose(&format!("bad data: {error:#}")));
                }
            },
        }
    }
    Ok(())
}

fn last_line(stderr: impl Read) -> Option<String> {
    let (mut input, mut line, mut last) = (BufReader::new(stderr), Vec::new(), None);
    while read_line(&mut input, &mut line).unwrap_or(false) {
        let text = String::from_utf8_lossy(&line);
        if !text.trim().is_empty() {
            last = Some(text.trim().to_owned());
        }
    }
    last
}

/// Cuts a line that is longer than any of ours into pieces.
fn read_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    Ok(input.take(wire::MAX_LINE_BYTES as u64).read_until(b'\n', line)? > 0)
}
