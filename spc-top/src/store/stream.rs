//! A recording that passes through a pipe. Nobody seeks in it, so each frame builds on the last.

use std::sync::Arc;

use anyhow::Result;
use spc_layout::snapshot::{Detail, Rank};

use super::decoder::Decoder;
use super::encoder::Encoder;
use super::record::{self, HEADER_BYTES, Header, Kind, PREAMBLE_BYTES};

#[derive(Default)]
pub struct StreamWriter {
    encoder: Encoder,
    started: bool,
}

impl StreamWriter {
    pub fn frame(&mut self, time_unix_ns: u64, ranks: &[Arc<Rank>]) -> Result<Vec<u8>> {
        let mut bytes = if self.started { Vec::new() } else { record::preamble() };
        self.started = true;
        bytes.extend(self.encoder.encode(Kind::Chained, time_unix_ns, ranks)?);
        Ok(bytes)
    }
}

#[derive(Default)]
pub struct StreamReader {
    decoder: Decoder,
    unread: Vec<u8>,
    started: bool,
}

impl StreamReader {
    /// Takes the next bytes, and gives the newest frame that they complete.
    pub fn push(&mut self, bytes: &[u8]) -> Result<Option<Vec<Arc<Rank>>>> {
        self.unread.extend_from_slice(bytes);
        if !self.started && self.unread.len() >= PREAMBLE_BYTES {
            record::check_preamble(self.unread.drain(..PREAMBLE_BYTES).as_slice())?;
            self.started = true;
        }
        let mut newest = None;
        while let Some((header, rest)) = self.unread.split_first_chunk() {
            let header = Header::parse(header)?;
            let Some(body) = rest.get(..header.body_bytes()) else { break };
            match header.kind {
                Kind::Shared => self.decoder.add_shared(&header, body)?,
                _ => newest = Some(self.decoder.frame(&header, body, Detail::Tables)?),
            }
            self.unread.drain(..HEADER_BYTES + header.body_bytes());
        }
        if newest.is_some() {
            // A viewer has a reader for every node.
            self.unread.shrink_to_fit();
        }
        Ok(newest)
    }
}
