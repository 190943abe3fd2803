//! What a rank needs of its node: a directory for its files, a clock, and the kernel's events.

use std::fs;
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use nix::errno::Errno;
use nix::sys::statfs::{TMPFS_MAGIC, statfs};
use nix::sys::statvfs::statvfs;
use perf_event_open_sys::bindings as kernel;
use spc_layout::clock::{Calibration, Clock};
use spc_layout::directory;
use spc_layout::segment::Segment;
use spc_layout::writer::{self, DataFile};

use super::Finding;
use crate::text;

/// The data file, and a generous descriptor.
const RANK_BYTES: u64 = size_of::<Segment>() as u64 + (128 << 10);
const ELSEWHERE: &str = "set SPC_DIR to a directory on a tmpfs that you may write to";

pub fn directory() -> Finding {
    inspect(&directory::default_dir()).unwrap_or_else(|error| {
        let remedy = format!(
            "{ELSEWHERE}. If it is full, `spc-top clean` may make room; in a container, raise \
             --shm-size. `ulimit -f` must allow {}.",
            text::bytes(size_of::<Segment>() as f64)
        );
        Finding::failure(format!("a rank cannot make its files: {error}"), remedy)
    })
}

fn inspect(dir: &Path) -> Result<Finding> {
    fs::remove_file(DataFile::create(dir, writer::random_id())?.path())?;
    let (shown, space) = (dir.display(), statvfs(dir)?);
    let ranks = space.blocks_available() * space.fragment_size() / RANK_BYTES;
    let cores = std::thread::available_parallelism()?.get() as u64;
    let room = format!("{shown} has room for {}", text::counted(ranks as usize, "rank"));
    Ok(if fs::metadata(dir)?.mode() & 0o1002 == 0o0002 {
        let seen = format!("any user may remove your files from {shown}");
        Finding::warning(seen, format!("have its owner run `chmod +t {shown}`."))
    } else if statfs(dir)?.filesystem_type() != TMPFS_MAGIC {
        let seen = format!("{shown} is not in memory, so a rank may have to wait for its storage");
        Finding::warning(seen, format!("{ELSEWHERE}, or unset it to use /dev/shm."))
    } else if ranks < cores && space.blocks() > 0 {
        let remedy = format!("run `spc-top clean`, enlarge it, or {ELSEWHERE}.");
        Finding::warning(format!("{room}, and there are {cores} cores"), remedy)
    } else if space.blocks() == 0 {
        Finding::ok(format!("{shown} has no limit of size"))
    } else {
        Finding::ok(room)
    })
}

pub fn clock() -> Finding {
    match Clock::best() {
        Clock::Cycles => {
            let mhz = Calibration::start(Clock::Cycles).frequency().mhz();
            Finding::ok(format!("the cycle counter is steady, at {mhz} MHz"))
        }
        Clock::Nanoseconds => Finding::warning(
            "the kernel does not vouch for the cycle counter, so ranks use clock_gettime: times \
             are right, but each timed call costs more",
            "`dmesg | grep -i clocksource` says why. A container needs /sys mounted, and a virtual \
             machine an invariant TSC. SPC_LEVEL=counts reads no clock.",
        ),
    }
}

pub fn events() -> Finding {
    let software = open_event(kernel::PERF_TYPE_SOFTWARE, kernel::PERF_COUNT_SW_TASK_CLOCK);
    let hardware = open_event(kernel::PERF_TYPE_HARDWARE, kernel::PERF_COUNT_HW_INSTRUCTIONS);
    let paranoid = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").ok();
    judge_events(software, hardware, paranoid.and_then(|level| level.trim().parse().ok()))
}

fn judge_events(
    software: nix::Result<()>,
    hardware: nix::Result<()>,
    paranoid: Option<i32>,
) -> Finding {
    let Err(errno) = software else {
        return match hardware {
            Ok(()) => Finding::ok("SPC_EVENTS can count hardware and software events"),
            Err(errno) => Finding::warning(
                format!("SPC_EVENTS can count software events, but no hardware events: {errno}"),
                "a virtual machine needs its host to pass the performance counters through. \
                 Nothing else in spc needs them.",
            ),
        };
    };
    let remedy = match paranoid {
        None => "use a kernel with CONFIG_PERF_EVENTS.",
        Some(3..) if errno == Errno::EACCES => {
            "as root, run `sysctl kernel.perf_event_paranoid=2`."
        }
        Some(_) => "allow perf_event_open in the container's seccomp profile, or in SELinux.",
    };
    Finding::warning(
        format!("SPC_EVENTS can count nothing: {errno}"),
        format!("{remedy} Nothing else in spc needs it."),
    )
}

/// In user space only, as ranks do.
#[allow(unsafe_code)]
fn open_event(kind: u32, event: u32) -> nix::Result<()> {
    let mut attributes = kernel::perf_event_attr::default();
    attributes.size = size_of_val(&attributes) as u32;
    (attributes.type_, attributes.config) = (kind, event.into());
    attributes.set_exclude_kernel(1);
    attributes.set_exclude_hv(1);
    // SAFETY: the attributes are valid and state their size, and the new descriptor is ours alone.
    unsafe {
        let opened = perf_event_open_sys::perf_event_open(&mut attributes, 0, -1, -1, 0);
        Errno::result(opened).map(|descriptor| drop(OwnedFd::from_raw_fd(descriptor)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_remedy_for_events_fits_the_cause() {
        for (errno, paranoid, remedy) in [
            (Errno::EACCES, Some(3), "perf_event_paranoid=2"),
            (Errno::EACCES, Some(2), "SELinux"),
            (Errno::EPERM, Some(3), "seccomp"),
            (Errno::ENOSYS, None, "CONFIG_PERF_EVENTS"),
        ] {
            let finding = judge_events(Err(errno), Err(errno), paranoid);
            assert!(finding.remedy.unwrap().contains(remedy), "{errno} {paranoid:?}");
        }
        assert!(judge_events(Ok(()), Ok(()), Some(2)).remedy.is_none());
    }
}
