//! `printf` and its kin, which go on to their forms that take a `va_list`.

use super::{Arguments, Bytes, intercept};
use crate::record::io::Call;
use crate::sys::arch;
use crate::sys::next::Next;

/// Each row is `<call>: <name> (<number of named arguments>) => <its form with a list>;`.
macro_rules! hooks {
    ($($call:ident: $symbol:literal ($named:literal) => $with_list:literal;)*) => {$(
        const _: () = {
            unsafe extern "C-unwind" fn hook(registers: &Arguments, list: usize) -> usize {
                static NEXT: Next = Next::new();
                let mut arguments = *registers;
                arguments[$named] = list;
                // SAFETY: that form takes the same named arguments, and then the list.
                unsafe { intercept(Call::$call, Bytes::Printed, NEXT.get($with_list), arguments) }
            }

            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            extern "C" fn stub() {
                arch::call_with_list!(hook, $named)
            }
        };
    )*};
}

hooks! {
    printf: "printf" (1) => c"vprintf";
    printf: "__printf_chk" (2) => c"__vprintf_chk";
    fprintf: "fprintf" (2) => c"vfprintf";
    fprintf: "__fprintf_chk" (3) => c"__vfprintf_chk";
}
