//! The tables of a loaded object: its dynamic section, and the words that the loader has filled in.

use std::ffi::CStr;
use std::ptr::NonNull;

use libc::Elf64_Sym;
use nix::sys::mman::{ProtFlags, mprotect};

use super::loader::{Object, range_of};

const DT_PLTRELSZ: usize = 2;
pub const DT_STRTAB: usize = 5;
pub const DT_SYMTAB: usize = 6;
pub const DT_RELA: usize = 7;
pub const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
pub const DT_GNU_HASH: usize = 0x6fff_fef5;
pub const DT_VERSYM: usize = 0x6fff_fff0;
const DT_RELACOUNT: usize = 0x6fff_fff9;

#[repr(C)]
struct Rela {
    offset: usize,
    info: usize,
    addend: isize,
}

/// An object's dynamic section: tags with values, up to tag 0.
#[derive(Clone, Copy)]
pub struct Dynamic {
    bias: usize,
    entries: *const [usize; 2],
}

impl Dynamic {
    /// # Safety
    /// `entries` is null, or the section of an object that stays loaded.
    pub unsafe fn new(bias: usize, entries: *const [usize; 2]) -> Self {
        Self { bias, entries }
    }

    pub fn of(object: &Object) -> Self {
        let segment = object.segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC);
        let start = segment.map_or(0, |segment| range_of(object.bias, segment).start);
        Self { bias: object.bias, entries: start as _ }
    }

    pub fn value(self, wanted: usize) -> Option<usize> {
        let first = NonNull::new(self.entries.cast_mut())?;
        // SAFETY: the section is mapped, and this stops at its end.
        let entries = (0..).map(|index| unsafe { first.add(index).read() });
        entries
            .take_while(|[tag, _]| *tag != 0)
            .find(|[tag, _]| *tag == wanted)
            .map(|[_, value]| value)
    }

    /// The loader adds the bias to these entries, except where the section is read-only.
    pub fn address(self, tag: usize) -> Option<usize> {
        self.value(tag).map(|value| if value < self.bias { value + self.bias } else { value })
    }
}

/// A word that the loader fills with a symbol's address.
pub struct Reference<'a> {
    pub place: usize,
    pub symbol: &'a Elf64_Sym,
    strings: usize,
}

impl<'a> Reference<'a> {
    pub fn name(&self) -> &'a CStr {
        // SAFETY: a symbol's name lies in its object's string table.
        unsafe { CStr::from_ptr((self.strings + self.symbol.st_name as usize) as _) }
    }
}

/// Those for data, and then those for calls.
pub fn all_references(object: &Object) -> impl Iterator<Item = Reference<'_>> {
    references(object, [DT_RELA, DT_RELASZ]).chain(references(object, [DT_JMPREL, DT_PLTRELSZ]))
}

/// Those in the table whose address and size have these tags.
pub fn references(
    object: &Object,
    [table, size]: [usize; 2],
) -> impl Iterator<Item = Reference<'_>> {
    let dynamic = Dynamic::of(object);
    let [symbols, strings] = [DT_SYMTAB, DT_STRTAB].map(|tag| dynamic.address(tag).unwrap_or(0));
    let count = dynamic.value(size).unwrap_or(0) / size_of::<Rela>();
    // SAFETY: the loader has read these relocations, so the table and their symbols are mapped.
    let relocations = dynamic
        .address(table)
        .map(|start| unsafe { std::slice::from_raw_parts(start as *const Rela, count) });
    // The relocations without a symbol, which are most, come first.
    let relative = dynamic.value(DT_RELACOUNT).filter(|_| table == DT_RELA).unwrap_or(0);
    relocations.into_iter().flatten().skip(relative).filter_map(move |relocation| {
        let (index, place) = (relocation.info >> 32, object.bias.wrapping_add(relocation.offset));
        // SAFETY: as above.
        let symbol = (index != 0).then(|| unsafe { &*(symbols as *const Elf64_Sym).add(index) })?;
        place.is_multiple_of(8).then_some(Reference { place, symbol, strings })
    })
}

/// Sets words of `object`, and leaves each page's protection as the loader set it. Returns whether
/// all of them could be written.
pub fn write_words(object: &Object, places: &[usize], value: usize) -> bool {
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
