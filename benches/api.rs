//! Times the Rust interface. `api.py` describes the patterns.

use std::time::Instant;

use spc_api::{Histogram, Section, Sum, section};

const SECTIONS: usize = 250;
const COUNTERS: usize = 1000;
const DEPTH: usize = 1000;
const CALLS: usize = 2000;
const BLOCKS: usize = 101;

fn measure(name: &str, mut run: impl FnMut(usize)) {
    let mut times = [(); BLOCKS].map(|()| {
        let start = Instant::now();
        (0..CALLS).for_each(&mut run);
        start.elapsed()
    });
    times.sort();
    println!("{name} {:.2}", times[BLOCKS / 2].as_nanos() as f64 / CALLS as f64);
}

fn main() {
    let names: Vec<_> = (0..COUNTERS).map(|i| format!("part number {i}")).collect();
    let (solve, mut open) = (Section::new("solve"), Vec::new());
    measure("section", |_| drop(solve.start()));
    measure("by_name", |_| drop(section("exchange halos")));
    measure("many_sections", |i| drop(section(&names[i % SECTIONS])));
    measure("deep_half", |i| match i < DEPTH {
        true => open.push(section(&names[i % SECTIONS])),
        false => drop(open.pop()),
    });

    let sums: Vec<_> = names.iter().map(|name| Sum::new(name, "")).collect();
    let bins = Histogram::new("bins", "", &[10, 100, 1000, 1500]);
    measure("counter", |i| sums[0].add(i as u64));
    measure("many_counters", |i| sums[i % COUNTERS].add(i as u64));
    measure("histogram", |i| bins.observe(i as i64));
}
