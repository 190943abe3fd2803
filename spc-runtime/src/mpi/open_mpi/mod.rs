//! Level `deep`: hooks inside Open MPI.
//!
//! Nothing is exported for them. Once Open MPI has loaded its components, and before it copies any
//! of their function pointers, their references to the functions of interest are redirected to us.
//! So the other levels and other versions run untouched code.

#![allow(unsafe_code)]

mod algorithms;
mod layout;
mod ob1;
pub mod own_counters;
mod tally;
mod unexpected;

use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use spc_layout::classic::Block;
pub use tally::queue_watermark;

use super::library::Library;
use crate::record::SEGMENT;
use crate::sys::loader::{self, Object};
use crate::sys::redirect::References;
use crate::sys::shielded;

/// The series whose internals we have tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Series {
    V4_1,
    V5_0,
}

impl Series {
    pub fn of(library: &Library) -> Option<Self> {
        [("Open MPI v4.1.", Self::V4_1), ("Open MPI v5.0.", Self::V5_0)]
            .into_iter()
            .find_map(|(start, series)| library.version.starts_with(start).then_some(series))
    }
}

/// The function that a hook stands in for. It is set before the hook can be called.
struct Real(AtomicUsize);

impl Real {
    const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    fn set(&self, address: usize) {
        self.0.store(address, Relaxed);
    }

    /// # Safety
    /// `F` is the function's type.
    #[inline(always)]
    unsafe fn get<F>(&self) -> F {
        // SAFETY: see above.
        unsafe { std::mem::transmute_copy(&self.0.load(Relaxed)) }
    }
}

/// Whether `MPI_Pcontrol(0)` has stopped the sums.
#[inline(always)]
fn is_paused() -> bool {
    SEGMENT.header.paused_at.get() != 0
}

/// The library's own object and, where they are separate files, a framework's components.
fn objects(library: &Library, framework: Option<&str>) -> Vec<Object> {
    let mut objects = Vec::new();
    if let Some(framework) = framework {
        let prefix = format!("mca_{framework}_");
        objects = loader::objects(|_, _| true);
        objects.retain(|object| object.file_name().starts_with(prefix.as_bytes()));
    }
    objects.extend(library.find(c"PMPI_Init").and_then(Object::containing));
    objects
}

static FRAMEWORK_OPEN: Real = Real::new();

/// Before MPI is initialised.
pub fn hook(library: &Library) {
    const OPEN: &CStr = c"mca_base_framework_open";
    let (Some(_), Some(real)) = (Series::of(library), library.find(OPEN)) else { return };
    FRAMEWORK_OPEN.set(real);
    let objects = objects(library, None);
    let references = References::of(&objects, &["mca_base_framework_open", "ompi_spc_"]);
    // SAFETY: the hook passes the call on.
    unsafe { references.redirect(OPEN.to_bytes(), open_framework as _) };
    own_counters::hook(library, &references);
}

/// A framework starts with its project's name and its own.
unsafe extern "C" fn open_framework(framework: *const [*const c_char; 2], flags: c_int) -> c_int {
    type Open = unsafe extern "C" fn(*const [*const c_char; 2], c_int) -> c_int;
    // SAFETY: the call goes on as it came, and every framework has a name.
    let (code, name) = unsafe {
        (FRAMEWORK_OPEN.get::<Open>()(framework, flags), CStr::from_ptr((*framework)[1]))
    };
    shielded(|| match (Library::get(), name.to_bytes()) {
        (Some(library), b"pml") => ob1::hook(library, &objects(library, Some("pml"))),
        (Some(library), b"coll") => algorithms::hook(library, &objects(library, Some("coll"))),
        _ => {}
    });
    code
}

/// Adds the hooks' counters to a new block, and says why the others are missing.
pub fn add_counters(library: &Library, block: &mut Block) {
    ob1::add_counters(block);
    algorithms::add_counters(library, block);
}
