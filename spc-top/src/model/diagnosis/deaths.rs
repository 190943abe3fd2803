//! Which rank's end brought a job down. Launchers kill the rest at once, so most deaths say nothing.

use spc_layout::snapshot::{Partner, Rank, Snapshot, State, Wait};

use super::activity::{self, PATIENCE_NS, Waiter};
use super::groups::{self, call_at, common_call};
use super::waits::{Blocked, Waits};
use super::{Diagnosis, Verdict, notes, numbers};
use crate::model::sites::Place;
use crate::text::{self, sentence};

/// `waits` has every call, however short.
pub fn diagnose(job: &Snapshot, earlier: Option<&Snapshot>, waits: &Waits) -> Diagnosis {
    let first = first_to_end(job, earlier);
    // In MPICH 5 the call returns, and the rank runs on until the launcher kills it.
    let aborted = numbers(job, |rank| rank.functions.iter().any(|row| &*row.name == ABORT));
    let deaths = Deaths { job, waits, first };
    let ending = if aborted.is_empty() { deaths.explain() } else { deaths.abort(aborted) };

    let mut notes = Vec::from_iter(ending.note.map(String::from));
    notes.extend(notes::mismatch(job, waits));
    notes.extend(notes::thread_levels(waits));
    let mut named = [&ending.culprits[..], &ending.suspects].concat();
    named.sort_unstable();
    Diagnosis {
        verdict: Verdict::Dead,
        culprits: ending.culprits,
        suspects: ending.suspects,
        headline: sentence(ending.words),
        groups: groups::groups(job, waits, &named),
        notes,
    }
}

const ABORT: &str = "MPI_Abort";
const ERROR_NOTE: &str = "An MPI error ends a rank inside its call. If there was one, the job's \
                          output names it.";
const KILL_NOTE: &str = "A job that is killed as a whole, as at its time limit, looks the same. The \
                         job's output says which it was.";

#[derive(Default)]
struct Ending {
    words: String,
    culprits: Vec<u32>,
    suspects: Vec<u32>,
    note: Option<&'static str>,
}

fn is_dead(rank: &Rank) -> bool {
    rank.state == State::Dead
}

/// Those that were seen dead while others still ran were not killed by the launcher.
fn first_to_end(job: &Snapshot, earlier: Option<&Snapshot>) -> Vec<u32> {
    let seen = earlier.filter(|earlier| earlier.is_running()).map(|job| numbers(job, is_dead));
    seen.filter(|first| !first.is_empty()).unwrap_or_else(|| numbers(job, is_dead))
}

struct Deaths<'a> {
    job: &'a Snapshot,
    waits: &'a Waits<'a>,
    /// The dead ranks, without those that are known to have outlived another.
    first: Vec<u32>,
}

impl Deaths<'_> {
    fn abort(&self, suspects: Vec<u32>) -> Ending {
        let rank = self.job.rank(suspects[0]);
        let place = rank.and_then(|rank| {
            let site = rank.sites.iter().position(|site| &*site.function == ABORT)?;
            Place::at(rank, Some(site as u32))
        });
        let call = call_at((ABORT, place.filter(|_| suspects.len() == 1)));
        let words = format!("{} called {call}", self.who(&suspects));
        Ending { words, suspects, ..Ending::default() }
    }

    fn explain(&self) -> Ending {
        let exited = self.first_where(|rank| rank.exited);
        // Where most have exited, a handler of the launcher's signal may have made them.
        let is_telling = exited.len() * 2 <= self.first.len() || self.first.len() == 1;
        let (quit, failed): (Vec<_>, Vec<_>) =
            exited.iter().partition(|&&rank| self.is_outside(rank));
        let mut culprits = self.awaited_by(|_| true);
        culprits.retain(|&rank| self.first.binary_search(&rank).is_ok() && self.is_outside(rank));

        let all_quit = culprits.iter().all(|rank| quit.binary_search(rank).is_ok());
        if !quit.is_empty() && (is_telling || all_quit) {
            self.quit(quit, &culprits)
        } else if !failed.is_empty() && (is_telling || culprits.is_empty()) {
            self.failed(failed, culprits)
        } else if !culprits.is_empty() {
            self.crashed(culprits)
        } else {
            self.killed()
        }
    }

    /// For ranks that died outside MPI, and were waited for.
    fn crashed(&self, awaited: Vec<u32>) -> Ending {
        let outside = self.first_where(|rank| self.is_outside(rank.identity.rank));
        let note = (self.first.len() == self.job.ranks().len()).then_some(KILL_NOTE);
        // One that nobody waited for may have crashed, and the launcher have killed the rest.
        if outside.len() > awaited.len() {
            let words = format!(
                "{} died outside MPI, and none is known to have died first; others waited for {}",
                self.who(&outside),
                text::ranks(&awaited)
            );
            return Ending { words, culprits: vec![], suspects: outside, note };
        }
        let (who, them) = (self.who(&awaited), pronoun(&awaited));
        let words = format!("{who} died outside MPI while others waited for {them}");
        Ending { words, culprits: awaited, suspects: vec![], note }
    }

    /// For ranks that exited outside MPI.
    fn quit(&self, ranks: Vec<u32>, awaited: &[u32]) -> Ending {
        let mut words = format!("{} exited without calling MPI_Finalize", self.who(&ranks));
        let (culprits, suspects): (Vec<_>, _) =
            ranks.into_iter().partition(|rank| awaited.binary_search(rank).is_ok());
        if !culprits.is_empty() {
            words += &format!(", while others waited for {}", pronoun(&culprits));
        }
        Ending { words, culprits, suspects, note: None }
    }

    /// For ranks that exited inside MPI, or below level `profile` anywhere.
    fn failed(&self, suspects: Vec<u32>, mut culprits: Vec<u32>) -> Ending {
        // The error may be the news of a peer's death.
        let needed = self.awaited_by(|rank| suspects.binary_search(&rank).is_ok());
        culprits.retain(|rank| needed.binary_search(rank).is_ok());
        let place = self.inside(&suspects);
        let note = place.is_some().then_some(ERROR_NOTE);
        let place = place.unwrap_or(" before the end of MPI_Finalize".into());
        let mut words = format!("{} exited{place}", self.who(&suspects));
        if !culprits.is_empty() {
            words += &format!(", waiting for {}, which died outside MPI", self.who(&culprits));
        }
        Ending { words, culprits, suspects, note }
    }

    /// Hydra kills even the rank that reports an error, which leaves only the waits to go by.
    fn killed(&self) -> Ending {
        let is_new = |thread: &Blocked| thread.waiter.call.elapsed_ns < PATIENCE_NS;
        let mut calls = self.first.iter().flat_map(|&rank| self.waits.of_rank(rank));
        let note = calls.any(is_new).then_some(ERROR_NOTE);
        let inside = |ranks: &[u32]| self.inside(ranks).unwrap_or_default();
        let point_at = |suspects, words| Ending { words, suspects, note, ..Ending::default() };
        let first = &self.first;
        if first.len() < self.job.ranks().len() || first.len() == 1 {
            return point_at(first.clone(), format!("{} died{}", self.who(first), inside(first)));
        }
        let ends = self.waits.graph.ends(self.waits.threads.iter().map(|thread| thread.node));
        if let [end] = ends.concat()[..]
            && let Some(place) = self.inside(&[end])
            && self.awaited_by(|rank| rank != end).contains(&end)
        {
            let words = format!("{} died{place} while others waited for it", self.who(&[end]));
            return point_at(vec![end], words);
        }
        let all = match self.first.len() {
            2 => "both ranks died".into(),
            count => format!("all {count} ranks died"),
        };
        let odd =
            self.waits.threads.iter().filter_map(|it| Some((it.waiter, self.oddity(it.waiter)?)));
        if let [(waiter, oddity)] = odd.collect::<Vec<_>>()[..] {
            let rank = [waiter.number()];
            let words = format!("{all}, {}{}, {oddity}", self.who(&rank), inside(&rank));
            return point_at(rank.into(), words);
        }
        point_at(vec![], all + ", and none is known to have died first")
    }

    /// What sets a call that may have failed apart from one that only waited.
    fn oddity(&self, waiter: Waiter) -> Option<&'static str> {
        match waiter.call.waits[..] {
            [Wait::Send { tag: ..0, .. }] => Some("whose tag is invalid"),
            // It may be too long for the buffer.
            [Wait::Receive { from: Partner::Rank(from), .. }]
                if waiter.call.elapsed_ns < PATIENCE_NS =>
            {
                let unreceived = self.waits.messages.unreceived(from, waiter.number());
                (unreceived > Some(0)).then_some("although its peer had sent it a message")
            }
            _ => None,
        }
    }

    fn first_where(&self, test: impl Fn(&Rank) -> bool) -> Vec<u32> {
        self.first.iter().copied().filter(|&rank| self.job.rank(rank).is_some_and(&test)).collect()
    }

    fn is_outside(&self, rank: u32) -> bool {
        self.waits.of_rank(rank).is_empty()
            && self.job.rank(rank).is_some_and(activity::shows_calls)
    }

    fn awaited_by(&self, is_meant: impl Fn(u32) -> bool) -> Vec<u32> {
        let threads = self.waits.threads.iter().filter(|thread| is_meant(thread.waiter.number()));
        self.waits.graph.awaited(threads.map(|thread| thread.node))
    }

    /// ` inside MPI_Send at halo.c:9`, or as much of that as holds for all these ranks.
    fn inside(&self, ranks: &[u32]) -> Option<String> {
        let all_inside = ranks.iter().all(|&rank| !self.waits.of_rank(rank).is_empty());
        let call = common_call(self.waits, ranks).unwrap_or("MPI".into());
        all_inside.then(|| format!(" inside {call}"))
    }

    fn who(&self, ranks: &[u32]) -> String {
        text::who(self.job, ranks)
    }
}

fn pronoun(ranks: &[u32]) -> &'static str {
    if ranks.len() == 1 { "it" } else { "them" }
}
