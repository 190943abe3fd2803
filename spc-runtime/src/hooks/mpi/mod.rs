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
            use $crate::hooks::mpi::intercept::{self, COUNTS, GENERAL, PROFILE};
            use $crate::hooks::mpi::slot::{Entry, Slot, Wrapper};
            use $crate::record::account::Function;

            const FUNCTION: Function = Function::new(concat!("MPI_", stringify!($name)));
            static WRAPPER: Wrapper = Wrapper { function: FUNCTION, fast_paths: functions!(@paths $speed) };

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
                #[allow(unused_variables)]
                let real = move |address: usize, status: Option<Status>| {
                    type Real = unsafe extern "C-unwind" fn($(functions!(@word $arg)),*) -> i32;
                    // SAFETY: it is the function that the program meant to call.
                    unsafe { std::mem::transmute::<usize, Real>(address)($(<$type>::forward($arg, status)),*) }
                };
                let narrows = || !$suffix.is_empty() $(&& <$type>::narrows($arg))*;
                let mut shape = {
                    // SAFETY: a test holds the row's types against the real headers.
                    $(#[allow(unused_variables)] let $arg = unsafe { <$type>::read($arg, !$suffix.is_empty()) };)*
                    $shape
                };
                match admitted {
                    Some(call) if PATH != GENERAL => {
                        intercept::fast(call, FUNCTION, &mut shape, |status| real(entry.slot.real(), status))
                    }
                    _ => intercept::general(&WRAPPER, entry, &mut shape, &real, narrows()),
                }
            }

            functions!(@export concat!($prefix, stringify!($name), $suffix));
            functions!(@export concat!("P", $prefix, stringify!($name), $suffix));
        };
    };
    (@word $arg:ident) => { usize };
    (@paths hot) => { Some([body::<COUNTS> as *const (), body::<PROFILE> as *const ()]) };
    (@paths cold) => {{ _ = (COUNTS, PROFILE); None }};
    (@export $symbol:expr) => {
        const _: () = {
            static SLOT: Slot = Slot::new($crate::c_string!($symbol), body::<GENERAL> as *const ());

            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            extern "C" fn stub() {
                $crate::sys::arch::enter_through!(SLOT)
            }
        };
    };
}
use functions;
