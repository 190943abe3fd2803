//! Booking what a request has brought in, once it has ended.

use super::{Displaced, Moment, Request, Work};
use crate::mpi::args::{Handle, Status};
use crate::mpi::state::Locked;
use crate::record::Route;
use crate::record::account::Account;
use crate::sys::rarely;

impl Locked {
    /// Books a request that a call which began at `began` has completed. `status` is `None` if it
    /// failed, or if no status was needed. Returns false if there was nothing to complete.
    #[inline(always)]
    pub fn completed(
        &mut self,
        handle: Handle,
        began: Moment,
        status: Option<Status>,
        by_site: bool,
    ) -> bool {
        let key = self.abi.key(handle);
        let Some(request) = self.requests.by_handle.get_mut(key) else {
            return !self.abi.same(handle, self.abi.request_null);
        };
        if request.serial > began.0 {
            self.complete_displaced(key, began, status);
            return true;
        }
        let was_idle = request.persistent && !request.active;
        request.active = false;
        if let Some(account) = request.account {
            request.account = None;
            if let Work::Receive(route) = request.work {
                self.requests.stop_awaiting(true);
                if let Some(status) = status {
                    self.received(account, route, status, by_site);
                }
            } else {
                rarely();
                let work = if request.persistent {
                    request.work.clone()
                } else {
                    std::mem::take(&mut request.work)
                };
                self.book_rare(work, account, status);
            }
        }
        !was_idle
    }

    #[cold]
    #[inline(never)]
    fn complete_displaced(&mut self, key: u64, began: Moment, status: Option<Status>) {
        let displaced = &mut self.requests.displaced;
        let held_then = |(its_key, until, request): &Displaced| {
            *its_key == key && (request.serial..*until).contains(&began.0)
        };
        if let Some(index) = displaced.iter().position(held_then)
            && let (.., Request { work, account: Some(account), .. }) = displaced.remove(index)
        {
            self.book_rare(work, account, status);
        }
    }

    /// Without sites, it adds to a site's row that nobody reads.
    #[inline(never)]
    fn book_rare(&mut self, work: Work, account: &Account, status: Option<Status>) {
        self.requests.stop_awaiting(work.is_receive());
        let Some(status) = status else { return };
        match work {
            Work::Receive(route) => self.received(account, route, status, true),
            Work::ReceiveAmong(peers) => {
                // A cancelled receive has no source, which gives a route that is never used.
                let source = self.abi.source(status);
                let route = peers.known_route(source).unwrap_or_else(|| self.route(&peers, source));
                self.received(account, route, status, true);
            }
            Work::ReceiveExactly(route, bytes) => self.books.received(account, route, bytes, true),
            Work::ReadFile => self.read_file(account, status),
            Work::Booked | Work::Send(..) | Work::Collective { .. } => {}
        }
    }

    /// Books the message that a status describes.
    #[inline(always)]
    pub fn received(&mut self, account: &Account, route: Route, status: Status, by_site: bool) {
        match self.abi.status_count.read_usual(status) {
            Some(bytes) => self.books.received(account, route, bytes, by_site),
            None => self.received_unusual(account, route, status),
        }
    }

    #[cold]
    #[inline(never)]
    fn received_unusual(&mut self, account: &Account, route: Route, status: Status) {
        if let Some(bytes) = self.read_status(status) {
            self.books.received(account, route, bytes, true);
        }
    }

    pub fn read_file(&mut self, account: &Account, status: Status) {
        let bytes = self.status_bytes(status);
        account.add_size(bytes);
        account.add_bytes(0, bytes, true);
    }

    /// The request is gone, and what it brought in is never known.
    #[inline(never)]
    pub fn abandoned(&mut self, handle: Handle, began: Moment) {
        self.completed(handle, began, None, false);
        let key = self.abi.key(handle);
        if let Some(request) = self.requests.by_handle.get_mut(key)
            && request.serial <= began.0
        {
            (request.work, request.persistent) = (Work::Booked, false);
        }
    }

    #[inline(always)]
    pub fn freed(&mut self, handle: Handle) {
        self.abandoned(handle, self.requests.now());
    }
}
