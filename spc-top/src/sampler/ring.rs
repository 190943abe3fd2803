//! Samples one thread through `perf_event_open`, by its CPU time.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use memmap2::{MmapOptions, MmapRaw};
use nix::errno::Errno;
use perf_event_open_sys::bindings::{self as kernel, perf_event_attr, perf_event_mmap_page};

/// Not a round number, so that it falls in step with no timer of the program's.
pub const PERIOD_NS: u64 = 2_003_000;
/// Enough to hold the return address of a function of the C library.
const STACK_BYTES: u32 = 192;
/// Holds over half a second of samples. It is a power of two and a multiple of every page size.
const DATA_BYTES: usize = 64 << 10;

pub enum Record<'a> {
    /// The instruction's address, and the words on top of the stack.
    Sample(u64, &'a [u64]),
    Lost(u64),
}

/// The mapping keeps the event alive, so it takes no descriptor.
pub struct Ring(MmapRaw);

impl Ring {
    /// `None` if the thread has gone. An error names the setting that stands in the way.
    pub fn open(thread: u32) -> Result<Option<Self>, String> {
        let mut attributes = perf_event_attr {
            type_: kernel::PERF_TYPE_SOFTWARE,
            size: size_of::<perf_event_attr>() as u32,
            config: kernel::PERF_COUNT_SW_CPU_CLOCK.into(),
            sample_type: (kernel::PERF_SAMPLE_IP | kernel::PERF_SAMPLE_STACK_USER).into(),
            sample_stack_user: STACK_BYTES,
            ..perf_event_attr::default()
        };
        attributes.__bindgen_anon_1.sample_period = PERIOD_NS;
        attributes.set_exclude_kernel(1);
        attributes.set_exclude_hv(1);
        let flags = kernel::PERF_FLAG_FD_CLOEXEC.into();
        // SAFETY: the attributes are valid and state their size.
        let opened = Errno::result(unsafe {
            perf_event_open_sys::perf_event_open(&mut attributes, thread as i32, -1, -1, flags)
        });
        let event = match opened {
            // SAFETY: the descriptor is new, and nothing else owns it.
            Ok(descriptor) => unsafe { OwnedFd::from_raw_fd(descriptor) },
            Err(Errno::ESRCH) => return Ok(None),
            Err(errno) => {
                let level = std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid");
                return Err(refusal(errno, level.ok().and_then(|level| level.trim().parse().ok())));
            }
        };
        let page_bytes = nix::unistd::sysconf(nix::unistd::SysconfVar::PAGE_SIZE).ok().flatten();
        let len = page_bytes.unwrap_or(4096) as usize + DATA_BYTES;
        let explain = |error: io::Error| {
            format!(
                "no buffer for samples ({error}); raise kernel.perf_event_mlock_kb or ulimit -l"
            )
        };
        MmapOptions::new().len(len).map_raw(&event).map(|map| Some(Self(map))).map_err(explain)
    }

    pub fn drain(&mut self, mut visit: impl FnMut(Record)) {
        let control = self.0.as_mut_ptr().cast::<perf_event_mmap_page>();
        // SAFETY: the mapping starts with this structure, whose two words the kernel shares with us.
        let (head, tail) = unsafe {
            let (head, tail) = (&raw mut (*control).data_head, &raw mut (*control).data_tail);
            (AtomicU64::from_ptr(head), AtomicU64::from_ptr(tail))
        };
        // SAFETY: the data follow the first page, records are whole words, and the kernel leaves
        // those between tail and head alone.
        let word = |at: u64| unsafe {
            let offset = self.0.len() - DATA_BYTES + at as usize % DATA_BYTES;
            self.0.as_ptr().add(offset).cast::<u64>().read()
        };
        let (mut at, end, mut body) = (tail.load(Relaxed), head.load(Acquire), Vec::new());
        while at < end {
            let (kind, bytes) = (word(at) as u32, (word(at) >> 48).max(8));
            body.clear();
            body.extend((at + 8..at + bytes).step_by(8).map(word));
            match (kind, &body[..]) {
                (kernel::PERF_RECORD_SAMPLE, &[address, _, ref stack @ .., copied_bytes]) => {
                    let words = stack.len().min(copied_bytes as usize / 8);
                    visit(Record::Sample(address, &stack[..words]));
                }
                (kernel::PERF_RECORD_SAMPLE, &[address, ..]) => visit(Record::Sample(address, &[])),
                (kernel::PERF_RECORD_LOST, &[_, count, ..]) => visit(Record::Lost(count)),
                _ => {}
            }
            at += bytes;
        }
        tail.store(end, Release);
    }
}

fn refusal(errno: Errno, paranoia: Option<i32>) -> String {
    match (errno, paranoia) {
        (_, None) => "this kernel has no perf events (CONFIG_PERF_EVENTS)".into(),
        (Errno::EACCES | Errno::EPERM, Some(level @ 3..)) => {
            format!("kernel.perf_event_paranoid is {level}; sampling needs 2 or less")
        }
        (Errno::EACCES, _) => "the process is another user's, or a security module forbids it; \
                               sampling then needs CAP_PERFMON"
            .into(),
        (Errno::EPERM | Errno::ENOSYS, _) => {
            "a seccomp filter, such as a container's, forbids perf_event_open".into()
        }
        _ => format!("perf_event_open failed: {}", errno.desc()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_blames_the_setting_only_where_that_is_the_cause() {
        assert!(refusal(Errno::EACCES, Some(4)).starts_with("kernel.perf_event_paranoid is 4"));
        assert!(refusal(Errno::EACCES, Some(2)).contains("another user's"));
        assert!(refusal(Errno::EMFILE, Some(4)).ends_with("Too many open files"));
    }
}
