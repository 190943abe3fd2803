//! Builds `libspc.so` for the binary to embed, since `cargo install` installs only binaries.

use std::error::Error;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Names a library to embed instead, for packagers who build it on its own.
const PREBUILT: &str = "SPC_PREBUILT_LIBRARY";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed={PREBUILT}");
    let workspace = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..");
    let library = match env::var_os(PREBUILT) {
        Some(path) => {
            let path = workspace.join(path);
            println!("cargo::rerun-if-changed={}", path.display());
            path
        }
        None => build(&workspace)?,
    };
    let bytes = fs::read(&library).map_err(|error| format!("{}: {error}", library.display()))?;
    let mut hasher = DefaultHasher::new();
    hasher.write(&bytes);
    fs::write(Path::new(&env::var("OUT_DIR")?).join("libspc.so"), bytes)?;
    println!("cargo::rustc-env=SPC_LIBRARY_HASH={:016x}", hasher.finish());
    Ok(())
}

fn build(workspace: &Path) -> Result<PathBuf, Box<dyn Error>> {
    for input in ["spc-runtime", "spc-layout", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed=../{input}");
    }
    let target = env::var("TARGET")?;
    // The outer cargo holds the lock on its own directories until this script ends.
    let directory = Path::new(&env::var("OUT_DIR")?).join("preload");
    let status = Command::new(env::var("CARGO")?)
        .args(["build", "--locked", "--profile", "preload", "--package", "spc-runtime"])
        .args(["--target", &target])
        .current_dir(workspace)
        .env("CARGO_TARGET_DIR", &directory)
        .env("CARGO_BUILD_BUILD_DIR", &directory)
        // Under clippy this is the linter, which the outer cargo already runs on the runtime.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .stdout(io::stderr())
        .status()?;
    if !status.success() {
        return Err(format!("building spc-runtime failed: {status}").into());
    }
    Ok(directory.join(target).join("preload/libspc.so"))
}
