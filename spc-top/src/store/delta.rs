//! The difference of two MessagePack values, which is itself one.
//!
//! It has the shape of the newer value. An unsigned integer at a place where the base has one too
//! is replaced by the zigzag code of their difference. Counters that stand still become zeros and
//! the rest become short, and nothing here needs to know the fields of a rank.

use anyhow::{Context, Result};

use super::token::{Token, token};

const MAX_DEPTH: u32 = 32;

pub fn subtract(value: &[u8], base: &[u8]) -> Result<Vec<u8>> {
    combine(value, base, |new, old| {
        let difference = new.wrapping_sub(old) as i64;
        ((difference << 1) ^ (difference >> 63)) as u64
    })
}

pub fn add(difference: &[u8], base: &[u8]) -> Result<Vec<u8>> {
    combine(difference, base, |code, old| old.wrapping_add((code >> 1) ^ (code & 1).wrapping_neg()))
}

fn combine(mut value: &[u8], mut base: &[u8], op: impl Fn(u64, u64) -> u64) -> Result<Vec<u8>> {
    let mut out = Vec::with_capacity(value.len().max(base.len()));
    walk(&mut value, &mut base, &mut out, &op, 0).context("a rank is not valid MessagePack")?;
    Ok(out)
}

/// Takes one value from `value` and, unless it is empty, one from `base`.
fn walk(
    value: &mut &[u8],
    base: &mut &[u8],
    out: &mut Vec<u8>,
    op: &impl Fn(u64, u64) -> u64,
    depth: u32,
) -> Option<()> {
    let start = *value;
    let new = token(value).filter(|_| depth < MAX_DEPTH)?;
    let old = token(base).unwrap_or(Token::Other);
    if let (Token::Unsigned(new), Token::Unsigned(old)) = (new, old) {
        return rmp::encode::write_uint(out, op(new, old)).ok().map(drop);
    }
    out.extend_from_slice(&start[..start.len() - value.len()]);
    for index in 0..new.children() {
        let mut absent: &[u8] = &[];
        let base = if index < old.children() { &mut *base } else { &mut absent };
        walk(value, base, out, op, depth + 1)?;
    }
    let mut unmatched = old.children().saturating_sub(new.children());
    while unmatched > 0 {
        unmatched = unmatched - 1 + token(base)?.children();
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::store::tests::seeded;

    type Value = Vec<(Option<u64>, i64, String, Vec<u16>, Result<f64, Vec<u64>>)>;

    proptest! {
        #![proptest_config(seeded(32))]

        #[test]
        fn adding_undoes_subtracting(new: Value, old: Value) {
            let (new, old) = (rmp_serde::to_vec(&new).unwrap(), rmp_serde::to_vec(&old).unwrap());
            prop_assert_eq!(add(&subtract(&new, &old).unwrap(), &old).unwrap(), new);
        }
    }

    #[test]
    fn large_counters_that_move_a_little_take_a_byte_each() {
        let old = rmp_serde::to_vec(&[1u64 << 40, 1 << 50, 9]).unwrap();
        let new = rmp_serde::to_vec(&[1u64 << 40, (1 << 50) + 3, 8]).unwrap();
        assert_eq!(subtract(&new, &old).unwrap(), [0x93, 0, 6, 1]);
    }

    #[test]
    fn endless_nesting_and_false_lengths_are_refused() {
        assert!(add(&[0x91; 100_000], &[]).is_err());
        assert!(add(&[0xdd, 0xff, 0xff, 0xff, 0xff], &[]).is_err());
    }
}
