//! `spc-top agent`: the far end of `--job` and `--hosts`. See [`crate::source::remote::wire`].

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;
use spc_layout::clock::unix_ns;
use spc_layout::directory::{self, names};

use crate::source::remote::wire::{self, Kind};
use crate::source::{Filter, Live};
use crate::store::StreamWriter;

/// Slurm ends all of a job's steps together. The agent stays a little, to report the ranks' end.
const LAST_WORDS: Duration = Duration::from_secs(5);
const LAST_WORDS_INTERVAL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    dir: Option<PathBuf>,
    #[command(flatten)]
    filter: Filter,
}

#[derive(PartialEq)]
enum Event {
    Request(u8),
    Terminated,
    Closed,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let node = std::env::var("SLURMD_NODENAME").unwrap_or_else(|_| names::host());
    say(&node, Kind::Alive, &[])?;
    let (sender, events) = mpsc::channel();
    // The others come from `scancel --signal`, and are meant for the application.
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGUSR1, SIGUSR2])?;
    let on_signal = sender.clone();
    thread::spawn(move || {
        signals.forever().find(|&signal| signal == SIGTERM);
        on_signal.send(Event::Terminated)
    });
    let listener = node.clone();
    thread::spawn(move || {
        let _ = listen(&listener, &sender);
        sender.send(Event::Closed)
    });

    let directory = args.dir.unwrap_or_else(directory::default_dir);
    let mut live = Live::new(args.filter).with_directory(directory);
    let mut stream = StreamWriter::default();
    let mut pending = vec![Event::Request(wire::READ)];
    let mut terminated: Option<Instant> = None;
    while !pending.contains(&Event::Closed) {
        if pending.contains(&Event::Terminated) {
            terminated = Some(Instant::now());
        }
        if terminated.is_some() || pending.iter().any(|e| *e != Event::Request(wire::PING)) {
            if pending.contains(&Event::Request(wire::REMOVE)) {
                live.remove_dead();
            }
            if pending.contains(&Event::Request(wire::SAMPLE)) {
                live.sample();
            }
            let frame = stream.frame(unix_ns(), &live.read()?)?;
            for warning in live.take_warnings() {
                say(&node, Kind::Warning, warning.as_bytes())?;
            }
            say(&node, Kind::Data, &frame)?;
        }
        let patience = terminated.map_or(wire::AGENT_PATIENCE, |_| LAST_WORDS_INTERVAL);
        // Requests that have piled up get one answer.
        pending = events.recv_timeout(patience).into_iter().chain(events.try_iter()).collect();
        if terminated.map_or(pending.is_empty(), |since| since.elapsed() > LAST_WORDS) {
            break;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Answers pings itself, since a first reading may take long over debug information.
fn listen(node: &str, events: &Sender<Event>) -> Result<()> {
    let mut requests = [0; 256];
    while let length @ 1.. = io::stdin().read(&mut requests)? {
        if requests[..length].contains(&wire::PING) {
            say(node, Kind::Alive, &[])?;
        }
        for &request in &requests[..length] {
            events.send(Event::Request(request))?;
        }
    }
    Ok(())
}

fn say(node: &str, kind: Kind, content: &[u8]) -> io::Result<()> {
    io::stdout().lock().write_all(&wire::encode(node, kind, content))
}
