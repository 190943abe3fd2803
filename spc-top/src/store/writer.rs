//! Appends frames to a recording, and thins one that has grown too large.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use nix::errno::Errno;
use nix::fcntl::{Flock, FlockArg};
use spc_layout::snapshot::Rank;

use super::encoder::Encoder;
use super::reader::{Entry, Recording};
use super::record::{self, Kind};
use crate::output;

const FRAMES_PER_KEY: u32 = 32;

pub struct Writer {
    path: PathBuf,
    file: File,
    /// Keeps a second writer out, where the file system has locks.
    _lock: Option<Flock<File>>,
    encoder: Encoder,
    frames_since_key: u32,
    size_bytes: u64,
}

impl Writer {
    /// Starts a recording, or continues one after its last whole frame. Any other file is left
    /// alone.
    pub fn open(path: &Path) -> Result<Self> {
        Self::try_open(path).with_context(|| format!("cannot record to {}", path.display()))
    }

    fn try_open(path: &Path) -> Result<Self> {
        let mut file = File::options().append(true).create(true).open(path)?;
        let lock = match Flock::lock(file.try_clone()?, FlockArg::LockExclusiveNonblock) {
            Err((_, Errno::EWOULDBLOCK)) => bail!("another spc-top is writing it"),
            lock => lock.ok(),
        };
        let (encoder, size_bytes) = if file.metadata()?.len() == 0 {
            file.write_all(&record::preamble())?;
            (Encoder::default(), record::PREAMBLE_BYTES as u64)
        } else {
            let old = Recording::open(path)?;
            if let Some(damage) = old.damage {
                bail!("{damage}");
            }
            file.set_len(old.whole_bytes)?;
            (Encoder::resume(old.shared_items()), old.whole_bytes)
        };
        Ok(Self { path: path.into(), file, _lock: lock, encoder, frames_since_key: 0, size_bytes })
    }

    pub fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    /// After an error the file holds every earlier frame, and must be opened again to take more.
    pub fn append(&mut self, time_unix_ns: u64, ranks: &[Arc<Rank>]) -> Result<()> {
        let kind = if self.frames_since_key == 0 { Kind::Key } else { Kind::Delta };
        self.frames_since_key = (self.frames_since_key + 1) % FRAMES_PER_KEY;
        let bytes = self.encoder.encode(kind, time_unix_ns, ranks)?;
        self.file.write_all(&bytes).with_context(|| self.failure())?;
        self.size_bytes += bytes.len() as u64;
        Ok(())
    }

    /// Returns once the frames are on the disk.
    pub fn sync(&self) -> Result<()> {
        self.file.sync_data().with_context(|| self.failure())
    }

    /// Drops about every second frame, never the first or the last. Records are copied as they
    /// are, so this costs no more than copying the file.
    pub fn thin(&mut self) -> Result<()> {
        let old = Recording::open(&self.path)?;
        output::replace(&self.path, |new| {
            let new = new.as_file_mut();
            new.write_all(&record::preamble())?;
            for entry in old.shared.iter().chain(survivors(&old.frames)) {
                new.write_all(&old.read(entry)?)?;
            }
            Ok(new.sync_data()?)
        })?;
        let mut reopened = Self::open(&self.path)?;
        std::mem::swap(&mut reopened.encoder, &mut self.encoder);
        *self = reopened;
        Ok(())
    }

    fn failure(&self) -> String {
        format!("cannot write {}", self.path.display())
    }
}

/// A key frame stays as long as any frame depends on it.
fn survivors(frames: &[Entry]) -> Vec<&Entry> {
    let mut kept: Vec<&Entry> = Vec::new();
    let mut keep_lone_key = false;
    for group in frames.chunk_by(|_, next| next.header.kind == Kind::Delta) {
        keep_lone_key = group.len() > 1 || !keep_lone_key;
        if keep_lone_key {
            kept.extend(group.iter().step_by(2));
        }
    }
    if let Some(last) = frames.last()
        && !kept.last().is_some_and(|entry| std::ptr::eq(*entry, last))
    {
        kept.push(last);
    }
    kept
}
