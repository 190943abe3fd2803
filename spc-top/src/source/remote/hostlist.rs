//! Slurm's host lists, such as `n[01-03,7],gpu1`, and the host files of MPI launchers.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::net::Ipv6Addr;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

const MAX_HOSTS: usize = 65_536;
const MAX_NAME_BYTES: usize = 300;
const MAX_FILE_BYTES: u64 = 64 << 20;

/// The distinct hosts, in order, of a list or of the file that it names.
pub fn hosts(list_or_file: &str) -> Result<Vec<String>> {
    let path = Path::new(list_or_file);
    if !list_or_file.contains('/') && !path.is_file() {
        return list(list_or_file);
    }
    read(path).and_then(|text| file(&text)).with_context(|| format!("host file {list_or_file}"))
}

pub fn list(text: &str) -> Result<Vec<String>> {
    let mut hosts = Hosts::default();
    items(text).try_for_each(|item| hosts.add(item))?;
    hosts.finish()
}

fn read(path: &Path) -> Result<String> {
    let mut text = String::new();
    File::open(path)?.take(MAX_FILE_BYTES).read_to_string(&mut text)?;
    ensure!((text.len() as u64) < MAX_FILE_BYTES, "it is over 64 MiB");
    Ok(text)
}

fn file(text: &str) -> Result<Vec<String>> {
    let mut hosts = Hosts::default();
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    for (index, line) in text.split(['\n', '\r']).enumerate() {
        let line = line.split('#').next().unwrap_or_default();
        // What follows the names is for the launcher: `slots=4`, `slots = 4`, or a count.
        let names = match line.split_once('=') {
            Some((head, _)) => head.trim_end().trim_end_matches(|c: char| !c.is_whitespace()),
            None => line,
        };
        let added = if names.trim().is_empty() && line.contains('=') {
            Err(anyhow::anyhow!("`{}` names no host", line.trim()))
        } else {
            let is_count = |item: &str| item.bytes().all(|byte| byte.is_ascii_digit());
            (items(names).enumerate())
                .take_while(|(at, item)| *at == 0 || !is_count(item))
                .try_for_each(|(_, item)| hosts.add(item))
        };
        added.with_context(|| format!("line {}", index + 1))?;
    }
    hosts.finish()
}

/// Splits at the commas and spaces that are outside brackets.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    text.split(move |character: char| {
        inside = (inside || character == '[') && character != ']';
        !inside && (character == ',' || character.is_whitespace())
    })
    .filter(|item| !item.is_empty())
}

#[derive(Default)]
struct Hosts {
    names: Vec<String>,
    seen: HashSet<String>,
    items: HashSet<String>,
    expanded: usize,
}

impl Hosts {
    fn add(&mut self, item: &str) -> Result<()> {
        ensure!(item.len() <= 1 << 20, "a host list is over 1 MiB long");
        // Schedulers repeat a host once for each of its cores.
        if !self.items.insert(item.to_owned()) {
            return Ok(());
        }
        // Hydra's `host:4` gives a count.
        let is_address = item.parse::<Ipv6Addr>().is_ok();
        let pattern = if is_address { item } else { item.split(':').next().unwrap_or(item) };
        for name in expand(pattern).with_context(|| format!("bad host list `{item}`"))? {
            let allowed = |c: char| c.is_ascii_alphanumeric() || "._-@:".contains(c);
            ensure!(
                name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == ':')
                    && name.chars().all(allowed),
                "`{name}` is not a host name"
            );
            self.expanded += 1;
            ensure!(self.expanded <= MAX_HOSTS, "more than {MAX_HOSTS} hosts");
            if self.seen.insert(name.to_ascii_lowercase()) {
                self.names.push(name);
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Vec<String>> {
        ensure!(!self.names.is_empty(), "no host is named");
        Ok(self.names)
    }
}

fn expand(pattern: &str) -> Result<Vec<String>> {
    let mut names = vec![String::new()];
    let mut rest = pattern;
    while !rest.is_empty() {
        let parts = if let Some(opened) = rest.strip_prefix('[') {
            let (ranges, tail) = opened.split_once(']').context("a `[` is not closed")?;
            rest = tail;
            numbers(ranges)?
        } else {
            let (text, tail) = rest.split_at(rest.find('[').unwrap_or(rest.len()));
            rest = tail;
            vec![text.to_owned()]
        };
        ensure!(names.len() * parts.len() <= MAX_HOSTS, "more than {MAX_HOSTS} hosts");
        ensure!(names[0].len() + parts[0].len() <= MAX_NAME_BYTES, "a name is too long");
        names = names
            .iter()
            .flat_map(|name| parts.iter().map(move |part| name.clone() + part))
            .collect();
    }
    Ok(names)
}

/// A range's first number sets the width, so `08-10` is 08, 09 and 10.
fn numbers(ranges: &str) -> Result<Vec<String>> {
    let mut numbers = Vec::new();
    for range in ranges.split(',').map(str::trim) {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (Ok(low), Ok(high), width @ ..=10) =
            (first.parse::<u32>(), last.parse::<u32>(), first.len())
        else {
            bail!("`{range}` is not a number or a range");
        };
        ensure!(low <= high, "`{range}` runs backwards");
        ensure!(numbers.len() + ((high - low) as usize) < MAX_HOSTS, "more than {MAX_HOSTS} hosts");
        numbers.extend((low..=high).map(|number| format!("{number:0width$}")));
    }
    Ok(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_expand_as_in_slurm() {
        for (text, hosts) in [
            ("a,b, a", "a b"),
            ("n[08-10,3],gpu", "n08 n09 n10 n3 gpu"),
            ("r[1-2]n[1-2]-ib", "r1n1-ib r1n2-ib r2n1-ib r2n2-ib"),
            ("a:4,me@b,10.0.0.1,fe80::1", "a me@b 10.0.0.1 fe80::1"),
        ] {
            assert_eq!(list(text).unwrap().join(" "), hosts);
        }
    }

    #[test]
    fn files_of_each_launcher_and_editor_give_the_same_hosts() {
        for text in [
            "n1\nn1\nN1\nn2",
            "\u{feff}n1\r\n\r\n  n2 \r\n",
            "n1\rn2\r",
            "# ours\nn1 slots=4 max_slots=8 # fast\nn2\tslots = 2\n",
            "n1:4\nn2:4:ib0 binding=cpu:0\n",
            "n1 4 all.q@n1 UNDEFINED\nn2 4 all.q@n2 UNDEFINED\n",
            "n[1-2]\n",
            "n1 n2\n",
        ] {
            assert_eq!(file(text).unwrap(), ["n1", "n2"], "{text:?}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("n[1-", "not closed"),
            ("n[3-1]", "backwards"),
            ("n[a]", "not a number"),
            ("n[0-4000000000]", "more than"),
            ("n[1-999][1-999]", "more than"),
            ("n1\n-v", "line 2: `-v` is not a host name"),
            ("a;b", "not a host name"),
            ("slots=4", "names no host"),
            ("# none", "no host"),
        ] {
            let error = format!("{:#}", file(text).unwrap_err());
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
