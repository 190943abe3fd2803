//! A small MPI program that needs no compiler: it loads the library, and finds its functions in the
//! global scope as a linked program would, where a preloaded `libspc.so` comes first.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
use nix::libc;
use spc_layout::family::{self, Handles};

pub const MESSAGES: u64 = 10;
pub const MESSAGE_BYTES: usize = 1000;
pub const ALONE: &str = "MPI_COMM_WORLD does not have the 2 ranks that were launched";

/// Calls an MPI function, and fails unless it succeeds.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {{
        type Function = unsafe extern "C" fn($(call!(@word $argument)),*) -> c_int;
        let function = global(stringify!($name)).context(concat!("it has no ", stringify!($name)))?;
        // SAFETY: each use passes the standard's arguments, all of which go in integer registers.
        let code = unsafe { std::mem::transmute::<usize, Function>(function)($($argument as usize),*) };
        ensure!(code == 0, "{} failed with code {code}", stringify!($name));
    }};
    (@word $argument:expr) => { usize };
}

struct Loaded {
    version: String,
    handles: Handles,
}

/// This program has no MPI, so only a preloaded library can have defined the function.
pub fn preloaded() -> Result<()> {
    global("PMPI_Init").map(drop).context("it was not loaded, or it is not spc's library")
}

/// The library's version and path.
pub fn version(library: &Path) -> Result<String> {
    let version = load(library)?.version;
    let address = global("MPI_Get_library_version").unwrap_or_default();
    // SAFETY: zeros are a valid record. On success it names an object that is never unloaded.
    let path = unsafe {
        let mut info = std::mem::zeroed::<libc::Dl_info>();
        ensure!(libc::dladdr(address as *const c_void, &mut info) != 0, "it has no path");
        CStr::from_ptr(info.dli_fname).to_string_lossy()
    };
    Ok(format!("{version} in {path}"))
}

/// One of the two ranks of the self-test.
pub fn exchange(library: &Path) -> Result<()> {
    let Handles { comm_world: world, byte } = load(library)?.handles;
    let (mut rank, mut size): (c_int, c_int) = (0, 0);
    call!(MPI_Init(0, 0));
    call!(MPI_Comm_rank(world, &raw mut rank));
    call!(MPI_Comm_size(world, &raw mut size));
    // The status is larger than any ABI's.
    let (mut message, mut status) = ([0u8; MESSAGE_BYTES], [0u64; 8]);
    let (message, status) = (&raw mut message, &raw mut status);
    for sender in (0..MESSAGES).filter(|_| size == 2).flat_map(|_| [0, 1]) {
        if rank == sender {
            call!(MPI_Send(message, MESSAGE_BYTES, byte, 1 - rank, 0, world));
        } else {
            call!(MPI_Recv(message, MESSAGE_BYTES, byte, sender, 0, world, status));
        }
    }
    call!(MPI_Finalize());
    ensure!(size == 2, "{ALONE}, but {size}");
    Ok(())
}

fn load(library: &Path) -> Result<Loaded> {
    // SAFETY: it is the user's MPI, which any program of theirs would load. It is never unloaded.
    unsafe { Library::open(Some(library), RTLD_LAZY | RTLD_GLOBAL) }?.into_raw();
    identify().with_context(|| library.display().to_string())
}

fn identify() -> Result<Loaded> {
    let (mut text, mut length) = (vec![0u8; 16 << 10], 0 as c_int);
    call!(MPI_Get_library_version(text.as_mut_ptr(), &raw mut length));
    let version = family::library_name(&text);
    let (mut major, mut minor): (c_int, c_int) = (0, 0);
    if global("MPI_Abi_get_version").is_some() {
        call!(MPI_Abi_get_version(&raw mut major, &raw mut minor));
    }
    let handles = match global("ompi_mpi_comm_world").zip(global("ompi_mpi_byte")) {
        _ if major == 1 => family::STANDARD,
        Some((comm_world, byte)) => Handles { comm_world, byte },
        None if family::has_mpich_abi(&version) => family::MPICH,
        None => bail!("spc does not know {version:?}, and would count nothing"),
    };
    Ok(Loaded { version, handles })
}

fn global(symbol: &str) -> Option<usize> {
    // SAFETY: any symbol's address can be held as a pointer.
    let found = unsafe { Library::this().get::<*mut c_void>(symbol.as_bytes()) };
    found.ok().map(|address| *address as usize)
}
