//! Walks the stack: once with the unwinder, which takes microseconds, and from then on with the
//! one load per frame that it has shown to be enough.

use std::ffi::{c_int, c_void};

use super::arch::FRAME_REGISTER;

/// A function on this thread's stack, at the call that it is making.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub return_address: usize,
    pub stack: usize,
    /// The frame-pointer register, or 0 if it is not known.
    frame: usize,
}

/// How to get from the frame at one return address to its caller's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// A function without a frame pointer has a frame of constant size.
    Bytes(u32),
    FramePointer,
    /// Only the unwinder can.
    Unwind,
}

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    fn _Unwind_GetGR(context: *mut c_void, register: c_int) -> usize;
}

impl Frame {
    /// # Safety
    /// These are the caller's registers, and the frame is not used after the call has returned.
    #[inline(always)]
    pub unsafe fn new(return_address: usize, stack: usize, frame: usize) -> Self {
        Self { return_address, stack, frame }
    }

    /// # Safety
    /// `step` is what [`callers`](Self::callers) gave for this return address.
    #[inline(always)]
    pub unsafe fn caller(self, step: Step) -> Option<Self> {
        // SAFETY: the unwinder found the return address in this place of this function's frame.
        let word = |address: usize| unsafe { *(address as *const usize) };
        match step {
            Step::Bytes(bytes) => {
                let stack = self.stack + bytes as usize;
                Some(Self { return_address: word(stack - 8), stack, frame: 0 })
            }
            Step::FramePointer if self.frame != 0 => {
                let (return_address, frame) = (word(self.frame + 8), word(self.frame));
                Some(Self { return_address, stack: self.frame + 16, frame })
            }
            _ => None,
        }
    }

    /// This frame and up to seven of its callers, each with the step to the next.
    pub fn callers(self) -> Vec<(usize, Step)> {
        extern "C" fn visit(context: *mut c_void, walk: *mut c_void) -> c_int {
            // SAFETY: `walk` is the pair below, and the context is the unwinder's current one.
            let ((start, frames), frame) = unsafe {
                let (address, stack) = (_Unwind_GetIP(context), _Unwind_GetCFA(context));
                let frame = Frame::new(address, stack, _Unwind_GetGR(context, FRAME_REGISTER));
                (&mut *walk.cast::<(Frame, Vec<Frame>)>(), frame)
            };
            if !frames.is_empty() || frame.return_address == start.return_address {
                frames.push(frame);
            }
            c_int::from(frames.len() >= 8)
        }
        let mut walk = (self, Vec::<Frame>::new());
        // SAFETY: `visit` gets the pointer that it expects, which outlives the call.
        unsafe { _Unwind_Backtrace(visit, (&raw mut walk).cast()) };
        let frames = walk.1;
        let step = |index: usize| {
            frames.get(index + 1).map_or(Step::Unwind, |&next| frames[index].step_to(next))
        };
        frames
            .iter()
            .enumerate()
            .map(|(index, frame)| (frame.return_address, step(index)))
            .collect()
    }

    fn step_to(self, caller: Self) -> Step {
        let holds_return = |address: usize| {
            // SAFETY: the word lies within this frame, which is on the stack.
            (self.stack..caller.stack).contains(&address)
                && address.is_multiple_of(8)
                && unsafe { *(address as *const usize) } == caller.return_address
        };
        if holds_return(self.frame.wrapping_add(8)) {
            Step::FramePointer
        } else if holds_return(caller.stack.wrapping_sub(8)) {
            u32::try_from(caller.stack - self.stack).map_or(Step::Unwind, Step::Bytes)
        } else {
            Step::Unwind
        }
    }
}

/// Whether `value` is at an address that may not be mapped.
#[cold]
pub fn holds(address: usize, value: u32) -> bool {
    let _errno = super::KeepErrno::new();
    let compare = libc::FUTEX_CMP_REQUEUE | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: only the kernel reads the address. With no waiter to wake or move, it just compares.
    unsafe { libc::syscall(libc::SYS_futex, address, compare, 0, 0usize, address, value) == 0 }
}
