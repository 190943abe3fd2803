//! The final results that ranks save in `SPC_OUTPUT`.
//!
//! The ranks of one job on one node append to one file, so that a parallel file system sees few
//! files and no two nodes write to the same. A rank's record is one `write`:
//!
//! ```text
//! | "spc-rank" | length: u32 | CRC-32: u32 | LZ4 block, its size in front |
//!                                            descriptor's length: u32, descriptor, data file
//! ```
//!
//! Those numbers are little-endian. After a damaged record, a reader goes on at the next marker.

use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use crate::classic;
use crate::directory::{access, files};
use crate::error::{At, Cause, Error, invalid};
use crate::reader::{Cache, RankReader};
use crate::segment::Segment;
use crate::snapshot::{Identity, Rank};

const PREFIX: &str = "spc_final.";
const MARKER: &[u8] = b"spc-rank";
const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_RECORD_BYTES: usize = 16 << 20;

/// Whether a file in a results directory has the name of such a file.
pub fn is_results_file(name: &str) -> bool {
    name.starts_with(PREFIX)
}

/// Saves a rank's descriptor and [compacted](crate::segment::Segment::compact) data.
pub fn append(dir: &Path, identity: &Identity, xml: &str, data: &[u64]) -> Result<(), Error> {
    let xml_len = (xml.len() as u32).to_le_bytes();
    let body = [&xml_len, xml.as_bytes(), bytemuck::cast_slice(data)].concat();
    let body = lz4_flex::compress_prepend_size(&body);
    let (len, checksum) = (body.len() as u32, crc32fast::hash(&body));
    let record = [MARKER, &len.to_le_bytes(), &checksum.to_le_bytes(), &body].concat();

    let job = crc32fast::hash(identity.job_key.as_bytes());
    let path = dir.join(format!("{PREFIX}{}.{}.{job:08x}", identity.host, identity.tag));
    let write = || -> Result<(), Cause> {
        access::create_dir_all(dir)?;
        let mut file = access::append(&path)?;
        crate::writer::check_size_limit(file.metadata()?.len() + record.len() as u64)?;
        Ok(file.write_all(&record)?)
    };
    write().at(&path)
}

/// Tells whether compacted data is worth saving again. The header is left out, since its clock
/// and CPU times always move.
pub fn digest(data: &[u64]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(bytemuck::cast_slice(&data[..classic::WORDS]));
    hasher.update(bytemuck::cast_slice(&data[Segment::DIRECTORY_OFFSET / 8..]));
    hasher.finalize()
}

/// The contents of one results file.
#[derive(Debug, Default)]
pub struct Results {
    /// A rank may appear twice: as `MPI_Finalize` returned, and as it exited.
    pub ranks: Vec<Arc<Rank>>,
    /// Set if a part of the file was cut short or damaged.
    pub warning: Option<Error>,
}

pub fn read(path: &Path) -> Result<Results, Error> {
    read_with(path, &mut Cache::default())
}

/// With a cache that serves many files.
pub fn read_with(path: &Path, cache: &mut Cache) -> Result<Results, Error> {
    let (file, metadata) = files::open_plain(path).at(path)?;
    if metadata.len() > MAX_FILE_BYTES {
        return Err(invalid("it is larger than the 1 GiB that a results file may be")).at(path);
    }
    // Under a limit on memory, one large file must not cost the others.
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(metadata.len() as usize).map_err(io::Error::from).at(path)?;
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).at(path)?;

    let mut results = Results::default();
    let mut rest = bytes.as_slice();
    // Each damaged record costs a checksum over what follows it, so their number is bounded.
    let mut damaged = 0;
    while !rest.is_empty() && damaged < 256 {
        match next_record(rest, metadata.uid(), cache) {
            Ok((rank, after)) => {
                results.ranks.push(Arc::new(rank));
                rest = after;
            }
            Err(cause) => {
                damaged += 1;
                results.warning.get_or_insert(Error { path: path.to_owned(), cause });
                let next = memchr::memmem::find(&rest[1..], MARKER);
                rest = next.map_or(&[], |next| &rest[1 + next..]);
            }
        }
    }
    Ok(results)
}

fn next_record<'a>(
    bytes: &'a [u8],
    uid: u32,
    cache: &mut Cache,
) -> Result<(Rank, &'a [u8]), Cause> {
    fn number(bytes: &[u8]) -> Option<(usize, &[u8])> {
        let (number, rest) = bytes.split_first_chunk()?;
        Some((u32::from_le_bytes(*number) as usize, rest))
    }
    let unpack = || {
        let (len, rest) = number(bytes.strip_prefix(MARKER)?)?;
        let (checksum, rest) = number(rest)?;
        let (body, rest) = rest.split_at_checked(len).filter(|_| len <= MAX_RECORD_BYTES)?;
        let whole =
            crc32fast::hash(body) as usize == checksum && number(body)?.0 <= MAX_RECORD_BYTES;
        Some((lz4_flex::decompress_size_prepended(whole.then_some(body)?).ok()?, rest))
    };
    let damaged = || invalid("a rank's results are cut short or damaged, and were left out");
    let (body, rest) = unpack().ok_or_else(damaged)?;
    let (xml, data) =
        number(&body).and_then(|(len, rest)| rest.split_at_checked(len)).ok_or_else(damaged)?;
    Ok((RankReader::read_saved(xml, data, uid, cache)?, rest))
}
