//! MPI's tool interface, with our counters among the library's pvars.
//!
//! Sessions are the library's, and so is every call about anything of its own, once the indices have
//! been translated. Until the program has initialised the interface, calls pass straight through
//! and the library gives the error.
//!
//! A handler is an `unsafe fn` where it reads or writes through its arguments, which must then be
//! what the standard asks for.

mod categories;
mod index;
mod out;
mod sessions;

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use spc_layout::snapshot::Level;

use crate::config::SETTINGS;
use crate::mpi::abi::{self, SUCCESS};
use crate::mpi::library::Library;
use crate::mpi::pvars::codes::{Codes, Error};
use crate::mpi::pvars::handle::Sample;
use crate::sys::shielded;

/// Our part of the interface. The last finalisation empties it.
struct Tools {
    library: &'static Library,
    codes: Codes,
    initialisations: u32,
    index: index::Index,
    /// Our category's index, which is the number of the library's when it was first needed.
    category: Option<i32>,
    /// For each, whether the library has ever had a handle in it.
    sessions: BTreeMap<usize, bool>,
    handles: BTreeMap<usize, sessions::Handle>,
    /// The latest. It is kept for its room, so that a read does not allocate.
    sample: Sample,
}

impl Tools {
    fn new(library: &'static Library, codes: Codes) -> Self {
        Self {
            library,
            codes,
            initialisations: 0,
            index: index::Index::default(),
            category: None,
            sessions: BTreeMap::new(),
            handles: BTreeMap::new(),
            sample: Sample::default(),
        }
    }
}

fn tools() -> MutexGuard<'static, Option<Tools>> {
    static TOOLS: Mutex<Option<Tools>> = Mutex::new(None);
    TOOLS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The library's own code, or an error of ours.
type Outcome = Result<c_int, Error>;
/// The library's function.
type Real<'a, const N: usize> = &'a dyn Fn([usize; N]) -> c_int;

fn initialise(arguments: [usize; 2], real: Real<2>) -> c_int {
    let code = crate::record::io::muted(|| real(arguments));
    let library = Library::get().filter(|_| code == SUCCESS && SETTINGS.level != Level::Off);
    if let Some((library, codes)) = library.zip(library.and_then(Codes::of)) {
        tools().get_or_insert_with(|| Tools::new(library, codes)).initialisations += 1;
    }
    code
}

fn finalise(arguments: [usize; 0], real: Real<0>) -> c_int {
    if let Some(tools) = tools().as_mut() {
        tools.initialisations = tools.initialisations.saturating_sub(1);
        if tools.initialisations == 0 {
            *tools = Tools::new(tools.library, tools.codes);
        }
    }
    crate::record::io::muted(|| real(arguments))
}

fn with_tools<const N: usize>(
    handler: unsafe fn(&mut Tools, [usize; N], Real<N>) -> Outcome,
) -> impl Fn([usize; N], Real<N>) -> c_int {
    move |arguments, real| {
        let mut tools = tools();
        let Some(tools) = tools.as_mut() else { return real(arguments) };
        if tools.initialisations == 0 {
            return tools.codes.error(Error::NotInitialised);
        }
        // SAFETY: the handler is the one for these arguments, which are as the standard asks.
        let outcome = shielded(|| unsafe { handler(tools, arguments, real) });
        outcome.unwrap_or(Err(Error::Invalid)).unwrap_or_else(|error| tools.codes.error(error))
    }
}

/// The next definition of a name, and whether that is the library's. Another tool's `MPI_T_x` will
/// call our `PMPI_T_x`, and the call must be translated only once.
fn next(symbol: &CStr) -> Option<(usize, bool)> {
    let address = super::mpi::find(symbol)?;
    let own = shielded(|| Library::get()?.find(symbol)).flatten();
    Some((address, own == Some(address)))
}

macro_rules! exports {
    ($($name:ident($($argument:ident),*) => $handler:expr;)*) => {$(
        exports!(@one concat!("MPI_T_", stringify!($name)), ($($argument),*), $handler);
        exports!(@one concat!("PMPI_T_", stringify!($name)), ($($argument),*), $handler);
    )*};
    (@one $symbol:expr, ($($argument:ident),*), $handler:expr) => {
        const _: () = {
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn export($($argument: usize),*) -> c_int {
                type Function = unsafe extern "C" fn($(exports!(@word $argument)),*) -> c_int;
                static NEXT: OnceLock<Option<(usize, bool)>> = OnceLock::new();
                let Some((address, is_library)) = *NEXT.get_or_init(|| next($crate::c_string!($symbol)))
                else {
                    let abi = Library::get().and_then(|library| library.abi);
                    return abi.unwrap_or(abi::STANDARD).err_unsupported_operation;
                };
                // SAFETY: it is the function that the program meant to call.
                let real = |[$($argument),*]: [usize; _]| unsafe {
                    std::mem::transmute::<usize, Function>(address)($($argument),*)
                };
                if is_library { $handler([$($argument),*], &real) } else { real([$($argument),*]) }
            }
        };
    };
    (@word $argument:ident) => { usize };
}

exports! {
    init_thread(required, provided) => initialise;
    finalize() => finalise;
    pvar_get_num(count) => with_tools(index::get_num);
    pvar_get_index(name, class, index) => with_tools(index::get_index);
    pvar_get_info(
        index, name, name_len, verbosity, class, datatype, enumeration, description,
        description_len, bind, read_only, continuous, atomic
    ) => with_tools(index::get_info);
    pvar_session_create(session) => with_tools(sessions::create);
    pvar_session_free(session) => with_tools(sessions::free);
    pvar_handle_alloc(session, index, object, handle, count) => with_tools(sessions::allocate);
    pvar_handle_free(session, handle) => with_tools(sessions::free_handle);
    pvar_start(session, handle) => with_tools(sessions::start);
    pvar_stop(session, handle) => with_tools(sessions::stop);
    pvar_reset(session, handle) => with_tools(sessions::reset);
    pvar_read(session, handle, buffer) => with_tools(sessions::read::<false>);
    pvar_readreset(session, handle, buffer) => with_tools(sessions::read::<true>);
    pvar_write(session, handle, buffer) => with_tools(sessions::write);
    category_get_num(count) => with_tools(categories::get_num);
    category_changed(stamp) => with_tools(categories::changed);
    category_get_index(name, index) => with_tools(categories::get_index);
    category_get_info(
        index, name, name_len, description, description_len, cvars, pvars, categories
    ) => with_tools(categories::get_info);
    category_get_pvars(index, len, indices) => with_tools(categories::get_pvars);
    category_get_categories(index, len, indices) => with_tools(categories::get_categories);
    category_get_cvars(index, len, indices) => with_tools(categories::get_others);
    category_get_events(index, len, indices) => with_tools(categories::get_others);
    category_get_num_events(index, count) => with_tools(categories::get_num_events);
}
