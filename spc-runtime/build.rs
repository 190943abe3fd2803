//! Hands `layout.ld` to the linker.

use std::env;

fn main() -> Result<(), env::VarError> {
    println!("cargo::rerun-if-changed=layout.ld");
    // These two cannot read such a script. The library is the same without it, but more is resident.
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS")?;
    if !flags.contains("mold") && !flags.contains("gold") {
        let directory = env::var("CARGO_MANIFEST_DIR")?;
        println!("cargo::rustc-link-arg-cdylib=-T{directory}/layout.ld");
    }
    Ok(())
}
