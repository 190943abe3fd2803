//! The segment: ordinary memory until the data file is mapped over it. So every counter has a
//! constant address, and counting goes on if there can be no file. It shares no page with anything.

use spc_layout::segment::Segment;

#[cfg(target_arch = "x86_64")]
pub static SEGMENT: Segment = Segment::zeroed();

// Pages may have up to 64 KiB here. Before glibc 2.35 the loader aligns a library only to the size
// in use, which is all that the mapping needs. So the linker is told of the larger alignment, and
// the compiler, which would rely on it, is not.
#[cfg(target_arch = "aarch64")]
std::arch::global_asm!(
    ".pushsection .bss.spc_segment, \"aw\", %nobits",
    ".globl spc_segment",
    ".hidden spc_segment",
    ".type spc_segment, %object",
    ".balign 65536",
    "spc_segment: .zero {bytes}",
    ".balign 65536",
    ".popsection",
    bytes = const size_of::<Segment>(),
);

#[cfg(target_arch = "aarch64")]
// SAFETY: it is the memory above, and zeros make a valid segment.
unsafe extern "C" {
    #[link_name = "spc_segment"]
    pub safe static SEGMENT: Segment;
}
