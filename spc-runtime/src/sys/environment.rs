//! Looks at the process's surroundings without allocating.

use std::ffi::{CStr, c_char};

/// Whether `wanted` holds for any `NAME=value`. Only while the process has one thread.
pub fn any(wanted: impl FnMut(&'static [u8]) -> bool) -> bool {
    unsafe extern "C" {
        static mut environ: *const *const c_char;
    }
    // SAFETY: it is null or a list of C strings that ends in null, and nobody changes it meanwhile.
    unsafe {
        let list = environ;
        let entries = (0..).map(|index| *list.add(index)).take_while(|entry| !entry.is_null());
        !list.is_null() && entries.map(|entry| CStr::from_ptr(entry).to_bytes()).any(wanted)
    }
}

/// Whether there is a file at the path that these parts make.
pub fn exists(parts: &[&[u8]]) -> bool {
    let mut path = [0; 512];
    path.iter_mut().zip(parts.iter().copied().flatten()).for_each(|(to, from)| *to = *from);
    let path = CStr::from_bytes_until_nul(&path);
    path.is_ok_and(|path| nix::unistd::access(path, nix::unistd::AccessFlags::F_OK).is_ok())
}

/// Whether the program is setuid, setgid or has capabilities of its own.
pub fn is_privileged() -> bool {
    // SAFETY: it takes no pointers.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}
