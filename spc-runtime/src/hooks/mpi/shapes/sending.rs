//! The sending half of a call, whether that blocks or not.

use super::Call;
use super::envelope::Outgoing;
use crate::mpi::state::Locked;
use crate::record::Route;
use crate::sys::rarely;

/// A message on its way out, with what has been looked up for it. That comes before the call, since
/// another thread may free the type or the communicator while it lasts.
#[derive(Clone, Copy)]
pub(super) struct Sending {
    pub message: Outgoing,
    /// With the communicator's id.
    pub peer: Option<(Route, u64)>,
    pub bytes: Option<u64>,
}

impl Sending {
    #[inline(always)]
    pub fn new(message: Outgoing) -> Self {
        Self { message, peer: None, bytes: None }
    }

    #[inline(always)]
    pub fn look_up(&mut self, state: &mut Locked) -> bool {
        let Outgoing { to, count, datatype } = self.message;
        self.peer = state.met_in(to.comm, to.rank);
        if self.peer.is_none() {
            rarely();
            return to.is_null(state);
        }
        self.bytes = state.known_bytes(count, datatype);
        self.bytes.is_some()
    }

    #[inline(always)]
    pub fn is_null(self, call: &Call) -> bool {
        self.peer.is_none() && (call.mode.fast || self.message.to.is_null(&call.state))
    }

    /// For a call that MPI has accepted. Returns the peer, unless that is the null process.
    #[inline(always)]
    pub fn book(self, call: &mut Call) -> Option<(Route, u64)> {
        let Outgoing { to, count, datatype } = self.message;
        let peer = match self.peer {
            Some(peer) => peer,
            None if self.is_null(call) => return None,
            None if !call.mode.outermost => (Route::UNKNOWN, 0),
            None => to.accepted(&mut call.state),
        };
        if let Some(account) = call.counted() {
            let bytes = match self.bytes {
                None if !call.mode.fast => call.state.bytes(count, datatype),
                known => known.unwrap_or(0),
            };
            call.state.books.sent(account, peer.0, bytes, call.mode.timed);
            if call.mode.traced {
                call.state.trace_send(peer, to.tag, bytes);
            }
        }
        Some(peer)
    }
}
