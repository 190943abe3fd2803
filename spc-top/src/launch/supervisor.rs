//! Waits for the command, and sees that each signal reaches it exactly once.
//!
//! The command stays in our process group, so that job control and the terminal work as without
//! us. A signal to the group or the whole batch job therefore reaches it directly, and only one
//! sent to us alone must be passed on: `mpirun` takes a second Ctrl-C as an order to skip its
//! clean-up. The kernel does not tell the two apart, so a witness in the group does.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::sync::mpsc::Sender;
use std::time::Duration;
use std::{fs, io, thread};

use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::unistd::{Pid, getpgid, getpgrp};
use signal_hook::iterator::Signals;

const FORWARDED: [Signal; 8] = [
    Signal::SIGHUP,
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGTERM,
    Signal::SIGUSR1,
    Signal::SIGUSR2,
    Signal::SIGALRM,
    Signal::SIGXCPU,
];
/// Schedulers signal a job's processes one after another.
const SPREAD: Duration = Duration::from_millis(50);

pub enum Event {
    Signalled,
    Exited,
}

pub struct Supervisor {
    child: Child,
    signals: Signals,
    witness: Option<Witness>,
}

impl Supervisor {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        // What `nohup` has made us ignore, the command must inherit as ignored.
        let ignored = signal_mask("self", "SigIgn:");
        // Caught, SIGXFSZ turns into an error of the write that passed `ulimit -f`.
        let caught = FORWARDED
            .iter()
            .chain(&[Signal::SIGXFSZ])
            .filter(|&&signal| ignored & bit(signal) == 0);
        let signals = Signals::new(caught.chain(&[Signal::SIGCHLD]).map(|&signal| signal as i32))?;
        let child = command.spawn()?;
        Ok(Self { child, signals, witness: Witness::start() })
    }

    /// Returns when the command has ended. Later signals are ignored, so that saving can finish.
    pub fn wait(mut self, events: Sender<Event>) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = self.child.try_wait()? {
                let _ = events.send(Event::Exited);
                return Ok(status);
            }
            let signals = self.signals.wait().filter_map(|number| Signal::try_from(number).ok());
            let mut signals: Vec<_> = signals.filter(|signal| FORWARDED.contains(signal)).collect();
            if signals.is_empty() {
                continue;
            }
            let _ = events.send(Event::Signalled);
            thread::sleep(SPREAD);
            // `timeout` signals us and then the group, which is one signal to the command.
            signals.extend(self.signals.pending().filter_map(|n| Signal::try_from(n).ok()));
            self.forward(&signals);
        }
    }

    fn forward(&mut self, signals: &[Signal]) {
        // Only this thread reaps the command, so its id is still its own.
        let child = Pid::from_raw(self.child.id() as i32);
        let witnessed = self.witness.as_ref().map_or(0, Witness::pending);
        let delivered = if getpgid(Some(child)) == Ok(getpgrp()) { witnessed } else { 0 };
        for signal in FORWARDED {
            if signals.contains(&signal) && delivered & bit(signal) == 0 {
                let _ = kill(child, signal);
            }
        }
        if witnessed != 0 {
            self.witness = Witness::start();
        }
    }
}

/// An idle process that blocks the signals, so that those which reach it stay pending. It is not
/// a copy of ours, which `killall spc-top` would hit too.
struct Witness(Child);

impl Witness {
    fn start() -> Option<Self> {
        let mut command = Command::new("cat");
        command.env_remove("LD_PRELOAD").stdin(Stdio::piped());
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let blocked = SigSet::from_iter(FORWARDED);
        #[allow(unsafe_code)]
        // SAFETY: between fork and exec this only calls `pthread_sigmask`, which is
        // async-signal-safe.
        unsafe {
            command.pre_exec(move || Ok(blocked.thread_block()?))
        };
        command.spawn().ok().map(Self)
    }

    fn pending(&self) -> u64 {
        signal_mask(&self.0.id().to_string(), "ShdPnd:")
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn bit(signal: Signal) -> u64 {
    1 << (signal as i32 - 1)
}

fn signal_mask(process: &str, field: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix(field));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0)
}

/// Ends this process by the signal that ended the command, if one did: a shell stops its loop for
/// that, and not for an exit code.
pub fn exit_as(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    };
    // A core file of ours could overwrite the command's.
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    ExitCode::from(128 + signal as u8)
}
