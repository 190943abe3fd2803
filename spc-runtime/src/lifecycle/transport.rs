//! Keeps the last I/O of MPI's transports out of the program's counts.
//!
//! They sign off from the launcher and flush their logs at exit, outside any MPI call.

#![allow(unsafe_code)]

use crate::sys::redirect::References;
use crate::sys::{loader, next};

const LIBRARIES: &str = "libmpi. libmpi_abi. libmpich. libpmix. libucs. libuct. libfabric.";

/// After `MPI_Finalize`: binds those libraries' calls past our hooks.
pub fn stop_counting() {
    let mut objects = loader::objects(|_, _| true);
    objects.retain(|object| {
        LIBRARIES.split(' ').any(|name| object.file_name().starts_with(name.as_bytes()))
    });
    let calls = [c"read", c"write", c"close", c"fflush", c"fclose", c"fcntl", c"ioctl"];
    let references = References::of(&objects, &calls.map(|call| call.to_str().unwrap_or_default()));
    for call in calls.into_iter().filter(|call| references.has(call.to_bytes())) {
        if let Some(real) = next::find(call) {
            // SAFETY: it is the function that our hook would have gone on to.
            unsafe { references.redirect(call.to_bytes(), real as *const ()) };
        }
    }
}
