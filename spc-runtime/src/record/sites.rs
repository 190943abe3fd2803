//! Call sites: from a return address to its account.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;

use spc_layout::records::{CallId, NONE};

use super::SEGMENT;
use super::account::Account;
use super::map::{Map, Value};
use crate::sys::loader::Object;
use crate::sys::stack::{Frame, Step};

/// Tells apart the functions that one instruction may call through a pointer.
#[derive(Clone, Copy)]
pub struct SiteKey(u64);

impl SiteKey {
    /// From the address of a word that each exported function has its own of. These lie within
    /// 128 KiB of each other, so 17 bits tell them apart.
    #[inline(always)]
    pub fn new(address: usize) -> Self {
        Self((address as u64) << 47)
    }

    #[inline(always)]
    fn at(self, return_address: usize) -> u64 {
        self.0 ^ return_address as u64
    }
}

#[derive(Clone, Copy, Default)]
enum Known {
    #[default]
    Nothing,
    Site(&'static Account),
    /// In a language binding, so the site is further out.
    Binding(Step),
}

impl Value for Known {
    fn is_vacant(&self) -> bool {
        matches!(self, Self::Nothing)
    }
}

pub struct Sites {
    known: Map<Known>,
    /// By module, offset and function, which hold wherever the module is loaded.
    accounts: BTreeMap<(u64, usize, u32), &'static Account>,
    /// The name and build id of each row of the modules table.
    modules: Vec<(CString, String)>,
}

impl Sites {
    pub const fn new() -> Self {
        Self { known: Map::new(), accounts: BTreeMap::new(), modules: Vec::new() }
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn get(&self, key: SiteKey, mut frame: Frame) -> Option<&'static Account> {
        let mut known = self.known.get(key.at(frame.return_address))?;
        if let Known::Site(account) = known {
            return Some(account);
        }
        crate::sys::rarely();
        while let Known::Binding(step) = *known {
            // SAFETY: the step was stored under this return address.
            frame = unsafe { frame.caller(step) }?;
            known = self.known.get(key.at(frame.return_address))?;
        }
        if let Known::Site(account) = known { Some(account) } else { None }
    }

    pub fn forget_addresses(&mut self) {
        self.known = Map::new();
    }

    /// `function` is the account that has no site.
    pub fn add(
        &mut self,
        key: SiteKey,
        origin: Origin,
        function: &'static Account,
    ) -> &'static Account {
        for (address, step) in origin.bindings {
            *self.known.entry(key.at(address)) = Known::Binding(step);
        }
        let key = key.at(origin.address);
        if let Some(Known::Site(account)) = self.known.get(key) {
            return account;
        }
        let module = origin
            .object
            .and_then(|object| Some((object.bias, self.module(object, origin.address)?)));
        let (bias, module) = module.unwrap_or((0, NONE));
        let (name, offset) = (function.call.function(), origin.address - bias);
        let account = *self.accounts.entry((module, offset, name.0)).or_insert_with(|| {
            let appended = SEGMENT.sites().append(|row| {
                row.function.set(name.word());
                row.module.set(module);
                row.offset.set(offset as u64);
            });
            let (site_index, site) = appended.unwrap_or((function.site_index, function.site));
            let call = CallId::new(name, Some(site_index));
            Box::leak(Box::new(Account { site, site_index, call, ..*function }))
        });
        *self.known.entry(key) = Known::Site(account);
        account
    }

    fn module(&mut self, object: Object, address: usize) -> Option<u64> {
        let identity = (object.name.clone(), object.build_id().unwrap_or_default());
        if let Some(index) = self.modules.iter().position(|known| *known == identity) {
            return Some(index as u64);
        }
        // Paths must leave room in the text table for the names of functions.
        if SEGMENT.modules().room() == 0 || SEGMENT.text().room() < 1536 {
            return None;
        }
        let (path, inode) = mapped_file(address)?;
        let file = std::fs::metadata(&path).ok().filter(|file| file.ino() == inode);
        let (path, build_id) = (SEGMENT.add_text(&path)?, SEGMENT.add_text(&identity.1)?);
        let (index, _) = SEGMENT.modules().append(|row| {
            row.path.set(path.word());
            row.build_id.set(build_id.word());
            if let Some(file) = file {
                row.size_bytes.set(file.len());
                row.modified_unix_ns.set((file.mtime() * 1_000_000_000 + file.mtime_nsec()) as u64);
            }
        })?;
        self.modules.push(identity);
        Some(index.into())
    }
}

/// Where in the program a call came from.
pub struct Origin {
    /// The return addresses in language bindings that lie in between.
    bindings: Vec<(usize, Step)>,
    address: usize,
    object: Option<Object>,
}

/// Takes the loader's lock, so the caller holds none of ours.
pub fn find_origin(frame: Frame) -> Origin {
    let at = |address, bindings| Origin { bindings, address, object: Object::containing(address) };
    let direct = at(frame.return_address, Vec::new());
    if !direct.object.as_ref().is_some_and(is_binding) {
        return direct;
    }
    let callers = frame.callers();
    let mut origins =
        (1..callers.len()).map(|depth| at(callers[depth].0, callers[..depth].to_vec()));
    origins.find(|origin| !origin.object.as_ref().is_some_and(is_binding)).unwrap_or(direct)
}

/// Whether it is one of an MPI's own libraries, where its Fortran and C++ bindings are.
fn is_binding(object: &Object) -> bool {
    let names = ["libmpi.", "libmpi_mpifh", "libmpi_usempi", "libmpi_cxx", "libmpi_ilp64"];
    let more = ["libmpifort", "libmpicxx", "libmpich", "libfmpich"];
    names.iter().chain(&more).any(|name| object.file_name().starts_with(name.as_bytes()))
}

/// The absolute path and the inode of the file that is mapped at `address`. The loader only knows
/// the name that it was asked for, which may be relative.
fn mapped_file(address: usize) -> Option<(String, u64)> {
    BufReader::new(File::open("/proc/self/maps").ok()?).split(b'\n').map_while(Result::ok).find_map(
        |line| {
            let line = String::from_utf8_lossy(&line);
            let mut fields = line.splitn(6, ' ');
            let (start, end) = fields.next()?.split_once('-')?;
            let range =
                usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
            let inode = fields.nth(3).filter(|_| range.contains(&address))?.parse().ok()?;
            Some((fields.next()?.trim_start().trim_end_matches(" (deleted)").to_owned(), inode))
        },
    )
}
