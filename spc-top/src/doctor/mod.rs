//! The checks of `spc-top doctor`. Whatever loads a foreign library runs in a child, as a
//! [`probe`], so that a crash or a hang there is a finding.

mod child;
pub mod library;
pub mod mpi;
pub mod node;
pub mod probe;
pub mod self_test;

use std::io::{self, Write};

use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grade {
    Ok,
    /// spc works, but not all of it or not as well.
    Warning,
    Failure,
    /// An earlier failure is in the way.
    NotRun,
}

#[derive(Debug)]
pub struct Finding {
    pub grade: Grade,
    seen: String,
    /// What another program said.
    quoted: Vec<String>,
    remedy: Option<String>,
}

impl Finding {
    const MAX_QUOTED_LINES: usize = 12;

    fn new(grade: Grade, seen: impl Into<String>, remedy: Option<String>) -> Self {
        Self { grade, seen: seen.into(), quoted: Vec::new(), remedy }
    }

    fn ok(seen: impl Into<String>) -> Self {
        Self::new(Grade::Ok, seen, None)
    }

    fn warning(seen: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(Grade::Warning, seen, Some(remedy.into()))
    }

    fn failure(seen: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(Grade::Failure, seen, Some(remedy.into()))
    }

    pub fn not_run(reason: &str) -> Self {
        Self::new(Grade::NotRun, reason, None)
    }

    /// Adds the first lines of `output`, without rules and without what a second rank repeats.
    fn quoting(mut self, output: &str) -> Self {
        for line in output.lines().map(str::trim) {
            let is_new =
                line.contains(char::is_alphanumeric) && !self.quoted.contains(&line.into());
            if is_new && self.quoted.len() < Self::MAX_QUOTED_LINES {
                self.quoted.push(line.into());
            }
        }
        self
    }

    pub fn write(&self, check: &str, out: &mut dyn Write) -> io::Result<()> {
        let grade = match self.grade {
            Grade::Ok => "ok",
            Grade::Warning => "warn",
            Grade::Failure => "FAIL",
            Grade::NotRun => "skip",
        };
        let lead = format!("{grade:<6}{check:<11}");
        let indent = " ".repeat(lead.len());
        text::paragraph(out, &lead, &self.seen)?;
        for line in &self.quoted {
            writeln!(out, "{indent}| {}", text::safe(line))?;
        }
        let lead = format!("{indent}Fix: ");
        self.remedy.iter().try_for_each(|remedy| text::paragraph(out, &lead, remedy))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_output_is_short_and_harmless() {
        let finding =
            Finding::failure("it broke", "mend it").quoting("-----\nno\x1b[2J\n\nno\x1b[2J");
        let mut out = Vec::new();
        finding.write("mpi", &mut out).unwrap();
        let lines = [
            "FAIL  mpi        it broke",
            r"                 | no\u{1b}[2J",
            "                 Fix: mend it",
        ];
        assert_eq!(String::from_utf8(out).unwrap().lines().collect::<Vec<_>>(), lines);
    }
}
