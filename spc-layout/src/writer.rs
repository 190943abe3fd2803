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
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use memmap2::MmapRaw;
use nix::sys::resource::{Resource, getrlimit};

use crate::directory::{access, files, names};
use crate::error::{At, Cause, Error, invalid};
use crate::reader::{Cache, read_descriptor};
use crate::records::{Header, Record};
use crate::segment::Segment;
use crate::snapshot::{Identity, ProcessKind};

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
                // Only now, since whoever may read a file can keep its writer from locking it.
                access::share(&file);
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
    instance: u64,
    data: PathBuf,
}

/// Puts the descriptor of a filled data file in place. Nobody's file is ever replaced. If this
/// fails, the data file is removed.
pub fn publish(dir: &Path, identity: &Identity, xml: &str) -> Result<Published, Error> {
    let data = dir.join(names::data(identity.instance));
    let draft = dir.join(names::draft(identity.instance));
    let published = write_draft(&draft, xml).and_then(|descriptor_inode| {
        let (descriptor, suffixed) = take_name(dir, identity, &draft)?;
        let instance = identity.instance;
        Ok(Published { descriptor, suffixed, descriptor_inode, instance, data: data.clone() })
    });
    _ = fs::remove_file(&draft);
    published.inspect_err(|_| _ = fs::remove_file(&data)).at(dir)
}

fn write_draft(path: &Path, xml: &str) -> io::Result<u64> {
    let mut file = access::create(path)?;
    file.write_all(xml.as_bytes())?;
    Ok(file.metadata()?.ino())
}

/// A hard link is the rename that never replaces, on every file system.
fn take_name(dir: &Path, identity: &Identity, draft: &Path) -> io::Result<(PathBuf, bool)> {
    let name = names::descriptor(identity);
    let plain = dir.join(&name);
    // Another process may take the name in the moment after it was cleared.
    for _ in 0..4 {
        if fs::hard_link(draft, &plain).is_ok() {
            return Ok((plain, false));
        }
        let Some(suffix) = yielding_holder(dir, &plain, identity) else { break };
        _ = fs::rename(&plain, dir.join(names::suffixed(&name, suffix)));
    }
    let suffixed = dir.join(names::suffixed(&name, identity.instance));
    fs::hard_link(draft, &suffixed).map(|()| (suffixed, true))
}

/// The suffix to move the file at `path` to, if it is this user's and has to make way: because its
/// process has ended, or took the name without MPI while `claimant` is a rank.
fn yielding_holder(dir: &Path, path: &Path, claimant: &Identity) -> Option<u64> {
    let me = nix::unistd::geteuid().as_raw();
    if fs::symlink_metadata(path).is_ok_and(|holder| holder.uid() != me) {
        return None;
    }
    let descriptor = read_descriptor(path, &mut Cache::default()).ok();
    let instance = descriptor.and_then(|(descriptor, _)| descriptor.instance);
    let data = instance.and_then(|id| files::open_plain(&dir.join(names::data(id))).ok());
    let Some((data, _)) = data.filter(|(file, _)| files::has_writer(file).unwrap_or(true)) else {
        return Some(random_id());
    };
    let mut words = [0u64; size_of::<Header>() / 8];
    data.read_exact_at(bytemuck::cast_slice_mut(&mut words), Header::OFFSET as u64).ok()?;
    let holder = Header::decode(&words);
    // With another rank than its name says, it is just now being renamed.
    let is_guest =
        holder.kind == ProcessKind::Plain as u64 || holder.rank != u64::from(claimant.rank);
    instance.filter(|_| is_guest && claimant.kind != ProcessKind::Plain)
}

impl Published {
    /// Where the descriptor is now. A rank may have moved it aside.
    fn find_descriptor(&self) -> Option<PathBuf> {
        let name = self.descriptor.file_name()?.to_string_lossy();
        let aside = self.descriptor.with_file_name(names::suffixed(&name, self.instance));
        let is_ours = |path: &PathBuf| {
            fs::symlink_metadata(path).is_ok_and(|found| found.ino() == self.descriptor_inode)
        };
        [self.descriptor.clone(), aside].into_iter().find(is_ours)
    }

    /// Replaces the descriptor, after which the header's `descriptor_revision` should grow.
    pub fn replace_descriptor(&mut self, xml: &str) -> Result<(), Error> {
        let draft = self.data.with_extension("tmp");
        let replaced = check_size_limit(xml.len() as u64).and_then(|()| {
            let inode = write_draft(&draft, xml)?;
            let path = self.find_descriptor().ok_or(io::Error::from(io::ErrorKind::NotFound))?;
            fs::rename(&draft, path)?;
            Ok(inode)
        });
        self.descriptor_inode =
            replaced.inspect_err(|_| _ = fs::remove_file(&draft)).at(&self.descriptor)?;
        Ok(())
    }

    /// Publishes the same data file under a new identity, as when its process becomes a rank.
    pub fn rename(mut self, dir: &Path, identity: &Identity, xml: &str) -> Result<Self, Error> {
        let old = self.find_descriptor();
        if old == Some(dir.join(names::descriptor(identity))) {
            return self.replace_descriptor(xml).inspect_err(|_| self.remove()).map(|()| self);
        }
        old.into_iter().for_each(|path| _ = fs::remove_file(path));
        publish(dir, identity, xml)
    }

    pub fn remove(&self) {
        self.find_descriptor().into_iter().for_each(|path| _ = fs::remove_file(path));
        _ = fs::remove_file(&self.data);
    }
}
