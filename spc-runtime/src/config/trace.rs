//! The settings of the timeline.

use std::time::Duration;

use spc_layout::snapshot::Level;

use super::{Source, parse_switch};

const DEFAULT_SIZE_BYTES: u64 = 256 << 20;
const LEAST_SIZE_BYTES: u64 = 256 << 10;

#[derive(Debug)]
pub struct Trace {
    /// In lower case. Empty includes all.
    include: Vec<String>,
    exclude: Vec<String>,
    pub shortest: Duration,
    /// Of one rank's files.
    pub size_bytes: u64,
}

impl Trace {
    /// `None` unless a timeline is asked for and can be had.
    pub(super) fn read(source: &mut Source, level: Level, has_output: bool) -> Option<Self> {
        let is_on = source.get(&["SPC_TRACE"], parse_switch).unwrap_or(false);
        let mut patterns = |name| source.get(&[name], parse_patterns).unwrap_or_default();
        let trace = Self {
            include: patterns("SPC_TRACE_INCLUDE"),
            exclude: patterns("SPC_TRACE_EXCLUDE"),
            shortest: source.get(&["SPC_TRACE_MIN_DURATION"], parse_duration).unwrap_or_default(),
            size_bytes: source.get(&["SPC_TRACE_SIZE"], parse_size).unwrap_or(DEFAULT_SIZE_BYTES),
        };
        let lack = match (has_output, level) {
            (false, _) => "SPC_OUTPUT, which `spc-top run` sets",
            (_, Level::Counts) => "level profile or deep",
            _ => return is_on.then_some(trace),
        };
        source.warnings.extend(is_on.then(|| format!("SPC_TRACE is ignored: it needs {lack}")));
        None
    }

    pub fn has_patterns(&self) -> bool {
        !self.include.is_empty() || !self.exclude.is_empty()
    }

    /// Whether to log what goes by any of these names.
    pub fn admits(&self, names: &[&str]) -> bool {
        let names: Vec<_> = names.iter().map(|name| name.to_ascii_lowercase()).collect();
        let any = |patterns: &[String]| {
            patterns.iter().any(|pattern| names.iter().any(|name| matches(pattern, name)))
        };
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }
}

/// `*` stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(rest) = parts.next().and_then(|first| name.strip_prefix(first)) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    let rest = parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}

fn parse_patterns(text: &str) -> Result<Vec<String>, String> {
    let patterns = text.split(',').map(str::trim).filter(|pattern| !pattern.is_empty());
    Ok(patterns.map(str::to_ascii_lowercase).collect())
}

/// A whole number times the factor of its unit.
fn scaled(text: &str, factor: impl Fn(&str) -> Option<u64>) -> Option<u64> {
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    digits.parse::<u64>().ok()?.checked_mul(factor(&unit.trim().to_ascii_lowercase())?)
}

fn parse_duration(text: &str) -> Result<Duration, String> {
    let ns = scaled(text, |unit| match unit {
        "ns" => Some(1),
        "us" | "µs" => Some(1000),
        "ms" => Some(1_000_000),
        "s" => Some(1_000_000_000),
        _ => (text == "0").then_some(0),
    });
    ns.map(Duration::from_nanos).ok_or_else(|| "a whole number, then ns, us, ms or s".into())
}

fn parse_size(text: &str) -> Result<u64, String> {
    let bytes = scaled(text, |unit| match unit.trim_end_matches('b').trim_end_matches('i') {
        "" => Some(1),
        "k" => Some(1 << 10),
        "m" => Some(1 << 20),
        "g" => Some(1 << 30),
        _ => None,
    });
    bytes
        .filter(|&bytes| bytes >= LEAST_SIZE_BYTES)
        .ok_or_else(|| "a whole number, then K, M or G, and at least 256K".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_the_whole_name() {
        for (pattern, expected) in [
            ("mpi_send", true),
            ("mpi_", false),
            ("send", false),
            ("*", true),
            ("mpi_*", true),
            ("*s*d", true),
            ("*d*s*", false),
            ("mpi_send*d", false),
        ] {
            assert_eq!(matches(pattern, "mpi_send"), expected, "{pattern}");
        }
    }

    #[test]
    fn units_are_read_and_nonsense_is_not() {
        assert_eq!(parse_duration("50 us"), Ok(Duration::from_micros(50)));
        assert_eq!(parse_size("2GiB"), Ok(2 << 30));
        assert!(["5", "-1s", "1.5ms"].map(parse_duration).iter().all(Result::is_err));
        assert!(["4k", "1T", "99999999999G"].map(parse_size).iter().all(Result::is_err));
    }
}
