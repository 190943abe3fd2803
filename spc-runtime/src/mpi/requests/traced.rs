//! Messages as the timeline logs them. Each has a place in the order in which the rank posts its
//! operations, since that, and not the order of completion, pairs a receive with its send.

use spc_layout::records::WaitRow;
use spc_layout::trace::{Event, Message};

use super::{Moment, Request, Work};
use crate::mpi::args::{Handle, Status};
use crate::mpi::state::Locked;
use crate::record::{Route, trace};

impl Locked {
    #[inline(always)]
    fn next_order(&mut self) -> u64 {
        self.requests.made += 1;
        self.requests.made
    }

    #[inline(always)]
    pub fn trace_send(&mut self, (route, communicator): (Route, u64), tag: i32, bytes: u64) {
        let (order, peer) = (self.next_order(), route.world_rank());
        trace::outcome(Event::Send(Message { order, communicator, peer, tag: tag as u32, bytes }));
    }

    /// For a blocking receive.
    #[inline(always)]
    pub fn trace_receive(&mut self, from: (Route, u64), status: Status) {
        let order = self.next_order();
        self.trace_status(order, from, status);
    }

    #[inline(always)]
    fn trace_status(&mut self, order: u64, (route, communicator): (Route, u64), status: Status) {
        let (peer, tag) = (route.world_rank(), self.abi.tag(status) as u32);
        match self.read_status(status) {
            None => trace::outcome(Event::Cancel(order)),
            Some(bytes) => {
                trace::outcome(Event::Receive(Message { order, communicator, peer, tag, bytes }))
            }
        }
    }

    /// After a request has been posted or started.
    #[inline(always)]
    pub fn trace_start(&mut self, handle: Handle) {
        let (key, order) = (self.abi.key(handle), self.next_order());
        let Some(request) = self.requests.by_handle.get_mut(key) else { return };
        match request.work {
            Work::Send(route, bytes) => {
                let WaitRow { tag, communicator, .. } = request.wait;
                self.trace_send((route, communicator), tag as i32, bytes);
            }
            _ if request.account.is_some() && request.work.is_receive() => {
                request.serial = order;
                trace::outcome(Event::Post(order));
            }
            _ => {}
        }
    }

    /// Before [`completed`](Self::completed), with the same arguments.
    #[inline(always)]
    pub fn trace_completion(&mut self, handle: Handle, began: Moment, status: Option<Status>) {
        let request = self.completing(self.abi.key(handle), began);
        let (Some(request), Some(status)) = (request, status) else { return };
        let (order, WaitRow { tag, communicator, .. }) = (request.serial, request.wait);
        let route = match &request.work {
            Work::Receive(route) => *route,
            Work::ReceiveAmong(peers) => {
                let (peers, source) = (peers.clone(), self.abi.source(status));
                peers.known_route(source).unwrap_or_else(|| self.route(&peers, source))
            }
            &Work::ReceiveExactly(route, bytes) => {
                let (peer, tag) = (route.world_rank(), tag as u32);
                let message = Message { order, communicator, peer, tag, bytes };
                return trace::outcome(Event::Receive(message));
            }
            _ => return,
        };
        self.trace_status(order, (route, communicator), status);
    }

    /// The request that had this key at that moment, if it has bytes to come.
    #[inline(always)]
    fn completing(&self, key: u64, began: Moment) -> Option<&Request> {
        let request = self.requests.by_handle.get(key)?;
        if request.serial <= began.0 {
            return request.account.is_some().then_some(request);
        }
        let displaced = self.requests.displaced.iter().find(|(its_key, until, request)| {
            *its_key == key && (request.serial..*until).contains(&began.0)
        });
        displaced.map(|(.., request)| request)
    }
}
