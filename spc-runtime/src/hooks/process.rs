//! The start and end of any process that has the library preloaded, and of its children and threads.

use std::ffi::{c_char, c_int, c_void};

use super::ours;
use crate::lifecycle::process;
use crate::mpi::library::Library;
use crate::record::io::role;
use crate::record::thread::Thread;
use crate::sys::next::{self, Next};
use crate::sys::{KeepErrno, arch};

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = at_load;

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

extern "C" fn at_load() {
    ours(|| {
        // SAFETY: the handler only makes system calls and stores to atomics.
        unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
        process::at_load();
        // The program may ask what its MPI can do before it initialises it.
        if next::find(c"PMPI_Init").is_some() {
            Library::bind();
        }
    });
}

/// Other libraries' destructors are yet to run, and Fortran's flushes the program's files. A handler
/// that is added now runs after them all.
extern "C" fn at_exit() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(), argument: usize) -> c_int;
    }
    extern "C" fn at_last() {
        ours(process::at_exit);
    }
    // Where it comes after the C library, this one may have been opened and is now being closed.
    // SAFETY: otherwise the handler's code stays mapped. It may ignore its arguments.
    if next::find(c"on_exit").is_none() || unsafe { on_exit(at_last, 0) } != 0 {
        at_last();
    }
}

extern "C" fn in_forked_child() {
    ours(process::in_forked_child);
}

/// Exports names that run a hook, which gets the first argument, and then jump to the real function.
macro_rules! before {
    ($hook:expr => $($symbol:literal)*) => {$(
        const _: () = {
            extern "C" fn hook(first: usize) -> usize {
                static NEXT: Next = Next::new();
                $hook(first);
                NEXT.get(const { crate::c_string!($symbol) })
            }

            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            extern "C" fn stub() {
                arch::call_then_jump!(hook)
            }
        };
    )*};
}

before!(|_| ours(process::at_abrupt_exit) => "_exit" "_Exit");
before!(|_| ours(process::before_exec) => "execvp" "execvpe" "execlp" "fexecve");
before!(before_exec_of => "execve" "execv" "execl" "execle");
before!(|_| before_vfork() => "vfork");

/// Shells try each directory of `PATH` in turn.
fn before_exec_of(path: usize) {
    let _errno = KeepErrno::new();
    // SAFETY: only the kernel reads the path.
    let may_run = || unsafe { libc::access(path as *const c_char, libc::X_OK) } == 0;
    if crate::lifecycle::publication::has_begun() && may_run() {
        ours(process::before_exec);
    }
}

fn before_vfork() {
    let thread = Thread::current();
    thread.vfork_parent.set(std::process::id());
    thread.io_role.set(thread.io_role.get() | role::VFORKED);
}

type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

/// A thread that is made inside an MPI call is MPI's, and so is its I/O.
#[unsafe(export_name = "pthread_create")]
unsafe extern "C" fn create_thread(
    id: *mut c_void,
    attributes: *const c_void,
    routine: Routine,
    argument: *mut c_void,
) -> c_int {
    type Create = unsafe extern "C" fn(*mut c_void, *const c_void, Routine, *mut c_void) -> c_int;
    type Start = (Routine, *mut c_void);
    unsafe extern "C-unwind" fn muted(start: *mut c_void) -> *mut c_void {
        Thread::current().io_role.set(role::MUTED);
        // SAFETY: it is the box made below. Nothing is left to drop if the thread is cancelled.
        unsafe {
            let (routine, argument) = *Box::from_raw(start.cast::<Start>());
            routine(argument)
        }
    }
    static NEXT: Next = Next::new();
    let thread = Thread::current();
    // SAFETY: the program's call goes on, at most with a routine that calls its own.
    unsafe {
        let create = std::mem::transmute::<usize, Create>(NEXT.get(c"pthread_create"));
        if thread.mpi_frame.get() == 0 && thread.io_role.get() & role::MUTED == 0 {
            return create(id, attributes, routine, argument);
        }
        let start = Box::into_raw(Box::<Start>::new((routine, argument)));
        let code = create(id, attributes, muted, start.cast());
        if code != 0 {
            drop(Box::from_raw(start));
        }
        code
    }
}
