//! Requests in flight: what to book when each starts or completes, and what it waits for.
//!
//! A send is booked when it is posted, and its entry only serves to say what a wait is for. MPI hands
//! out one shared handle for sends that are already complete, and those need none.

mod completed;
mod traced;

use std::rc::Rc;

use spc_layout::records::WaitRow;

use super::args::{Handle, Handles};
use super::groups::Peers;
use super::state::Locked;
use crate::record::account::Account;
use crate::record::current::CurrentCall;
use crate::record::map::{Map, Value};
use crate::record::{Route, watermark};
use crate::sys::rarely;

#[derive(Clone, Default)]
pub enum Work {
    /// Nothing is left to book.
    #[default]
    Booked,
    Receive(Route),
    /// From any source.
    ReceiveAmong(Rc<Peers>),
    /// Of a size that is known without a status.
    ReceiveExactly(Route, u64),
    ReadFile,
    /// These two are persistent, and are booked at each start.
    Send(Route, u64),
    Collective {
        bytes: (u64, u64),
        ranks: u32,
    },
}

impl Work {
    /// In place of a wait, for a request with the null process.
    pub const NO_WAIT: WaitRow<u64> = WaitRow { what: u64::MAX, tag: 0, communicator: 0 };

    #[inline(always)]
    fn is_receive(&self) -> bool {
        matches!(self, Self::Receive(_) | Self::ReceiveAmong(_) | Self::ReceiveExactly(..))
    }
}

pub struct Request {
    work: Work,
    wait: WaitRow<u64>,
    /// Of the call that posted it, while it has bytes to come and that call was counted.
    account: Option<&'static Account>,
    serial: u64,
    /// The run of polls that has listed it.
    listed_in: u64,
    active: bool,
    persistent: bool,
}

impl Default for Request {
    fn default() -> Self {
        let (work, wait) = (Work::Booked, WaitRow::OTHER);
        Self {
            work,
            wait,
            account: None,
            serial: 0,
            listed_in: 0,
            active: false,
            persistent: false,
        }
    }
}

impl Value for Request {
    fn is_vacant(&self) -> bool {
        !self.active && !self.persistent && self.account.is_none()
    }
}

/// A moment in the order in which requests were made.
#[derive(Clone, Copy, Default)]
pub struct Moment(u64);

/// A request's key, its successor's serial, and the request.
type Displaced = (u64, u64, Request);

const MAX_DISPLACED: usize = 4096;

pub struct Requests {
    by_handle: Map<Request>,
    made: u64,
    /// The key of the handle that complete sends share, once it has come up twice with no wait
    /// in between, and that of the latest request that might have been it.
    complete: u64,
    last_booked: u64,
    /// File reads in flight. Receives are counted by their watermark's level.
    reads: u64,
    /// MPI may give a completed request's handle to another thread before the thread that waited
    /// for it has booked it. It is kept here meanwhile.
    displaced: Vec<Displaced>,
}

impl Requests {
    pub const fn new() -> Self {
        Self {
            by_handle: Map::new(),
            made: 0,
            complete: 0,
            last_booked: 0,
            reads: 0,
            displaced: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn now(&self) -> Moment {
        Moment(self.made)
    }

    #[inline(always)]
    pub fn need_statuses(&self) -> bool {
        self.reads | watermark::POSTED_RECEIVES.level() != 0
    }

    #[inline(always)]
    fn start_awaiting(&mut self, is_receive: bool) {
        match is_receive {
            true => watermark::POSTED_RECEIVES.set(watermark::POSTED_RECEIVES.level() + 1),
            false => self.reads += 1,
        }
    }

    #[inline(always)]
    fn stop_awaiting(&mut self, is_receive: bool) {
        match is_receive {
            true => watermark::POSTED_RECEIVES.lower(),
            false => self.reads -= 1,
        }
    }
}

#[cold]
#[inline(never)]
fn displace(displaced: &mut Vec<Displaced>, key: u64, successor: u64, request: &mut Request) {
    // Completions can go past us, through functions that we don't wrap. Those stay posted.
    if displaced.len() == MAX_DISPLACED {
        displaced.remove(0);
    }
    displaced.push((key, successor, std::mem::take(request)));
}

impl Locked {
    /// Notes a request that is active from the start. `account` gets the bytes of a receive or read.
    /// `wait` may be left out at level `counts`, where no call lists it.
    #[inline(always)]
    pub fn posted(
        &mut self,
        handle: Handle,
        work: Work,
        wait: Option<WaitRow<u64>>,
        account: Option<&'static Account>,
    ) {
        if account.is_some() {
            self.requests.start_awaiting(work.is_receive());
        }
        let request = self.insert(handle, work, wait);
        (request.account, request.active, request.persistent) = (account, true, false);
    }

    /// Notes a request that has nothing left to book.
    #[inline(always)]
    pub fn posted_booked(&mut self, handle: Handle, wait: WaitRow<u64>) {
        let key = self.abi.key(handle);
        if key == self.requests.complete {
            return;
        }
        // With several threads, another's wait may have ended and not yet been booked.
        if std::mem::replace(&mut self.requests.last_booked, key) == key
            && !self.is_shared()
            && let Some(request) =
                self.requests.by_handle.get_mut(key).filter(|request| request.active)
        {
            rarely();
            request.active = false;
            self.requests.complete = key;
            return;
        }
        self.posted(handle, Work::Booked, Some(wait), None);
    }

    pub fn prepared(&mut self, handle: Handle, work: Work, wait: WaitRow<u64>) {
        let request = self.insert(handle, work, Some(wait));
        (request.active, request.persistent) = (false, true);
    }

    /// Writes field by field, since a whole request would be built on the stack and then copied.
    #[inline(always)]
    fn insert(&mut self, handle: Handle, work: Work, wait: Option<WaitRow<u64>>) -> &mut Request {
        let key = self.abi.key(handle);
        let Requests { by_handle, made, displaced, .. } = &mut self.requests;
        *made += 1;
        let request = by_handle.entry(key);
        if request.account.is_some() {
            displace(displaced, key, *made, request);
        }
        request.work = work;
        request.serial = *made;
        if let Some(WaitRow { what, tag, communicator }) = wait {
            (request.wait.what, request.wait.tag, request.wait.communicator) =
                (what, tag, communicator);
        }
        request
    }

    /// Starts a persistent request. `account` is the starting call's, if that is counted.
    #[inline(always)]
    pub fn started(&mut self, handle: Handle, account: Option<&'static Account>, by_site: bool) {
        let key = self.abi.key(handle);
        let state = &mut **self;
        let Some(request) =
            state.requests.by_handle.get_mut(key).filter(|request| request.persistent)
        else {
            return;
        };
        request.active = request.wait.what != Work::NO_WAIT.what;
        let Some(account) = account else { return };
        match request.work {
            Work::Send(route, bytes) => state.books.sent(account, route, bytes, by_site),
            Work::Collective { bytes, ranks } => {
                state.books.collective(account, bytes, ranks, by_site)
            }
            Work::Booked => {}
            _ => {
                if request.account.replace(account).is_none() {
                    state.requests.start_awaiting(true);
                }
            }
        }
    }

    /// A wait for it now depends on no peer. A persistent request will again at its next start.
    pub fn cancelled(&mut self, handle: Handle) {
        let key = self.abi.key(handle);
        if let Some(request) = self.requests.by_handle.get_mut(key) {
            request.active = false;
        }
    }

    /// Lists a request among a call's waits, if it is active. Returns whether there is room for more.
    #[inline(always)]
    pub fn list_wait(&mut self, handle: Handle, current: CurrentCall, is_poll: bool) -> bool {
        let key = self.abi.key(handle);
        match self.requests.by_handle.get_mut(key) {
            Some(request) if request.active => {
                let listed = is_poll
                    && std::mem::replace(&mut request.listed_in, current.run()) == current.run();
                listed || current.push_wait(request.wait)
            }
            _ => true,
        }
    }

    /// Notes a new request with the null process. It is complete, so it only has to be told from
    /// another thread's request with the same handle.
    #[inline(always)]
    pub fn replaced(&mut self, request: Handles) {
        if self.is_shared() {
            self.replace(request);
        }
    }

    #[inline(never)]
    fn replace(&mut self, request: Handles) {
        let request = self.insert(self.abi.handle_at(request, 0), Work::Booked, None);
        (request.active, request.persistent) = (false, false);
    }
}
