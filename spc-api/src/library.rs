//! The table of functions that `libspc.so` exports. `include/spc.h` declares the same.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::LazyLock;

/// A counter or a section, which lasts as long as the process.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Handle(NonNull<c_void>);

// SAFETY: the library lets any thread use a handle.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

type NewCounter = unsafe extern "C" fn(
    *const u8,
    usize,
    i32,
    *const u8,
    usize,
    *const i64,
    usize,
) -> Option<Handle>;

#[derive(Debug)]
#[repr(C)]
pub struct Library {
    counter: NewCounter,
    pub add: extern "C" fn(Handle, i64),
    pub set: extern "C" fn(Handle, i64),
    pub observe: extern "C" fn(Handle, i64),
    pub add_seconds: extern "C" fn(Handle, f64),
    pub now: extern "C" fn() -> u64,
    pub add_since: extern "C" fn(Handle, u64),
    section: unsafe extern "C" fn(*const u8, usize) -> Option<Handle>,
    pub start: extern "C" fn(Handle),
    pub stop: extern "C" fn(Handle),
    _by_name: [usize; 2],
    pub declare: extern "C" fn(f64, f64),
}

#[derive(Clone, Copy)]
pub enum Kind {
    Sum,
    Gauge,
    Watermark,
    Timer,
    Histogram,
}

/// A handle with the library that it is from, or nothing.
pub type Bound = Option<(&'static Library, Handle)>;

#[inline]
pub fn library() -> Option<&'static Library> {
    // SAFETY: the symbol is such a table, in a library that is never unloaded.
    static LIBRARY: LazyLock<Option<&Library>> = LazyLock::new(|| unsafe {
        let table = libc::dlsym(libc::RTLD_DEFAULT, c"spc_api_v1".as_ptr());
        libc::dlerror();
        table.cast::<Library>().as_ref()
    });
    *LIBRARY
}

pub fn counter(name: &str, kind: Kind, unit: &str, edges: &[i64]) -> Bound {
    let library = library()?;
    // SAFETY: each pointer goes with its length.
    let handle = unsafe {
        let (name_len, unit_len, count) = (name.len(), unit.len(), edges.len());
        let (name, unit, edges) = (name.as_ptr(), unit.as_ptr(), edges.as_ptr());
        (library.counter)(name, name_len, kind as i32, unit, unit_len, edges, count)
    };
    Some((library, handle?))
}

#[inline]
pub fn section(name: &str) -> Bound {
    let library = library()?;
    // SAFETY: the pointer goes with its length.
    Some((library, unsafe { (library.section)(name.as_ptr(), name.len()) }?))
}
