//! Whether there is a `libspc.so` that ranks can load.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use spc_layout::settings;

use super::{Finding, child};
use crate::launch::library;

const CHOOSE: &str = "set SPC_LIBRARY to a libspc.so that every node can read, or unset it and \
                      point XDG_CACHE_HOME at a shared directory. The path may have no space or \
                      colon, and its file system must not be mounted noexec.";

pub fn check(limit: Duration) -> Finding {
    let path = match library::path() {
        Ok(path) => path,
        Err(error) => return Finding::failure(format!("{error:#}"), CHOOSE),
    };
    let shown = path.display();
    let mut probe = child::own();
    probe.args(["probe", "preloaded"]).env("LD_PRELOAD", &path).env("SPC_LEVEL", "off");
    let (end, output) = child::run(&mut probe, limit);
    if !end.is_success() {
        let seen = format!("a program with {shown} preloaded {end}");
        return Finding::failure(seen, CHOOSE).quoting(&output);
    }
    let preload = settings::value("LD_PRELOAD").unwrap_or_default();
    let rival = (preload.as_bytes().split(|byte| b": ".contains(byte)))
        .map(|entry| Path::new(OsStr::from_bytes(entry)))
        .filter(|entry| entry.ends_with("libspc.so"))
        .find(|entry| entry.canonicalize().ok() != path.canonicalize().ok());
    if let Some(rival) = rival {
        let seen = format!("jobs get {} from LD_PRELOAD, and not {shown}", rival.display());
        Finding::warning(seen, "take it out of LD_PRELOAD, or name it in SPC_LIBRARY.")
    } else if path.starts_with(std::env::temp_dir()) {
        Finding::warning(format!("{shown} is temporary, and other nodes may not see it"), CHOOSE)
    } else {
        Finding::ok(shown.to_string())
    }
}
