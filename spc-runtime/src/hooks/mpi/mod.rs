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
/// - `hot` functions get a fast path for each level and for tracing. `warm` ones get none for tracing
///   or for their large form. `cold` ones, which take microseconds or are seldom called, get none.
/// - `+ large` also wraps `MPI_<name>_c`, and `+ extension` Open MPI 4's `MPIX_<name>`.
macro_rules! functions {
    ($($speed:ident $name:ident $(+ $form:ident)* ($($parameters:tt)*) => $shape:expr;)*) => {$(
        functions!(@forms [plain $($form)*] ($speed $name ($($parameters)*) $shape));
    )*};
    (@forms [$($form:ident)*] $row:tt) => { $(functions!(@form $form $row);)* };
    (@form plain $row:tt) => { functions!(@wrap "MPI_" "" $row); };
    (@form large (warm $($row:tt)*)) => { functions!(@form large (cold $($row)*)); };
    (@form large $row:tt) => { functions!(@wrap "MPI_" "_c" $row); };
    (@form extension $row:tt) => { functions!(@wrap "MPIX_" "" $row); };

    (@wrap $prefix:literal $suffix:literal ($speed:ident $name:ident ($($arg:ident: $type:ty),*) $shape:expr)) => {
        #[allow(clippy::too_many_arguments, clippy::macro_metavars_in_unsafe)]
        const _: () = {
            use $crate::hooks::mpi::intercept;
            use $crate::hooks::mpi::slot::{Entry, Slot, Wrapper, padded};
            use $crate::record::account::Function;

            const FUNCTION: Function = Function::new(concat!("MPI_", stringify!($name)));
            const PROFILING_NAME: &std::ffi::CStr = $crate::c_string!("P", $prefix, stringify!($name), $suffix);
            /// For the plain name and the profiling one. See `SiteKey` for why all lie together.
            #[unsafe(link_section = ".bss.spc_slots")]
            static SLOTS: [Slot; 2] = [Slot::new(), Slot::new()];

            #[inline(always)]
            #[allow(unused_variables)]
            unsafe fn shape($($arg: usize),*) -> impl $crate::hooks::mpi::shapes::Shape {
                // SAFETY: a test holds the row's types against the real headers.
                $(let $arg = unsafe { <$type>::read($arg, !$suffix.is_empty()) };)*
                $shape
            }

            #[inline(never)]
            #[unsafe(link_section = concat!(".text.spc_", stringify!($speed), $suffix))]
            unsafe extern "C-unwind" fn general(
                $($arg: usize,)* slot: f64, return_address: f64, stack: f64, frame: f64,
            ) -> i32 {
                // SAFETY: a stub has put these in the floating-point registers.
                let entry = unsafe { Entry::new(slot, return_address, stack, frame) };
                // SAFETY: they are the arguments of the call in progress.
                let mut shape = unsafe { shape($($arg),*) };
                let mut wrapper = Wrapper {
                    function: FUNCTION,
                    symbol: &PROFILING_NAME[usize::from(std::ptr::eq(entry.slot, &SLOTS[0]))..],
                    bodies: &functions!(@bodies $speed $suffix ($($arg: $type),*)),
                    arguments: &mut padded([$($arg),*]),
                    status_at: const { $crate::mpi::args::first_set(&[$(<$type>::IS_STATUS),*]) },
                    narrows: !$suffix.is_empty() $(&& <$type>::narrows($arg))*,
                };
                intercept::general(&mut wrapper, entry, &mut shape)
            }

            functions!(@export 0 concat!($prefix, stringify!($name), $suffix));
            functions!(@export 1 concat!("P", $prefix, stringify!($name), $suffix));
        };
    };
    (@word $arg:ident) => { usize };
    (@bodies cold $suffix:literal $parameters:tt) => { [general as *const () as usize] };
    (@bodies warm $suffix:literal $parameters:tt) => {
        [
            general as *const () as usize,
            functions!(@fast warm COUNTS $suffix $parameters),
            functions!(@fast warm PROFILE $suffix $parameters),
        ]
    };
    (@bodies hot $suffix:literal $parameters:tt) => {
        [
            general as *const () as usize,
            functions!(@fast hot COUNTS $suffix $parameters),
            functions!(@fast hot PROFILE $suffix $parameters),
            functions!(@fast hot TRACE $suffix $parameters),
        ]
    };
    (@fast $speed:ident $path:ident $suffix:literal ($($arg:ident: $type:ty),*)) => {{
        // See `layout.ld`.
        #[unsafe(link_section = concat!(".text.spc_", stringify!($path), $suffix, ".", stringify!($speed)))]
        unsafe extern "C-unwind" fn fast(
            $($arg: usize,)* slot: f64, return_address: f64, stack: f64, frame: f64,
        ) -> i32 {
            // SAFETY: as in `general`.
            let entry = unsafe { Entry::new(slot, return_address, stack, frame) };
            // SAFETY: as in `general`.
            let mut shape = unsafe { shape($($arg),*) };
            let Some(call) = intercept::admit(intercept::$path, entry, &mut shape) else {
                $crate::sys::rarely();
                drop(shape);
                // SAFETY: the same call goes on.
                return unsafe { general($($arg,)* slot, return_address, stack, frame) };
            };
            #[allow(unused_variables)]
            intercept::fast(intercept::$path, call, FUNCTION, &mut shape, |status| {
                type Real = unsafe extern "C-unwind" fn($(functions!(@word $arg)),*) -> i32;
                // SAFETY: it is the function that the program meant to call.
                unsafe {
                    let real = std::mem::transmute::<usize, Real>(entry.slot.real());
                    real($(status.filter(|_| <$type>::IS_STATUS).map_or($arg, Status::address)),*)
                }
            })
        }
        fast as *const () as usize
    }};
    (@export $slot:literal $symbol:expr) => {
        const _: () = {
            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            extern "C" fn stub() {
                $crate::sys::arch::enter_through!(SLOTS, $slot * size_of::<Slot>(), general)
            }
        };
    };
}
use functions;
