//! Turns a rank's files into a [`Rank`].
//!
//! It reads with `pread` and trusts nothing in the files: one that is cut short, damaged or
//! changing gives an error, never a signal, a hang or a large allocation.

mod application;
mod counters;
mod data;
mod decode;
mod tables;
mod texts;
mod threads;

use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::counters::{Catalogs, CounterReader};
use self::data::Data;
use self::decode::{Decoder, Liveness};
use crate::clock::{self, Frequency};
use crate::descriptor::{self, Descriptor, Parser};
use crate::directory::{files, names};
use crate::error::{At, Cause, Error, invalid};
use crate::pool::Pool;
use crate::snapshot::{Detail, Identity, Module, Rank, State};

/// What the ranks of a job have in common, kept so that it is parsed and stored once.
#[derive(Debug, Default)]
pub struct Cache {
    parser: Parser,
    catalogs: Catalogs,
    names: Pool<str>,
    modules: Pool<Module>,
    xml: Vec<u8>,
}

/// Reads one rank, any number of times.
#[derive(Debug)]
pub struct RankReader {
    /// Each with its inode.
    descriptor_file: (PathBuf, u64),
    data_file: (PathBuf, u64),
    descriptor: Descriptor,
    uid: u32,
    /// Closed once the rank has ended.
    file: Option<File>,
    counters: CounterReader,
    decoder: Decoder,
}

impl RankReader {
    pub fn open(descriptor: &Path) -> Result<Self, Error> {
        Self::open_with(descriptor, &mut Cache::default())
    }

    pub fn open_with(path: &Path, cache: &mut Cache) -> Result<Self, Error> {
        let (descriptor, metadata) = read_descriptor(path, cache)?;
        // Our data file lies beside its descriptor, wherever the directory is mounted or copied.
        let data_path = match descriptor.instance {
            Some(instance) => path.with_file_name(names::data(instance)),
            None => path.with_file_name("").join(&descriptor.data_file),
        };
        let (file, data_metadata) = files::open_plain(&data_path).at(&data_path)?;
        if data_metadata.uid() != metadata.uid() {
            return Err(invalid("its data file belongs to another user")).at(path);
        }
        Ok(Self {
            descriptor_file: (path.to_owned(), metadata.ino()),
            data_file: (data_path, data_metadata.ino()),
            counters: CounterReader::new(descriptor.counters.clone()),
            decoder: Decoder::new(descriptor.instance.unwrap_or(0), metadata.uid()),
            descriptor,
            uid: metadata.uid(),
            file: Some(file),
        })
    }

    pub fn read(&mut self) -> Result<Rank, Error> {
        self.read_with(&mut Cache::default(), Detail::Tables)
    }

    pub fn read_with(&mut self, cache: &mut Cache, detail: Detail) -> Result<Rank, Error> {
        let rank = self.try_read(cache, detail).at(&self.descriptor_file.0)?;
        if matches!(rank.state, State::Finished | State::Dead) {
            self.file = None;
        }
        Ok(rank)
    }

    fn try_read(&mut self, cache: &mut Cache, detail: Detail) -> Result<Rank, Cause> {
        let file = match &mut self.file {
            Some(file) => &*file,
            closed => closed.insert(files::open_plain(&self.data_file.0)?.0),
        };
        let data = Data::File(file);
        if self.descriptor.instance.is_none() {
            let frequency = Frequency::from_hz(self.descriptor.freq_mhz * 1_000_000);
            let metadata = file.metadata()?;
            let words = data.words(0, metadata.len().min(1 << 20) as usize / 8)?;
            return Ok(Rank {
                identity: Arc::new(self.open_mpi_identity(&metadata)?),
                state: State::Unknown,
                taken_unix_ns: clock::unix_ns(),
                counters: self.counters.read(&words, frequency, &mut cache.catalogs)?,
                ..Rank::default()
            });
        }
        // Asked first: what is read after the lock was found free is final.
        let liveness = if files::has_writer(file)? { Liveness::Running } else { Liveness::Ended };
        let mut reading = self.decoder.capture(data, liveness, detail)?;
        if self.decoder.descriptor_changed(&reading)
            && let Ok((newer, _)) = read_descriptor(&self.descriptor_file.0, cache)
            && newer.instance == self.descriptor.instance
        {
            self.counters = CounterReader::new(newer.counters);
            // It may list counters that are newer than the reading.
            reading = self.decoder.capture(data, liveness, detail)?;
        }
        self.decoder.decode(data, reading, &mut self.counters, cache)
    }

    fn open_mpi_identity(&self, data: &Metadata) -> Result<Identity, Cause> {
        let name = self.descriptor_file.0.file_name().unwrap_or_default().to_string_lossy();
        let (host, tag, rank) = names::parse_descriptor(&name)
            .ok_or_else(|| invalid("its name is not spc_data.<host>.<tag>.<rank>.xml"))?;
        let created = data.created().ok();
        let started = created.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        Ok(Identity {
            job_key: format!("open-mpi-{tag}"),
            tag: tag.to_owned(),
            host: host.to_owned(),
            rank,
            uid: self.uid,
            instance: self.data_file.1,
            started_unix_ns: started.map_or(0, |since| since.as_nanos() as u64),
            ..Identity::default()
        })
    }

    /// Reads the copy that a rank saved of its files.
    pub fn read_saved(xml: &[u8], data: &[u8], uid: u32, cache: &mut Cache) -> Result<Rank, Cause> {
        let descriptor = parse(&mut cache.parser, xml)?;
        let mut decoder = Decoder::new(descriptor.instance.unwrap_or(0), uid);
        let reading = decoder.capture(Data::Image(data), Liveness::Saved, Detail::Tables)?;
        let mut counters = CounterReader::new(descriptor.counters);
        decoder.decode(Data::Image(data), reading, &mut counters, cache)
    }

    /// Equal for two readers of one process.
    pub(crate) fn key(&self) -> (u64, u64) {
        (self.data_file.1, self.descriptor.instance.unwrap_or(0))
    }

    /// Takes on the new name and contents of this process's descriptor.
    pub(crate) fn follow(&mut self, newer: RankReader) {
        self.descriptor_file = newer.descriptor_file;
        self.descriptor = newer.descriptor;
        self.counters = newer.counters;
    }

    pub(crate) fn remove_files(&self) -> Result<(), Error> {
        let files = [&self.descriptor_file, &self.data_file];
        files.into_iter().try_for_each(|(path, inode)| files::remove_same(path, *inode).at(path))
    }
}

pub(crate) fn read_descriptor(
    path: &Path,
    cache: &mut Cache,
) -> Result<(Descriptor, Metadata), Error> {
    let (mut file, metadata) = files::open_plain(path).at(path)?;
    if metadata.len() > descriptor::MAX_BYTES {
        return Err(invalid("it is larger than the 2 MiB that a descriptor may be")).at(path);
    }
    cache.xml.resize(metadata.len() as usize, 0);
    file.read_exact(&mut cache.xml).at(path)?;
    Ok((parse(&mut cache.parser, &cache.xml).at(path)?, metadata))
}

fn parse(parser: &mut Parser, xml: &[u8]) -> Result<Descriptor, Cause> {
    parser.parse(std::str::from_utf8(xml).map_err(|_| invalid("it is not UTF-8 text"))?)
}
