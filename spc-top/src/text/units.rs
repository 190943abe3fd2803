//! Quantities to three significant digits.

use spc_layout::snapshot::Unit;

/// `850 ns`, `1.25 ms`, `12.0 s`, `2m 05s`, `3h 20m`, `2d 04h`.
pub fn duration(ns: u64) -> String {
    let seconds = ns.saturating_add(500_000_000) / 1_000_000_000;
    let minutes = seconds / 60;
    match seconds {
        _ if ns == 0 => "0 s".into(),
        0..100 => scaled(ns as f64, 1000.0, &[" ns", " us", " ms", " s"]),
        100..3600 => format!("{minutes}m {:02}s", seconds % 60),
        3600..172_800 => format!("{}h {:02}m", minutes / 60, minutes % 60),
        _ => format!("{}d {:02}h", minutes / 1440, minutes / 60 % 24),
    }
}

/// `512 B`, `1.50 KiB`.
pub fn bytes(bytes: f64) -> String {
    scaled(bytes, 1024.0, &[" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"])
}

/// `0.25`, `9999`, `12.3k`, `4.56M`.
pub fn count(count: f64) -> String {
    if count.abs() < 10_000.0 {
        return significant(count, true);
    }
    scaled(count, 1000.0, &["", "k", "M", "G", "T", "P", "E"])
}

/// A share of 1, as `12.5%`.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent >= 99.95 => format!("{percent:.0}%"),
        percent => format!("{percent:.1}%"),
    }
}

/// A counter's value, or its rate, in the counter's unit.
pub fn counter_value(unit: &Unit, value: f64) -> String {
    match unit {
        Unit::Count => count(value),
        Unit::Bytes => bytes(value),
        Unit::Time if value < 0.0 => format!("-{}", duration(-value as u64)),
        Unit::Time => duration(value as u64),
        Unit::Other(name) => format!("{} {}", count(value), super::safe(name)),
    }
}

fn scaled(mut value: f64, step: f64, suffixes: &[&str]) -> String {
    let mut index = 0;
    while value.abs() >= step - 0.5 && index + 1 < suffixes.len() {
        value /= step;
        index += 1;
    }
    significant(value, index == 0) + suffixes[index]
}

fn significant(value: f64, may_be_whole: bool) -> String {
    match value.abs() {
        size if size >= 1e6 => format!("{value:.2e}"),
        size if size >= 99.95 || (may_be_whole && size.fract() == 0.0) => format!("{value:.0}"),
        size if size >= 9.995 => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_unit() {
        let durations = [
            (0, "0 s"),
            (850, "850 ns"),
            (999_600, "1.00 ms"),
            (12_000_000_000, "12.0 s"),
            (99_700_000_000, "1m 40s"),
            (3_599_900_000_000, "1h 00m"),
            (187_200_000_000_000, "2d 04h"),
        ];
        for (ns, text) in durations {
            assert_eq!(duration(ns), text);
        }
        assert_eq!([512.0, 1536.0, 1_048_570.0].map(bytes), ["512 B", "1.50 KiB", "1.00 MiB"]);
        assert_eq!(
            [0.25, 9999.0, 999_999.0, -12_345.0].map(count),
            ["0.25", "9999", "1.00M", "-12.3k"]
        );
        assert_eq!([0.125, 0.9999].map(percent), ["12.5%", "100%"]);
    }
}
