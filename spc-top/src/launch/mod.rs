//! What `run` is made of: starting a command with the library, watching it, and saving its results.

pub mod environment;
pub mod held;
pub mod inspect;
pub mod library;
pub mod recorder;
pub mod results;
pub mod supervisor;

use std::ffi::OsString;

/// An environment variable. As in the runtime, an empty one is not set.
pub fn setting(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
