//! Books MPI's traffic into the segment. The caller holds the lock that makes it the one writer.

use std::num::NonZeroU64;

use spc_layout::classic::{self as at, MAX_SIZE_EDGES};
use spc_layout::clock::Frequency;
use spc_layout::records::{LinkRow, NONE, PeerRow};

use super::account::{Account, Functions};
use super::peers::KeyedTable;
use super::sites::Sites;
use super::{SEGMENT, classic, watermark};
use crate::config::Settings;
use crate::sys::rarely;

/// A peer's world rank in the high half, and in the low half the offset of its row, plus one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route(pub NonZeroU64);

impl Route {
    /// To a process that has no rank in this world.
    pub const UNKNOWN: Self = Self::new(NONE as u32, 0);

    const fn new(world_rank: u32, row: usize) -> Self {
        assert!(row < SEGMENT.peers().rows.len());
        let offset = (row * size_of::<PeerRow>()) as u64;
        Self(NonZeroU64::MIN.saturating_add((world_rank as u64) << 32 | offset))
    }

    #[inline(always)]
    pub fn world_rank(self) -> u32 {
        (self.0.get() >> 32) as u32
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    fn row(self) -> &'static PeerRow {
        let offset = self.0.get() as u32 as usize - 1;
        // SAFETY: every route's word comes from `new`, which has checked the row.
        unsafe { &*SEGMENT.peers().rows.as_ptr().byte_add(offset) }
    }
}

pub struct Books {
    pub functions: Functions,
    pub sites: Sites,
    pub frequency: Frequency,
    peers: KeyedTable<PeerRow>,
    one_sided_peers: KeyedTable<PeerRow>,
    links: KeyedTable<LinkRow>,
    /// Padded with an edge that nothing exceeds.
    size_edges: [u64; MAX_SIZE_EDGES + 1],
    collective_message_edge: u64,
    collective_communicator_edge: u32,
}

impl Books {
    pub const fn new() -> Self {
        Self {
            functions: Functions::new(),
            sites: Sites::new(),
            frequency: Frequency::from_hz(1),
            peers: KeyedTable::new(SEGMENT.peers()),
            one_sided_peers: KeyedTable::new(SEGMENT.one_sided_peers()),
            links: KeyedTable::new(SEGMENT.links()),
            size_edges: [u64::MAX; MAX_SIZE_EDGES + 1],
            collective_message_edge: 0,
            collective_communicator_edge: 0,
        }
    }

    /// Once, before anything is booked.
    pub fn open(&mut self, settings: &Settings, frequency: Frequency, timed: bool) {
        self.frequency = frequency;
        for (edge, &setting) in self.size_edges.iter_mut().zip(&settings.size_edges) {
            *edge = setting as u64;
        }
        self.collective_message_edge = settings.collective_message_edge as u64;
        self.collective_communicator_edge = settings.collective_communicator_edge as u32;
        SEGMENT.header.collective_message_edge.set(self.collective_message_edge);
        SEGMENT.header.collective_communicator_edge.set(self.collective_communicator_edge.into());
        Account::open_tables(timed);
        self.peers.open();
        self.one_sided_peers.open();
        self.links.open();
    }

    pub fn route(&mut self, world_rank: Option<u32>) -> Route {
        world_rank.map_or(Route::UNKNOWN, |rank| Route::new(rank, self.peers.index(rank.into())))
    }

    #[inline(always)]
    pub fn sent(&mut self, account: &Account, route: Route, bytes: u64, by_site: bool) {
        if bytes <= self.size_edges[0] {
            classic(at::SIZE_BINS).add(1);
        } else {
            // Longer messages take long enough to hide the search.
            rarely();
            let bin = self.size_edges.iter().position(|&edge| bytes <= edge).unwrap_or(0);
            classic(at::SIZE_BINS + bin).add(1);
        }
        classic(at::MESSAGES_SENT).add(1);
        classic(at::BYTES_SENT).add(bytes);
        watermark::MESSAGE_SIZE.set(bytes);
        account.add_size(bytes);
        account.function.bytes_sent.add(bytes);
        let peer = route.row();
        peer.messages_sent.add(1);
        peer.bytes_sent.add(bytes);
        if by_site {
            account.site.bytes_sent.add(bytes);
            let link =
                self.links.row(u64::from(account.site_index) << 32 | u64::from(route.world_rank()));
            link.messages.add(1);
            link.bytes.add(bytes);
        }
    }

    #[inline(always)]
    pub fn received(&mut self, account: &Account, route: Route, bytes: u64, by_site: bool) {
        classic(at::BYTES_RECEIVED).add(bytes);
        watermark::MESSAGE_SIZE.set(bytes);
        account.add_size(bytes);
        account.function.bytes_received.add(bytes);
        if by_site {
            account.site.bytes_received.add(bytes);
        }
        let peer = route.row();
        peer.messages_received.add(1);
        peer.bytes_received.add(bytes);
    }

    /// A collective's size is the smaller of its two sides that is not empty: what one rank gives
    /// to a gather, or gets from a scatter.
    #[inline(always)]
    pub fn collective(
        &mut self,
        account: &Account,
        (sent, received): (u64, u64),
        ranks: u32,
        by_site: bool,
    ) {
        let bytes = if sent == 0 || received == 0 { sent | received } else { sent.min(received) };
        let large_message = usize::from(bytes > self.collective_message_edge);
        let large_communicator = usize::from(ranks > self.collective_communicator_edge);
        account.function.collective_bins[2 * large_message + large_communicator].add(1);
        account.add_size(bytes);
        account.add_bytes(sent, received, by_site);
    }

    /// An access may write, read or do both.
    pub fn one_sided(
        &mut self,
        account: &Account,
        target: Route,
        put: Option<u64>,
        got: Option<u64>,
    ) {
        let peer = self.one_sided_peers.row(target.world_rank().into());
        peer.messages_sent.add(put.is_some().into());
        peer.messages_received.add(got.is_some().into());
        let (put, got) = (put.unwrap_or(0), got.unwrap_or(0));
        peer.bytes_sent.add(put);
        peer.bytes_received.add(got);
        classic(at::BYTES_PUT).add(put);
        classic(at::BYTES_GET).add(got);
        account.add_size(put.max(got));
        account.add_bytes(put, got, true);
    }
}
