//! `examples/api/heat.c` in Rust.
//!
//!     cargo build -p spc-api --example heat && spc-top run -- target/debug/examples/heat

use spc_api::{Gauge, Histogram, Section, Sum, Timer, Watermark};

const CELLS: usize = 1000;
const STEPS: i64 = 10;

fn main() {
    let (updates, left) = (Sum::new("updates", "cells"), Gauge::new("steps_left", ""));
    let (copying, sweeps) = (Timer::new("copying"), Histogram::new("sweeps", "", &[2, 5]));
    let sweep = Section::new("sweep");
    let mut heat = [0.0; CELLS + 2];
    heat[0] = 100.0;
    Watermark::new("memory", "bytes").observe(2 * size_of_val(&heat) as u64);

    for step in 1..=STEPS {
        let _step = spc_api::section("step");
        for _ in 0..step {
            let next: Vec<f64> = {
                let open = sweep.start();
                open.declare(2.0 * CELLS as f64, 16.0 * CELLS as f64);
                heat.windows(3).map(|cells| (cells[0] + cells[2]) / 2.0).collect()
            };
            copying.time(|| heat[1..=CELLS].copy_from_slice(&next));
            updates.add(CELLS as u64);
        }
        sweeps.observe(step);
        left.set(STEPS - step);
    }
    println!("{:.3}", heat[1]);
}
