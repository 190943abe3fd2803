//! An OTF2 archive, through the format's own library.
//!
//! A location's id is its rank, plus 2^32 times its place among the rank's locations. Ranks in events
//! are world ranks, which the flag on each communicator's group says.

#![allow(unsafe_code)]

mod definitions;
mod events;
mod library;

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;

use anyhow::{Result, ensure};
use foldhash::HashSet;
use nix::libc;

use super::walk::{Regions, walk};
use super::{Job, Reader, Survey};
use events::{Communicators, Thread};
pub use library::Library;
use library::{FlushCallbacks, Handle, MemoryCallbacks, call};

/// How often it reads the events, after the survey.
pub const PASSES: u64 = 1;
/// The file that tools open.
pub const ANCHOR: &str = "traces.otf2";

/// Each takes two files, however empty it is.
const MAX_MISSING_RANKS: usize = 1 << 16;

struct Location {
    id: u64,
    name: String,
    events: u64,
}

struct Archive<'a> {
    library: &'a Library,
    handle: Handle,
}

/// Fills an empty directory.
pub fn write(library: &Library, all: (&Job, &Survey, &Reader), directory: &Path) -> Result<()> {
    let (job, survey, _) = all;
    let missing = job.missing_ranks();
    ensure!(missing.len() <= MAX_MISSING_RANKS, "{} ranks have no trace", missing.len());
    let archive = Archive::open(library, directory, job.world_size())?;
    let communicators = Communicators::new(survey);
    let (mut regions, mut locations, mut index) = (Regions::default(), Vec::new(), 0);
    call!(library, Archive_OpenEvtFiles(archive.handle))?;
    for rank in job.ranks() {
        let mut ids = (0..).map(|nth: u64| nth << 32 | u64::from(rank[0].origin.rank));
        let mut posted = HashSet::default();
        for file in rank {
            let name = format!("thread {}", file.origin.thread_index);
            let sections = survey.has_section_lane[index].then(|| format!("{name} sections"));
            let lanes: Vec<_> = [name].into_iter().chain(sections).zip(&mut ids).collect();
            let writers: Vec<_> = lanes.iter().map(|&(_, id)| archive.writer(id)).collect();
            let mut thread =
                Thread::new(library, &writers, &communicators, &mut posted, survey.end_ns);
            walk(all, index, &mut regions, &mut thread)?;
            for ((name, id), writer) in lanes.into_iter().zip(writers) {
                locations.push(Location { id, name, events: archive.close_writer(writer)? });
            }
            index += 1;
        }
    }
    for id in missing.into_iter().map(u64::from) {
        let events = archive.close_writer(archive.writer(id))?;
        locations.push(Location { id, name: "no trace".into(), events });
    }
    call!(library, Archive_CloseEvtFiles(archive.handle))?;
    definitions::write(&archive, job, survey, &regions.list, &locations)?;
    call!(library, Archive_Close(archive.handle))
}

impl<'a> Archive<'a> {
    fn open(library: &'a Library, directory: &Path, world_size: u32) -> Result<Self> {
        const WRITE: u8 = 0;
        const POSIX: u8 = 1;
        const NO_COMPRESSION: u8 = 1;
        const LEAST_CHUNK_BYTES: u64 = 256 << 10;
        static FLUSH: FlushCallbacks = FlushCallbacks { before: always_flush, after: None };
        static MEMORY: MemoryCallbacks = MemoryCallbacks { allocate, free_all };
        let directory = CString::new(directory.as_os_str().as_bytes())?;
        // The definition of the world's group has to fit one chunk.
        let definition_bytes = (10 * u64::from(world_size)).max(LEAST_CHUNK_BYTES);
        // SAFETY: it copies the strings.
        let handle = unsafe {
            (library.Archive_Open)(
                directory.as_ptr(),
                c"traces".as_ptr(),
                WRITE,
                LEAST_CHUNK_BYTES,
                definition_bytes,
                POSIX,
                NO_COMPRESSION,
            )
        };
        call!(library, Archive_SetFlushCallbacks(handle, &FLUSH, null_mut()))?;
        call!(library, Archive_SetMemoryCallbacks(handle, &MEMORY, null_mut()))?;
        call!(library, Archive_SetSerialCollectiveCallbacks(handle))?;
        call!(library, Archive_SetCreator(handle, c"spc-top".as_ptr()))?;
        Ok(Self { library, handle })
    }

    fn writer(&self, location: u64) -> Handle {
        // SAFETY: the archive is open.
        unsafe { (self.library.Archive_GetEvtWriter)(self.handle, location) }
    }

    /// Returns its number of events.
    fn close_writer(&self, writer: Handle) -> Result<u64> {
        let mut events = 0;
        call!(self.library, EvtWriter_GetNumberOfEvents(writer, &mut events))?;
        call!(self.library, Archive_CloseEvtWriter(self.handle, writer)).map(|()| events)
    }
}

extern "C" fn always_flush(_: Handle, _: u8, _: u64, _: Handle, _: bool) -> u8 {
    1
}

/// Refuses a writer its second chunk, so that it flushes the first. On its own it would take 128 MiB.
unsafe extern "C" fn allocate(_: Handle, _: u8, _: u64, chunk: *mut Handle, bytes: u64) -> Handle {
    // SAFETY: `chunk` is a word that the library keeps for us with each writer, null at first.
    unsafe {
        if !(*chunk).is_null() {
            return null_mut();
        }
        *chunk = libc::malloc(bytes as usize);
        *chunk
    }
}

unsafe extern "C" fn free_all(_: Handle, _: u8, _: u64, chunk: *mut Handle, _: bool) {
    // SAFETY: as above. The library is done with the chunk.
    unsafe { libc::free(chunk.replace(null_mut())) }
}
