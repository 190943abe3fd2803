//! The objects that the dynamic loader has mapped, and their symbols.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::Range;
use std::sync::atomic::AtomicU32;

use libc::{Elf64_Phdr, dl_phdr_info};

/// Counts the calls of `dlclose`, after each of which an address may be another function's.
pub static UNLOADS: AtomicU32 = AtomicU32::new(0);

/// An executable or shared library.
#[derive(Clone, Debug)]
pub struct Object {
    /// What the addresses in its file are shifted by.
    pub bias: usize,
    /// As it was asked for; empty for the executable.
    pub name: CString,
    pub segments: Vec<Elf64_Phdr>,
}

/// Visits the record and the segments of each loaded object, with the loader's lock held.
fn for_each_object(mut visit: impl FnMut(&dl_phdr_info, &[Elf64_Phdr])) {
    type Visit<'a> = &'a mut dyn FnMut(&dl_phdr_info, &[Elf64_Phdr]);
    unsafe extern "C" fn each(info: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and `visit` is the closure below.
        unsafe { (*visit.cast::<Visit>())(&*info, segments(&*info)) };
        0
    }
    let mut visit: Visit = &mut visit;
    // SAFETY: `each` gets the pointer that it expects, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visit).cast()) };
}

/// # Safety
/// The record is the loader's, and its object is still loaded.
unsafe fn segments(info: &dl_phdr_info) -> &[Elf64_Phdr] {
    // SAFETY: see above.
    unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) }
}

/// The loaded objects for which `wanted` holds, given their bias and segments.
pub fn objects(mut wanted: impl FnMut(usize, &[Elf64_Phdr]) -> bool) -> Vec<Object> {
    let mut objects = Vec::new();
    for_each_object(|info, segments| {
        if wanted(info.dlpi_addr as usize, segments) {
            // SAFETY: the loader's lock keeps it loaded.
            objects.push(unsafe { Object::of(info) });
        }
    });
    objects
}

pub fn range_of(bias: usize, segment: &Elf64_Phdr) -> Range<usize> {
    let start = bias.wrapping_add(segment.p_vaddr as usize);
    start..start + segment.p_memsz as usize
}

impl Object {
    /// # Safety
    /// As for [`segments`].
    unsafe fn of(info: &dl_phdr_info) -> Self {
        // SAFETY: see above. The record's name is a C string.
        let (name, segments) = unsafe { (CStr::from_ptr(info.dlpi_name), segments(info)) };
        Self { bias: info.dlpi_addr as usize, name: name.to_owned(), segments: segments.to_vec() }
    }

    /// For an address of code that is in use. It allocates only after it has let go of the loader's
    /// lock, for which a thread inside `malloc` may be waiting here.
    pub fn containing(address: usize) -> Option<Self> {
        let mut found = None;
        for_each_object(|info, segments| {
            let holds = |segment: &Elf64_Phdr| {
                segment.p_type == libc::PT_LOAD
                    && range_of(info.dlpi_addr as usize, segment).contains(&address)
            };
            if segments.iter().any(holds) {
                found = Some(*info);
            }
        });
        // SAFETY: code that is in use stays loaded.
        found.map(|info| unsafe { Self::of(&info) })
    }

    /// This library.
    pub fn own() -> Option<Self> {
        Self::containing(range_of as *const () as usize)
    }

    pub fn file_name(&self) -> &[u8] {
        self.name.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default()
    }

    /// The GNU build id in hexadecimal. The caller must be running code of the object.
    pub fn build_id(&self) -> Option<String> {
        const NT_GNU_BUILD_ID: u32 = 3;
        self.segments.iter().filter(|segment| segment.p_type == libc::PT_NOTE).find_map(|segment| {
            let (range, align) = (range_of(self.bias, segment), segment.p_align.max(4) as usize);
            // SAFETY: notes lie in a loaded segment, of an object that is in use.
            let mut notes =
                unsafe { std::slice::from_raw_parts(range.start as *const u8, range.len()) };
            loop {
                let [name_len, len, kind]: [u32; 3] =
                    bytemuck::pod_read_unaligned(notes.get(..12)?);
                let start = (12 + name_len as usize).next_multiple_of(align);
                let contents = notes.get(start..start + len as usize)?;
                if kind == NT_GNU_BUILD_ID && notes[12..].starts_with(b"GNU\0") {
                    return Some(contents.iter().map(|byte| format!("{byte:02x}")).collect());
                }
                notes = notes.get((start + len as usize).next_multiple_of(align)..)?;
            }
        })
    }

    /// Its symbols and those of what it depends on. The object is never unloaded after this.
    pub fn scope(&self) -> Option<Scope> {
        if self.name.is_empty() {
            return None;
        }
        // SAFETY: with `RTLD_NOLOAD` nothing new is mapped and no code runs.
        let handle =
            unsafe { libc::dlopen(self.name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        forget_error(handle).map(Scope)
    }
}

/// Where to look symbols up.
#[derive(Clone, Copy, Debug)]
pub struct Scope(usize);

impl Scope {
    /// The global scope, from the executable on.
    pub const DEFAULT: Self = Self(0);
    /// The global scope after this library.
    pub const NEXT: Self = Self(usize::MAX);

    /// Loads a library for good.
    pub fn load(name: &CStr) -> Option<Self> {
        // SAFETY: the name is a C string.
        forget_error(unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) }).map(Self)
    }

    // Not a tail call: for `NEXT`, the loader looks at the return address.
    pub fn find(self, symbol: &CStr) -> Option<usize> {
        // SAFETY: the handle is a pseudo-handle, or one that is never closed.
        forget_error(unsafe { libc::dlsym(self.0 as *mut c_void, symbol.as_ptr()) })
    }
}

/// Keeps our failures from the program's next `dlerror`.
fn forget_error(result: *mut c_void) -> Option<usize> {
    if result.is_null() {
        // SAFETY: it only takes this thread's pending message.
        unsafe { libc::dlerror() };
    }
    (!result.is_null()).then_some(result as usize)
}

/// The definition that one of ours hides. Python loads MPI outside the global scope, so after that
/// every object is asked.
pub fn next_definition(symbol: &CStr) -> Option<usize> {
    Scope::NEXT.find(symbol).or_else(|| {
        let ours = Scope::DEFAULT.find(symbol);
        objects(|_, _| true).iter().find_map(|object| {
            let scope = object.scope()?;
            let found = scope.find(symbol).filter(|&address| Some(address) != ours);
            if found.is_none() {
                // SAFETY: it gives back the reference that `scope` has just taken.
                unsafe { libc::dlclose(scope.0 as *mut c_void) };
            }
            found
        })
    })
}
