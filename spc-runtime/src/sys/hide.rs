//! Takes back exports of this library.
//!
//! Programs such as mpi4py find out what their MPI can do through weak references or `dlsym`, and
//! have their own answer for a function that is missing. A wrapper with nothing behind it would
//! change what they do. So its entry in our symbol table is cleared, which the loader takes for
//! "not defined here", and weak references that were already bound to it become null again.

use std::ffi::CStr;

use libc::Elf64_Sym;

use super::elf::{
    DT_GNU_HASH, DT_RELA, DT_RELASZ, DT_STRTAB, DT_SYMTAB, Dynamic, references, write_words,
};
use super::loader::{self, Object};

const STB_WEAK: u8 = 2;

/// A symbol that this library defines.
pub struct Export {
    pub name: &'static CStr,
    entry: *mut Elf64_Sym,
}

pub fn exports() -> Vec<Export> {
    let Some(own) = Object::own() else { return Vec::new() };
    let tables = [DT_SYMTAB, DT_STRTAB, DT_GNU_HASH].map(|tag| Dynamic::of(&own).address(tag));
    let [Some(symbols), Some(strings), Some(hash)] = tables else { return Vec::new() };
    // SAFETY: these are our own loaded tables, in the layout that the loader has just used. The hash
    // table covers the defined symbols, up to the end of the chain that starts last.
    unsafe {
        let [bucket_count, first, bloom_words] = *(hash as *const [u32; 3]);
        let buckets = (hash + 16 + 8 * bloom_words as usize) as *const u32;
        let chains = buckets.add(bucket_count as usize);
        let starts = std::slice::from_raw_parts(buckets, bucket_count as usize);
        let Some(mut last) = starts.iter().copied().max().filter(|&last| last >= first) else {
            return Vec::new();
        };
        while *chains.add((last - first) as usize) & 1 == 0 {
            last += 1;
        }
        let entries = (first..=last).map(|index| (symbols as *mut Elf64_Sym).add(index as usize));
        let name =
            |entry: *mut Elf64_Sym| CStr::from_ptr((strings + (*entry).st_name as usize) as _);
        entries.map(|entry| Export { name: name(entry), entry }).collect()
    }
}

/// Where the memory cannot be made writable, a name stays, and its wrapper answers with an error.
pub fn hide(exports: &[&Export]) {
    let Some(own) = Object::own().filter(|_| !exports.is_empty()) else { return };
    // SAFETY: the entries are in our own symbol table.
    let values = exports.iter().map(|export| unsafe { &raw mut (*export.entry).st_value as usize });
    let values: Vec<_> = values.collect();
    // SAFETY: as above.
    let mut stubs: Vec<_> =
        values.iter().map(|&at| own.bias + unsafe { *(at as *const usize) }).collect();
    stubs.sort_unstable();
    write_words(&own, &values, 0);
    for object in loader::objects(|bias, _| bias != own.bias) {
        write_words(&object, &weak_references(&object, &stubs), 0);
    }
}

/// The places in `object` where a weak reference was bound to one of `stubs`.
fn weak_references(object: &Object, stubs: &[usize]) -> Vec<usize> {
    let bound = references(object, [DT_RELA, DT_RELASZ]).filter(|reference| {
        reference.symbol.st_info >> 4 == STB_WEAK
            && reference.symbol.st_shndx == 0
            // SAFETY: the loader has written this word.
            && stubs.binary_search(unsafe { &*(reference.place as *const usize) }).is_ok()
    });
    bound.map(|reference| reference.place).collect()
}
