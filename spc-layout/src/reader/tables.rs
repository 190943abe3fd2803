//! Decodes the tables of totals.

use std::sync::Arc;

use foldhash::HashMap;

use super::application::Application;
use super::data::{Data, Front};
use super::decode::optional;
use super::texts::Texts;
use crate::clock::Frequency;
use crate::error::Cause;
use crate::pool::Pool;
use crate::records::{
    CallId, CommunicatorRow, FunctionRow, Header, HistogramKind, HistogramRow, LinkRow, ModuleRow,
    NONE, PeerRow, SiteRow,
};
use crate::segment::TableKind;
use crate::snapshot::{Communicator, Function, Link, Module, Peer, Rules, Site, Traffic};

/// The calls in progress that count towards the totals, each with its cycles so far.
type OpenCalls = [(CallId, u64)];

const MAX_MODULES: usize = 1024;

pub struct Tables {
    pub application: Application,
    functions: Vec<FunctionRow<u64>>,
    histograms: Vec<HistogramRow<u64>>,
    peers: Vec<PeerRow<u64>>,
    one_sided_peers: Vec<PeerRow<u64>>,
    sites: Vec<SiteRow<u64>>,
    links: Vec<LinkRow<u64>>,
    modules: Vec<ModuleRow<u64>>,
    communicators: Vec<CommunicatorRow<u64>>,
}

fn with_open(cycles: u64, open: &OpenCalls, belongs: impl Fn(CallId) -> bool) -> u64 {
    open.iter()
        .filter(|(call, _)| belongs(*call))
        .fold(cycles, |sum, call| sum.saturating_add(call.1))
}

impl Tables {
    pub fn read(data: Data, front: &Front) -> Result<Self, Cause> {
        Ok(Self {
            application: Application::read(data, front)?,
            functions: front.rows(data, TableKind::Functions)?,
            histograms: front.rows(data, TableKind::Histograms)?,
            peers: front.rows(data, TableKind::Peers)?,
            one_sided_peers: front.rows(data, TableKind::OneSidedPeers)?,
            sites: front.rows(data, TableKind::Sites)?,
            links: front.rows(data, TableKind::Links)?,
            modules: front.rows(data, TableKind::Modules)?,
            communicators: front.rows(data, TableKind::Communicators)?,
        })
    }

    /// Without a frequency, calls were not timed.
    pub fn functions(
        &self,
        open: &OpenCalls,
        header: &Header<u64>,
        frequency: Option<Frequency>,
        texts: &mut Texts,
    ) -> Result<Vec<Function>, Cause> {
        let histograms: HashMap<_, _> =
            self.histograms.iter().map(|row| ((row.function, row.kind), row)).collect();
        let rules = Rules::Collective {
            message_edge: header.collective_message_edge as i32,
            communicator_edge: header.collective_communicator_edge as i32,
        };
        let mut functions = Vec::with_capacity(self.functions.len());
        for row in &self.functions {
            let histogram = |kind: HistogramKind| {
                histograms
                    .get(&(row.name, kind as u64))
                    .map(|row| row.histogram())
                    .unwrap_or_default()
            };
            let (sizes, durations) =
                (histogram(HistogramKind::Bytes), histogram(HistogramKind::Nanoseconds));
            if row.calls == 0 && sizes.buckets().chain(durations.buckets()).next().is_none() {
                continue;
            }
            let name = texts.get(row.name)?;
            let cycles = with_open(row.time, open, |call| call.function().word() == row.name);
            functions.push(Function {
                calls: row.calls,
                ns: frequency
                    .filter(|_| &*name != "MPI_Wtime")
                    .map(|frequency| frequency.ns(cycles)),
                bytes_sent: row.bytes_sent,
                bytes_received: row.bytes_received,
                collective_bins: (row.collective_bins != [0; 4])
                    .then(|| Box::new((rules.clone(), row.collective_bins))),
                sizes,
                durations,
                name,
            });
        }
        Ok(functions)
    }

    pub fn peers(&self) -> Vec<Peer> {
        let mut peers = Vec::with_capacity(self.peers.len() + self.one_sided_peers.len());
        for (rows, one_sided) in [(&self.peers, false), (&self.one_sided_peers, true)] {
            for row in rows.iter().filter(|row| row.messages_sent > 0 || row.messages_received > 0)
            {
                let peer = Peer { rank: optional(row.rank), ..Peer::default() };
                let sent = Traffic { messages: row.messages_sent, bytes: row.bytes_sent };
                let received =
                    Traffic { messages: row.messages_received, bytes: row.bytes_received };
                peers.push(match one_sided {
                    true => Peer { put: sent, get: received, ..peer },
                    false => Peer { sent, received, ..peer },
                });
            }
        }
        // The sort is stable, so of a peer's two rows the one-sided is the later.
        peers.sort_by_key(|peer| peer.rank);
        peers.dedup_by(|later, first| {
            let is_same = later.rank == first.rank;
            if is_same {
                (first.put, first.get) = (later.put, later.get);
            }
            is_same
        });
        peers
    }

    pub fn sites(
        &self,
        open: &OpenCalls,
        modules: usize,
        frequency: Frequency,
        texts: &mut Texts,
    ) -> Result<Vec<Site>, Cause> {
        let sites = (0..).zip(&self.sites).map(|(index, row)| {
            Ok(Site {
                function: texts.get(row.function)?,
                module: index_below(row.module, modules),
                offset: row.offset,
                location: None,
                calls: row.calls,
                ns: frequency.ns(with_open(row.time, open, |call| call.site() == Some(index))),
                bytes_sent: row.bytes_sent,
                bytes_received: row.bytes_received,
            })
        });
        collect_exactly(sites)
    }

    pub fn links(&self) -> Vec<Link> {
        let links = self.links.iter().filter(|row| row.messages > 0).map(|row| Link {
            site: index_below(row.site_and_peer >> 32, self.sites.len()),
            peer: optional(row.site_and_peer & NONE),
            sent: Traffic { messages: row.messages, bytes: row.bytes },
        });
        let mut all = Vec::with_capacity(self.links.len());
        all.extend(links);
        all
    }

    pub fn modules(
        &self,
        pool: &mut Pool<Module>,
        texts: &mut Texts,
    ) -> Result<Vec<Arc<Module>>, Cause> {
        collect_exactly(self.modules.iter().take(MAX_MODULES).map(|row| {
            let module = Module {
                path: texts.string(row.path)?,
                build_id: texts.string(row.build_id)?,
                size_bytes: row.size_bytes,
                modified_unix_ns: row.modified_unix_ns,
            };
            Ok(pool.get(&module, |module| Arc::new(module.clone())))
        }))
    }

    pub fn communicators(&self, texts: &mut Texts) -> Result<Vec<Communicator>, Cause> {
        let communicators = self.communicators.iter().filter(|row| row.id != 0).map(|row| {
            Ok(Communicator {
                id: row.id,
                size: row.site_and_size as u32,
                sequence: row.sequence,
                last_collective: texts.optional(row.last_collective)?,
                created_at: index_below(row.site_and_size >> 32, self.sites.len()),
            })
        });
        collect_exactly(communicators)
    }
}

/// Spare capacity would be an eighth of a viewer's memory.
pub fn collect_exactly<T>(items: impl Iterator<Item = Result<T, Cause>>) -> Result<Vec<T>, Cause> {
    let mut all = Vec::with_capacity(items.size_hint().1.unwrap_or(0));
    for item in items {
        all.push(item?);
    }
    Ok(all)
}

/// An index may point at a row that was appended after its table was read.
fn index_below(word: u64, len: usize) -> Option<u32> {
    optional(word).filter(|&index| (index as usize) < len)
}
