//! What a rank or a thread is doing, in the few words that a table has room for.

use ratatui::style::Style;
use spc_layout::snapshot::{Call, Communicator, Partner, Rank, State, Thread, Wait};

use super::theme;
use super::widgets::Cell;
use crate::model::SECOND_NS;
use crate::model::diagnosis::Verdict;
use crate::model::sites::Place;
use crate::text;

/// The thread that stands for a rank: the one longest in a call, else the first.
pub fn main_thread(rank: &Rank) -> Option<&Thread> {
    let threads = rank.threads.iter().rev().filter(|_| rank.state != State::Finished);
    threads.max_by_key(|thread| thread.call.as_ref().map(|call| call.elapsed_ns))
}

pub fn state(rank: &Rank) -> Cell {
    match rank.state {
        State::Running if rank.usage.is_some_and(|usage| usage.stopped) => {
            Cell::text("stopped").styled(theme::WARNING)
        }
        State::Running => Cell::text("running").styled(theme::GOOD),
        State::Dead => Cell::text("dead").styled(theme::BAD),
        state => Cell::text(state.name()).styled(theme::FAINT),
    }
}

pub fn call(thread: Option<&Thread>) -> Cell {
    let Some(thread) = thread else { return nothing() };
    match &thread.call {
        None => Cell::text("outside MPI").styled(theme::FAINT),
        Some(call) if call.polling.is_some() => {
            Cell::text(format!("{} loop", call.function)).styled(call_style(call))
        }
        Some(call) => Cell::text(&call.function).styled(call_style(call)),
    }
}

/// How long it has been in the call, or outside MPI.
pub fn since(rank: &Rank, thread: Option<&Thread>) -> Cell {
    match thread.map(|thread| (&thread.call, &thread.last_call)) {
        Some((Some(call), _)) => time(rank, call.elapsed_ns).styled(call_style(call)),
        Some((None, Some(last))) => time(rank, last.ago_ns).styled(theme::FAINT),
        _ => Cell::absent(),
    }
}

/// A time that runs up to the present. A dead rank's ends at its last sign of life.
pub fn time(rank: &Rank, ns: u64) -> Cell {
    let bound = if rank.state == State::Dead { "≥" } else { "" };
    Cell::number(ns as f64, format!("{bound}{}", text::duration(ns)))
}

/// The source line of the call, or of the last one.
pub fn place(rank: &Rank, thread: Option<&Thread>) -> Cell {
    let at = |site| Place::at(rank, site).map(position);
    let cell = thread.and_then(|thread| match (&thread.call, &thread.last_call) {
        (Some(call), _) => at(call.site).map(Cell::text),
        (None, last) => at(last.as_ref()?.site)
            .map(|position| Cell::text(format!("after {position}")).styled(theme::FAINT)),
    });
    cell.unwrap_or_else(nothing)
}

/// The source line or, without one, the caller and its class, which say more than an address.
pub fn position(place: Place) -> String {
    match place.caller.filter(|_| place.line.is_none()) {
        None => place.position(),
        Some(caller) => unqualified(caller).into(),
    }
}

/// A function with its class, but without the namespaces that would fill a narrow column.
pub fn unqualified(function: &str) -> &str {
    let outside_templates = function.split('<').next().unwrap_or(function);
    let scope = outside_templates.rmatch_indices("::").nth(1);
    &function[scope.map_or(0, |(at, _)| at + 2)..]
}

pub fn section(thread: Option<&Thread>) -> Cell {
    Cell::text(thread.and_then(|thread| thread.section.as_deref()).unwrap_or(""))
}

/// `from 3`, `to 1 +4`, `world #17`.
pub fn waits(thread: Option<&Thread>) -> Cell {
    let Some(call) = thread.and_then(|thread| thread.call.as_ref()) else { return nothing() };
    let first = match call.waits.first() {
        Some(Wait::Send { to, .. }) => format!("to {}", partner(*to)),
        Some(Wait::Receive { from, .. }) => format!("from {}", partner(*from)),
        Some(Wait::Collective { sequence, communicator: Some(Communicator::WORLD), .. }) => {
            format!("world #{sequence}")
        }
        Some(Wait::Collective { sequence, .. }) => format!("group #{sequence}"),
        Some(Wait::Other) | None => return nothing(),
    };
    match call.waits.len() - 1 {
        _ if call.truncated => Cell::text(format!("{first} +many")),
        0 => Cell::text(first),
        more => Cell::text(format!("{first} +{more}")),
    }
}

/// Every operation of a call, with tags and communicators.
pub fn waits_in_full(rank: &Rank, call: &Call) -> String {
    let on = |id: Option<u64>| match rank.communicators.iter().find(|it| Some(it.id) == id) {
        Some(Communicator { id: Communicator::WORLD, .. }) => "MPI_COMM_WORLD".into(),
        Some(other) => format!("a communicator of {}", text::counted(other.size as usize, "rank")),
        None => "another communicator".into(),
    };
    let waits = call.waits.iter().map(|wait| match *wait {
        Wait::Send { to, tag, communicator } => {
            format!("send to {}, tag {tag}, on {}", partner(to), on(communicator))
        }
        Wait::Receive { from, tag, communicator } => {
            let tag = tag.map_or("any tag".into(), |tag| format!("tag {tag}"));
            format!("receive from {}, {tag}, on {}", partner(from), on(communicator))
        }
        Wait::Collective { ref function, sequence, communicator } => {
            format!("{function}, collective {sequence} on {}", on(communicator))
        }
        Wait::Other => "an operation with no named peer".into(),
    });
    waits.chain(call.truncated.then(|| "more".into())).collect::<Vec<_>>().join("; ")
}

/// For text, and for a badge.
pub fn verdict_styles(verdict: Verdict) -> (Style, Style) {
    match verdict {
        Verdict::Progressing => (theme::GOOD, theme::GOOD_BADGE),
        Verdict::Waiting => (theme::WARNING, theme::WARNING_BADGE),
        Verdict::Deadlock | Verdict::Dead => (theme::BAD, theme::BAD_BADGE),
        _ => (theme::FAINT, theme::FAINT_BADGE),
    }
}

/// Keeps its column aligned as text, which an absent value would not.
fn nothing() -> Cell {
    Cell::text("-").styled(theme::FAINT)
}

fn partner(partner: Partner) -> String {
    match partner {
        Partner::Rank(rank) => rank.to_string(),
        Partner::Any => "any".into(),
        Partner::Unknown => "?".into(),
    }
}

fn call_style(call: &Call) -> Style {
    if call.elapsed_ns >= SECOND_NS { theme::WARNING } else { theme::PLAIN }
}
