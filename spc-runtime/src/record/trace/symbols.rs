//! The names of instrumented functions. Patterns need them while the rank runs, and the loader only
//! knows those that are exported.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::sys::loader::Object;

/// Of a symbol table or its strings.
const MAX_SECTION_BYTES: u64 = 1 << 30;

/// A file's path and build id. A program may build a plugin anew, and load it again.
type Identity = (PathBuf, Option<String>);

#[derive(Default)]
struct Table {
    /// Sorted addresses, each with the offset of its name.
    functions: Vec<(u64, u32)>,
    strings: Vec<u8>,
}

/// The symbol that starts at `address`, or else its file and offset.
pub fn name(address: usize) -> String {
    static TABLES: Mutex<Vec<(Identity, Table)>> = Mutex::new(Vec::new());
    let Some(object) = Object::containing(address) else { return format!("{address:#x}") };
    let offset = (address - object.bias) as u64;
    let path = match object.name.to_bytes() {
        [] => Path::new("/proc/self/exe"),
        name => Path::new(std::ffi::OsStr::from_bytes(name)),
    };
    let mut tables = TABLES.lock().unwrap_or_else(PoisonError::into_inner);
    let identity = (path.to_owned(), object.build_id());
    let index = tables.iter().position(|(known, _)| *known == identity).unwrap_or_else(|| {
        tables.push((identity, Table::read(path).unwrap_or_default()));
        tables.len() - 1
    });
    tables[index].1.find(offset).unwrap_or_else(|| {
        // Not `canonicalize`, which calls `malloc`.
        let path = path.read_link().unwrap_or_else(|_| path.to_owned());
        format!("{}+{offset:#x}", path.file_name().unwrap_or_default().display())
    })
}

impl Table {
    /// From a 64-bit ELF file's full symbol table or, if that is stripped, its dynamic one.
    fn read(path: &Path) -> Option<Self> {
        const SHT_SYMTAB: u64 = 2;
        const SHT_DYNSYM: u64 = 11;
        const STT_FUNC: u64 = 2;
        let file = File::open(path).ok()?;
        let bytes = |offset, len: u64| {
            let mut bytes = vec![0; Some(len).filter(|&len| len <= MAX_SECTION_BYTES)? as usize];
            file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
        };
        // Headers and symbols are taken as little-endian words, of which some hold several fields.
        let header: [u64; 8] = bytemuck::pod_read_unaligned(&bytes(0, 64)?);
        let sections = bytes(header[5], (header[7] >> 32 & 0xffff) * 64)?;
        let sections: Vec<[u64; 8]> = bytemuck::pod_collect_to_vec(&sections);
        let of_type = |kind| sections.iter().find(|section| section[0] >> 32 == kind);
        let symbols = of_type(SHT_SYMTAB).or_else(|| of_type(SHT_DYNSYM))?;
        let strings = sections.get(symbols[5] as u32 as usize)?;
        let mut functions: Vec<_> = (bytes(symbols[3], symbols[4])?.chunks_exact(24))
            .map(bytemuck::pod_read_unaligned::<[u64; 3]>)
            .filter(|[about, ..]| about >> 32 & 0xf == STT_FUNC)
            .map(|[about, address, _]| (address, about as u32))
            .collect();
        functions.sort_unstable();
        Some(Self { functions, strings: bytes(strings[3], strings[4])? })
    }

    fn find(&self, address: u64) -> Option<String> {
        let index = self.functions.binary_search_by_key(&address, |function| function.0).ok()?;
        let name = self.strings.get(self.functions[index].1 as usize..)?;
        Some(String::from_utf8_lossy(name.split(|&byte| byte == 0).next()?).into_owned())
    }
}

/// A symbol as a pattern would spell it: `Grid::swap` for C++ and for a Fortran module's procedure.
/// A C++ name ends at its first template argument or operator.
pub fn plain(symbol: &str) -> String {
    let symbol = symbol.split_once('.').map_or(symbol, |(original, _)| original);
    if let Some(mangled) = symbol.strip_prefix("_Z") {
        let mut rest = mangled.trim_start_matches(['N', 'K', 'L']);
        let mut parts = Vec::from_iter(rest.starts_with("St").then_some("std"));
        rest = rest.trim_start_matches("St");
        while let Some((part, after)) = identifier(rest) {
            parts.push(part);
            rest = if mangled.starts_with('N') { after.trim_start_matches('L') } else { "" };
        }
        return parts.join("::");
    }
    let gnu = || symbol.strip_prefix("__")?.split_once("_MOD_");
    let bare = symbol.strip_suffix('_').unwrap_or(symbol);
    gnu().or_else(|| bare.split_once("_mp_")).map_or(bare.to_owned(), |(a, b)| format!("{a}::{b}"))
}

/// A length and as many characters, and what follows them.
fn identifier(text: &str) -> Option<(&str, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(digits.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_is_not_exported_is_named() {
        let symbol = name(identifier as *const () as usize);
        assert!(symbol.contains("10identifier"), "{symbol}");
    }

    #[test]
    fn names_of_each_language() {
        for (symbol, expected) in [
            ("solve._omp_fn.0", "solve"),
            ("_ZNK9LAMMPS_NS4Comm7forwardEi", "LAMMPS_NS::Comm::forward"),
            ("_Z4halo4Grid", "halo"),
            ("_ZNSt6vectorIdE4sizeEv", "std::vector"),
            ("__grid_MOD_swap_halo", "grid::swap_halo"),
            ("grid_mp_swap_", "grid::swap"),
            ("swap_", "swap"),
        ] {
            assert_eq!(plain(symbol), expected);
        }
    }
}
