//! The sections of the process, found by name without a lock, and the rows that they are given.

use std::sync::atomic::AtomicU8;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use spc_layout::records::{NONE, SectionRow};
use spc_layout::snapshot::Function;
use spc_layout::word::Text;

use crate::record::{SEGMENT, events};

pub struct Section {
    pub name: Box<[u8]>,
    pub index: usize,
    pub text: Text,
    /// What PMlib's interface has been told of it.
    pub properties: AtomicU8,
    /// The index of the row for the threads that have none of their own.
    shared_row: OnceLock<usize>,
}

const MAX_NAME_BYTES: usize = 255;
/// The rest of the text table is for built-in names.
const TEXT_BYTES: usize = 14 << 10;
/// Over three times the sections that there can be.
const SLOTS: usize = 2048;

static TABLE: [OnceLock<&Section>; SLOTS] = [const { OnceLock::new() }; SLOTS];

struct Registry {
    count: usize,
    text_bytes: usize,
    /// A row is held back for each section that has no shared one yet.
    reserved_rows: usize,
    /// Takes the sections that find no room.
    others: Option<&'static Section>,
}

fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> =
        Mutex::new(Registry { count: 0, text_bytes: 0, reserved_rows: 0, others: None });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Reads whole words, of which the last overlaps the one before.
#[inline(always)]
fn hash(name: &[u8]) -> usize {
    let mix =
        |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let Some(last) = name.last_chunk() else { return (mix(0, short_word(name)) >> 40) as usize };
    let mut hash = 0;
    for word in name[..name.len() - 1].as_chunks().0 {
        hash = mix(hash, u64::from_ne_bytes(*word));
    }
    (mix(hash, u64::from_ne_bytes(*last)) >> 40) as usize
}

/// All the bytes of a name that has fewer than eight.
#[inline(always)]
fn short_word(name: &[u8]) -> u64 {
    match (name.first_chunk(), name.last_chunk()) {
        (Some(&first), Some(&last)) => {
            u64::from(u32::from_ne_bytes(first)) << 32 | u64::from(u32::from_ne_bytes(last))
        }
        _ => name.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// The slot that holds the name, or else the empty one that would.
#[inline(always)]
fn slot(name: &[u8]) -> &'static OnceLock<&'static Section> {
    let mut index = hash(name);
    while TABLE[index % SLOTS].get().is_some_and(|section| !section.is_named(name)) {
        index += 1;
    }
    &TABLE[index % SLOTS]
}

impl Section {
    #[inline(always)]
    pub fn find(name: &[u8]) -> Option<&'static Self> {
        let mut index = hash(name);
        loop {
            let section = *TABLE[index % SLOTS].get()?;
            if section.is_named(name) {
                return Some(section);
            }
            index += 1;
        }
    }

    /// Most names are short enough to compare without a call.
    #[inline(always)]
    pub fn is_named(&self, name: &[u8]) -> bool {
        let own = &*self.name;
        own.len() == name.len()
            && match name.len() {
                0..8 => short_word(own) == short_word(name),
                8..=16 => {
                    own.first_chunk::<8>() == name.first_chunk()
                        && own.last_chunk::<8>() == name.last_chunk()
                }
                _ => own == name,
            }
    }

    pub fn find_or_add(name: &[u8]) -> Option<&'static Self> {
        if name.is_empty() || name.len() > MAX_NAME_BYTES {
            warn_once!("a section is ignored: its name must have 1 to {MAX_NAME_BYTES} bytes");
            return None;
        }
        let mut registry = registry();
        let slot = slot(name);
        if let Some(section) = slot.get() {
            return Some(section);
        }
        let shown = String::from_utf8_lossy(name);
        if registry.spare_rows() > 1 && registry.text_bytes + shown.len() <= TEXT_BYTES {
            return Some(slot.get_or_init(|| registry.add(name)));
        }
        warn_once!(
            "there is no room for more sections; {shown:?} and later ones count as (others)"
        );
        let others = registry.others.unwrap_or_else(|| registry.add(Function::OTHERS.as_bytes()));
        Some(*registry.others.insert(others))
    }

    /// A row, by index, and whether it is this thread's alone.
    pub(super) fn take_row(&self, thread: u64) -> Option<(usize, bool)> {
        let mut registry = registry();
        // Threads leave some rows over for sections that are yet to come.
        if registry.spare_rows() > capacity() / 8 {
            return Some((self.append_row(thread)?, true));
        }
        if self.shared_row.get().is_none() {
            _ = self.shared_row.set(self.append_row(NONE)?);
            registry.reserved_rows -= 1;
        }
        Some((*self.shared_row.get()?, false))
    }

    fn append_row(&self, thread: u64) -> Option<usize> {
        if events::are_counted() {
            SEGMENT.events().append(|_| ());
        }
        let fill = |row: &SectionRow| {
            row.name.set(self.text.word());
            row.thread.set(thread);
        };
        SEGMENT.sections().append(fill).map(|(index, _)| index as usize)
    }
}

fn capacity() -> usize {
    if events::are_counted() { SEGMENT.events().rows.len() } else { SEGMENT.sections().rows.len() }
}

impl Registry {
    fn spare_rows(&self) -> usize {
        capacity().saturating_sub(SEGMENT.sections().used.get() as usize + self.reserved_rows)
    }

    fn add(&mut self, name: &[u8]) -> &'static Section {
        let shown = String::from_utf8_lossy(name);
        self.text_bytes += shown.len().next_multiple_of(8);
        self.reserved_rows += 1;
        self.count += 1;
        Box::leak(Box::new(Section {
            name: name.into(),
            index: self.count - 1,
            text: SEGMENT.add_text(&shown).unwrap_or_default(),
            properties: AtomicU8::new(0),
            shared_row: OnceLock::new(),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn names_are_equal_only_if_their_bytes_are(name in "[ab]{1,20}", flip: usize) {
            let (index, text, properties, shared_row) = Default::default();
            let section = Section { name: name.as_bytes().into(), index, text, properties, shared_row };
            let mut other = name.clone().into_bytes();
            assert!(section.is_named(&other) && !section.is_named(&other[1..]));
            other[flip % name.len()] ^= 3;
            assert!(!section.is_named(&other));
        }
    }
}
