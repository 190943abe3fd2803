//! The YAML file of settings that `SPC_CONFIG` names: keys, each with a value or a list of values.

use std::ffi::OsString;
use std::fs::OpenOptions;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use saphyr_parser::{Event, Parser};

const MAX_BYTES: u64 = 256 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// In lower case.
    pub key: String,
    pub line: usize,
    /// Empty for a key without a value.
    pub values: Vec<String>,
}

/// What could be read of a file, and a message with file, line and cause for what could not.
#[derive(Debug, Default)]
pub struct File {
    pub entries: Vec<Entry>,
    pub mistakes: Vec<String>,
}

/// A file's key for a variable such as `SPC_LEVEL`.
pub fn key_of(variable: &str) -> Option<String> {
    variable.strip_prefix("SPC_").map(str::to_ascii_lowercase)
}

/// A variable's value, else that of its key in the file. Ranks report mistakes; this does not.
pub fn value(variable: &str) -> Option<OsString> {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    set(variable).or_else(|| {
        let (key, file) = (key_of(variable)?, File::read(set("SPC_CONFIG")?.as_ref()));
        let entry = file.entries.into_iter().find(|entry| entry.key == key)?;
        (!entry.values.is_empty()).then(|| entry.values.join(",").into())
    })
}

impl File {
    pub fn read(path: &Path) -> Self {
        let mut text = String::new();
        // A FIFO must not hold the job up.
        let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
        let file = OpenOptions::new().read(true).custom_flags(flags).open(path);
        let cause = match file.and_then(|file| file.take(MAX_BYTES + 1).read_to_string(&mut text)) {
            Ok(bytes) if bytes as u64 <= MAX_BYTES => return Self::parse(path, &text),
            Ok(_) => "it is larger than 256 KiB".into(),
            Err(error) => error.to_string(),
        };
        Self {
            entries: Vec::new(),
            mistakes: vec![format!("{} is ignored: {cause}", path.display())],
        }
    }

    pub fn parse(path: &Path, text: &str) -> Self {
        let mut file = Self::default();
        let at = |line| format!("{}:{line}", path.display());
        let mut ignore = |line, key: &str, cause| {
            file.mistakes.push(format!("{}: {key:?} is ignored: {cause}", at(line)));
        };
        match entries(text.trim_start_matches('\u{feff}')) {
            Ok(entries) => {
                for (entry, is_flat) in entries {
                    if !is_flat {
                        ignore(entry.line, &entry.key, "expected a value or a list of values");
                    } else if file.entries.iter().any(|earlier| earlier.key == entry.key) {
                        ignore(entry.line, &entry.key, "it is given twice");
                    } else {
                        file.entries.push(entry);
                    }
                }
            }
            Err((line, cause)) => {
                file.mistakes.push(format!("{}: the file is ignored: {cause}", at(line)));
            }
        }
        file
    }
}

/// Each with whether its value is flat; or the line and cause of a mistake that spoils all.
fn entries(text: &str) -> Result<Vec<(Entry, bool)>, (usize, String)> {
    const MAX_KEYS: usize = 256;
    let mut entries: Vec<(Entry, bool)> = Vec::new();
    let (mut depth, mut has_key) = (0, false);
    for event in Parser::new_from_str(text) {
        let (event, span) =
            event.map_err(|error| (error.marker().line(), error.info().to_owned()))?;
        let line = span.start.line();
        let is_null = |text: &str| ["", "~", "null"].contains(&text);
        match (event, entries.last_mut().filter(|_| has_key)) {
            (Event::MappingStart(..), None) if depth == 0 => depth = 1,
            (Event::Scalar(text, ..), None) if depth == 0 && is_null(&text) => {}
            (Event::Scalar(key, ..), None) if depth == 1 => {
                if entries.len() == MAX_KEYS {
                    return Err((line, format!("it has more than {MAX_KEYS} keys")));
                }
                entries.push((
                    Entry { key: key.to_ascii_lowercase(), line, values: Vec::new() },
                    true,
                ));
                has_key = true;
            }
            (Event::Scalar(text, ..), Some((entry, _))) => {
                entry.values.extend((!is_null(&text)).then(|| text.into_owned()));
                has_key = depth > 1;
            }
            (Event::Alias(_), Some((_, is_flat))) => (*is_flat, has_key) = (false, depth > 1),
            (event @ (Event::SequenceStart(..) | Event::MappingStart(..)), Some((_, is_flat))) => {
                *is_flat &= depth == 1 && matches!(event, Event::SequenceStart(..));
                depth += 1;
            }
            (Event::SequenceEnd | Event::MappingEnd, _) => {
                depth -= 1;
                has_key = depth > 1;
            }
            (Event::Scalar(..) | Event::Alias(_), None)
            | (Event::SequenceStart(..) | Event::MappingStart(..), None) => {
                return Err((line, "expected lines such as `level: counts`".into()));
            }
            _ => {}
        }
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> (Vec<String>, Vec<String>) {
        let File { entries, mistakes } = File::parse("f".as_ref(), text);
        let show =
            |entry: &Entry| format!("{} {}={}", entry.line, entry.key, entry.values.join("|"));
        (entries.iter().map(show).collect(), mistakes)
    }

    #[test]
    fn values_and_lists_are_read_as_users_save_them() {
        let (entries, mistakes) = parse(
            "\u{feff}Level: counts # why\r\n\r\nedges: [1, 2]\r\ntag:\r\nv:\r\n- a,b\r\n- 'c'\r\n",
        );
        assert_eq!(entries, ["1 level=counts", "3 edges=1|2", "4 tag=", "5 v=a,b|c"]);
        assert!(mistakes.is_empty());
        assert_eq!(parse("---\n# nothing\n"), (vec![], vec![]));
    }

    #[test]
    fn a_bad_entry_costs_only_itself() {
        let (entries, mistakes) = parse("a: {b: [1]}\nc: 1\nc: 2\nd: [[3]]\ne: 4\n");
        assert_eq!(entries, ["2 c=1", "5 e=4"]);
        assert_eq!(mistakes.len(), 3);
        assert_eq!(mistakes[1], "f:3: \"c\" is ignored: it is given twice");
    }

    #[test]
    fn bad_syntax_costs_the_file() {
        for (text, line) in [("a: 1\nb: c: d\n", 2), ("level=counts\n", 1), ("\n- a\n", 2)] {
            let (entries, mistakes) = parse(text);
            assert!(entries.is_empty());
            assert!(mistakes[0].starts_with(&format!("f:{line}: the file is ignored")), "{text}");
        }
    }

    proptest::proptest! {
        #[test]
        fn no_text_panics(text in "[-a:\\[\\]{},&*?'\"#|>! \n]{0,40}") {
            parse(&text);
        }
    }
}
