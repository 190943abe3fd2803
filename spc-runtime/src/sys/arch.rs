//! All of the runtime's code that depends on the processor.
//!
//! An exported function is a stub that jumps through its slot. MPI's arguments are all integers and
//! pointers, so the stub hands the caller's frame and the slot on in floating-point registers, and
//! leaves the arguments where they are however many they may be.

/// The bytes of thread-local storage that [`thread_storage`] has.
pub const THREAD_STORAGE_BYTES: usize = 256;

// `thread_local!` in a shared library calls into the loader on each use, and may allocate. A
// preloaded library can use the initial-exec model, which is two instructions.
std::arch::global_asm!(
    ".pushsection .tbss, \"awT\", %nobits",
    ".globl spc_thread_storage",
    ".hidden spc_thread_storage",
    ".type spc_thread_storage, %object",
    ".balign 16",
    "spc_thread_storage: .zero {bytes}",
    ".popsection",
    bytes = const THREAD_STORAGE_BYTES,
);

#[cfg(target_arch = "x86_64")]
mod this {
    /// DWARF's number for the frame pointer.
    pub const FRAME_REGISTER: i32 = 6;

    /// This thread's storage, which starts out as zeros.
    #[inline(always)]
    pub fn thread_storage() -> *mut u8 {
        let address;
        // SAFETY: it reads the thread pointer and an offset that the loader has set.
        unsafe {
            std::arch::asm!(
                "mov {0}, qword ptr fs:[0]",
                "add {0}, qword ptr [rip + spc_thread_storage@GOTTPOFF]",
                out(reg) address,
                options(pure, nomem, nostack),
            );
        }
        address
    }

    /// How far the caller's stack pointer is above the one that a stub sees.
    pub const CALL_PUSHES_BYTES: usize = 8;

    /// Passes the slot, the return address, and the stack and frame pointers. The slot's first word
    /// is the distance from `$first` to where it goes, so that a slot can start out as zeros.
    macro_rules! enter_through {
        ($slots:path, $offset:expr, $first:path) => {
            std::arch::naked_asm!(
                "lea r11, [rip + {slots} + {offset}]",
                "lea r10, [rip + {first}]",
                "movq xmm0, r11",
                "movq xmm1, qword ptr [rsp]",
                "movq xmm2, rsp",
                "movq xmm3, rbp",
                "add r10, qword ptr [r11]",
                "jmp r10",
                slots = sym $slots,
                offset = const $offset,
                first = sym $first,
            )
        };
    }
    pub(crate) use enter_through;
}

#[cfg(target_arch = "aarch64")]
mod this {
    pub const FRAME_REGISTER: i32 = 29;

    #[inline(always)]
    pub fn thread_storage() -> *mut u8 {
        let address;
        // SAFETY: it reads the thread pointer and an offset that the loader has set.
        unsafe {
            std::arch::asm!(
                "adrp {0}, :gottprel:spc_thread_storage",
                "ldr {0}, [{0}, #:gottprel_lo12:spc_thread_storage]",
                "mrs {1}, tpidr_el0",
                "add {0}, {0}, {1}",
                out(reg) address,
                out(reg) _,
                options(pure, nomem, nostack),
            );
        }
        address
    }

    pub const CALL_PUSHES_BYTES: usize = 0;

    macro_rules! enter_through {
        ($slots:path, $offset:expr, $first:path) => {
            std::arch::naked_asm!(
                "adrp x16, {slots} + {offset}",
                "add x16, x16, :lo12:{slots} + {offset}",
                "mov x17, sp",
                "fmov d0, x16",
                "fmov d1, x30",
                "fmov d2, x17",
                "fmov d3, x29",
                "ldar x17, [x16]",
                "adrp x16, {first}",
                "add x16, x16, :lo12:{first}",
                "add x16, x16, x17",
                "br x16",
                slots = sym $slots,
                offset = const $offset,
                first = sym $first,
            )
        };
    }
    pub(crate) use enter_through;
}

pub(crate) use this::enter_through;
pub use this::{CALL_PUSHES_BYTES, FRAME_REGISTER, thread_storage};
