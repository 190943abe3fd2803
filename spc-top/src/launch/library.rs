//! Finds `libspc.so`, or unpacks the copy that this binary carries.

use std::fs::{self, DirBuilder, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::geteuid;
use spc_layout::settings::value as setting;

use crate::output;

static EMBEDDED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libspc.so"));
/// Each build has its own name, so an upgrade never changes the library under a running job.
const DIRECTORY: &str = env!("SPC_LIBRARY_HASH");

/// An absolute path that `LD_PRELOAD` can take.
pub fn path() -> Result<PathBuf> {
    if let Some(chosen) = setting("SPC_LIBRARY") {
        let path = std::path::absolute(chosen)?;
        ensure!(path.is_file(), "SPC_LIBRARY names {}, which is not a file", path.display());
        return preloadable(path);
    }
    let installed = std::env::current_exe()?.with_file_name("../lib/libspc.so").canonicalize();
    if let Ok(path) = installed {
        return preloadable(path);
    }
    unpack_in_cache().or_else(|error| {
        let path = unpack_in_private().context(format!("{error:#}"))?;
        output::warn([format!("{error:#}; other nodes may not see {}", path.display())]);
        Ok(path)
    })
}

fn unpack_in_cache() -> Result<PathBuf> {
    let cache = (setting("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute()))
        .or_else(|| Some(std::env::home_dir()?.join(".cache")))
        .context("there is no home directory to keep libspc.so in")?;
    unpack(&cache.join("spc"))
}

/// For a home that is missing or read-only, as in many containers.
fn unpack_in_private() -> Result<PathBuf> {
    let directory = std::env::temp_dir().join(format!("spc-{}", geteuid()));
    DirBuilder::new().recursive(true).mode(0o700).create(&directory)?;
    let found = fs::symlink_metadata(&directory)?;
    ensure!(
        found.is_dir() && found.uid() == geteuid().as_raw() && found.mode() & 0o022 == 0,
        "{} is not yours alone",
        directory.display()
    );
    unpack(&directory)
}

fn unpack(root: &Path) -> Result<PathBuf> {
    let directory = std::path::absolute(root.join(DIRECTORY))?;
    let path = preloadable(directory.join("libspc.so"))?;
    if !fs::read(&path).is_ok_and(|bytes| bytes == EMBEDDED) {
        (DirBuilder::new().recursive(true).mode(0o755).create(&directory))
            .with_context(|| format!("cannot create {}", directory.display()))?;
        output::replace(&path, |file| {
            file.as_file().set_permissions(Permissions::from_mode(0o644))?;
            Ok(file.as_file_mut().write_all(EMBEDDED)?)
        })?;
    }
    let is_noexec = statvfs(&path)?.flags().contains(FsFlags::ST_NOEXEC);
    ensure!(!is_noexec, "{} is mounted noexec", root.display());
    Ok(path)
}

fn preloadable(path: PathBuf) -> Result<PathBuf> {
    let splits = path.as_os_str().as_bytes().iter().any(|byte| b" :".contains(byte));
    ensure!(!splits, "LD_PRELOAD cannot take {}, which has a space or a colon", path.display());
    Ok(path)
}
