//! Takes back exports of this library.
//!
//! Programs such as mpi4py find out what their MPI can do through weak references or `dlsym`, and
//! have their own answer for a function that is missing. A wrapper with nothing behind it would
//! change what they do. So its entry in our symbol table is cleared, which the loader takes for
//! "not defined here", and weak references that were already bound to it become null again.

use std::ffi::CStr;
use std::ptr::NonNull;

use libc::Elf64_Sym;
use nix::sys::mman::{ProtFlags, mprotect};

use super::loader::{self, Object, range_of};

const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const DT_RELACOUNT: usize = 0x6fff_fff9;
const STB_WEAK: u8 = 2;

#[repr(C)]
struct Rela {
    offset: usize,
    info: usize,
    addend: isize,
}

/// A symbol that this library defines.
pub struct Export {
    pub name: &'static CStr,
    entry: *mut Elf64_Sym,
}

pub fn exports() -> Vec<Export> {
    let Some(own) = Object::own() else { return Vec::new() };
    let tables = [DT_SYMTAB, DT_STRTAB, DT_GNU_HASH].map(|tag| dynamic_address(&own, tag));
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

/// A word that the loader fills with a symbol's address.
pub(super) struct Reference<'a> {
    pub place: usize,
    symbol: &'a Elf64_Sym,
    strings: usize,
}

impl<'a> Reference<'a> {
    pub fn name(&self) -> &'a CStr {
        // SAFETY: a symbol's name lies in its object's string table.
        unsafe { CStr::from_ptr((self.strings + self.symbol.st_name as usize) as _) }
    }
}

/// Those for data, and then those for calls.
pub(super) fn all_references(object: &Object) -> impl Iterator<Item = Reference<'_>> {
    references(object, [DT_RELA, DT_RELASZ]).chain(references(object, [DT_JMPREL, DT_PLTRELSZ]))
}

/// Those in the table whose address and size have these tags.
fn references(object: &Object, [table, size]: [usize; 2]) -> impl Iterator<Item = Reference<'_>> {
    let [symbols, strings] =
        [DT_SYMTAB, DT_STRTAB].map(|tag| dynamic_address(object, tag).unwrap_or(0));
    let count = dynamic_value(object, size).unwrap_or(0) / size_of::<Rela>();
    // SAFETY: the loader has read these relocations, so the table and their symbols are mapped.
    let relocations = dynamic_address(object, table)
        .map(|start| unsafe { std::slice::from_raw_parts(start as *const Rela, count) });
    // The relocations without a symbol, which are most, come first.
    let relative = dynamic_value(object, DT_RELACOUNT).filter(|_| table == DT_RELA).unwrap_or(0);
    relocations.into_iter().flatten().skip(relative).filter_map(move |relocation| {
        let (index, place) = (relocation.info >> 32, object.bias.wrapping_add(relocation.offset));
        // SAFETY: as above.
        let symbol = (index != 0).then(|| unsafe { &*(symbols as *const Elf64_Sym).add(index) })?;
        place.is_multiple_of(8).then_some(Reference { place, symbol, strings })
    })
}

/// Sets words of `object`, and leaves each page's protection as the loader set it. Returns whether
/// all of them could be written.
pub(super) fn write_words(object: &Object, places: &[usize], value: usize) -> bool {
    let mut all_written = true;
    // SAFETY: it takes no pointers.
    let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let page_of = |address: usize| address & !(page_bytes - 1);
    let mut places = places.to_vec();
    places.sort_unstable();
    for places in places.chunk_by(|a, b| page_of(*a) == page_of(*b)) {
        let page = page_of(places[0]);
        let mut protection = ProtFlags::PROT_READ;
        for segment in &object.segments {
            let range = range_of(object.bias, segment);
            if segment.p_type == libc::PT_GNU_RELRO
                && (page_of(range.start)..page_of(range.end)).contains(&page)
            {
                protection = ProtFlags::PROT_READ;
                break;
            }
            if segment.p_type == libc::PT_LOAD && range.contains(&places[0]) {
                protection.set(ProtFlags::PROT_WRITE, segment.p_flags & libc::PF_W != 0);
                protection.set(ProtFlags::PROT_EXEC, segment.p_flags & libc::PF_X != 0);
            }
        }
        let Some(page) = NonNull::new(page as *mut _) else { continue };
        // SAFETY: the page is mapped, and only gains a right for the moment. Each word is aligned,
        // so a thread that reads it meanwhile sees the old value or the new, and can use either.
        unsafe {
            if mprotect(page, page_bytes, protection | ProtFlags::PROT_WRITE).is_ok() {
                places.iter().for_each(|&place| (place as *mut usize).write_volatile(value));
                _ = mprotect(page, page_bytes, protection);
            } else {
                all_written = false;
            }
        }
    }
    all_written
}

fn dynamic_value(object: &Object, wanted: usize) -> Option<usize> {
    let segment = object.segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC)?;
    let range = range_of(object.bias, segment);
    // SAFETY: the dynamic section is mapped, and is an array of tags with values.
    let entries =
        unsafe { std::slice::from_raw_parts(range.start as *const [usize; 2], range.len() / 16) };
    entries
        .iter()
        .take_while(|[tag, _]| *tag != 0)
        .find(|[tag, _]| *tag == wanted)
        .map(|[_, value]| *value)
}

/// The loader adds the bias to these entries, except where the section is read-only.
fn dynamic_address(object: &Object, tag: usize) -> Option<usize> {
    dynamic_value(object, tag)
        .map(|value| if value < object.bias { value + object.bias } else { value })
}
