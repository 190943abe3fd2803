//! What each exported name jumps through.

use std::ffi::{CStr, CString};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use crate::mpi::library::Library;
use crate::record::SiteKey;
use crate::record::account::{Account, Function};
use crate::sys::loader::{self, Scope};
use crate::sys::shielded;
use crate::sys::stack::Frame;

/// What the two names of a function have in common.
pub struct Wrapper {
    pub function: Function,
    /// The bodies for levels `counts` and `profile`.
    pub fast_paths: Option<[*const (); 2]>,
}

// SAFETY: the pointers are to code.
unsafe impl Sync for Wrapper {}

#[repr(C)]
pub struct Slot {
    /// Where the stub jumps: the general body at first, then a faster one, or the real function.
    target: AtomicPtr<()>,
    real: AtomicUsize,
    /// The function's, at level `counts`.
    account: AtomicPtr<Account>,
    symbol: &'static CStr,
}

impl Slot {
    pub const fn new(symbol: &'static CStr, general: *const ()) -> Self {
        Self {
            target: AtomicPtr::new(general.cast_mut()),
            real: AtomicUsize::new(0),
            account: AtomicPtr::new(std::ptr::null_mut()),
            symbol,
        }
    }

    /// Only after [`resolve`](Self::resolve) has found the real function.
    pub fn jump_to(&self, target: *const ()) {
        if self.target.load(Relaxed).cast_const() != target {
            self.target.store(target.cast_mut(), Release);
        }
    }

    /// Not 0 on a fast path.
    #[inline(always)]
    pub fn real(&self) -> usize {
        self.real.load(Relaxed)
    }

    pub fn resolve(&self) -> Option<usize> {
        if self.real() == 0 {
            self.real.store(find(self.symbol)?, Relaxed);
        }
        Some(self.real())
    }

    /// The plain function of a large-count one.
    pub fn resolve_narrow(&self) -> Option<usize> {
        find(&CString::new(self.symbol.to_bytes().strip_suffix(b"_c")?).ok()?)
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
            let caller = Frame::new(word(return_address), word(stack), word(frame));
            Self { slot: &*(word(slot) as *const Slot), caller }
        }
    }
}
