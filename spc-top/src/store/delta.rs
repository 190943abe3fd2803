//! The difference of two MessagePack values, which is itself one.
//!
//! It has the shape of the newer value. An unsigned integer at a place where the base has one too
//! is replaced by the zigzag code of their difference. Counters that stand still become zeros and
//! the rest become short, and nothing here needs to know the fields of a rank.

use anyhow::{Context, Result};

use super::token::{Token, put_run, put_unsigned, token};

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

fn combine(value: &[u8], base: &[u8], op: impl Fn(u64, u64) -> u64) -> Result<Vec<u8>> {
    let mut out = Vec::with_capacity(value.len().max(base.len()) + 64);
    let whole = walk((value, 1), (base, u64::from(!base.is_empty())), &mut out, &op, 0);
    whole.context("a rank is not valid MessagePack")?;
    Ok(out)
}

/// Takes so many values from each side, and returns what follows them.
fn walk<'a>(
    (mut value, count): (&'a [u8], u64),
    (mut base, mut base_count): (&'a [u8], u64),
    out: &mut Vec<u8>,
    op: &impl Fn(u64, u64) -> u64,
    depth: u32,
) -> Option<(&'a [u8], &'a [u8])> {
    if depth == MAX_DEPTH {
        return None;
    }
    for _ in 0..count {
        let start = value;
        let new = token(&mut value)?;
        let old = if base_count > 0 { token(&mut base)? } else { Token::Other };
        base_count = base_count.saturating_sub(1);
        if let (Token::Unsigned(new), Token::Unsigned(old)) = (new, old) {
            put_unsigned(out, op(new, old));
            continue;
        }
        put_run(out, &start[..start.len() - value.len()]);
        if new.children() > 0 || old.children() > 0 {
            let (new, old) = ((value, new.children()), (base, old.children()));
            (value, base) = walk(new, old, out, op, depth + 1)?;
        }
    }
    while base_count > 0 {
        base_count = base_count - 1 + token(&mut base)?.children();
    }
    Some((value, base))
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
