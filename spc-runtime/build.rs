//! Tells the linker how to lay the library out, and that it is never unloaded.

use std::env;

fn main() -> Result<(), env::VarError> {
    println!("cargo::rerun-if-changed=layout.ld");
    // Threads and exit handlers run its code after a `dlclose`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    // These two cannot read such a script. The library is the same without it, but more is resident.
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS")?;
    if !flags.contains("mold") && !flags.contains("gold") {
        let directory = env::var("CARGO_MANIFEST_DIR")?;
        println!("cargo::rustc-link-arg-cdylib=-T{directory}/layout.ld");
    }
    Ok(())
}
