//! What `/proc` says of a process.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;

use nix::unistd::{SysconfVar, sysconf};

use crate::snapshot::Usage;

#[derive(Clone, Copy, Debug)]
pub struct Stat {
    pub parent: u32,
    /// Clock ticks from boot to its start. With the pid, this names one process.
    pub start_ticks: u64,
    pub usage: Usage,
}

impl Stat {
    /// `pid` is a number or `self`.
    pub fn of(pid: impl Display) -> Option<Self> {
        let mut buffer = [0; 1024];
        let len = File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut buffer).ok()?;
        // The second field is the program's name, which may hold anything.
        let after_name = memchr::memrchr(b')', &buffer[..len])? + 1;
        let text = std::str::from_utf8(&buffer[after_name..len]).ok()?;
        let fields: Vec<_> = text.split_ascii_whitespace().take(22).collect();
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        let setting = |name| sysconf(name).ok().flatten().map(|value| value as u64);
        let tick_ns = 1_000_000_000 / setting(SysconfVar::CLK_TCK)?;
        let usage = Usage {
            user_ns: field(14)? * tick_ns,
            system_ns: field(15)? * tick_ns,
            resident_bytes: Some(field(24)? * setting(SysconfVar::PAGE_SIZE)?),
            peak_resident_bytes: None,
            threads: Some(field(20)? as u32),
            stopped: matches!(fields[0], "T" | "t"),
        };
        Some(Self { parent: field(4)? as u32, start_ticks: field(22)?, usage })
    }
}
