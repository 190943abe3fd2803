//! The start and end of any process that has the library preloaded. Most never use MPI, and get no
//! further than this.

use crate::lifecycle;
use crate::mpi::library::Library;
use crate::sys::loader::Scope;
use crate::sys::shielded;

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = at_load;

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

extern "C" fn at_load() {
    shielded(|| {
        // SAFETY: the handler only makes a system call and stores to atomics.
        unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
        // The program may ask what its MPI can do before it initialises it.
        if Scope::NEXT.find(c"PMPI_Init").is_some() {
            Library::bind();
        }
    });
}

extern "C" fn at_exit() {
    shielded(lifecycle::at_exit);
}

extern "C" fn in_forked_child() {
    shielded(lifecycle::in_forked_child);
}
