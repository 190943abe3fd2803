//! The directory that a run saves its results in.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use spc_layout::directory::access;
use spc_layout::settings::value as setting;

const RECORDING: &str = "recording.spc";

pub struct ResultsDirectory {
    /// As the user would write it.
    pub path: PathBuf,
    /// It was not there before the run.
    is_new: bool,
}

impl ResultsDirectory {
    /// `chosen`, else `SPC_OUTPUT` if it is free, else a new directory in that or here.
    pub fn create(chosen: Option<&Path>, tag: &str) -> Result<Self> {
        let output = setting("SPC_OUTPUT").map(PathBuf::from);
        if let Some(path) = chosen.or(output.as_deref()) {
            if let Some(claimed) = Self::claim(path)? {
                return Ok(claimed);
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
            if let Some(claimed) = Self::claim(&path)? {
                return Ok(claimed);
            }
            attempt += 1;
        }
    }

    /// `None` unless the directory is new or empty. Of two runs that find it so, only one gets it.
    fn claim(path: &Path) -> Result<Option<Self>> {
        let claimed = Self { path: path.to_owned(), is_new: !path.exists() };
        let attempt = || {
            access::create_dir_all(path)?;
            if fs::read_dir(path)?.next().is_some() {
                return Ok(None);
            }
            match access::create(&claimed.recording()) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(None),
                created => created.map(|_| Some(claimed)),
            }
        };
        attempt().with_context(|| format!("cannot save results in {}", path.display()))
    }

    pub fn recording(&self) -> PathBuf {
        self.path.join(RECORDING)
    }

    /// For a run with nothing to save. What others have put in the directory stays.
    pub fn discard(&self) {
        let _ = fs::remove_file(self.recording());
        if self.is_new {
            let _ = fs::remove_dir(&self.path);
        }
    }
}
