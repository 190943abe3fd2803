//! Counts the kernel's events through `perf_event_open`. The calls are raw, so no hook sees them.

use std::os::fd::RawFd;

use nix::errno::Errno;
use perf_event_open_sys::bindings::{self as kernel, perf_event_attr};

use super::descriptors;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    pub kind: u32,
    pub config: u64,
    /// It only ever happens in the kernel. Everything else is counted in user space alone, which
    /// needs no privilege.
    pub in_kernel: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Thread,
    /// This thread, and those that are started from it later.
    Process,
}

#[derive(Debug)]
pub struct Meter {
    descriptor: RawFd,
    id: u64,
}

/// A count, and the nanoseconds for which it was wanted and really had a hardware counter.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Reading {
    count: u64,
    enabled_ns: u64,
    running_ns: u64,
}

impl Reading {
    /// Scaled up where events had to take turns. `None` if this one got no turn.
    pub fn since(self, earlier: Self) -> Option<u64> {
        let between = |later: u64, earlier| u128::from(later.saturating_sub(earlier));
        let count = between(self.count, earlier.count);
        let enabled = between(self.enabled_ns, earlier.enabled_ns);
        let running = between(self.running_ns, earlier.running_ns);
        let scaled =
            if running >= enabled { count } else { (count * enabled).checked_div(running)? };
        Some(scaled as u64)
    }
}

impl Meter {
    pub fn open(code: Code, reach: Reach) -> nix::Result<Self> {
        let format =
            kernel::PERF_FORMAT_TOTAL_TIME_ENABLED | kernel::PERF_FORMAT_TOTAL_TIME_RUNNING;
        let mut attributes = perf_event_attr {
            type_: code.kind,
            size: size_of::<perf_event_attr>() as u32,
            config: code.config,
            read_format: format.into(),
            ..perf_event_attr::default()
        };
        attributes.set_exclude_kernel((!code.in_kernel).into());
        attributes.set_exclude_hv(1);
        attributes.set_inherit((reach == Reach::Process).into());
        let mut open = |threads_only: bool| {
            attributes.set_inherit_thread(threads_only.into());
            let flags = kernel::PERF_FLAG_FD_CLOEXEC.into();
            // SAFETY: the attributes are valid and state their size.
            Errno::result(unsafe {
                perf_event_open_sys::perf_event_open(&mut attributes, 0, -1, -1, flags)
            })
        };
        // Linux before 5.13 cannot leave child processes out.
        let low = open(reach == Reach::Process).or_else(|_| open(false))?;
        let descriptor = descriptors::copy_out_of_the_way(low);
        descriptors::close(low);
        let descriptor = descriptor?;
        Ok(Self { descriptor, id: id_of(descriptor).ok_or(Errno::ENOTTY)? })
    }

    /// The program may have closed the descriptor, and got its number for a file of its own.
    fn is_open(&self) -> bool {
        id_of(self.descriptor) == Some(self.id)
    }

    pub fn read(&self) -> Option<Reading> {
        let mut reading = Reading::default();
        let bytes = size_of::<Reading>();
        // SAFETY: the kernel writes at most `bytes`, and any bytes make a reading.
        let mut read =
            || unsafe { libc::syscall(libc::SYS_read, self.descriptor, &raw mut reading, bytes) };
        (self.is_open() && read() == bytes as i64).then_some(reading)
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if self.is_open() {
            descriptors::close(self.descriptor);
        }
    }
}

fn id_of(descriptor: RawFd) -> Option<u64> {
    let mut id = 0u64;
    // SAFETY: this request writes one word, and only an event answers it.
    let code = unsafe { libc::syscall(libc::SYS_ioctl, descriptor, kernel::ID, &raw mut id) };
    (code == 0).then_some(id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_is_scaled_by_its_share_of_the_time() {
        let reading = |count, enabled_ns, running_ns| Reading { count, enabled_ns, running_ns };
        let start = reading(10, 100, 100);
        assert_eq!(reading(40, 200, 200).since(start), Some(30));
        assert_eq!(reading(40, 500, 200).since(start), Some(120));
        assert_eq!(reading(10, 500, 100).since(start), None);
    }
}
