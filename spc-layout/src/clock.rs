//! The clock that ranks and readers on one node share.

use std::fs::File;
use std::io::Read;
use std::time::{SystemTime, UNIX_EPOCH};

use nix::time::{ClockId, clock_gettime};

/// What a rank's times are counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// `CLOCK_MONOTONIC_RAW`, as cycles at 1000 MHz.
    Nanoseconds,
    /// The processor's constant-rate counter.
    Cycles,
}

impl Clock {
    /// In the order of their codes in the data file.
    pub const ALL: [Self; 2] = [Self::Nanoseconds, Self::Cycles];

    /// The cycle counter if the kernel has found it steady and equal on all cores.
    pub fn best() -> Self {
        let sources = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
        // Every preloaded process asks, so this does not wake the allocator.
        let mut text = [0; 256];
        let len = File::open(sources).and_then(|mut file| file.read(&mut text)).unwrap_or(0);
        let mut sources = text[..len].split(u8::is_ascii_whitespace);
        if sources.any(|source| source == counter::CLOCK_SOURCE.as_bytes()) {
            Self::Cycles
        } else {
            Self::Nanoseconds
        }
    }

    #[inline(always)]
    pub fn now(self) -> u64 {
        match self {
            Self::Cycles => counter::read(),
            Self::Nanoseconds => monotonic_ns(),
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod counter {
    pub const CLOCK_SOURCE: &str = "tsc";

    #[inline(always)]
    pub fn read() -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { std::arch::x86_64::_rdtsc() }
    }
}

#[cfg(target_arch = "aarch64")]
#[allow(unsafe_code)]
mod counter {
    pub const CLOCK_SOURCE: &str = "arch_sys_counter";

    #[inline(always)]
    pub fn read() -> u64 {
        let cycles;
        // SAFETY: Linux lets user code read the virtual counter, and the read touches no memory.
        unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) cycles, options(nomem, nostack)) };
        cycles
    }
}

#[inline(never)]
fn monotonic_ns() -> u64 {
    let now = clock_gettime(ClockId::CLOCK_MONOTONIC_RAW);
    now.map_or(0, |now| now.tv_sec() as u64 * 1_000_000_000 + now.tv_nsec() as u64)
}

pub fn unix_ns() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}

/// One moment by `clock` and by another.
pub(crate) fn paired(clock: Clock, other_ns: fn() -> u64) -> (u64, u64) {
    let sample = |_| {
        let (before, ns, after) = (clock.now(), other_ns(), clock.now());
        (after.wrapping_sub(before), before.midpoint(after), ns)
    };
    // The narrowest of a few samples is one that no interrupt fell into.
    let (_, cycles, ns) = (0..4).map(sample).min().unwrap_or_default();
    (cycles, ns)
}

/// Finds a clock's frequency from two moments that lie apart anyway.
#[derive(Clone, Copy, Debug)]
pub struct Calibration {
    pub clock: Clock,
    pub cycles: u64,
    ns: u64,
}

impl Calibration {
    /// Each end is right to about 30 ns, so this keeps the error under 0.1%.
    const SHORTEST_NS: u64 = 80_000;

    pub fn start(clock: Clock) -> Self {
        let (cycles, ns) = paired(clock, monotonic_ns);
        Self { clock, cycles, ns }
    }

    /// Spins only if it was started less than 80 µs ago.
    pub fn frequency(&self) -> Frequency {
        if self.clock == Clock::Nanoseconds {
            return Frequency::from_hz(1_000_000_000);
        }
        while monotonic_ns().wrapping_sub(self.ns) < Self::SHORTEST_NS {
            std::hint::spin_loop();
        }
        let end = Self::start(self.clock);
        let cycles = u128::from(end.cycles.wrapping_sub(self.cycles));
        Frequency::from_hz((cycles * 1_000_000_000 / u128::from(end.ns - self.ns)) as u64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frequency {
    hz: u64,
    /// Nanoseconds per cycle, times 2^32.
    scale: u64,
}

impl Frequency {
    pub const fn from_hz(hz: u64) -> Self {
        let hz = if hz == 0 { 1 } else { hz };
        Self { hz, scale: ((1_000_000_000 << 32) + hz / 2) / hz }
    }

    pub fn hz(self) -> u64 {
        self.hz
    }

    pub fn mhz(self) -> u64 {
        (self.hz.saturating_add(500_000) / 1_000_000).max(1)
    }

    #[inline(always)]
    pub fn ns(self, cycles: u64) -> u64 {
        ((u128::from(cycles) * u128::from(self.scale)) >> 32) as u64
    }
}
