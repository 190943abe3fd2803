//! Whether and where a process logs its line at exit, by our settings or by selFIe's.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Source, parse_switch};
use crate::sys::pattern;

pub const SYSTEM_FILE: &str = "/etc/selfie.conf";
pub const HOME_FILE: &str = ".selfie.conf";

#[derive(Debug)]
pub struct Summary {
    pub destination: Destination,
    /// The configured variables that are set, with their values.
    pub variables: Vec<(String, String)>,
    pub time_limit_seconds: f64,
    pub command: PathBuf,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Destination {
    /// With the path of its socket.
    Syslog(PathBuf),
    Stderr,
    File(PathBuf),
    Directory(PathBuf),
}

pub fn selfie_file(source: &Source) -> Option<PathBuf> {
    source.variable("SELFIE_CONFIGFILE").map(PathBuf::from).or_else(|| {
        let home = source.variable("HOME").map(|home| Path::new(&home).join(HOME_FILE));
        home.into_iter().chain([SYSTEM_FILE.into()]).find(|path| path.exists())
    })
}

impl Summary {
    /// `None` if nothing asks for one, or this command is excluded.
    pub fn read(source: &mut Source, has_selfie_file: bool) -> Option<Self> {
        let names = source.get(&["SPC_ENV_VARS"], |list| Ok(list.to_owned())).unwrap_or_default();
        let time_limit = source.get(&["SPC_TIME_LIMIT"], |text| {
            let seconds = text.parse::<f64>().ok().filter(|seconds| *seconds >= 0.0);
            seconds.ok_or_else(|| "a number of seconds, such as 0.5".into())
        });
        let command = std::env::current_exe().unwrap_or_default();
        let excluded = source.list(&["SPC_EXCLUDE_COMMANDS"], |patterns| {
            patterns.iter().filter(|pattern| !pattern.is_empty()).try_fold(false, |any, pattern| {
                let matches = pattern::matches(pattern, command.as_os_str().as_bytes());
                Ok(matches.ok_or(format!("regular expressions, which {pattern:?} is not"))? || any)
            })
        });
        let destination =
            destination(source, has_selfie_file).filter(|_| excluded != Some(true))?;
        let variables = names.split(',').map(str::trim).filter_map(|name| {
            Some((name.to_owned(), source.variable(name)?.to_string_lossy().into_owned()))
        });
        let time_limit_seconds = time_limit.unwrap_or(0.0);
        Some(Self { destination, variables: variables.collect(), time_limit_seconds, command })
    }
}

fn destination(source: &mut Source, has_selfie_file: bool) -> Option<Destination> {
    let syslog = Destination::Syslog(source.path("SPC_SYSLOG_SOCKET").unwrap_or("/dev/log".into()));
    let Some(text) = source.get(&["SPC_SUMMARY"], |text| Ok(text.to_ascii_lowercase())) else {
        let file = source.path("SELFIE_OUTPUTFILE").map(Destination::File);
        let directory = source.path("SELFIE_OUTPUTDIR").map(Destination::Directory);
        return file.or(directory).or(has_selfie_file.then_some(syslog));
    };
    match (text.as_str(), parse_switch(&text)) {
        (_, Ok(false)) => None,
        ("syslog", _) => Some(syslog),
        ("stderr", _) | (_, Ok(true)) => Some(Destination::Stderr),
        _ => source.path("SPC_SUMMARY").map(|path| match text.ends_with('/') || path.is_dir() {
            true => Destination::Directory(path),
            false => Destination::File(path),
        }),
    }
}
