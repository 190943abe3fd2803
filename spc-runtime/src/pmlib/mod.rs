//! What PMlib's interfaces add to sections: properties, resets, and reports over all ranks.

mod text;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use spc_layout::snapshot::{self, Name};

use self::text::Report;
use crate::config::launch;
use crate::lifecycle::recording::Recording;
use crate::lifecycle::{application, publication};
use crate::mpi::library::Library;
use crate::record::SEGMENT;
use crate::record::sections::Section;

const DECLARES_BYTES: u8 = 1;
const INCLUSIVE: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// As deep as `PMLIB_REPORT` says.
    Chosen,
    Basic,
    Ranks,
    Threads,
    Legend,
    Group,
    Colours,
}

impl Part {
    /// In the order of their codes.
    pub const ALL: [Self; 7] = [
        Self::Chosen,
        Self::Basic,
        Self::Ranks,
        Self::Threads,
        Self::Legend,
        Self::Group,
        Self::Colours,
    ];
}

pub struct Request<'a> {
    pub part: Part,
    /// The rank whose threads to show, the group's number, or this rank's colour.
    pub number: i32,
    pub legend: bool,
    pub in_listed_order: bool,
    pub members: &'a [i32],
    pub comment: &'a str,
}

/// A rank's colour and its rows, each with whether it is inclusive.
type Share = (i32, Vec<(snapshot::Section, bool)>);

fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_ascii_uppercase()).filter(|value| !value.is_empty())
}

#[inline(always)]
pub fn is_bypassed() -> bool {
    static IS_SET: LazyLock<bool> = LazyLock::new(|| variable("BYPASS_PMLIB").is_some());
    *IS_SET
}

pub fn initialize() {
    if is_bypassed() || !launch::may_be_rank_0() {
        return;
    }
    let is_on = |name| variable(name).is_some_and(|value| !["OFF", "NO"].contains(&&*value));
    if is_on("POWER_CHOOSER") {
        warn_once!("POWER_CHOOSER is ignored: spc does not measure power");
    }
    if is_on("OTF_TRACING") && !is_on("SPC_TRACE") {
        warn_once!("OTF_TRACING is ignored: for a timeline, set SPC_TRACE=1");
    }
}

pub fn set_properties(section: &Section, declares_bytes: bool, inclusive: bool) {
    let properties = u8::from(declares_bytes) * DECLARES_BYTES + u8::from(inclusive) * INCLUSIVE;
    section.properties.store(properties, Relaxed);
}

pub fn declares_bytes(section: &Section) -> bool {
    section.properties.load(Relaxed) & DECLARES_BYTES != 0
}

fn current_rows() -> Vec<snapshot::Section> {
    publication::snapshot().map(|rank| rank.sections).unwrap_or_default()
}

/// The rows as they were at their last reset. Live totals never go back, so reports subtract these.
fn baselines() -> MutexGuard<'static, Vec<snapshot::Section>> {
    static BASELINES: Mutex<Vec<snapshot::Section>> = Mutex::new(Vec::new());
    BASELINES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An empty label resets all.
pub fn reset(label: &str) {
    if publication::has_begun() {
        let is_reset = |name: &Name| label.is_empty() || **name == *label;
        let mut baselines = baselines();
        baselines.retain(|row| !is_reset(&row.name));
        baselines.extend(current_rows().into_iter().filter(|row| is_reset(&row.name)));
    }
}

fn own_share(colour: i32) -> Share {
    let baselines = baselines();
    let rows = current_rows().into_iter().filter_map(|mut row| {
        let is_same = |old: &&snapshot::Section| (&old.name, old.thread) == (&row.name, row.thread);
        if let Some(old) = baselines.iter().find(is_same) {
            row.calls = row.calls.saturating_sub(old.calls);
            row.ns = row.ns.saturating_sub(old.ns);
            row.self_ns = row.self_ns.saturating_sub(old.self_ns);
            (row.flops, row.bytes) = (row.flops - old.flops, row.bytes - old.bytes);
            for (new, old) in row.events.iter_mut().zip(&old.events) {
                new.1 = new.1.saturating_sub(old.1);
            }
        }
        let properties = Section::find(row.name.as_bytes()).map(|s| s.properties.load(Relaxed));
        // Each time is rounded to nanoseconds on its own.
        let inclusive = row.self_ns + 1 < row.ns || properties.unwrap_or(0) & INCLUSIVE != 0;
        (row.calls > 0).then_some((row, inclusive))
    });
    (colour, rows.collect())
}

/// While `MPI_COMM_WORLD` can be used.
pub fn library() -> Option<&'static Library> {
    Library::get().filter(|library| Recording::now().has(Recording::ACTIVE) && library.has_world())
}

/// Collective over the world while MPI is initialised. Only rank 0 gets all the shares.
fn gather(own: Share) -> Option<Vec<Share>> {
    let Some(library) = library() else { return Some(vec![own]) };
    let (rank, size) = (SEGMENT.header.rank.get(), SEGMENT.header.world_size.get());
    let bytes = postcard::to_stdvec(&own).unwrap_or_default();
    let parts = library.gather_at_rank_0(&bytes, rank == 0, size as usize)?;
    let shares = parts.iter().map(|part| postcard::from_bytes(part).ok()).collect::<Option<_>>();
    if shares.is_none() {
        warn_once!("the ranks' sections take more than 2 GiB; use spc-top report");
    }
    shares
}

/// `None` where there is nothing to print, as on all ranks but one.
pub fn report(request: &Request) -> Option<String> {
    if is_bypassed() || !application::is_on() {
        return None;
    }
    if request.part == Part::Legend {
        return (SEGMENT.header.rank.get() == 0).then(|| text::LEGEND.into());
    }
    let shares = gather(own_share(request.number))?;
    let all: Vec<_> = (0..shares.len()).collect();
    let is_rank = |&rank: &i32| usize::try_from(rank).ok().filter(|&rank| rank < shares.len());
    let mut report = Report::new(&shares, request.in_listed_order);
    match request.part {
        Part::Chosen => {
            let depth = depth();
            report.basic(request.comment);
            (depth >= 1).then(|| report.ranks("all ranks", &all));
            all.iter().filter(|_| depth >= 2).for_each(|&rank| report.threads(rank));
        }
        Part::Basic => report.basic(request.comment),
        Part::Ranks => report.ranks("all ranks", &all),
        Part::Threads => report.threads(is_rank(&request.number)?),
        Part::Group => {
            let members: Vec<_> = request.members.iter().filter_map(is_rank).collect();
            report.ranks(&format!("group {}", request.number), &members);
        }
        Part::Colours => {
            let mut ranks = all;
            ranks.sort_by_key(|&rank| shares[rank].0);
            for members in ranks.chunk_by(|&a, &b| shares[a].0 == shares[b].0) {
                report.ranks(&format!("colour {}", shares[members[0]].0), members);
            }
        }
        Part::Legend => {}
    }
    Some(report.text + if request.legend { text::LEGEND } else { "" })
}

fn depth() -> usize {
    let Some(chosen) = variable("PMLIB_REPORT") else { return 0 };
    ["BASIC", "DETAIL", "FULL"].iter().position(|&depth| depth == chosen).unwrap_or_else(|| {
        warn_once!("PMLIB_REPORT={chosen:?} is ignored: expected BASIC, DETAIL or FULL");
        0
    })
}
