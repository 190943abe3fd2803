//! A rank's totals.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashMapExt};
use spc_layout::snapshot::{
    Counters, Function, Histogram, Peer, Rank, Rules, Section, Traffic, Unit,
};

use super::object::Object;
use crate::model::sites::{Place, file_name};
use crate::model::spread::total;
use crate::model::{SECOND_NS, counters, matrix, sections};

pub fn counters(out: &mut Object, counters: &Counters) {
    out.object("counters", |out| {
        for counter in counters.iter() {
            let value = counters::value(&counter);
            match counter.spec.unit {
                Unit::Time => out.put(&counter.spec.name, value as f64 / SECOND_NS as f64),
                _ => out.put(&counter.spec.name, value),
            };
        }
    });
    out.object("bins", |out| {
        for counter in counters.iter() {
            out.known_object(&counter.spec.name, counter.spec.rules.as_ref(), |out, rules| {
                bins(out, rules, counter.bins);
            });
        }
    });
}

pub fn write(out: &mut Object, rank: &Rank) {
    out.object("functions", |out| {
        for row in &rank.functions {
            out.object(&row.name, |out| function(out, row));
        }
    });
    out.object("peers", |out| {
        for row in &rank.peers {
            out.object(&peer_key(row.rank), |out| peer(out, row));
        }
    });
    sites(out, rank);
    out.object("sections", |out| {
        let mut threads = HashMap::<_, Vec<_>>::new();
        rank.sections.iter().for_each(|row| threads.entry(&row.name).or_default().push(row));
        for sum in sections::of_rank(rank) {
            out.object(&sum.name, |out| {
                section(out, &sum);
                let rows = &threads[&sum.name];
                if rows.len() > 1 {
                    out.array("threads", rows, |out, row| {
                        section(out.known("id", row.thread), row)
                    });
                }
            });
        }
    });
    out.object("io", |out| {
        for row in &rank.io {
            out.object(&row.name, |out| {
                out.put("calls", row.calls).put("bytes", row.bytes).seconds("seconds", row.ns);
            });
        }
    });
}

fn bins(out: &mut Object, rules: &Rules, counts: &[u64]) {
    match rules {
        Rules::Range { edges } => out.put("edges", edges),
        Rules::Collective { message_edge, communicator_edge } => {
            out.put("message_edge", message_edge).put("communicator_edge", communicator_edge)
        }
    };
    out.put("counts", counts);
}

fn function(out: &mut Object, row: &Function) {
    out.put("calls", row.calls)
        .seconds("seconds", row.ns)
        .put("bytes_sent", row.bytes_sent)
        .put("bytes_received", row.bytes_received);
    for (key, counts) in [("sizes", &row.sizes), ("durations_ns", &row.durations)] {
        out.known_object(key, counts.buckets().next().and(Some(counts)), histogram);
    }
    out.known_object("bins", row.collective_bins.as_deref(), |out, (rules, counts)| {
        bins(out, rules, counts);
    });
}

fn histogram(out: &mut Object, histogram: &Histogram) {
    for (bucket, count) in histogram.buckets().filter(|&(_, count)| count > 0) {
        let edge = Histogram::upper_edge(bucket);
        out.put(&edge.map_or("inf".into(), |edge| edge.to_string()), count);
    }
}

fn peer_key(rank: Option<u32>) -> String {
    rank.map_or("others".into(), |rank| rank.to_string())
}

fn sent(out: &mut Object, traffic: Traffic) {
    out.put("messages_sent", traffic.messages).put("bytes_sent", traffic.bytes);
}

fn peer(out: &mut Object, row: &Peer) {
    sent(out, row.sent);
    out.put("messages_received", row.received.messages).put("bytes_received", row.received.bytes);
    if (row.put, row.get) != Default::default() {
        out.put("puts", row.put.messages).put("bytes_put", row.put.bytes);
        out.put("gets", row.get.messages).put("bytes_got", row.get.bytes);
    }
}

/// One entry for each function and source line, with what it sent to whom.
fn sites(out: &mut Object, rank: &Rank) {
    let key = |index: usize| {
        let site = rank.sites.get(index)?;
        Some((Place::of(rank, site), &site.function))
    };
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    for (index, site) in rank.sites.iter().enumerate().filter(|(_, site)| site.calls > 0) {
        lines.entry(key(index)).or_default().push(site);
    }
    let mut links = HashMap::<_, BTreeMap<_, Traffic>>::new();
    for link in &rank.links {
        let peers = links.entry(link.site.and_then(|index| key(index as usize))).or_default();
        let sum = peers.entry(link.peer).or_default();
        *sum = matrix::sum([*sum, link.sent]);
    }
    let peers = |out: &mut Object, peers: &BTreeMap<Option<u32>, Traffic>| {
        for (&peer, &traffic) in peers {
            out.object(&peer_key(peer), |out| sent(out, traffic));
        }
    };
    out.array("sites", &lines, |out, (key, rows)| {
        out.put("function", &rows[0].function);
        place(out, Place::of(rank, rows[0]));
        out.put("calls", total(rows.iter().map(|row| row.calls)))
            .seconds("seconds", total(rows.iter().map(|row| row.ns)))
            .put("bytes_sent", total(rows.iter().map(|row| row.bytes_sent)))
            .put("bytes_received", total(rows.iter().map(|row| row.bytes_received)))
            .known_object("peers", links.get(key), peers);
    });
    out.known_object("other_site_peers", links.get(&None), peers);
}

pub fn place(out: &mut Object, place: Place) {
    out.known("caller", place.caller)
        .known("file", place.file.map(file_name))
        .known("line", place.line)
        .known("path", place.file)
        .known("module", place.address.map(|(module, _)| module))
        .known("offset", place.address.map(|(_, offset)| offset));
}

fn section(out: &mut Object, row: &Section) {
    let declared = |amount: f64| Some(amount).filter(|amount| amount.is_normal());
    out.put("calls", row.calls)
        .seconds("seconds", row.ns)
        .seconds("self_seconds", row.self_ns)
        .seconds("mpi_seconds", row.mpi_ns)
        .known("flops", declared(row.flops))
        .known("bytes", declared(row.bytes))
        .known("flops_per_second", declared(row.flops * 1e9 / row.ns as f64))
        .known("bytes_per_second", declared(row.bytes * 1e9 / row.ns as f64))
        .known("flops_per_byte", declared(row.flops / row.bytes));
    if !row.events.is_empty() {
        out.object("events", |out| {
            for (name, count) in &row.events {
                out.put(name, count);
            }
        });
    }
}
