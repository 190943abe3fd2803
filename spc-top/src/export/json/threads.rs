//! What a rank's threads are doing, and on which communicators.

use spc_layout::snapshot::{Call, Partner, Rank, Wait};

use super::object::Object;
use super::tables::place;
use crate::model::sites::Place;

pub fn write(out: &mut Object, rank: &Rank) {
    if rank.mpi_ns.is_none() && rank.threads.is_empty() {
        return;
    }
    out.array("threads", &rank.threads, |out, thread| {
        out.put("id", thread.id)
            .seconds("mpi_seconds", rank.mpi_ns.and(Some(thread.mpi_ns)))
            .known("section", thread.section.as_ref())
            .known_object("call", thread.call.as_ref(), |out, current| call(out, rank, current))
            .known_object("last_call", thread.last_call.as_ref(), |out, last| {
                out.put("function", &last.function).seconds("ago_seconds", last.ago_ns);
                place(out, Place::at(rank, last.site).unwrap_or_default());
            });
    });
    out.put("hidden_threads", rank.hidden_threads);
    out.array("communicators", &rank.communicators, |out, communicator| {
        out.put("id", id(communicator.id))
            .put("size", communicator.size)
            .put("collectives", communicator.sequence)
            .known("last_collective", communicator.last_collective.as_ref())
            .known_object("created_at", Place::at(rank, communicator.created_at), place);
    });
}

/// As text, since many JSON readers would round 64 bits.
fn id(communicator: u64) -> String {
    format!("{communicator:x}")
}

fn call(out: &mut Object, rank: &Rank, call: &Call) {
    out.put("function", &call.function).seconds("seconds", call.elapsed_ns);
    place(out, Place::at(rank, call.site).unwrap_or_default());
    out.array("waits", &call.waits, wait).put("truncated", call.truncated);
    out.known_object("polling", call.polling, |out, polling| {
        out.put("polls", polling.polls)
            .seconds("inside_seconds", polling.inside_ns)
            .seconds("idle_seconds", polling.idle_ns);
    });
}

fn wait(out: &mut Object, wait: &Wait) {
    let communicator = match wait {
        Wait::Send { to, tag, communicator } => {
            partner(out.put("kind", "send").put("tag", tag), *to);
            communicator
        }
        Wait::Receive { from, tag, communicator } => {
            out.put("kind", "receive");
            match tag {
                Some(tag) => out.put("tag", tag),
                None => out.put("tag", "any"),
            };
            partner(out, *from);
            communicator
        }
        Wait::Collective { function, sequence, communicator } => {
            out.put("kind", "collective").put("function", function).put("sequence", sequence);
            communicator
        }
        Wait::Other => {
            out.put("kind", "other");
            &None
        }
    };
    out.known("communicator", communicator.map(id));
}

fn partner(out: &mut Object, partner: Partner) {
    match partner {
        Partner::Rank(rank) => out.put("peer", rank),
        Partner::Any => out.put("peer", "any"),
        Partner::Unknown => out,
    };
}
