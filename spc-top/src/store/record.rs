//! The framing: a preamble, then records, each a header and a compressed list of items.
//!
//! ```text
//! preamble  magic[8] version:u32
//! header    kind:u16 parting:u16 packed:u32 plain:u32 time_unix_ns:u64 body_crc:u32 crc:u32
//! body      `packed` bytes of zstd frames, then zeros up to `plain / MAX_RATIO`
//! ```
//!
//! Integers are little-endian.

use anyhow::{Context, Result, bail, ensure};

use super::items::{self, Items};
use super::weight::MAX_MEMORY_RATIO;

pub const MAGIC: &[u8; 8] = b"\x89SPCREC\n";
const VERSION: u32 = 1;
pub const PREAMBLE_BYTES: usize = 12;
pub const HEADER_BYTES: usize = 28;

const MAX_PLAIN_BYTES: usize = 2 << 30;
/// A body that compresses better than this is padded, so that a small file cannot ask for much
/// memory.
const MAX_RATIO: u32 = 64;
/// Starts a frame of zstd's that decompresses to nothing.
const SKIPPABLE_MAGIC: u32 = 0x184d_2a50;
const ZSTD_LEVEL: i32 = 1;

pub fn preamble() -> Vec<u8> {
    [MAGIC.as_slice(), &VERSION.to_le_bytes()].concat()
}

pub fn check_preamble(bytes: &[u8]) -> Result<()> {
    let version = bytes.strip_prefix(MAGIC).and_then(|rest| rest.first_chunk());
    let version = u32::from_le_bytes(*version.context("it is not a recording")?);
    ensure!(version == VERSION, "it has format {version}, and this spc-top reads {VERSION}");
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Items that frames refer to, labelled with their type.
    Shared,
    /// A frame that stands alone, and is the base of the next. The items of every frame are
    /// ranks, labelled with the number of their identity.
    Key,
    /// A frame of differences from the base.
    Delta,
    /// A frame of differences from the base, which then becomes the base. Only in streams.
    Chained,
}

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub kind: Kind,
    /// Some rank of the frame before is not in this one.
    pub parting: bool,
    pub time_unix_ns: u64,
    packed_bytes: u32,
    plain_bytes: u32,
    body_crc: u32,
}

impl Header {
    pub fn parse(bytes: &[u8; HEADER_BYTES]) -> Result<Self> {
        let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|i| bytes[at + i]));
        ensure!(crc32fast::hash(&bytes[..24]) == word(24), "a record's header is damaged");
        let kind = match word(0) & 0xffff {
            0 => Kind::Shared,
            1 => Kind::Key,
            2 => Kind::Delta,
            3 => Kind::Chained,
            other => bail!("a record is of the unknown kind {other}"),
        };
        ensure!(word(4).max(word(8)) as usize <= MAX_PLAIN_BYTES, "a record is over 2 GiB");
        Ok(Self {
            kind,
            parting: word(0) >> 16 != 0,
            packed_bytes: word(4),
            plain_bytes: word(8),
            time_unix_ns: u64::from(word(12)) | u64::from(word(16)) << 32,
            body_crc: word(20),
        })
    }

    pub fn body_bytes(&self) -> usize {
        self.packed_bytes.max(self.plain_bytes / MAX_RATIO) as usize
    }

    /// Calls `each` with the label and the content of every item in this record's body.
    pub fn unpack(&self, body: &[u8], each: impl FnMut(u32, &[u8]) -> Result<()>) -> Result<()> {
        ensure!(crc32fast::hash(body) == self.body_crc, "its checksum is wrong");
        let packed = &body[..self.packed_bytes as usize];
        items::for_each(&zstd::bulk::decompress(packed, self.plain_bytes as usize)?, each)
    }
}

/// Appends a record to `out`.
pub fn pack(
    items: Items,
    kind: Kind,
    parting: bool,
    time_ns: u64,
    out: &mut Vec<u8>,
) -> Result<()> {
    let (mut body, mut plain_bytes) = (Vec::new(), 0);
    let least_bytes = items.memory_bytes.div_ceil(MAX_MEMORY_RATIO);
    let mut compressor = zstd::bulk::Compressor::new(ZSTD_LEVEL)?;
    for part in items.into_parts().filter(|part| !part.is_empty()) {
        plain_bytes += part.len();
        body.extend(compressor.compress(&part)?);
    }
    if let Some(missing @ 1..) = least_bytes.checked_sub(body.len()) {
        body.extend([SKIPPABLE_MAGIC, missing as u32].map(u32::to_le_bytes).as_flattened());
        body.resize(body.len() + missing, 0);
    }
    ensure!(plain_bytes.max(body.len()) <= MAX_PLAIN_BYTES, "one frame takes over 2 GiB");
    let (packed_bytes, plain_bytes) = (body.len() as u32, plain_bytes as u32);
    body.resize(packed_bytes.max(plain_bytes / MAX_RATIO) as usize, 0);
    let start = out.len();
    out.extend((kind as u16).to_le_bytes());
    out.extend(u16::from(parting).to_le_bytes());
    out.extend(packed_bytes.to_le_bytes());
    out.extend(plain_bytes.to_le_bytes());
    out.extend(time_ns.to_le_bytes());
    out.extend(crc32fast::hash(&body).to_le_bytes());
    out.extend(crc32fast::hash(&out[start..]).to_le_bytes());
    out.extend(body);
    Ok(())
}
