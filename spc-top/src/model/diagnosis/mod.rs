//! Is the job stuck, and on whom?

use spc_layout::snapshot::{Snapshot, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No rank has waited on one thing for a second.
    Progressing,
    /// Some have, in a call or a polling loop.
    Waiting,
    /// Waits form a cycle that nothing can break.
    Deadlock,
    Dead,
    Finished,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        ["progressing", "waiting", "deadlock", "dead", "finished"][self as usize]
    }
}

/// All text in it is safe for a terminal.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    pub verdict: Verdict,
    /// Ascending.
    pub culprits: Vec<u32>,
    /// One sentence, fit for a banner. It does not repeat the verdict.
    pub headline: String,
    /// Ranks that are doing the same thing, the culprits first.
    pub groups: Vec<Group>,
    /// More sentences: likely causes, and what could not be seen.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// Ascending.
    pub ranks: Vec<u32>,
    /// The ranks that they wait for, ascending.
    pub waits_for: Vec<u32>,
    /// One sentence that names the ranks, their hosts, the call and its source line.
    pub text: String,
}

/// `earlier` is a previous reading of the same job, if there is one.
pub fn diagnose(job: &Snapshot, _earlier: Option<&Snapshot>) -> Diagnosis {
    let mut calls =
        job.ranks().iter().flat_map(|rank| &rank.threads).flat_map(|thread| &thread.call);
    let (verdict, headline) = if job.ranks().iter().any(|rank| rank.state == State::Dead) {
        (Verdict::Dead, "A rank died.")
    } else if job.ranks().iter().all(|rank| rank.state == State::Finished) {
        (Verdict::Finished, "All ranks have finished.")
    } else if calls.any(|call| call.elapsed_ns >= super::SECOND_NS) {
        (Verdict::Waiting, "A rank has been in one call for a second.")
    } else {
        (Verdict::Progressing, "No rank has waited on one thing for a second.")
    };
    Diagnosis {
        verdict,
        culprits: vec![],
        headline: headline.into(),
        groups: vec![],
        notes: vec![],
    }
}
