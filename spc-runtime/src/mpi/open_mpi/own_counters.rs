//! The counters of an Open MPI that was built with `--enable-spc`.

use std::ffi::{CStr, CString, c_char};

use super::{Real, objects};
use crate::mpi::library::Library;
use crate::sys::redirect::References;

/// Those that no hook can measure. They are mirrored from the library's pvars.
pub const MIRRORED: [&str; 4] = [
    "OMPI_SPC_MATCH_TIME",
    "OMPI_SPC_OUT_OF_SEQUENCE",
    "OMPI_SPC_OOS_IN_QUEUE",
    "OMPI_SPC_MAX_OOS_IN_QUEUE",
];

const INIT: &CStr = c"ompi_spc_init";
const ATTACHED: &CStr = c"ompi_mpi_spc_attach_string";
static REAL_INIT: Real = Real::new();

/// Any build may have the code, but only such a build calls it.
pub fn exist(library: &Library) -> bool {
    References::of(&objects(library, None), &["ompi_spc_"]).has(INIT.to_bytes())
}

pub(super) fn hook(library: &Library, references: &References) {
    if let Some(real) = library.find(INIT) {
        REAL_INIT.set(real);
        // SAFETY: the hook passes the call on.
        unsafe { references.redirect(INIT.to_bytes(), init as _) };
    }
}

/// Open MPI 4 counts only what `mpi_spc_attach` names when it starts, so ours are added meanwhile.
unsafe extern "C" fn init() {
    // SAFETY: the function takes and gives nothing.
    let real = unsafe { REAL_INIT.get::<extern "C" fn()>() };
    let Some(place) = Library::get().and_then(|library| library.find(ATTACHED)) else {
        return real();
    };
    let place = place as *mut *const c_char;
    // SAFETY: the variable is null or a string, and only this thread is in MPI yet.
    unsafe {
        let saved = *place;
        let asked = if saved.is_null() { c"" } else { CStr::from_ptr(saved) }.to_string_lossy();
        let list = CString::new(format!("{asked},{}", MIRRORED.join(","))).unwrap_or_default();
        if asked != "all" {
            *place = list.as_ptr();
        }
        real();
        *place = saved;
    }
}
