//! The tool interface's arguments, which come as register-wide integers.

use std::ffi::CStr;

use crate::mpi::pvars::codes::Error;

/// A pointer that may not be null.
pub fn required(place: usize) -> Result<usize, Error> {
    if place == 0 { Err(Error::Invalid) } else { Ok(place) }
}

/// Writes a result, unless the caller passed null to do without it.
///
/// # Safety
/// `place` is null or has room for a `T`.
pub unsafe fn put<T>(place: usize, value: T) {
    if place != 0 {
        // SAFETY: see above.
        unsafe { (place as *mut T).write_unaligned(value) };
    }
}

/// # Safety
/// `place` is null or holds a `T`.
pub unsafe fn get<T>(place: usize) -> Result<T, Error> {
    // SAFETY: see above.
    Ok(unsafe { (required(place)? as *const T).read_unaligned() })
}

/// # Safety
/// `text` is null or a C string that outlives the result.
pub unsafe fn string<'a>(text: usize) -> Result<&'a [u8], Error> {
    // SAFETY: see above.
    Ok(unsafe { CStr::from_ptr(required(text)? as _) }.to_bytes())
}

/// Returns a string by the standard's convention. Without room, the length says how much is needed.
/// Otherwise the string is cut to fit. Either length includes the terminator.
///
/// # Safety
/// `len` is null or an `int`, and `buffer` is null or has that many bytes.
pub unsafe fn put_string(buffer: usize, len: usize, text: &[u8]) {
    // SAFETY: see above.
    unsafe {
        let Ok(room) = get::<i32>(len) else { return };
        let mut bytes = text.len();
        if buffer != 0 && room > 0 {
            bytes = bytes.min(room as usize - 1);
            text.as_ptr().copy_to(buffer as *mut u8, bytes);
            put(buffer + bytes, 0u8);
        }
        put(len, bytes as i32 + 1);
    }
}
