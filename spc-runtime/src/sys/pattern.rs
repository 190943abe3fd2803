//! POSIX extended regular expressions, which are what selFIe's files hold.

use std::ffi::CString;
use std::mem::MaybeUninit;

const MAX_BYTES: usize = 1024;

/// `None` if the pattern is not valid. So is one that would exhaust the stack or the memory of
/// `regcomp`: a long one, or one that repeats more than one group a counted number of times.
pub fn matches(pattern: &str, text: &[u8]) -> Option<bool> {
    let counted_groups = pattern.matches("){").chain(pattern.matches("}{")).count();
    if pattern.len() > MAX_BYTES || counted_groups > 1 {
        return None;
    }
    let (pattern, text) = (CString::new(pattern).ok()?, CString::new(text).ok()?);
    let mut compiled = MaybeUninit::uninit();
    let flags = libc::REG_EXTENDED | libc::REG_NOSUB;
    // SAFETY: the strings end in zeros, and the expression is used only between these two calls.
    unsafe {
        if libc::regcomp(compiled.as_mut_ptr(), pattern.as_ptr(), flags) != 0 {
            return None;
        }
        let code = libc::regexec(compiled.as_ptr(), text.as_ptr(), 0, std::ptr::null_mut(), 0);
        libc::regfree(compiled.as_mut_ptr());
        Some(code == 0)
    }
}
