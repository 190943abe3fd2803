//! What each exported name jumps through.

use std::ffi::{CStr, CString};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use crate::mpi::args::Status;
use crate::mpi::library::Library;
use crate::record::SiteKey;
use crate::record::account::{Account, Function};
use crate::sys::arch::CALL_PUSHES_BYTES;
use crate::sys::loader::{self, Scope};
use crate::sys::shielded;
use crate::sys::stack::Frame;

/// A wrapper, as its general path sees it. It is built anew for each call: as static data, its
/// pointers would have to be relocated in every process that loads the library.
pub struct Wrapper<'a> {
    pub function: Function,
    /// The name that it was called by.
    pub symbol: &'static CStr,
    /// Its bodies: the general one, then any for levels `counts` and `profile` and for tracing.
    pub bodies: &'a [usize],
    pub arguments: &'a mut Arguments,
    /// Which of them is a status, if that is below their number.
    pub status_at: usize,
    /// Whether the plain function can stand in for this `_c` form.
    pub narrows: bool,
}

/// No MPI function has more. Its caller clears the stack, so one with fewer is not harmed.
type Arguments = [usize; 13];

#[inline(always)]
pub fn padded<const N: usize>(arguments: [usize; N]) -> Arguments {
    let mut all = [0; 13];
    all[..N].copy_from_slice(&arguments);
    all
}

impl Wrapper<'_> {
    /// Calls the function at `address`, with `status` in place of the program's if it is set.
    pub fn forward(&mut self, address: usize, status: Option<Status>) -> i32 {
        if let (Some(word), Some(status)) = (self.arguments.get_mut(self.status_at), status) {
            *word = status.address();
        }
        let &mut [a, b, c, d, e, f, g, h, i, j, k, l, m] = self.arguments;
        #[rustfmt::skip]
        type Real = unsafe extern "C-unwind" fn(
            usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
        ) -> i32;
        // SAFETY: it is the function that the program meant to call, with the program's arguments.
        unsafe {
            std::mem::transmute::<usize, Real>(address)(a, b, c, d, e, f, g, h, i, j, k, l, m)
        }
    }
}

#[repr(C)]
pub struct Slot {
    /// Where the stub jumps, from the general body: to a faster one, or to the real function.
    distance: AtomicUsize,
    real: AtomicUsize,
    /// The function's, at level `counts`.
    account: AtomicPtr<Account>,
}

impl Slot {
    pub const fn new() -> Self {
        let account = AtomicPtr::new(std::ptr::null_mut());
        Self { distance: AtomicUsize::new(0), real: AtomicUsize::new(0), account }
    }

    /// Only after [`resolve`](Self::resolve) has found the real function.
    pub fn jump_to(&self, wrapper: &Wrapper, target: usize) {
        let distance = target.wrapping_sub(wrapper.bodies[0]);
        if self.distance.load(Relaxed) != distance {
            self.distance.store(distance, Release);
        }
    }

    /// Not 0 on a fast path.
    #[inline(always)]
    pub fn real(&self) -> usize {
        self.real.load(Relaxed)
    }

    pub fn resolve(&self, symbol: &CStr) -> Option<usize> {
        if self.real() == 0 {
            self.real.store(find(symbol)?, Relaxed);
        }
        Some(self.real())
    }

    #[inline(always)]
    pub fn account(&self) -> Option<&'static Account> {
        // SAFETY: it is null or came from a static reference.
        unsafe { self.account.load(Acquire).as_ref() }
    }

    pub fn set_account(&self, account: &'static Account) {
        self.account.store(std::ptr::from_ref(account).cast_mut(), Release);
    }

    #[inline(always)]
    pub fn site_key(&self) -> SiteKey {
        SiteKey::new(std::ptr::from_ref(self).addr())
    }
}

/// The plain function of a large-count one.
pub fn find_narrow(symbol: &CStr) -> Option<usize> {
    find(&CString::new(symbol.to_bytes().strip_suffix(b"_c")?).ok()?)
}

pub fn find(symbol: &CStr) -> Option<usize> {
    let found = shielded(|| match Library::bind() {
        Some(library) => Scope::NEXT.find(symbol).or_else(|| library.find(symbol)),
        None => loader::next_definition(symbol),
    });
    found.flatten()
}

/// How a call came in.
#[derive(Clone, Copy)]
pub struct Entry {
    pub slot: &'static Slot,
    pub caller: Frame,
}

impl Entry {
    /// # Safety
    /// These are what `enter_through!` passes.
    #[inline(always)]
    pub unsafe fn new(slot: f64, return_address: f64, stack: f64, frame: f64) -> Self {
        let word = |register: f64| register.to_bits() as usize;
        // SAFETY: see above.
        unsafe {
            let caller =
                Frame::new(word(return_address), word(stack) + CALL_PUSHES_BYTES, word(frame));
            Self { slot: &*(word(slot) as *const Slot), caller }
        }
    }
}
