//! Reads a file of events in bounded memory, trusting nothing in it.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::event::{
    self, Collective, Event, MAX_EVENT_BYTES, MAX_NAME_BYTES, Message, Previous, Region, RegionKind,
};
use super::{
    Anchor, BUFFER_BYTES, EMPTY_BYTES, Field, HEADER_BYTES, MAGIC, Origin, State, TEXT_OFFSET,
    VERSION,
};
use crate::clock::Clock;
use crate::directory::files;
use crate::error::{At, Cause, Error, invalid};
use crate::snapshot::Identity;

/// Of all the names in a file.
const MAX_TEXT_BYTES: usize = 64 << 20;

/// A file's header. It holds no descriptor, since a job may have more files than a process can open.
#[derive(Clone, Debug)]
pub struct TraceFile {
    pub path: PathBuf,
    pub origin: Origin,
    pub state: State,
    /// The first and the last.
    pub anchors: [Anchor; 2],
    /// Events that a running rank adds after these are not read.
    pub event_bytes: u64,
}

struct Header([u8; HEADER_BYTES]);

impl Header {
    fn read(file: &File) -> Result<Self, Cause> {
        let mut header = Self([0; HEADER_BYTES]);
        read_at(file, &mut header.0, 0)?;
        Ok(header)
    }

    fn get(&self, field: Field) -> u64 {
        bytemuck::pod_read_unaligned(&self.0[8 * field as usize..][..8])
    }

    fn describe(&self, path: &Path) -> Option<TraceFile> {
        let small = |field| u32::try_from(self.get(field)).ok();
        let mut texts = self.0[TEXT_OFFSET..].split(|&byte| byte == 0);
        let mut text = || Some(String::from_utf8_lossy(texts.next()?).into_owned());
        let origin = Origin {
            job_key: text()?,
            tag: text()?,
            host: text()?,
            instance: self.get(Field::Instance),
            rank: small(Field::Rank)?,
            world_size: small(Field::WorldSize)?,
            pid: small(Field::Pid)?,
            thread_id: small(Field::ThreadId)?,
            thread_index: small(Field::ThreadIndex)?,
            clock: *Clock::ALL.get(small(Field::Clock)? as usize)?,
            hz: self.get(Field::Hz),
            filtered: self.get(Field::Filtered) != 0,
        };
        let anchor = |cycles, ns| Anchor { cycles: self.get(cycles), unix_ns: self.get(ns) };
        let is_sound = origin.rank < origin.world_size
            && origin.world_size <= Identity::MAX_WORLD_SIZE
            && origin.hz > 0;
        is_sound.then_some(TraceFile {
            path: path.to_owned(),
            origin,
            state: *State::ALL.get(small(Field::State)? as usize)?,
            anchors: [
                anchor(Field::FirstCycles, Field::FirstUnixNs),
                anchor(Field::LastCycles, Field::LastUnixNs),
            ],
            event_bytes: self.get(Field::Written),
        })
    }
}

fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> Result<(), Cause> {
    file.read_exact_at(bytes, offset).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => invalid("it is cut short"),
        _ => error.into(),
    })
}

impl TraceFile {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let open = || {
            let header = Header::read(&files::open_plain(path)?.0)?;
            match (header.get(Field::Magic), header.get(Field::Version)) {
                (MAGIC, VERSION) => header.describe(path).ok_or(invalid("its header is damaged")),
                (MAGIC, other) => Err(invalid(format!("its version is {other}, not {VERSION}"))),
                _ => Err(invalid("it is not a trace of spc")),
            }
        };
        open().at(path)
    }

    pub fn events(&self) -> Result<Events<'_>, Error> {
        let (file, _) = files::open_plain(&self.path).at(&self.path)?;
        let (window, regions, previous) = Default::default();
        Ok(Events { of: self, file, window, at: 0, fetched: 0, regions, text_bytes: 0, previous })
    }
}

pub struct Events<'a> {
    of: &'a TraceFile,
    file: File,
    /// The last bytes that were fetched, and how many of them are decoded.
    window: Vec<u8>,
    at: usize,
    fetched: u64,
    regions: Vec<Region>,
    text_bytes: usize,
    previous: Previous,
}

impl Events<'_> {
    /// Those that are defined so far, which include that of every event so far.
    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    pub fn bytes_read(&self) -> u64 {
        self.fetched - (self.window.len() - self.at) as u64
    }

    /// The next event with its time in cycles, which never goes back. Nothing after an error is of use.
    #[inline]
    pub fn read(&mut self) -> Result<Option<(u64, Event)>, Error> {
        loop {
            while self.window.len() - self.at < MAX_EVENT_BYTES + MAX_NAME_BYTES
                && self.fetched < self.of.event_bytes
            {
                self.fetch().at(&self.of.path)?;
            }
            if self.at == self.window.len() {
                return Ok(None);
            }
            let start = self.bytes_read();
            match self.decode() {
                Some(Some(event)) => return Ok(Some((self.previous.time, event))),
                Some(None) => {}
                None => {
                    let cause = invalid(format!("its events are damaged from byte {start} on"));
                    return Err(cause).at(&self.of.path);
                }
            }
        }
    }

    /// Adds to the window, unless a running rank has flushed its buffer while that was being read.
    #[cold]
    fn fetch(&mut self) -> Result<(), Cause> {
        self.window.drain(..std::mem::take(&mut self.at));
        let flushed = Header::read(&self.file)?.get(Field::Flushed);
        let left = self.of.event_bytes - self.fetched;
        let (offset, len) = match self.fetched.checked_sub(flushed) {
            None => {
                let len = left.min(flushed - self.fetched).min(BUFFER_BYTES as u64);
                (EMPTY_BYTES as u64 + self.fetched, len)
            }
            Some(skip) if skip.saturating_add(left) <= BUFFER_BYTES as u64 => {
                (HEADER_BYTES as u64 + skip, left)
            }
            Some(_) => return Err(invalid("its header is damaged")),
        };
        let kept = self.window.len();
        self.window.resize(kept + len as usize, 0);
        read_at(&self.file, &mut self.window[kept..], offset)?;
        if self.fetched >= flushed && Header::read(&self.file)?.get(Field::Flushed) != flushed {
            self.window.truncate(kept);
        } else {
            self.fetched += len;
        }
        Ok(())
    }

    /// `Some(None)` for a definition, and `None` for nonsense.
    #[inline]
    fn decode(&mut self) -> Option<Option<Event>> {
        let kind = u8::try_from(self.number()?).ok()?;
        if matches!(kind, event::ENTER | event::LEAVE | event::RECEIVE | event::PAUSE) {
            let cycles = self.number()?;
            self.previous.time = self.previous.time.checked_add(cycles)?;
        }
        Some(Some(match kind {
            event::DEFINE => return self.define().map(|()| None),
            event::ENTER => Event::Enter(self.region()?),
            event::LEAVE => Event::Leave(self.region()?),
            event::SEND => Event::Send(self.message()?),
            event::RECEIVE => Event::Receive(self.message()?),
            event::POST => Event::Post(self.order()?),
            event::CANCEL => Event::Cancel(self.order()?),
            event::PAUSE => Event::Pause(self.small()?),
            event::COLLECTIVE => Event::Collective(Collective {
                communicator: self.communicator()?,
                sequence: self.number()?,
                rank: self.small()?,
                root: self.small()?.wrapping_sub(1),
                bytes_sent: self.number()?,
                bytes_received: self.number()?,
            }),
            _ => return None,
        }))
    }

    #[inline]
    fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = *self.window.get(self.at)?;
            self.at += 1;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    fn small(&mut self) -> Option<u32> {
        self.number()?.try_into().ok()
    }

    fn region(&mut self) -> Option<u32> {
        self.small().filter(|&region| (region as usize) < self.regions.len())
    }

    fn order(&mut self) -> Option<u64> {
        let zigzag = self.number()?;
        let step = (zigzag >> 1) ^ (zigzag & 1).wrapping_neg();
        self.previous.order = self.previous.order.wrapping_add(step);
        Some(self.previous.order)
    }

    fn communicator(&mut self) -> Option<u64> {
        self.previous.communicator ^= self.number()?;
        Some(self.previous.communicator)
    }

    fn message(&mut self) -> Option<Message> {
        let world_size = self.of.origin.world_size;
        Some(Message {
            order: self.order()?,
            communicator: self.communicator()?,
            peer: self.small().filter(|&peer| peer <= world_size)?.wrapping_sub(1),
            tag: self.small()?,
            bytes: self.number()?,
        })
    }

    #[cold]
    fn define(&mut self) -> Option<()> {
        let kind = *RegionKind::ALL.get(self.small()? as usize)?;
        let len = self.small().filter(|&len| len as usize <= MAX_NAME_BYTES)? as usize;
        let name = String::from_utf8_lossy(self.window.get(self.at..self.at + len)?).into_owned();
        self.at += len;
        self.text_bytes += len;
        (self.text_bytes <= MAX_TEXT_BYTES && self.regions.len() < event::MAX_REGIONS as usize)
            .then(|| self.regions.push(Region { kind, name }))
    }
}
