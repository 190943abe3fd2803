//! What `run` is made of: starting a command with the library, watching it, and saving its results.

pub mod environment;
pub mod held;
pub mod inspect;
pub mod library;
pub mod recorder;
pub mod results;
pub mod supervisor;
