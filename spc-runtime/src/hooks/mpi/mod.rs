//! The MPI wrappers.
//!
//! A row of the [`table`] names a function, its parameters and its [`Shape`](shapes::Shape). The
//! macro below makes the exports of it, and [`intercept`] runs the shape around the real call.
//!
//! Both `MPI_X` and `PMPI_X` are exported, since Fortran bindings call either. Each goes on to the
//! next definition of its own name, so other tools see their calls too, and only the outermost call
//! on a thread is counted.

mod intercept;
mod shapes;
mod slot;
mod table;
mod wtime;

pub use slot::find;

/// Each row is `<speed> <name> [+ <form>]… (<parameters>) => <shape>;`.
///
/// - `hot` functions get code of their own for each level, and `cold` ones share theirs.
/// - `+ large` also wraps `MPI_<name>_c`, and `+ extension` Open MPI 4's `MPIX_<name>`.
macro_rules! functions {
    ($($speed:ident $name:ident $(+ $form:ident)* ($($parameters:tt)*) => $shape:expr;)*) => {$(
        functions!(@forms [plain $($form)*] ($speed $name ($($parameters)*) $shape));
    )*};
    (@forms [$($form:ident)*] $row:tt) => { $(functions!(@form $form $row);)* };
    (@form plain $row:tt) => { functions!(@wrap "MPI_" "" $row); };
    (@form large $row:tt) => { functions!(@wrap "MPI_" "_c" $row); };
    (@form extension $row:tt) => { functions!(@wrap "MPIX_" "" $row); };

    (@wrap $prefix:literal $suffix:literal ($speed:ident $name:ident ($($arg:ident: $type:ty),*) $shape:expr)) => {
        #[allow(clippy::too_many_arguments, clippy::macro_metavars_in_unsafe)]
        const _: () = {
            use $crate::hooks::mpi::intercept::{self, GENERAL};
            use $crate::hooks::mpi::slot::{Entry, Slot, Wrapper, padded};
            use $crate::record::account::Function;

            const FUNCTION: Function = Function::new(concat!("MPI_", stringify!($name)));
            const PROFILING_NAME: &std::ffi::CStr = $crate::c_string!("P", $prefix, stringify!($name), $suffix);
            /// For the plain name and the profiling one. See `SiteKey` for why all lie together.
            #[unsafe(link_section = ".bss.spc_slots")]
            static SLOTS: [Slot; 2] = [Slot::new(), Slot::new()];

            #[inline(never)]
            unsafe extern "C-unwind" fn body<const PATH: u8>(
                $($arg: usize,)* slot: f64, return_address: f64, stack: f64, frame: f64,
            ) -> i32 {
                // SAFETY: only a stub jumps here, with these in the floating-point registers.
                let entry = unsafe { Entry::new(slot, return_address, stack, frame) };
                let admitted = if PATH == GENERAL { None } else { intercept::admit(PATH, entry) };
                if PATH != GENERAL && admitted.is_none() {
                    $crate::sys::rarely();
                    // SAFETY: the same call goes on.
                    return unsafe { body::<GENERAL>($($arg,)* slot, return_address, stack, frame) };
                }
                let mut shape = {
                    // SAFETY: a test holds the row's types against the real headers.
                    $(#[allow(unused_variables)] let $arg = unsafe { <$type>::read($arg, !$suffix.is_empty()) };)*
                    $shape
                };
                if let Some(call) = admitted {
                    #[allow(unused_variables)]
                    return intercept::fast(PATH, call, FUNCTION, &mut shape, |status| {
                        type Real = unsafe extern "C-unwind" fn($(functions!(@word $arg)),*) -> i32;
                        // SAFETY: it is the function that the program meant to call.
                        unsafe {
                            let real = std::mem::transmute::<usize, Real>(entry.slot.real());
                            real($(status.filter(|_| <$type>::IS_STATUS).map_or($arg, Status::address)),*)
                        }
                    });
                }
                let wrapper = Wrapper {
                    function: FUNCTION,
                    symbol: &PROFILING_NAME[usize::from(std::ptr::eq(entry.slot, &SLOTS[0]))..],
                    bodies: &functions!(@bodies $speed).map(|body| body as usize),
                    arguments: padded([$($arg),*]),
                    status_at: const { $crate::mpi::args::first_set(&[$(<$type>::IS_STATUS),*]) },
                    narrows: !$suffix.is_empty() $(&& <$type>::narrows($arg))*,
                };
                intercept::general(&wrapper, entry, &mut shape)
            }

            functions!(@export 0 concat!($prefix, stringify!($name), $suffix));
            functions!(@export 1 concat!("P", $prefix, stringify!($name), $suffix));
        };
    };
    (@word $arg:ident) => { usize };
    (@bodies cold) => { [body::<GENERAL> as *const ()] };
    (@bodies hot) => {
        [
            body::<GENERAL> as *const (),
            body::<{ intercept::COUNTS }> as _,
            body::<{ intercept::PROFILE }> as _,
            body::<{ intercept::TRACE }> as _,
        ]
    };
    (@export $slot:literal $symbol:expr) => {
        const _: () = {
            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            extern "C" fn stub() {
                $crate::sys::arch::enter_through!(SLOTS, $slot * size_of::<Slot>(), body::<GENERAL>)
            }
        };
    };
}
use functions;
