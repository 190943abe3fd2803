//! Where Open MPI 4.1 and 5.0 keep the few fields that we read.
//!
//! Build options change the sizes of its structures, but each is a class whose size the library
//! knows. So a field is found from the end of its own class, or of the class that it extends.

use std::ffi::CStr;

use super::Series;

/// # Safety
/// A live `T` is at the address.
#[inline(always)]
pub unsafe fn read<T: Copy>(address: usize) -> T {
    // SAFETY: see above.
    unsafe { (address as *const T).read_unaligned() }
}

/// The size of `opal_object_t`, without the fields of a debug build.
const OBJECT: usize = 16;

/// The bytes of `count` elements.
///
/// # Safety
/// The datatype is live, unless `count` is 0.
#[inline(always)]
pub unsafe fn bytes(count: usize, datatype: usize) -> u64 {
    // SAFETY: see above. A datatype's size follows 8 bytes of flags.
    let size = if count == 0 { 0 } else { unsafe { read::<u64>(datatype + OBJECT + 8) } };
    (count as u64).wrapping_mul(size)
}

/// The size of an instance of the class with this symbol.
fn class_size(find: impl Fn(&CStr) -> Option<usize>, class: &CStr) -> Option<usize> {
    // SAFETY: each symbol that this file asks about is an `opal_class_t`, which ends with the size.
    find(class).map(|class| unsafe { read(class + 56) })
}

/// Whether objects have the usual head. A debug build's is longer.
pub fn is_optimised(find: impl Fn(&CStr) -> Option<usize>) -> bool {
    class_size(find, c"opal_object_t_class") == Some(OBJECT)
}

/// The start of every message that is matched with a receive.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Header {
    pub kind: u8,
    flags: u8,
    /// The communicator's index in this process.
    pub context: u16,
    pub source: i32,
    pub tag: i32,
}

/// A piece of a message.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Segment {
    pub address: usize,
    pub len: usize,
}

pub const MATCH_KIND: u8 = 65;
/// The header of a message that carries its whole payload.
pub const MATCH_HEADER_BYTES: usize = 14;
/// Where the other kinds of header say how long their message is.
pub const MESSAGE_LENGTH: usize = 16;
/// What Open MPI 5 puts before a header while the sender doesn't know our `context`.
pub const CONTEXT_PREFIX_BYTES: usize = 32;

/// Offsets in the structures of the ob1 layer.
#[derive(Clone, Copy)]
pub struct Layout {
    pub series: Series,
    /// In what a transport delivers: the segments, then their number.
    pub segments: usize,
    pub request_kind: usize,
    pub request_tag: usize,
    pub send_bytes: usize,
    /// In ob1's part of a communicator: the array of peers.
    pub peers: usize,
    /// In a peer: the length of its queue of unexpected messages.
    pub queue_length: usize,
    communicators: usize,
    array_size: usize,
}

/// The kinds of request that `MPI_Improbe` and `MPI_Mprobe` make.
pub const MATCHING_PROBES: [i32; 2] = [5, 6];

impl Layout {
    /// `None` for a debug build, or one with another matching engine or thread library.
    pub fn find(series: Series, find: impl Fn(&CStr) -> Option<usize>) -> Option<Self> {
        let size = |class| class_size(&find, class);
        let peer = size(c"mca_pml_ob1_comm_proc_t_class")?;
        let pml_request = size(c"mca_pml_base_request_t_class")?;
        let usual = is_optimised(&find)
            && peer == OBJECT + 24 + 2 * size(c"opal_list_t_class")?
            && size(c"opal_mutex_t_class")? == OBJECT + size_of::<libc::pthread_mutex_t>() + 8;
        usual.then_some(Self {
            series,
            segments: match series {
                Series::V4_1 => size(c"opal_free_list_item_t_class")?,
                Series::V5_0 => 8,
            },
            request_kind: size(c"ompi_request_t_class")? + 8,
            request_tag: pml_request - 20,
            send_bytes: pml_request + 8,
            peers: size(c"mca_pml_ob1_comm_t_class")? - 24,
            queue_length: peer - 8,
            communicators: find(c"ompi_mpi_communicators")?,
            array_size: size(c"opal_pointer_array_t_class")?,
        })
    }

    /// The `context` in the headers of a communicator's messages.
    pub fn context_of(&self, comm: usize) -> Option<usize> {
        let lock = (self.communicators + 2 * OBJECT) as *mut libc::pthread_mutex_t;
        let end = self.communicators + self.array_size;
        // SAFETY: the library grows the array only under this lock, which no caller of ours holds.
        unsafe {
            libc::pthread_mutex_lock(lock);
            let all = std::slice::from_raw_parts(read(end - 8), read::<i32>(end - 32) as usize);
            let context = all.iter().position(|&entry: &usize| entry == comm);
            libc::pthread_mutex_unlock(lock);
            context
        }
    }
}
