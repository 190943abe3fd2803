//! The functions in a file's symbol tables, for code without debug information.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use object::read::elf::{ElfFile64, SectionHeader, Sym};
use object::{Endianness, ReadCache, elf};

const MAX_NAME_BYTES: usize = 16 << 10;

/// Names stay in the file until they are asked for, since a large library has 100,000s.
pub struct SymbolTable {
    file: File,
    /// Sorted.
    functions: Vec<Function>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Function {
    address: u64,
    size_bytes: u64,
    name_offset: u64,
}

impl SymbolTable {
    pub fn read(path: &Path) -> Option<Self> {
        let cache = ReadCache::new(File::open(path).ok()?);
        let elf = ElfFile64::<Endianness, _>::parse(&cache).ok()?;
        let (endian, mut functions) = (elf.endian(), Vec::new());
        for table in [elf.elf_symbol_table(), elf.elf_dynamic_symbol_table()] {
            let Ok(names) = elf.elf_section_table().section(table.string_section()) else {
                continue;
            };
            let is_code = |kind| matches!(kind, elf::STT_FUNC | elf::STT_GNU_IFUNC);
            let code = table.iter().filter(|it| is_code(it.st_type()) && it.st_size(endian) > 0);
            functions.extend(code.map(|symbol| Function {
                address: symbol.st_value(endian),
                size_bytes: symbol.st_size(endian),
                name_offset: names.sh_offset(endian).saturating_add(symbol.st_name(endian).into()),
            }));
        }
        functions.sort_unstable();
        Some(Self { file: cache.into_inner(), functions })
    }

    /// Sizes matter: in a stripped file the nearest symbol is often another function's. Of several
    /// names for one function it gives the last in the alphabet, so `write` and not `__write`.
    pub fn name_at(&self, address: u64) -> Option<String> {
        let before = &self.functions[..self.functions.partition_point(|it| it.address <= address)];
        let nearest = before.last().filter(|it| address - it.address < it.size_bytes)?;
        let is_same =
            |it: &&Function| (it.address, it.size_bytes) == (nearest.address, nearest.size_bytes);
        before.iter().rev().take_while(is_same).take(16).filter_map(|it| self.name(it)).max()
    }

    fn name(&self, function: &Function) -> Option<String> {
        let mut bytes = vec![0; MAX_NAME_BYTES];
        let len = self.file.read_at(&mut bytes, function.name_offset).ok()?;
        Some(std::ffi::CStr::from_bytes_until_nul(&bytes[..len]).ok()?.to_str().ok()?.into())
    }
}
