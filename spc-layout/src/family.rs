//! What the runtime and `spc-top doctor` must agree on about the families of MPI libraries.

use std::ffi::CStr;

/// Predefined handles, in an ABI that makes them constants.
pub struct Handles {
    pub comm_world: usize,
    pub byte: usize,
}

pub const MPICH: Handles = Handles { comm_world: 0x4400_0000, byte: 0x4c00_010d };
/// The ABI of the MPI 5 standard.
pub const STANDARD: Handles = Handles { comm_world: 0x101, byte: 0x247 };

/// A library's name and version, from the buffer that `MPI_Get_library_version` has filled.
pub fn library_name(buffer: &[u8]) -> String {
    let text = CStr::from_bytes_until_nul(buffer).unwrap_or_default().to_string_lossy();
    let line = text.split(['\n', ',']).next().unwrap_or_default().replace("Version:", "");
    line.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(200).collect()
}

pub fn has_mpich_abi(library_name: &str) -> bool {
    ["MPICH", "MVAPICH", "Intel(R) MPI"].iter().any(|relative| library_name.contains(relative))
}
