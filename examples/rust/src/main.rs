//! Integrates 4 / (1 + x²) to get π. Rank 0 hands slices of the interval to whichever rank is free.
//!
//! ```text
//! cargo build -p spc-example
//! spc-top run -- mpirun -n 4 target/debug/pi 5000
//! ```

use std::process::ExitCode;

use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Root, Source};

const POINTS_PER_SLICE: u32 = 100_000;

fn main() -> ExitCode {
    let universe = mpi::initialize().expect("MPI is initialised only here");
    let world = universe.world();
    let slices = std::env::args().nth(1).map_or(Ok(1000), |text| text.parse());
    let (Ok(slices @ 1..), 2..) = (slices, world.size()) else {
        eprintln!("usage: pi [SLICES], on two or more ranks");
        return ExitCode::from(2);
    };

    let mut pi = 0.0;
    if world.rank() == 0 {
        pi = manage(&world, slices);
        println!("pi is about {pi:.9}");
    } else {
        work(&world, slices);
    }
    world.process_at_rank(0).broadcast_into(&mut pi);
    ExitCode::SUCCESS
}

/// Answers each result with the next slice. A number past the last slice dismisses the worker.
fn manage(world: &SimpleCommunicator, slices: u32) -> f64 {
    let workers = u64::from(world.size().unsigned_abs()) - 1;
    let mut sum = 0.0;
    for slice in 0..u64::from(slices) + workers {
        let (area, status) = world.any_process().receive::<f64>();
        sum += area;
        world.process_at_rank(status.source_rank()).send(&slice);
    }
    sum
}

fn work(world: &SimpleCommunicator, slices: u32) {
    let manager = world.process_at_rank(0);
    let width = 1.0 / (f64::from(slices) * f64::from(POINTS_PER_SLICE));
    let mut area = 0.0_f64;
    loop {
        manager.send(&area);
        let (slice, _) = manager.receive::<u64>();
        if slice >= u64::from(slices) {
            return;
        }
        let start = slice as f64 / f64::from(slices);
        area = (0..POINTS_PER_SLICE)
            .map(|point| start + (f64::from(point) + 0.5) * width)
            .map(|x| 4.0 / (1.0 + x * x) * width)
            .sum();
    }
}
