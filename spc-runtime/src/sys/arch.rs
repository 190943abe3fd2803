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

/// Defines a function that jumps to another, under a name that only this library can link to.
macro_rules! hidden_alias {
    ($name:expr, $target:path) => {
        std::arch::global_asm!(
            ".pushsection .text",
            concat!(".globl ", $name, "; .hidden ", $name, "; .type ", $name, ", %function"),
            ".balign 4",
            concat!($name, ": ", $crate::sys::arch::jump!(), " {target}"),
            ".popsection",
            target = sym $target,
        );
    };
}
pub(crate) use hidden_alias;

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

    /// For a word that only this thread writes: a signal handler cannot come between load and store.
    #[inline(always)]
    pub fn add_in_one_step(word: &std::sync::atomic::AtomicU64, amount: u64) {
        // SAFETY: the word is valid and aligned, so the store is atomic for readers.
        unsafe {
            std::arch::asm!("add qword ptr [{}], {}", in(reg) word, in(reg) amount, options(nostack));
        }
    }

    macro_rules! jump {
        () => {
            "jmp"
        };
    }
    pub(crate) use jump;

    /// Calls a hook and jumps to the address that it returns, with the arguments as they came.
    macro_rules! call_then_jump {
        ($hook:path) => {
            std::arch::naked_asm!(
                "push rdi; push rsi; push rdx; push rcx; push r8; push r9; push rax",
                "call {hook}",
                "mov r11, rax",
                "pop rax; pop r9; pop r8; pop rcx; pop rdx; pop rsi; pop rdi",
                "jmp r11",
                hook = sym $hook,
            )
        };
    }
    pub(crate) use call_then_jump;

    /// The body of a variadic function. Its hook gets the saved integer registers, and a `va_list`
    /// of the arguments after the named ones.
    macro_rules! call_with_list {
        ($hook:path, $named:literal) => {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "sub rsp, 216",
                ".cfi_adjust_cfa_offset 216",
                "mov [rsp + 32], rdi; mov [rsp + 40], rsi; mov [rsp + 48], rdx",
                "mov [rsp + 56], rcx; mov [rsp + 64], r8; mov [rsp + 72], r9",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
                "movups [rsp + 80 + 16 * \\n], xmm\\n",
                ".endr",
                "mov dword ptr [rsp], 8 * {named}; mov dword ptr [rsp + 4], 48",
                "lea rax, [rsp + 224]; mov [rsp + 8], rax",
                "lea rdi, [rsp + 32]; mov [rsp + 16], rdi",
                "mov rsi, rsp",
                "call {hook}",
                "add rsp, 216",
                ".cfi_adjust_cfa_offset -216",
                "ret",
                ".cfi_endproc",
                hook = sym $hook,
                named = const $named,
            )
        };
    }
    pub(crate) use call_with_list;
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

    #[inline(always)]
    pub fn add_in_one_step(word: &std::sync::atomic::AtomicU64, amount: u64) {
        word.fetch_add(amount, std::sync::atomic::Ordering::Relaxed);
    }

    macro_rules! jump {
        () => {
            "b"
        };
    }
    pub(crate) use jump;

    macro_rules! call_then_jump {
        ($hook:path) => {
            std::arch::naked_asm!(
                "stp x29, x30, [sp, #-80]!",
                "stp x0, x1, [sp, #16]; stp x2, x3, [sp, #32]",
                "stp x4, x5, [sp, #48]; stp x6, x7, [sp, #64]",
                "bl {hook}",
                "mov x16, x0",
                "ldp x0, x1, [sp, #16]; ldp x2, x3, [sp, #32]",
                "ldp x4, x5, [sp, #48]; ldp x6, x7, [sp, #64]",
                "ldp x29, x30, [sp], #80",
                "br x16",
                hook = sym $hook,
            )
        };
    }
    pub(crate) use call_then_jump;

    macro_rules! call_with_list {
        ($hook:path, $named:literal) => {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "stp x29, x30, [sp, #-240]!",
                ".cfi_def_cfa_offset 240; .cfi_offset x29, -240; .cfi_offset x30, -232",
                "mov x29, sp",
                "stp q0, q1, [sp, #48]; stp q2, q3, [sp, #80]",
                "stp q4, q5, [sp, #112]; stp q6, q7, [sp, #144]",
                "stp x0, x1, [sp, #176]; stp x2, x3, [sp, #192]",
                "stp x4, x5, [sp, #208]; stp x6, x7, [sp, #224]",
                "add x9, sp, #240; stp x9, x9, [sp, #16]",
                "add x0, sp, #176; str x0, [sp, #32]",
                "mov w9, #(8 * {named} - 64); mov w10, #-128; stp w9, w10, [sp, #40]",
                "add x1, sp, #16",
                "bl {hook}",
                "ldp x29, x30, [sp], #240",
                "ret",
                ".cfi_endproc",
                hook = sym $hook,
                named = const $named,
            )
        };
    }
    pub(crate) use call_with_list;
}

pub use this::{CALL_PUSHES_BYTES, FRAME_REGISTER, add_in_one_step, thread_storage};
pub(crate) use this::{call_then_jump, call_with_list, enter_through, jump};
