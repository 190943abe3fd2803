//! Puts the clocks of all nodes on one axis, which starts at the first anchor.
//!
//! The ranks of a node share a counter, so they share its conversion. Nodes are placed by their wall
//! clocks, and moved if a collective shows that to be wrong.

use std::collections::BTreeMap;

use spc_layout::trace::{Anchor, TraceFile};

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    first_cycles: u64,
    first_ns: f64,
    ns_per_cycle: f64,
}

impl Axis {
    pub fn ns(self, cycles: u64) -> u64 {
        (self.first_ns + cycles.saturating_sub(self.first_cycles) as f64 * self.ns_per_cycle) as u64
    }
}

/// What may be added to a node's times without a collective ending there before it has begun on the
/// first node, or the other way round. Clocks that drift apart leave `least` above `most`.
#[derive(Clone, Copy, Debug)]
struct Leeway {
    least_ns: f64,
    most_ns: f64,
}

pub struct Clocks {
    nodes: BTreeMap<String, (Axis, Option<Leeway>)>,
    pub start_unix_ns: u64,
}

impl Clocks {
    pub fn new(files: &[TraceFile]) -> Self {
        let mut spans: BTreeMap<&str, (Anchor, Anchor, u64)> = BTreeMap::new();
        for TraceFile { origin, anchors: [first, last], .. } in files {
            let span = spans.entry(&origin.host).or_insert((*first, *last, origin.hz));
            (span.0, span.1) = (span.0.min(*first), span.1.max(*last));
        }
        let start_unix_ns = spans.values().map(|span| span.0.unix_ns).min().unwrap_or(0);
        let nodes = spans.into_iter().map(|(host, (first, last, hz))| {
            let first_ns = (first.unix_ns - start_unix_ns) as f64;
            let ns_per_cycle = ns_per_cycle(first, last, hz);
            (host.to_owned(), (Axis { first_cycles: first.cycles, first_ns, ns_per_cycle }, None))
        });
        Self { nodes: nodes.collect(), start_unix_ns }
    }

    pub fn axis(&self, file: &TraceFile) -> Axis {
        self.nodes[&file.origin.host].0
    }

    /// Takes the start and end of a collective that no rank leaves before all have entered it, on
    /// `host` and on the first node.
    pub fn overlap(&mut self, host: &str, here_ns: [u64; 2], first_ns: [u64; 2]) {
        let least_ns = first_ns[0] as f64 - here_ns[1] as f64;
        let most_ns = first_ns[1] as f64 - here_ns[0] as f64;
        if let Some((_, leeway)) = self.nodes.get_mut(host) {
            let leeway = leeway.get_or_insert(Leeway { least_ns, most_ns });
            leeway.least_ns = leeway.least_ns.max(least_ns);
            leeway.most_ns = leeway.most_ns.min(most_ns);
        }
    }

    /// Moves the nodes. With more than one, returns a sentence on how well they agree.
    pub fn align(&mut self) -> Option<String> {
        let (mut error_ns, mut checked) = (0f64, 1);
        for (axis, leeway) in self.nodes.values_mut() {
            let Some(Leeway { least_ns, most_ns }) = *leeway else { continue };
            let is_possible = (least_ns..=most_ns).contains(&0.0);
            let shift_ns = if is_possible { 0.0 } else { least_ns.midpoint(most_ns) };
            axis.first_ns += shift_ns;
            error_ns = error_ns.max((shift_ns - least_ns).abs()).max((shift_ns - most_ns).abs());
            checked += 1;
        }
        let earliest_ns = self.nodes.values().map(|node| node.0.first_ns).reduce(f64::min)?;
        self.nodes.values_mut().for_each(|node| node.0.first_ns -= earliest_ns);
        self.start_unix_ns = self.start_unix_ns.saturating_add_signed(earliest_ns as i64);
        let (nodes, error) = (self.nodes.len(), crate::text::duration(error_ns as u64));
        (nodes > 1).then(|| match nodes - checked.min(nodes) {
            0 => format!("the clocks of {nodes} nodes agree with the first to within {error}"),
            unchecked => format!(
                "{unchecked} of {nodes} nodes are placed by their wall clocks alone, for want of a \
                 barrier or MPI_Allreduce on all ranks"
            ),
        })
    }
}

/// From the wall clock, whose rate nodes have in common. If it was set meanwhile, or the span is too
/// short to tell, from the rank's own calibration.
fn ns_per_cycle(first: Anchor, last: Anchor, hz: u64) -> f64 {
    let calibrated = 1e9 / hz as f64;
    let span_ns = last.unix_ns.saturating_sub(first.unix_ns) as f64;
    let measured = span_ns / last.cycles.saturating_sub(first.cycles) as f64;
    if span_ns > 1e7 && (measured / calibrated - 1.0).abs() < 1e-3 { measured } else { calibrated }
}
