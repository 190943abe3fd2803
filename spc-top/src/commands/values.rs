//! Parsers of option values that several commands take.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use spc_layout::directory::names::{MAX_TAG_BYTES, clean_tag};

/// Far beyond any job, and safe to add to a point in time.
const MAX_DURATION: Duration = Duration::from_secs(100 * 365 * 86_400);

/// The `--format` of a command that answers a question.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Form {
    Text,
    Json,
}

/// `500ms`, `1.5s`, `2h 30m`, or a bare number of seconds.
pub fn duration(text: &str) -> Result<Duration> {
    let duration = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds)?,
        Err(_) => humantime::parse_duration(text)?,
    };
    ensure!(duration <= MAX_DURATION, "it is over 100 years");
    Ok(duration)
}

pub fn interval(text: &str) -> Result<Duration> {
    let interval = duration(text)?;
    ensure!(interval >= Duration::from_millis(1), "the shortest interval is 1ms");
    Ok(interval)
}

/// `4096`, `64K`, `32MiB`: powers of 1024.
pub fn bytes(text: &str) -> Result<u64> {
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let shift = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => bail!("a size is a whole number, then K, M or G"),
    };
    digits.parse::<u64>()?.checked_mul(1 << shift).context("it is too large")
}

pub fn tag(text: &str) -> Result<String> {
    ensure!(
        !text.is_empty() && clean_tag(text) == text,
        "a tag has 1 to {MAX_TAG_BYTES} ASCII letters, digits and _ - + . @ = , :"
    );
    Ok(text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_as_people_type_them() {
        for text in ["1.5", "1.5s", "1500ms", "1s 500ms"] {
            assert_eq!(duration(text).unwrap(), Duration::from_millis(1500));
        }
        assert!(["-1", "nan", "1e18", "soon"].iter().all(|text| duration(text).is_err()));
        assert!(interval("0").is_err());
        assert_eq!(["2048", "2K", "2 KiB"].map(|text| bytes(text).unwrap()), [2048; 3]);
        assert!(["", "1.5M", "99999999999G"].iter().all(|text| bytes(text).is_err()));
        assert!(tag("run-1.a").is_ok() && tag("a/b").is_err() && tag("").is_err());
    }
}
