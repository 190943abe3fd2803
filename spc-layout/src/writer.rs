//! Publishes a rank: creates its data file, then puts its descriptor in place.
//!
//! ```
//! use spc_layout::classic::Block;
//! use spc_layout::clock::{Clock, Frequency};
//! use spc_layout::snapshot::{Identity, Level};
//! use spc_layout::writer::{self, DataFile};
//!
//! # let dir = tempfile::tempdir()?;
//! # let dir = dir.path();
//! let identity = Identity {
//!     job_key: "example-1".into(),
//!     tag: "example".into(),
//!     host: "n01".into(),
//!     world_size: Some(1),
//!     level: Some(Level::Profile),
//!     instance: writer::random_id(),
//!     ..Identity::default()
//! };
//! let frequency = Frequency::from_hz(1_000_000_000);
//! let data = DataFile::create(dir, identity.instance)?;
//! data.segment().describe(&identity, Clock::Nanoseconds, frequency);
//! let block = Block::new(data.segment(), Level::Profile, &[12288]);
//! let xml = spc_layout::descriptor::render(data.path(), &identity, frequency, block.list());
//! let files = writer::publish(dir, &identity, &xml)?;
//!
//! // The rank is running for as long as `data` is mapped.
//! data.segment().classic[0].add(1);
//! files.remove();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use memmap2::MmapRaw;
use nix::sys::resource::{Resource, getrlimit};

use crate::directory::{files, names};
use crate::error::{At, Cause, Error, invalid};
use crate::reader::{Cache, read_descriptor};
use crate::segment::Segment;
use crate::snapshot::Identity;

/// For an instance. Never 0.
pub fn random_id() -> u64 {
    RandomState::new().hash_one((std::process::id(), crate::clock::unix_ns())).max(1)
}

/// A locked and mapped data file. No descriptor stays open, so a program that closes them all does
/// no harm.
#[derive(Debug)]
pub struct DataFile {
    path: PathBuf,
    map: MmapRaw,
}

impl DataFile {
    pub fn create(dir: &Path, instance: u64) -> Result<Self, Error> {
        let path = dir.join(names::data(instance));
        let file = Self::create_locked(&path).at(dir)?;
        let map = Self::allocate(&file).inspect_err(|_| _ = fs::remove_file(&path)).at(dir)?;
        Ok(Self { path, map })
    }

    fn create_locked(path: &Path) -> Result<File, Cause> {
        // A sweeper may take the file for a leftover in the moment before it is locked.
        for _ in 0..4 {
            let file = files::create_private(path)?;
            if files::lock_as_writer(&file).is_ok() && file.metadata()?.nlink() > 0 {
                return Ok(file);
            }
            _ = fs::remove_file(path);
        }
        Err(invalid("files cannot be locked there"))
    }

    fn allocate(file: &File) -> Result<MmapRaw, Cause> {
        check_size_limit(size_of::<Segment>() as u64)?;
        // On a full file system this fails now, where a page that is merely promised would raise
        // SIGBUS when it is first touched.
        nix::fcntl::posix_fallocate(file, 0, size_of::<Segment>() as _)?;
        Ok(MmapRaw::map_raw(file)?)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    #[allow(unsafe_code)]
    pub fn segment(&self) -> &Segment {
        // SAFETY: the mapping is page-aligned and as long as a segment, any bytes make a valid one,
        // and all its fields are atomics.
        unsafe { &*self.map.as_ptr().cast() }
    }
}

/// Growing a file past the process's limit raises SIGXFSZ, which would kill the job.
pub(crate) fn check_size_limit(bytes: u64) -> Result<(), Cause> {
    let (limit, _) = getrlimit(Resource::RLIMIT_FSIZE)?;
    if bytes > limit {
        return Err(invalid(format!("the limit on file sizes (ulimit -f) is under {bytes} bytes")));
    }
    Ok(())
}

/// The two files of a published rank.
#[derive(Debug)]
pub struct Published {
    pub descriptor: PathBuf,
    /// A running rank or another user holds the plain name, so the descriptor has a suffix.
    pub suffixed: bool,
    descriptor_inode: u64,
    data: PathBuf,
}

/// Puts the descriptor of a filled data file in place. Nobody's file is ever replaced. If this
/// fails, the data file is removed.
pub fn publish(dir: &Path, identity: &Identity, xml: &str) -> Result<Published, Error> {
    let data = dir.join(names::data(identity.instance));
    let draft = dir.join(names::draft(identity.instance));
    let published = write_draft(&draft, xml).and_then(|descriptor_inode| {
        let (descriptor, suffixed) = take_name(dir, identity, &draft)?;
        Ok(Published { descriptor, suffixed, descriptor_inode, data: data.clone() })
    });
    _ = fs::remove_file(&draft);
    published.inspect_err(|_| _ = fs::remove_file(&data)).at(dir)
}

fn write_draft(path: &Path, xml: &str) -> io::Result<u64> {
    let mut file = files::create_private(path)?;
    file.write_all(xml.as_bytes())?;
    Ok(file.metadata()?.ino())
}

/// A hard link is the rename that never replaces, on every file system.
fn take_name(dir: &Path, identity: &Identity, draft: &Path) -> io::Result<(PathBuf, bool)> {
    let name = names::descriptor(identity);
    let plain = dir.join(&name);
    let link = |path: PathBuf| fs::hard_link(draft, &path).map(|()| path);
    let linked = link(plain.clone()).or_else(|error| {
        if !holder_has_ended(dir, &plain) {
            return Err(error);
        }
        _ = fs::rename(&plain, dir.join(names::suffixed(&name, random_id())));
        link(plain)
    });
    match linked {
        Ok(path) => Ok((path, false)),
        Err(_) => Ok((link(dir.join(names::suffixed(&name, identity.instance)))?, true)),
    }
}

/// Whether the file at `path` is this user's, and no running rank's.
fn holder_has_ended(dir: &Path, path: &Path) -> bool {
    let descriptor = read_descriptor(path, &mut Cache::default()).ok();
    let data = descriptor.and_then(|(descriptor, _)| descriptor.instance).map(names::data);
    let data = data.and_then(|name| files::open_plain(&dir.join(name)).ok());
    let running = data.is_some_and(|(file, _)| files::has_writer(&file).unwrap_or(true));
    let me = nix::unistd::geteuid().as_raw();
    !running && fs::symlink_metadata(path).ok().is_none_or(|holder| holder.uid() == me)
}

impl Published {
    /// Replaces the descriptor, after which the header's `descriptor_revision` should grow.
    pub fn replace_descriptor(&mut self, xml: &str) -> Result<(), Error> {
        let draft = self.data.with_extension("tmp");
        let replaced = write_draft(&draft, xml).and_then(|inode| {
            if fs::symlink_metadata(&self.descriptor)?.ino() != self.descriptor_inode {
                return Err(io::ErrorKind::NotFound.into());
            }
            fs::rename(&draft, &self.descriptor).map(|()| inode)
        });
        self.descriptor_inode =
            replaced.inspect_err(|_| _ = fs::remove_file(&draft)).at(&self.descriptor)?;
        Ok(())
    }

    pub fn remove(&self) {
        _ = files::remove_same(&self.descriptor, self.descriptor_inode);
        _ = fs::remove_file(&self.data);
    }
}
