//! What `run` is made of: starting a command with the library, watching it, and saving its results.

pub mod environment;
pub mod held;
pub mod inspect;
pub mod library;
pub mod recorder;
pub mod results;
pub mod supervisor;

use std::ffi::OsString;

/// An environment variable, or its key in the file of settings. An empty one is not set.
pub fn setting(name: &str) -> Option<OsString> {
    spc_layout::settings::value(name)
}
