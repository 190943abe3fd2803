//! A module's file on disk, once it is known to be the one that the rank had loaded.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use addr2line::{Loader, gimli};
use object::{Object, ReadCache};
use spc_layout::snapshot::{Location, Module};

use super::demangle::demangle;
use super::table::SymbolTable;

const DEBUG_ROOT: &str = "/usr/lib/debug";

type Elf<'a> = object::File<'a, &'a ReadCache<File>>;

pub struct Image {
    /// The file with the most to tell: the module itself or its separate debug file.
    path: PathBuf,
    stamp: Stamp,
    dwarf: Option<Loader>,
    /// Read when debug information first fails to name a function.
    table: OnceCell<Option<SymbolTable>>,
}

#[derive(PartialEq)]
pub(super) struct Stamp {
    inode: u64,
    pub size_bytes: u64,
    pub modified_unix_ns: u64,
}

impl Image {
    /// While the process `pid` runs, it still leads to an executable that has been replaced and
    /// to the files in its container.
    pub fn find(module: &Module, pid: Option<u32>) -> Option<Self> {
        let mut candidates = vec![PathBuf::from(&module.path)];
        if let Some(pid) = pid {
            candidates.push(format!("/proc/{pid}/root/{}", module.path).into());
            candidates.push(format!("/proc/{pid}/exe").into());
        }
        let binary = candidates.into_iter().find(|path| is_build_of(module, path));
        let debug = match &binary {
            Some(path) if with_elf(path, |elf| Some(elf.has_debug_symbols()))? => None,
            _ => by_build_id(&module.build_id).or_else(|| by_debug_link(binary.as_ref()?, module)),
        };
        let path = debug.or(binary)?;
        let dwarf = Loader::new_with_sup(&path, supplement(&path)).ok();
        Some(Self { stamp: stamp(&path)?, path, dwarf, table: OnceCell::new() })
    }

    /// The file is mapped, so it must not be used once something has written over it.
    pub fn is_unchanged(&self) -> bool {
        stamp(&self.path).is_some_and(|now| now == self.stamp)
    }

    pub fn locate(&self, address: u64) -> Option<Location> {
        let mut location = self.innermost_frame(address).unwrap_or_default();
        if location.caller.is_none() {
            let table = self.table.get_or_init(|| SymbolTable::read(&self.path)).as_ref();
            location.caller =
                table.and_then(|it| it.name_at(address)).map(|it| demangle(&it, false));
        }
        (location != Location::default()).then_some(location)
    }

    /// Where a function was inlined, this is the one in whose source the call stands.
    fn innermost_frame(&self, address: u64) -> Option<Location> {
        let frame = self.dwarf.as_ref()?.find_frames(address).ok()?.next().ok()??;
        let caller = frame.function.and_then(|function| {
            let language = function.language.as_ref().and_then(gimli::DwLang::static_string);
            let is_fortran = language.is_some_and(|name| name.contains("Fortran"));
            Some(demangle(&function.raw_name().ok()?, is_fortran))
        });
        let (file, line) = frame.location.map_or((None, None), |at| (at.file, at.line));
        Some(Location { caller, file: file.map(Into::into), line })
    }
}

fn is_build_of(module: &Module, path: &Path) -> bool {
    if !module.build_id.is_empty() {
        return has_build_id(path, &module.build_id);
    }
    stamp(path).is_some_and(|file| {
        (file.size_bytes, file.modified_unix_ns) == (module.size_bytes, module.modified_unix_ns)
    })
}

fn has_build_id(path: &Path, id: &str) -> bool {
    with_elf(path, |elf| Some(hex(elf.build_id().ok()??))).is_some_and(|found| found == id)
}

fn by_build_id(id: &str) -> Option<PathBuf> {
    let (head, tail) = id.split_at_checked(2)?;
    let path = PathBuf::from(format!("{DEBUG_ROOT}/.build-id/{head}/{tail}.debug"));
    has_build_id(&path, id).then_some(path)
}

/// Looks where gdb does.
fn by_debug_link(binary: &Path, module: &Module) -> Option<PathBuf> {
    let (name, crc) = with_elf(binary, |elf| {
        let (name, crc) = elf.gnu_debuglink().ok()??;
        Some((str::from_utf8(name).ok()?.to_owned(), crc))
    })?;
    let home = Path::new(&module.path).parent()?;
    let system = Path::new(DEBUG_ROOT).join(home.strip_prefix("/").ok()?);
    [home.join(&name), home.join(".debug").join(&name), system.join(&name)].into_iter().find(
        |path| {
            if module.build_id.is_empty() {
                path.is_file() && fs::read(path).is_ok_and(|bytes| crc32fast::hash(&bytes) == crc)
            } else {
                path != binary && has_build_id(path, &module.build_id)
            }
        },
    )
}

/// The file into which `dwz` has moved what several debug files had in common.
fn supplement(debug: &Path) -> Option<PathBuf> {
    let (name, id) = with_elf(debug, |elf| {
        let (name, id) = elf.gnu_debugaltlink().ok()??;
        Some((str::from_utf8(name).ok()?.to_owned(), hex(id)))
    })?;
    let path = debug.canonicalize().ok()?.parent()?.join(name);
    if has_build_id(&path, &id) { Some(path) } else { by_build_id(&id) }
}

/// `None` for anything but a regular file, since opening a pipe would block.
pub(super) fn stamp(path: &Path) -> Option<Stamp> {
    let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let modified = file.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
    Some(Stamp {
        inode: file.ino(),
        size_bytes: file.len(),
        modified_unix_ns: modified.as_nanos() as u64,
    })
}

pub(super) fn with_elf<T>(path: &Path, read: impl FnOnce(&Elf) -> Option<T>) -> Option<T> {
    stamp(path)?;
    let cache = ReadCache::new(File::open(path).ok()?);
    read(&Elf::parse(&cache).ok()?)
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
