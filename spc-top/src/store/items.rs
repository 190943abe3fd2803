//! The unpacked body of a record: labelled MessagePack values, laid out to compress well.
//!
//! ```text
//! body  plane_length:u32[8] plane[8] item…
//! item  label:u32 length:u32 MessagePack, less the bytes that follow the markers of unsigned integers
//! ```
//!
//! Plane `k` has the `k`-th least significant of those bytes. What remains is nearly the same for
//! all ranks, and each plane is either noise or nearly constant.

use anyhow::{Context, Result, ensure};
use rmp::Marker;

use super::token::{put_run, token};

const MAX_ITEM_BYTES: usize = 4 << 20;
const PLANES: usize = 8;

#[derive(Default)]
pub struct Items {
    planes: [Vec<u8>; PLANES],
    rest: Vec<u8>,
    /// The [weight](super::weight) of all.
    pub memory_bytes: usize,
}

impl Items {
    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn push(&mut self, label: u32, mut content: &[u8]) -> Result<()> {
        ensure!(content.len() <= MAX_ITEM_BYTES, "one rank takes over 4 MiB");
        self.rest.extend(label.to_le_bytes());
        self.rest.extend([0; 4]);
        let start = self.rest.len();
        while !content.is_empty() {
            let (run, width) = take_run(&mut content).context("bad MessagePack")?;
            put_run(&mut self.rest, run);
            let number = content.split_off(..width).context("bad MessagePack")?;
            self.planes
                .iter_mut()
                .zip(number.iter().rev())
                .for_each(|(plane, &byte)| plane.push(byte));
        }
        let length = (self.rest.len() - start) as u32;
        self.rest[start - 4..start].copy_from_slice(&length.to_le_bytes());
        Ok(())
    }

    /// The body, in the parts that are best compressed each on its own.
    pub fn into_parts(self) -> impl Iterator<Item = Vec<u8>> {
        let lengths = self.planes.iter().flat_map(|plane| (plane.len() as u32).to_le_bytes());
        [lengths.collect()].into_iter().chain(self.planes).chain([self.rest])
    }
}

/// Calls `each` with the label and the content of every item.
pub fn for_each(mut body: &[u8], mut each: impl FnMut(u32, &[u8]) -> Result<()>) -> Result<()> {
    let mut planes = take_planes(&mut body).context("a plane has a wrong length")?;
    let mut content = Vec::new();
    while !body.is_empty() {
        let label =
            take_item(&mut body, &mut planes, &mut content).context("an item is malformed")?;
        each(label, &content)?;
    }
    Ok(())
}

fn take_planes<'a>(body: &mut &'a [u8]) -> Option<[&'a [u8]; PLANES]> {
    let mut lengths = body.split_off(..4 * PLANES)?;
    let mut planes = [[].as_slice(); PLANES];
    for plane in &mut planes {
        *plane = body.split_off(..take_u32(&mut lengths)? as usize)?;
    }
    Some(planes)
}

fn take_item(body: &mut &[u8], planes: &mut [&[u8]; PLANES], content: &mut Vec<u8>) -> Option<u32> {
    let label = take_u32(body)?;
    let length = take_u32(body).filter(|&length| length as usize <= MAX_ITEM_BYTES)?;
    let mut rest = body.split_off(..length as usize)?;
    content.clear();
    while !rest.is_empty() {
        let (run, width) = take_run(&mut rest)?;
        put_run(content, run);
        for plane in planes[..width].iter_mut().rev() {
            content.push(*plane.split_off_first()?);
        }
    }
    Some(label)
}

fn take_u32(rest: &mut &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?))
}

/// Takes everything up to and with the next marker of an unsigned integer, and gives its width.
#[inline(always)]
fn take_run<'a>(rest: &mut &'a [u8]) -> Option<(&'a [u8], usize)> {
    let start = *rest;
    while let Some(&byte) = rest.first() {
        let width = match Marker::from_u8(byte) {
            Marker::U8 => 1,
            Marker::U16 => 2,
            Marker::U32 => 4,
            Marker::U64 => 8,
            _ => {
                token(rest)?;
                continue;
            }
        };
        *rest = &rest[1..];
        return Some((&start[..start.len() - rest.len()], width));
    }
    Some((start, 0))
}
