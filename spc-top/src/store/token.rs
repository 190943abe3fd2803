//! Steps through MessagePack without building values.

use rmp::Marker;

#[derive(Clone, Copy)]
pub enum Token {
    Unsigned(u64),
    /// An array or a map, whose children follow.
    Parent(u64),
    Other,
}

impl Token {
    pub fn children(self) -> u64 {
        if let Token::Parent(children) = self { children } else { 0 }
    }
}

#[inline(always)]
pub fn token(rest: &mut &[u8]) -> Option<Token> {
    let marker = *rest.split_off_first()?;
    // Most are of this kind, and a branch is predicted better than the jump below.
    if marker < 0x80 {
        return Some(Token::Unsigned(marker.into()));
    }
    let text_bytes = match Marker::from_u8(marker) {
        Marker::U8 => return number::<1>(rest).map(Token::Unsigned),
        Marker::U16 => return number::<2>(rest).map(Token::Unsigned),
        Marker::U32 => return number::<4>(rest).map(Token::Unsigned),
        Marker::U64 => return number::<8>(rest).map(Token::Unsigned),
        Marker::FixArray(length) => return Some(Token::Parent(length.into())),
        Marker::Array16 => return number::<2>(rest).map(Token::Parent),
        Marker::Array32 => return number::<4>(rest).map(Token::Parent),
        Marker::FixMap(pairs) => return Some(Token::Parent(2 * u64::from(pairs))),
        Marker::Map16 => return number::<2>(rest).map(|pairs| Token::Parent(2 * pairs)),
        Marker::Map32 => return number::<4>(rest).map(|pairs| Token::Parent(2 * pairs)),
        Marker::Null | Marker::True | Marker::False | Marker::FixNeg(_) => 0,
        Marker::I8 => 1,
        Marker::I16 => 2,
        Marker::I32 | Marker::F32 => 4,
        Marker::I64 | Marker::F64 => 8,
        Marker::FixStr(length) => length.into(),
        Marker::Str8 | Marker::Bin8 => number::<1>(rest)?,
        Marker::Str16 | Marker::Bin16 => number::<2>(rest)?,
        Marker::Str32 | Marker::Bin32 => number::<4>(rest)?,
        _ => return None,
    };
    rest.split_off(..text_bytes as usize).map(|_| Token::Other)
}

/// Most runs of tokens are one marker, which is not worth a call of `memcpy`.
#[inline(always)]
pub fn put_run(out: &mut Vec<u8>, run: &[u8]) {
    match *run {
        [marker] => out.push(marker),
        _ => out.extend_from_slice(run),
    }
}

/// In its shortest form. Unlike `rmp`'s, this is inlined.
#[inline(always)]
pub fn put_unsigned(out: &mut Vec<u8>, value: u64) {
    let [a, b, c, d, e, f, g, h] = value.to_be_bytes();
    match value {
        0..0x80 => out.push(h),
        0x80..0x100 => out.extend([Marker::U8.to_u8(), h]),
        0x100..0x1_0000 => out.extend([Marker::U16.to_u8(), g, h]),
        0x1_0000..0x1_0000_0000 => out.extend([Marker::U32.to_u8(), e, f, g, h]),
        _ => out.extend([Marker::U64.to_u8(), a, b, c, d, e, f, g, h]),
    }
}

#[inline(always)]
fn number<const BYTES: usize>(rest: &mut &[u8]) -> Option<u64> {
    let (bytes, tail) = rest.split_first_chunk::<BYTES>()?;
    *rest = tail;
    Some(bytes.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
}
