//! Writes one thread's events.
//!
//! A store to a mapping whose file has been truncated raises SIGBUS. So the file is read-only for as
//! long as events may come, except in the moment in which it is opened for a flush.
//!
//! The mapping is made by raw system calls, since UCX replaces the C library's.

#![allow(unsafe_code)]

use std::fs::{self, File, OpenOptions, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;

use super::encoder::Encoder;
use super::event::{self, Event, MAX_EVENT_BYTES, MAX_NAME_BYTES, Previous, RegionKind};
use super::{
    Anchor, BUFFER_BYTES, EMPTY_BYTES, Field, HEADER_BYTES, MAGIC, Origin, PREFIX, State,
    TEXT_OFFSET, VERSION,
};
use crate::directory::access;
use crate::error::{At, Cause, Error};
use crate::word::Word;
use crate::writer::check_size_limit;

/// It holds no descriptor, so the program can neither run out of them nor close it.
pub struct Writer {
    mapping: *mut u8,
    /// Of the buffer.
    used: usize,
    flushed: u64,
    previous: Previous,
    regions: u32,
    path: PathBuf,
    /// Of the file while it is writable.
    mode: u32,
}

/// A place to go back to, until the next flush or definition.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    used: usize,
    previous: Previous,
}

impl Writer {
    pub fn create(dir: &Path, origin: &Origin, anchor: Anchor) -> Result<Self, Error> {
        let Origin { host, rank, instance, thread_index, .. } = origin;
        let path = dir.join(format!("{PREFIX}{host}.{rank}.{instance:016x}.{thread_index}"));
        access::create_dir_all(dir).at(dir)?;
        let file = access::create(&path).at(&path)?;
        let mode = file.metadata().at(&path)?.permissions().mode();
        let mapping = fill_and_map(&file, &header(origin, anchor)).at(&path);
        let mapping = mapping.inspect_err(|_| drop(fs::remove_file(&path)))?;
        let previous = Previous::default();
        let writer = Self { mapping, used: 0, flushed: 0, previous, regions: 0, path, mode };
        writer.set_writable(false);
        Ok(writer)
    }

    /// A file system without modes takes the events all the same.
    fn set_writable(&self, is_writable: bool) {
        let mode = if is_writable { self.mode } else { self.mode & !0o222 };
        _ = fs::set_permissions(&self.path, Permissions::from_mode(mode));
    }

    #[inline(always)]
    fn field(&self, field: Field) -> &Word {
        // SAFETY: the header is mapped for as long as `self` lives, and starts with aligned words.
        unsafe { &*self.mapping.cast::<Word>().add(field as usize) }
    }

    #[inline(always)]
    fn buffer(&mut self) -> &mut [u8; BUFFER_BYTES] {
        // SAFETY: the buffer is mapped after the header, and only this writer changes it.
        unsafe { &mut *self.mapping.add(HEADER_BYTES).cast() }
    }

    #[inline(always)]
    fn commit(&mut self, used: usize) {
        self.used = used;
        self.field(Field::Written).set_release(self.flushed + used as u64);
    }

    /// Whether the buffer should be flushed. Until then there is room for anything.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.used > BUFFER_BYTES - 2 * MAX_NAME_BYTES
    }

    pub fn buffered_bytes(&self) -> u64 {
        self.used as u64
    }

    /// A time before the last one is taken as that. An event that has no room is dropped.
    #[inline(always)]
    pub fn write(&mut self, time: u64, event: Event) {
        let (used, previous) = (self.used, self.previous);
        let Some(room) = self.buffer().get_mut(used..).and_then(<[u8]>::first_chunk_mut) else {
            return;
        };
        let mut out = Encoder { room, len: 0, previous };
        out.event(time, event);
        let len;
        Encoder { len, previous: self.previous, .. } = out;
        self.commit(used + len);
    }

    /// Returns the region's index, or `None` if there is no room.
    pub fn define(&mut self, kind: RegionKind, name: &str) -> Option<u32> {
        let name = &name.as_bytes()[..name.len().min(MAX_NAME_BYTES)];
        let mut room = [0; MAX_EVENT_BYTES];
        let mut out = Encoder { room: &mut room, len: 0, previous: self.previous };
        out.numbers([event::DEFINE.into(), kind as u64, name.len() as u64]);
        let record = [&out.room[..out.len], name].concat();
        let (start, end) = (self.used, self.used + record.len());
        let region = Some(self.regions).filter(|&region| region < event::MAX_REGIONS)?;
        self.buffer().get_mut(start..end)?.copy_from_slice(&record);
        self.commit(end);
        self.regions += 1;
        Some(region)
    }

    #[inline(always)]
    pub fn mark(&self) -> Mark {
        Mark { used: self.used, previous: self.previous }
    }

    /// Takes back the events since `mark`.
    #[inline(always)]
    pub fn rewind(&mut self, mark: Mark) {
        self.previous = mark.previous;
        self.commit(mark.used);
    }

    /// Empties the buffer. After a failure the file still holds every event so far.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.append().at(&self.path)?;
        self.flushed += std::mem::take(&mut self.used) as u64;
        self.field(Field::Flushed).set_release(self.flushed);
        // A reader must see this before it can see the buffer's new contents.
        std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
        Ok(())
    }

    fn append(&mut self) -> Result<(), Cause> {
        let (used, offset) = (self.used, EMPTY_BYTES as u64 + self.flushed);
        check_size_limit(offset + used as u64)?;
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        self.set_writable(true);
        let file = OpenOptions::new().write(true).custom_flags(flags).open(&self.path);
        self.set_writable(false);
        Ok(file?.write_all_at(&self.buffer()[..used], offset)?)
    }

    /// With the first anchor, the last gives the clock's rate.
    pub fn set_anchor(&self, anchor: Anchor) {
        self.field(Field::LastCycles).set(anchor.cycles);
        self.field(Field::LastUnixNs).set(anchor.unix_ns);
    }

    pub fn set_state(&self, state: State) {
        self.field(Field::State).set_release(state as u64);
        if state != State::Open {
            self.set_writable(true);
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // SAFETY: nothing refers to the mapping any more.
        unsafe { libc::syscall(libc::SYS_munmap, self.mapping, EMPTY_BYTES) };
        self.set_writable(true);
    }
}

/// An empty file's contents.
fn header(origin: &Origin, anchor: Anchor) -> Vec<u8> {
    let mut bytes = vec![0; EMPTY_BYTES];
    for (field, value) in [
        (Field::Magic, MAGIC),
        (Field::Version, VERSION),
        (Field::Clock, origin.clock as u64),
        (Field::Hz, origin.hz),
        (Field::FirstCycles, anchor.cycles),
        (Field::FirstUnixNs, anchor.unix_ns),
        (Field::LastCycles, anchor.cycles),
        (Field::LastUnixNs, anchor.unix_ns),
        (Field::Instance, origin.instance),
        (Field::Rank, origin.rank.into()),
        (Field::WorldSize, origin.world_size.into()),
        (Field::Pid, origin.pid.into()),
        (Field::ThreadId, origin.thread_id.into()),
        (Field::ThreadIndex, origin.thread_index.into()),
        (Field::Filtered, origin.filtered.into()),
    ] {
        bytes[8 * field as usize..][..8].copy_from_slice(&value.to_ne_bytes());
    }
    let texts = [&origin.job_key, &origin.tag, &origin.host];
    let text = texts.into_iter().flat_map(|text| text.bytes().take(1024).chain([0]));
    bytes[TEXT_OFFSET..HEADER_BYTES].iter_mut().zip(text).for_each(|(to, byte)| *to = byte);
    bytes
}

/// A store to a mapped page raises SIGBUS if the file system then finds no block for it. So every
/// page is written first, and the file asks for its blocks to be overwritten in place.
fn fill_and_map(file: &File, contents: &[u8]) -> Result<*mut u8, Cause> {
    const FS_NOCOW_FL: libc::c_long = 0x0080_0000;
    check_size_limit(contents.len() as u64)?;
    // SAFETY: it reads the flags through a valid pointer. Only btrfs needs and takes this one.
    unsafe { libc::ioctl(file.as_raw_fd(), libc::FS_IOC_SETFLAGS, &FS_NOCOW_FL) };
    file.write_all_at(contents, 0)?;
    let (protection, fd) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
    // SAFETY: the kernel picks an address that is not in use.
    let address = unsafe {
        libc::syscall(libc::SYS_mmap, 0usize, EMPTY_BYTES, protection, libc::MAP_SHARED, fd, 0usize)
    };
    Ok(Errno::result(address).map_err(io::Error::from)? as *mut u8)
}
