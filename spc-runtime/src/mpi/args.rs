//! The types of MPI's arguments. Each arrives as a register-wide integer, whatever the ABI.
//!
//! The pointer types can only be made from the arguments of a call in progress. So reading through
//! them is sound wherever MPI itself reads or has written, and the shapes read nowhere else.

#![allow(unsafe_code)]

pub trait Arg: Sized {
    const IS_STATUS: bool = false;

    /// # Safety
    /// `raw` is an argument of this type to an MPI call, and the result does not outlive the call.
    /// `large` is set for the `_c` form of a function.
    unsafe fn read(raw: usize, large: bool) -> Self;

    /// Whether this argument of a `_c` function means the same to the plain function.
    fn narrows(_raw: usize) -> bool {
        true
    }
}

/// The index of the first flag that is set, or else their number.
pub const fn first_set(flags: &[bool]) -> usize {
    match flags {
        [] | [true, ..] => 0,
        [false, rest @ ..] => 1 + first_set(rest),
    }
}

macro_rules! plain_args {
    ($($(#[$doc:meta])* $name:ident($visibility:vis $inner:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name($visibility $inner);

        impl Arg for $name {
            #[inline(always)]
            unsafe fn read(raw: usize, _: bool) -> Self {
                Self(raw as $inner)
            }
        }
    )*};
}

plain_args! {
    /// Under MPICH only the low 32 bits mean anything: see `Abi::key`.
    Handle(pub usize);
    /// Unlike other handles, a pointer in every ABI.
    File(pub usize);
    /// The address of data, or of anything else that we don't read.
    Ptr(pub usize);
    /// One or more handles, in memory.
    Handles(*const u8);
    FilePtr(*const usize);
    Ints(*const i32);
}

pub type Int = i32;
/// `MPI_Aint`, `MPI_Offset`, or an `MPI_Count` that has no `int` form.
pub type Long = i64;
pub type Comm = Handle;
pub type Datatype = Handle;
pub type Errhandler = Handle;
pub type Group = Handle;
pub type Info = Handle;
pub type Op = Handle;
pub type Request = Handle;
pub type Session = Handle;
pub type Win = Handle;

impl Arg for Int {
    #[inline(always)]
    unsafe fn read(raw: usize, _: bool) -> Self {
        raw as Self
    }
}

impl Arg for Long {
    #[inline(always)]
    unsafe fn read(raw: usize, _: bool) -> Self {
        raw as Self
    }
}

/// An `int` that is 64 bits wide in the `_c` form.
#[derive(Clone, Copy, Debug)]
pub struct Count(pub i64);

impl Arg for Count {
    #[inline(always)]
    unsafe fn read(raw: usize, large: bool) -> Self {
        Self(if large { raw as i64 } else { (raw as i32).into() })
    }

    fn narrows(raw: usize) -> bool {
        i32::try_from(raw as i64).is_ok()
    }
}

/// A pointer to [`Count`]s: counts, displacements, or a size that is returned.
#[derive(Clone, Copy, Debug)]
pub struct Counts {
    first: *const u8,
    large: bool,
}

impl Arg for Counts {
    #[inline(always)]
    unsafe fn read(raw: usize, large: bool) -> Self {
        Self { first: raw as _, large }
    }

    fn narrows(_: usize) -> bool {
        false
    }
}

impl Counts {
    #[inline(always)]
    pub fn get(self, index: usize) -> Count {
        // SAFETY: see the module's comment.
        Count(unsafe {
            match self.large {
                true => *self.first.cast::<i64>().add(index),
                false => (*self.first.cast::<i32>().add(index)).into(),
            }
        })
    }

    /// Of the first `len`.
    #[inline(always)]
    pub fn sum(self, len: usize) -> Count {
        let mut sum = 0;
        for index in 0..len {
            sum += self.get(index).0;
        }
        Count(sum)
    }
}

impl Ints {
    #[inline(always)]
    pub fn get(self, index: usize) -> i32 {
        // SAFETY: see the module's comment.
        unsafe { *self.0.add(index) }
    }
}

impl FilePtr {
    pub fn get(self) -> Option<File> {
        // SAFETY: see the module's comment.
        unsafe { self.0.as_ref() }.copied().map(File)
    }
}

impl Handles {
    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    #[inline(always)]
    pub fn get(self, index: usize, wide: bool) -> Handle {
        // SAFETY: see the module's comment.
        Handle(unsafe {
            match wide {
                true => *self.0.cast::<usize>().add(index),
                false => *self.0.cast::<u32>().add(index) as usize,
            }
        })
    }

    /// # Safety
    /// `copy` has room for `count` handles, and outlives the result.
    #[inline(always)]
    pub unsafe fn copy_to(self, copy: *mut u64, count: usize, wide: bool) -> Self {
        // SAFETY: see above, and the module's comment.
        unsafe { self.0.copy_to_nonoverlapping(copy.cast(), count << (2 + usize::from(wide))) };
        Self(copy.cast())
    }
}

/// One or more statuses, or the ABI's value for ignoring them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(*mut u8);

impl Arg for Status {
    const IS_STATUS: bool = true;

    #[inline(always)]
    unsafe fn read(raw: usize, _: bool) -> Self {
        Self(raw as _)
    }
}

impl Status {
    /// No ABI's status is larger.
    pub const WORDS: usize = 4;

    /// # Safety
    /// `room` holds [`WORDS`](Self::WORDS) for each status that is used, and outlives the result.
    #[inline(always)]
    pub unsafe fn in_room(room: *mut u64) -> Self {
        Self(room.cast())
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0 as usize
    }

    /// Only for one made by [`in_room`](Self::in_room).
    pub fn clear(self) {
        // SAFETY: its room holds this many words.
        unsafe { self.0.write_bytes(0, Self::WORDS * 8) };
    }

    #[inline(always)]
    pub fn offset(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    #[inline(always)]
    pub fn field<T: bytemuck::Pod>(self, offset: usize) -> T {
        // SAFETY: see the module's comment.
        unsafe { self.0.add(offset).cast::<T>().read_unaligned() }
    }
}
