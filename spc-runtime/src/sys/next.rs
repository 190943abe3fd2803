//! Finds the definition that one of ours hides, by reading the loader's tables.
//!
//! `dlsym` would take the loader's lock, may allocate, and frees the text of the program's last
//! `dlerror`. Signal handlers and allocators call the functions that are looked up here. Those are
//! all in the C library, and the list of objects up to that one never changes.

use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use libc::Elf64_Sym;

use super::elf::{DT_GNU_HASH, DT_STRTAB, DT_SYMTAB, DT_VERSYM, Dynamic};
use super::loader::Scope;

const STT_FUNC: u8 = 2;
const OLD_VERSION: u16 = 0x8000;

/// The public parts of `<link.h>`'s `struct link_map` and `struct r_debug`.
#[repr(C)]
struct LinkMap {
    bias: usize,
    name: *const c_char,
    dynamic: *const [usize; 2],
    next: *const LinkMap,
}

#[repr(C)]
struct Debug {
    version: c_int,
    first: *const LinkMap,
}

unsafe extern "C" {
    static _r_debug: Debug;
    /// This library's dynamic section.
    static _DYNAMIC: [usize; 2];
}

/// The address of a hidden function, once it has been asked for.
pub struct Next(AtomicUsize);

impl Next {
    pub const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    /// Where the C library is too old to have the function, it is one that fails with `ENOSYS`.
    #[inline(always)]
    pub fn get(&self, symbol: &CStr) -> usize {
        match self.0.load(Relaxed) {
            0 => self.resolve(symbol),
            address => address,
        }
    }

    #[cold]
    #[inline(never)]
    fn resolve(&self, symbol: &CStr) -> usize {
        extern "C" fn missing() -> isize {
            nix::errno::Errno::ENOSYS.set();
            -1
        }
        // Without a preload, the C library may come before this one.
        let address = find(symbol).or_else(|| Scope::NEXT.find(symbol));
        let address = address.unwrap_or(missing as *const () as usize);
        self.0.store(address, Relaxed);
        address
    }
}

pub fn find(symbol: &CStr) -> Option<usize> {
    let bytes = symbol.to_bytes().iter();
    let hash = bytes.fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
    // SAFETY: the loader keeps this list, and the tables that its entries point at.
    unsafe {
        let objects = std::iter::successors(_r_debug.first.as_ref(), |map| map.next.as_ref());
        let mut later = objects.skip_while(|map| map.dynamic != &raw const _DYNAMIC).skip(1);
        match later.find_map(|map| look_in(map, symbol, hash))? {
            Found::At(address) => Some(address),
            Found::AskLoader => Scope::NEXT.find(symbol),
        }
    }
}

enum Found {
    At(usize),
    /// The object has only the old kind of hash table, or chooses the function at run time.
    AskLoader,
}

/// # Safety
/// The object is loaded.
unsafe fn look_in(map: &LinkMap, symbol: &CStr, hash: u32) -> Option<Found> {
    // SAFETY: these are the tables in which the loader itself looks symbols up.
    unsafe {
        let table = |tag| Dynamic::new(map.bias, map.dynamic).address(tag);
        let Some(hashes) = table(DT_GNU_HASH) else { return Some(Found::AskLoader) };
        let [bucket_count, first, bloom_words, shift] = *(hashes as *const [u32; 4]);
        let bloom = (hashes + 16) as *const u64;
        let bits = 1 << (hash % 64) | 1 << ((hash >> shift) % 64);
        if *bloom.add((hash / 64).checked_rem(bloom_words)? as usize) & bits != bits {
            return None;
        }
        let buckets = bloom.add(bloom_words as usize).cast::<u32>();
        let chains = buckets.add(bucket_count as usize);
        let start = *buckets.add(hash.checked_rem(bucket_count)? as usize);
        let (symbols, strings) = (table(DT_SYMTAB)? as *const Elf64_Sym, table(DT_STRTAB)?);
        let versions = table(DT_VERSYM).map(|versions| versions as *const u16);
        for index in start as usize.. {
            let link = *chains.add(index.checked_sub(first as usize)?);
            let entry = &*symbols.add(index);
            if link | 1 == hash | 1
                && entry.st_shndx != 0
                && CStr::from_ptr((strings + entry.st_name as usize) as _) == symbol
                && versions.is_none_or(|versions| *versions.add(index) & OLD_VERSION == 0)
            {
                let address = Found::At(map.bias + entry.st_value as usize);
                return Some(if entry.st_info & 15 == STT_FUNC {
                    address
                } else {
                    Found::AskLoader
                });
            }
            if link & 1 != 0 {
                break;
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_loader() {
        for symbol in [c"write", c"fopen64", c"pthread_create", c"realpath", c"memcpy", c"absent"] {
            assert_eq!(find(symbol), Scope::NEXT.find(symbol), "{symbol:?}");
        }
    }
}
