//! Random access to the frames of a recording.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use spc_layout::snapshot::{Detail, Rank};

use super::decoder::Decoder;
use super::record::{self, HEADER_BYTES, Header, Kind, MAGIC, PREAMBLE_BYTES};
use super::weight::{Budget, Weight};
use crate::text::counted;

pub fn is_recording(path: &Path) -> bool {
    let mut magic = [0; MAGIC.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *MAGIC
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub header: Header,
    offset: u64,
}

impl Entry {
    /// Where the record is in the file.
    pub fn span(&self) -> Range<u64> {
        self.offset..self.offset + (HEADER_BYTES + self.header.body_bytes()) as u64
    }
}

pub struct Recording {
    path: PathBuf,
    file: File,
    decoder: Decoder,
    pub(super) shared: Vec<Entry>,
    pub(super) frames: Vec<Entry>,
    /// The frame that the decoder has as its base.
    base: Option<usize>,
    /// The end of the last whole record.
    pub(super) whole_bytes: u64,
    pub(super) is_cut: bool,
    pub(super) damage: Option<String>,
}

impl Recording {
    /// Reads the headers and the shared items, and no frame.
    pub fn open(path: &Path) -> Result<Self> {
        let context = || format!("cannot read {}", path.display());
        let mut recording = Self {
            path: path.to_owned(),
            file: File::open(path).with_context(context)?,
            decoder: Decoder::default(),
            shared: Vec::new(),
            frames: Vec::new(),
            base: None,
            whole_bytes: PREAMBLE_BYTES as u64,
            is_cut: false,
            damage: None,
        };
        let mut preamble = Vec::new();
        (&recording.file).take(PREAMBLE_BYTES as u64).read_to_end(&mut preamble)?;
        record::check_preamble(&preamble).with_context(context)?;
        recording.damage = recording.scan().err().map(|error| format!("{error:#}"));
        Ok(recording)
    }

    fn scan(&mut self) -> Result<()> {
        let size_bytes = self.file.metadata()?.len();
        self.decoder.file_bytes = size_bytes as usize;
        let mut input = BufReader::with_capacity(64 << 10, &self.file);
        input.seek(std::io::SeekFrom::Start(self.whole_bytes))?;
        while self.whole_bytes + HEADER_BYTES as u64 <= size_bytes {
            let mut bytes = [0; HEADER_BYTES];
            input.read_exact(&mut bytes)?;
            let entry = Entry { header: Header::parse(&bytes)?, offset: self.whole_bytes };
            if entry.span().end > size_bytes {
                break;
            }
            ensure!(entry.header.kind != Kind::Chained, "it is a node's stream, not a file");
            if entry.header.kind == Kind::Shared {
                self.decoder.add_shared(&entry.header, &self.read(&entry)?[HEADER_BYTES..])?;
                self.shared.push(entry);
            } else {
                self.frames.push(entry);
            }
            input.seek_relative(entry.header.body_bytes() as i64)?;
            self.whole_bytes = entry.span().end;
        }
        self.is_cut = self.whole_bytes < size_bytes;
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.frames.len()
    }

    pub fn time_unix_ns(&self, index: usize) -> u64 {
        self.frames[index].header.time_unix_ns
    }

    pub fn frame(&mut self, index: usize) -> Result<Vec<Arc<Rank>>> {
        self.frame_to(index, Detail::Tables)
    }

    fn frame_to(&mut self, index: usize, detail: Detail) -> Result<Vec<Arc<Rank>>> {
        let frame = self.decode(index, detail);
        frame.with_context(|| format!("cannot read frame {} of {}", index + 1, self.path.display()))
    }

    fn decode(&mut self, index: usize, detail: Detail) -> Result<Vec<Arc<Rank>>> {
        let key = self.key_of(index).context("it has no key frame")?;
        if key != index && self.base != Some(key) {
            self.base = None;
            let entry = &self.frames[key];
            self.decoder.set_base(&entry.header, &self.read(entry)?[HEADER_BYTES..])?;
            self.base = Some(key);
        }
        let entry = &self.frames[index];
        self.decoder.frame(&entry.header, &self.read(entry)?[HEADER_BYTES..], detail)
    }

    fn key_of(&self, index: usize) -> Option<usize> {
        self.frames[..=index].iter().rposition(|entry| entry.header.kind == Kind::Key)
    }

    /// Readings among which is the last of every rank, also of those that left before the end.
    /// Damaged frames at the end are dropped from the recording.
    pub fn last_readings(&mut self, detail: Detail, warnings: &mut Vec<String>) -> Vec<Arc<Rank>> {
        /// Beyond these the file is not worth the time that each try takes.
        const MAX_DAMAGED_FRAMES: usize = 256;

        let mut ranks = Vec::new();
        let mut dropped = 0;
        while let Some(last) = self.len().checked_sub(1) {
            match self.decode(last, detail) {
                Ok(frame) => {
                    ranks = frame;
                    break;
                }
                Err(error) => self.damage = Some(format!("{error:#}")),
            }
            dropped += 1;
            self.frames.truncate(if dropped < MAX_DAMAGED_FRAMES { last } else { 0 });
        }
        let (path, frames) = (self.path.display(), self.len());
        if let Some(damage) = &self.damage {
            warnings
                .push(format!("{path} is unreadable after {}: {damage}", counted(frames, "frame")));
        } else if self.is_cut {
            warnings.push(format!("{path} was cut short after {}", counted(frames, "whole frame")));
        }
        self.add_parted(&mut ranks, detail, warnings);
        ranks
    }

    /// Adds the last readings of the ranks that left before the end.
    fn add_parted(
        &mut self,
        ranks: &mut Vec<Arc<Rank>>,
        detail: Detail,
        warnings: &mut Vec<String>,
    ) {
        let mut known: HashSet<_> = ranks.iter().map(|rank| Arc::as_ptr(&rank.identity)).collect();
        let mut budget = Budget::for_input(self.decoder.file_bytes);
        for index in (1..self.len()).rev() {
            if !self.frames[index].header.parting {
                continue;
            }
            let frame = self.frame_to(index - 1, detail);
            let frame =
                frame.map_err(|error| warnings.push(format!("{error:#}"))).unwrap_or_default();
            for rank in frame.into_iter().filter(|rank| known.insert(Arc::as_ptr(&rank.identity))) {
                if let Err(error) = budget.spend(rank.bytes(&[])) {
                    let path = self.path.display();
                    return warnings.push(format!("{path}: earlier jobs are left out: {error}"));
                }
                ranks.push(rank);
            }
        }
    }

    pub(super) fn shared_items(&self) -> u32 {
        self.decoder.shared_items()
    }

    /// A whole record, header and body.
    pub(super) fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        let mut bytes = vec![0; HEADER_BYTES + entry.header.body_bytes()];
        self.file.read_exact_at(&mut bytes, entry.offset)?;
        Ok(bytes)
    }
}
