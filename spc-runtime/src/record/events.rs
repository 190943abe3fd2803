//! The kernel's events, for the process as a whole and for each thread that has sections.

use std::sync::OnceLock;

use nix::errno::Errno;
use spc_layout::records::MAX_EVENTS;

use crate::config::events::Event;
use crate::sys::KeepErrno;
use crate::sys::perf::{Meter, Reach, Reading};

pub struct ProcessEvent {
    pub event: &'static Event,
    meter: Result<Meter, &'static str>,
    /// The word of the segment that shows it.
    pub word: OnceLock<usize>,
}

static PROCESS: OnceLock<Vec<ProcessEvent>> = OnceLock::new();

/// Before the process has a second thread, since only later ones are followed.
pub fn open(events: &'static [Event]) {
    let open = |event: &'static Event| {
        let code = event.code.ok_or("the kernel has no generic event for it");
        let meter = code.and_then(|code| Meter::open(code, Reach::Process).map_err(reason));
        ProcessEvent { event, meter, word: OnceLock::new() }
    };
    PROCESS.get_or_init(|| events.iter().map(open).collect());
}

fn reason(errno: Errno) -> &'static str {
    match errno {
        Errno::EACCES | Errno::EPERM => {
            "perf_event_open is not permitted: see /proc/sys/kernel/perf_event_paranoid"
        }
        Errno::ENOENT | Errno::ENODEV | Errno::EOPNOTSUPP | Errno::EINVAL => {
            "this processor or virtual machine does not count it"
        }
        Errno::ENOSYS => "this kernel has no perf_event_open",
        other => other.desc(),
    }
}

pub fn of_process() -> &'static [ProcessEvent] {
    PROCESS.get().map_or(&[], Vec::as_slice)
}

impl ProcessEvent {
    pub fn why_unavailable(&self) -> Option<&'static str> {
        self.meter.as_ref().err().copied()
    }

    pub fn count(&self) -> Option<u64> {
        self.meter.as_ref().ok()?.read()?.since(Reading::default())
    }

    /// `SPC_EVENT_PAGE_FAULTS` for `page-faults`.
    pub fn counter_name(&self) -> String {
        format!("SPC_EVENT_{}", self.event.name.to_ascii_uppercase().replace('-', "_"))
    }
}

/// Brings the process's counters up to date. Only the process itself can read its events.
pub fn refresh() {
    let _errno = KeepErrno::new();
    for event in of_process() {
        if let (Some(&word), Some(count)) = (event.word.get(), event.count()) {
            let word = super::SEGMENT.words()[word].atomic();
            word.fetch_max(count, std::sync::atomic::Ordering::Relaxed);
        }
    }
}

pub type Readings = [Option<Reading>; MAX_EVENTS];

/// One thread's meters, in the order of [`of_process`].
pub struct ThreadEvents(Vec<Option<Meter>>);

impl ThreadEvents {
    /// `None` if no event is counted.
    pub fn open() -> Option<Self> {
        let open = |event: &ProcessEvent| {
            let code = event.event.code.filter(|_| event.meter.is_ok())?;
            let complain = |errno: &Errno| {
                let why = reason(*errno);
                warn_once!("some threads' sections lack {}: {why}", event.event.name);
            };
            Meter::open(code, Reach::Thread).inspect_err(complain).ok()
        };
        are_counted().then(|| Self(of_process().iter().map(open).collect()))
    }

    pub fn read(&self) -> Readings {
        let _errno = KeepErrno::new();
        std::array::from_fn(|index| self.0.get(index)?.as_ref()?.read())
    }
}

pub fn are_counted() -> bool {
    of_process().iter().any(|event| event.meter.is_ok())
}
