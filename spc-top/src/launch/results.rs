//! The directory that a run saves its results in.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};

use super::setting;

const RECORDING: &str = "recording.spc";

pub struct ResultsDirectory {
    /// As the user would write it.
    pub path: PathBuf,
    /// The name is ours, so nobody expects the directory.
    is_default: bool,
}

impl ResultsDirectory {
    /// `chosen`, else `SPC_OUTPUT` if it is free, else a new directory in that or here.
    pub fn create(chosen: Option<&Path>, tag: &str) -> Result<Self> {
        let output = setting("SPC_OUTPUT").map(PathBuf::from);
        if let Some(path) = chosen.or(output.as_deref()) {
            if claim(path)? {
                return Ok(Self { path: path.to_owned(), is_default: false });
            } else if chosen.is_some() {
                bail!("{} is not empty; results go in a new or empty directory", path.display());
            }
        }
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let stem = format!("spc-{tag}-{}", time.replace(['-', ':'], ""));
        let mut attempt = 1;
        loop {
            let name = if attempt == 1 { stem.clone() } else { format!("{stem}-{attempt}") };
            let path = output.clone().unwrap_or_default().join(name);
            if claim(&path)? {
                return Ok(Self { path, is_default: true });
            }
            attempt += 1;
        }
    }

    pub fn recording(&self) -> PathBuf {
        self.path.join(RECORDING)
    }

    /// For a run with nothing to save. What others have put in the directory stays.
    pub fn discard(&self) {
        let _ = fs::remove_file(self.recording());
        if self.is_default {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

/// Whether the directory was empty. Of two runs that find it so, only one gets it.
fn claim(path: &Path) -> Result<bool> {
    let attempt = || {
        fs::create_dir_all(path)?;
        if fs::read_dir(path)?.next().is_some() {
            return Ok(false);
        }
        match File::create_new(path.join(RECORDING)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            created => created.map(|_| true),
        }
    };
    attempt().with_context(|| format!("cannot save results in {}", path.display()))
}
