//! The table behind PMlib's interfaces. `spc-api/include/pmlib_api_C.h` declares it too.

use std::ffi::OsStr;
use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use super::api::{named, slice};
use super::ours;
use crate::pmlib::{self, Part, Request};
use crate::record::sections::{self, Section};
use crate::sys::warn;

#[repr(C)]
struct Table {
    initialize: extern "C" fn(),
    set_properties: unsafe extern "C" fn(*const u8, usize, i32, i32),
    start: unsafe extern "C" fn(*const u8, usize),
    stop: unsafe extern "C" fn(*const u8, usize, f64),
    reset: unsafe extern "C" fn(*const u8, usize),
    print: unsafe extern "C" fn(&Print),
}

#[unsafe(export_name = "spc_pmlib_v1")]
static TABLE: Table = Table { initialize, set_properties, start, stop, reset, print };

#[repr(C)]
struct Print {
    part: i32,
    /// A rank, a group's number or a colour.
    number: i32,
    legend: i32,
    in_listed_order: i32,
    /// Of a group. If the count is negative, it is the size of the Fortran handle's group.
    members: *const i32,
    member_count: i32,
    fortran_group: i32,
    comment: *const u8,
    comment_len: usize,
    /// Without a stream the report is appended to the path, and without either it goes to stdout.
    stream: *mut libc::FILE,
    path: *const u8,
    path_len: usize,
}

extern "C" fn initialize() {
    ours(pmlib::initialize);
}

/// # Safety
/// The label has that length.
#[inline(always)]
unsafe fn section(label: *const u8, len: usize) -> Option<&'static Section> {
    // SAFETY: see above.
    if pmlib::is_bypassed() { None } else { named(unsafe { slice(label, len) }) }
}

unsafe extern "C" fn set_properties(label: *const u8, len: usize, kind: i32, exclusive: i32) {
    // SAFETY: the caller passes it with its length.
    if let Some(section) = unsafe { section(label, len) } {
        pmlib::set_properties(section, kind == 0, exclusive == 0);
    }
}

unsafe extern "C" fn start(label: *const u8, len: usize) {
    // SAFETY: as above.
    if let Some(section) = unsafe { section(label, len) } {
        super::api::start(section);
    }
}

unsafe extern "C" fn stop(label: *const u8, len: usize, amount: f64) {
    // SAFETY: as above.
    let Some(section) = (unsafe { section(label, len) }) else { return };
    if amount != 0.0 {
        let (flops, bytes) =
            if pmlib::declares_bytes(section) { (0.0, amount) } else { (amount, 0.0) };
        sections::with(|sections| sections.declare(Some(section), flops, bytes));
    }
    super::api::stop(section);
}

unsafe extern "C" fn reset(label: *const u8, len: usize) {
    // SAFETY: as above.
    ours(|| pmlib::reset(&String::from_utf8_lossy(unsafe { slice(label, len) })));
}

unsafe extern "C" fn print(print: &Print) {
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
    }
    // SAFETY: each pointer goes with its length, and the stream is the caller's or the C library's.
    ours(|| unsafe {
        let count = usize::try_from(print.member_count).ok();
        let count = count.or_else(|| pmlib::library()?.fortran_group_size(print.fortran_group));
        let text = pmlib::report(&Request {
            part: *Part::ALL.get(print.part as usize)?,
            number: print.number,
            legend: print.legend != 0,
            in_listed_order: print.in_listed_order != 0,
            members: slice(print.members, count.unwrap_or(0)),
            comment: &String::from_utf8_lossy(slice(print.comment, print.comment_len)),
        })?;
        let path = OsStr::from_bytes(slice(print.path, print.path_len).trim_ascii());
        if !path.is_empty() {
            let file = OpenOptions::new().append(true).create(true).open(path);
            let Err(error) = file.and_then(|mut file| file.write_all(text.as_bytes())) else {
                return None;
            };
            warn(format_args!("the report goes to stdout: {}: {error}", path.display()));
        }
        let stream = if print.stream.is_null() { stdout } else { print.stream };
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stream);
        Some(libc::fflush(stream))
    });
}
