//! Decodes what each thread is doing. `records::thread` has the writer's side of the protocol.

use super::data::{Data, Front};
use super::texts::Texts;
use crate::clock::Frequency;
use crate::error::{Cause, invalid};
use crate::records::{Activity, CallId, NONE, ThreadRow, WaitKind, WaitRow};
use crate::segment::TableKind;
use crate::snapshot::{Call, LastCall, Partner, Polling, Thread, Wait};

const MAX_THREADS: usize = 1024;
const MAX_WAITS: u64 = 256;

/// A thread has left a run of polls if it has made none for this long, and for ten times its usual
/// gap between two.
const POLLING_ENDS_NS: u64 = 500_000_000;

pub struct ThreadReading {
    row: ThreadRow<u64>,
    waits: Vec<WaitRow<u64>>,
    /// It did not move on while the rank was read.
    steady: bool,
}

pub fn read(data: Data, front: &Front) -> Result<Vec<ThreadReading>, Cause> {
    let rows: Vec<ThreadRow<u64>> = front.rows(data, TableKind::Threads)?;
    if rows.len() > MAX_THREADS {
        return Err(invalid("it lists more than 1,024 threads"));
    }
    let readings = rows.into_iter().filter(|row| row.id != 0).map(|row| {
        let listed = match Activity::of(row.serial) {
            Activity::InCall | Activity::Polling => {
                row.waits_len.min(row.waits_capacity).min(MAX_WAITS)
            }
            Activity::Outside | Activity::Closing => 0,
        };
        let range = row.waits_first..row.waits_first.saturating_add(listed);
        Ok(ThreadReading {
            waits: front.some_rows(data, TableKind::Waits, range)?,
            row,
            steady: true,
        })
    });
    readings.collect()
}

/// Reads the threads again and marks those that have moved on. Returns the cycles of the longest
/// call that may or may not be in the totals that were read in between.
pub fn confirm(
    threads: &mut [ThreadReading],
    data: Data,
    front: &Front,
    now: u64,
) -> Result<u64, Cause> {
    let later: Vec<ThreadRow<u64>> = front.rows(data, TableKind::Threads)?;
    let mut doubtful = 0;
    for thread in threads {
        let same = |row: &&ThreadRow<u64>| {
            let fixed = |row: &ThreadRow<u64>| (row.id, row.serial, row.started_at);
            fixed(row) == fixed(&thread.row)
        };
        let activity = Activity::of(thread.row.serial);
        let settled = later.iter().find(same).filter(|row| {
            activity != Activity::InCall
                || (row.call, row.waits_len) == (thread.row.call, thread.row.waits_len)
        });
        thread.steady = settled.is_some();
        if activity == Activity::Closing || activity == Activity::InCall && !thread.steady {
            doubtful = doubtful.max(now.saturating_sub(thread.row.started_at));
        }
    }
    Ok(doubtful)
}

impl ThreadReading {
    pub fn last_active_at(&self) -> u64 {
        self.row.started_at.max(self.row.ended_at).max(self.row.section_at)
    }

    /// A thread that has never called MPI says nothing about waits, unless it is in a section.
    pub fn is_listed(&self) -> bool {
        self.row.call != 0 || self.row.section != 0
    }

    pub fn id(&self) -> u64 {
        self.row.id
    }

    /// With the call in progress.
    pub fn mpi_cycles(&self, now: u64) -> u64 {
        self.row.mpi_time.saturating_add(self.open_call(now).map_or(0, |(_, cycles)| cycles))
    }

    /// The call in progress and its cycles so far, if the totals will have it and don't yet.
    pub fn open_call(&self, now: u64) -> Option<(CallId, u64)> {
        let call = CallId(self.row.call);
        let open =
            self.steady && Activity::of(self.row.serial) == Activity::InCall && call.is_counted();
        open.then(|| (call, now.saturating_sub(self.row.started_at)))
    }

    pub fn decode(
        &self,
        now: u64,
        frequency: Frequency,
        sites: usize,
        texts: &mut Texts,
    ) -> Result<Thread, Cause> {
        let row = &self.row;
        let since =
            |then: u64| if self.steady { frequency.ns(now.saturating_sub(then)) } else { 0 };
        let mut thread = Thread {
            id: row.id as u32,
            mpi_ns: frequency.ns(self.mpi_cycles(now)),
            serial: row.serial,
            section: texts.optional(row.section)?,
            ..Thread::default()
        };
        let Some(function) = texts.optional(row.call)? else { return Ok(thread) };
        let site = CallId(row.call).site().filter(|&site| (site as usize) < sites);

        let (elapsed_ns, idle_ns) = (since(row.started_at), since(row.ended_at));
        let activity = Activity::of(row.serial);
        let gap_ns = elapsed_ns.saturating_sub(idle_ns) / row.polls.max(1);
        let still_polling =
            row.polls >= 2 && idle_ns <= POLLING_ENDS_NS.max(gap_ns.saturating_mul(10));
        let polling = (activity == Activity::Polling && still_polling).then(|| Polling {
            polls: row.polls,
            inside_ns: frequency.ns(row.poll_time),
            idle_ns,
        });
        if activity == Activity::InCall || polling.is_some() {
            let listed = if self.steady { &self.waits[..] } else { &[] };
            let waits =
                listed.iter().map(|wait| decode_wait(wait, texts)).collect::<Result<_, _>>()?;
            let truncated = row.waits_len > listed.len() as u64;
            let sends = listed.iter().any(|wait| wait.kind() == WaitKind::BlockingSend);
            let sending_bytes = Some(row.sending_bytes).filter(|&bytes| sends && bytes != u64::MAX);
            thread.call =
                Some(Call { function, site, elapsed_ns, waits, truncated, polling, sending_bytes });
        } else {
            thread.last_call = Some(LastCall { function, site, ago_ns: idle_ns });
        }
        Ok(thread)
    }
}

fn decode_wait(row: &WaitRow<u64>, texts: &mut Texts) -> Result<Wait, Cause> {
    let communicator = (row.communicator != 0).then_some(row.communicator);
    let partner = match row.subject() {
        WaitRow::ANY_SOURCE => Partner::Any,
        rank if u64::from(rank) == NONE => Partner::Unknown,
        rank => Partner::Rank(rank),
    };
    let tag = row.tag as i32;
    Ok(match row.kind() {
        WaitKind::Send | WaitKind::BlockingSend => Wait::Send { to: partner, tag, communicator },
        WaitKind::Receive => {
            Wait::Receive { from: partner, tag: (tag >= 0).then_some(tag), communicator }
        }
        WaitKind::Collective => Wait::Collective {
            function: texts.get(row.subject().into())?,
            sequence: row.tag,
            communicator,
        },
        WaitKind::Other => Wait::Other,
    })
}
