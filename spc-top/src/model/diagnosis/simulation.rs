//! Runs random programs on a small model of MPI, and checks the diagnosis against their fate.

use proptest::prelude::*;
use spc_layout::snapshot::{Communicator, Function, Kind, Partner, Snapshot, State, Unit, Wait};

use super::messages::POSTED_RECEIVES;
use super::{Verdict, diagnose};
use crate::model::SECOND_NS;
use crate::model::sample::{self, Sample};

const WORLD: Option<u64> = Some(Communicator::WORLD);
/// Only messages of this size can be slow to arrive.
const LARGE_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, Debug)]
enum Operation {
    /// A large send completes on delivery, a small synchronous one on matching, others at once.
    Send {
        to: u32,
        tag: i32,
        bytes: u64,
        synchronous: bool,
    },
    Receive {
        from: Option<u32>,
        tag: Option<i32>,
    },
}

#[derive(Clone, Debug)]
enum Step {
    /// Takes until the job has been looked at.
    Compute,
    Blocking(Operation),
    Post(Operation),
    Waitall,
    Waitany,
    Barrier,
    /// Its root leaves at once, and the others when the root has entered.
    Bcast,
    Finalize,
}

#[derive(Clone, Debug)]
struct Request {
    owner: u32,
    operation: Operation,
    partner: Option<usize>,
}

#[derive(Clone, Debug, Default)]
struct Process {
    program: Vec<Step>,
    next: usize,
    has_entered: bool,
    /// Indices of the requests that were posted and not yet waited for.
    open: Vec<usize>,
    blocking: Option<usize>,
    collectives: Vec<&'static str>,
    received: Vec<usize>,
}

#[derive(Clone, Debug)]
struct World {
    processes: Vec<Process>,
    requests: Vec<Request>,
    /// Until then, computing and large transfers never end.
    was_looked_at: bool,
}

impl World {
    fn run(&mut self) {
        while (0..self.processes.len()).filter(|&rank| self.step(rank)).count() > 0 {}
    }

    /// Whether the process entered or left a step.
    fn step(&mut self, rank: usize) -> bool {
        let Some(step) = self.processes[rank].program.get(self.processes[rank].next).cloned()
        else {
            return false;
        };
        if !std::mem::replace(&mut self.processes[rank].has_entered, true) {
            match step {
                Step::Blocking(operation) => {
                    self.processes[rank].blocking = Some(self.post(rank, operation))
                }
                Step::Post(operation) => {
                    let request = self.post(rank, operation);
                    self.processes[rank].open.push(request);
                }
                Step::Barrier | Step::Bcast | Step::Finalize => {
                    self.processes[rank].collectives.push(name(&step))
                }
                _ => {}
            }
            return true;
        }
        let listed = self.listed(rank);
        let mut done: Vec<_> = listed.iter().copied().filter(|&r| self.is_complete(r)).collect();
        let number = self.processes[rank].collectives.len().saturating_sub(1);
        let has_arrived = |process: &Process| process.collectives.get(number) == Some(&name(&step));
        let can_leave = match step {
            Step::Compute => self.was_looked_at,
            Step::Post(_) => true,
            Step::Blocking(_) | Step::Waitall => done.len() == listed.len(),
            Step::Waitany => {
                done.truncate(1);
                listed.is_empty() || !done.is_empty()
            }
            Step::Barrier => self.processes.iter().all(has_arrived),
            Step::Finalize => {
                self.processes.iter().all(|p| p.collectives.contains(&"MPI_Finalize"))
            }
            Step::Bcast => has_arrived(&self.processes[0]),
        };
        if can_leave {
            let process = &mut self.processes[rank];
            process.open.retain(|request| !done.contains(request));
            process.received.extend(done.iter().filter_map(|&index| match self.requests[index] {
                Request { operation: Operation::Receive { .. }, partner, .. } => partner,
                _ => None,
            }));
            (process.next, process.has_entered, process.blocking) = (process.next + 1, false, None);
        }
        can_leave
    }

    fn post(&mut self, rank: usize, operation: Operation) -> usize {
        let (new, index) =
            (Request { owner: rank as u32, operation, partner: None }, self.requests.len());
        let partner = self
            .requests
            .iter()
            .position(|old| old.partner.is_none() && (fits(old, &new) || fits(&new, old)));
        partner.into_iter().for_each(|old| self.requests[old].partner = Some(index));
        self.requests.push(Request { partner, ..new });
        index
    }

    fn is_complete(&self, index: usize) -> bool {
        let request = &self.requests[index];
        let is_large =
            |r: &Request| matches!(r.operation, Operation::Send { bytes: LARGE_BYTES, .. });
        match request.partner {
            Some(other) => {
                self.was_looked_at || !(is_large(request) || is_large(&self.requests[other]))
            }
            None => {
                !is_large(request)
                    && matches!(request.operation, Operation::Send { synchronous: false, .. })
            }
        }
    }

    fn listed(&self, rank: usize) -> Vec<usize> {
        let process = &self.processes[rank];
        match process.program[process.next] {
            Step::Waitall | Step::Waitany => process.open.clone(),
            _ => Vec::from_iter(process.blocking),
        }
    }

    fn snapshot(&self, seconds: u64) -> Snapshot {
        sample::job(self.processes.len() as u32, |rank, sample| {
            self.publish(rank as usize, self.count(rank, sample.elapsed(seconds * SECOND_NS)))
        })
    }

    fn count(&self, me: u32, mut sample: Sample) -> Sample {
        let process = &self.processes[me as usize];
        let traffic = |sends: &mut dyn Iterator<Item = &Request>, from: u32, to_rank: u32| {
            sends.fold((0, 0), |(messages, sum), request| match request.operation {
                Operation::Send { to, bytes, .. } if (request.owner, to) == (from, to_rank) => {
                    (messages + 1, sum + bytes)
                }
                _ => (messages, sum),
            })
        };
        for peer in 0..self.processes.len() as u32 {
            let booked = self
                .requests
                .iter()
                .enumerate()
                .filter(|&(index, _)| process.blocking != Some(index));
            let sent = traffic(&mut booked.map(|(_, request)| request), me, peer);
            let got =
                traffic(&mut process.received.iter().map(|&send| &self.requests[send]), peer, me);
            sample = sample.sent(peer, sent.0, sent.1).received(peer, got.0, got.1);
        }
        let is_receive =
            |&&index: &&usize| matches!(self.requests[index].operation, Operation::Receive { .. });
        let posted = process.open.iter().filter(is_receive).count() as u64;
        sample = sample.counter(POSTED_RECEIVES, Kind::Gauge, Unit::Count, posted);
        let calls = process.program.iter().take(process.next + 1);
        let rows =
            calls.map(|step| Function { name: name(step).into(), calls: 1, ..Function::default() });
        sample.with(|rank| {
            rank.functions.extend(rows);
            let inbound = (0..4).map(|peer| traffic(&mut self.requests.iter(), peer, me).1);
            rank.usage.as_mut().unwrap().resident_bytes = Some(inbound.sum());
            rank.communicators[0].sequence = process.collectives.len() as u64;
            rank.communicators[0].last_collective =
                process.collectives.last().map(|&name| name.into());
        })
    }

    fn publish(&self, rank: usize, sample: Sample) -> Sample {
        let process = &self.processes[rank];
        match process.program.get(process.next) {
            None => sample.state(State::Finished),
            Some(Step::Compute) => sample,
            Some(step @ (Step::Barrier | Step::Bcast | Step::Finalize)) => {
                sample.in_collective(name(step), 1, process.collectives.len() as u64)
            }
            Some(step) => {
                let waits = self.listed(rank).into_iter().map(|index| {
                    match self.requests[index].operation {
                        Operation::Send { to, tag, .. } => {
                            Wait::Send { to: Partner::Rank(to), tag, communicator: WORLD }
                        }
                        Operation::Receive { from, tag } => Wait::Receive {
                            from: from.map_or(Partner::Any, Partner::Rank),
                            tag,
                            communicator: WORLD,
                        },
                    }
                });
                sample.inside(name(step), 1, waits.collect::<Vec<_>>())
            }
        }
    }
}

fn fits(send: &Request, receive: &Request) -> bool {
    matches!((send.operation, receive.operation),
        (Operation::Send { to, tag, .. }, Operation::Receive { from, tag: wanted })
            if to == receive.owner
                && from.is_none_or(|from| from == send.owner)
                && wanted.is_none_or(|wanted| wanted == tag))
}

fn name(step: &Step) -> &'static str {
    match step {
        Step::Compute => "MPI_Wtime",
        Step::Blocking(Operation::Send { .. }) => "MPI_Send",
        Step::Blocking(Operation::Receive { .. }) => "MPI_Recv",
        Step::Post(Operation::Send { .. }) => "MPI_Isend",
        Step::Post(Operation::Receive { .. }) => "MPI_Irecv",
        Step::Waitall => "MPI_Waitall",
        Step::Waitany => "MPI_Waitany",
        Step::Barrier => "MPI_Barrier",
        Step::Bcast => "MPI_Bcast",
        Step::Finalize => "MPI_Finalize",
    }
}

/// Programs that agree with each other but for a few steps that are dropped or swapped, since
/// steps drawn alone would nearly always deadlock at once.
fn worlds(large_bytes: u64) -> impl Strategy<Value = World> {
    let event = (0..10u8, 0..4u32, 0..4u32, 0..2i32, any::<[bool; 6]>());
    let events = prop::collection::vec(event, 1..12);
    let faults = prop::collection::vec((0..4usize, 0..8usize, any::<bool>()), 0..3);
    (2..=4u32, events, faults).prop_map(move |(size, events, faults)| {
        let mut programs = vec![Vec::new(); size as usize];
        for (kind, from, to, tag, [large, synchronous, any_rank, any_tag, isend, irecv]) in events {
            let (from, to) = (from % size, to % size);
            let call = |posts, operation| {
                if posts { Step::Post(operation) } else { Step::Blocking(operation) }
            };
            match kind {
                0 => programs
                    .iter_mut()
                    .for_each(|steps| steps.push(if large { Step::Barrier } else { Step::Bcast })),
                1 | 2 => programs[from as usize].push(Step::Compute),
                3 => {
                    programs[from as usize].push(if large { Step::Waitall } else { Step::Waitany })
                }
                _ => {
                    let bytes = if large { large_bytes } else { 8 };
                    let receive = Operation::Receive {
                        from: (!any_rank).then_some(from),
                        tag: (!any_tag).then_some(tag),
                    };
                    programs[to as usize].push(call(irecv || from == to, receive));
                    programs[from as usize]
                        .push(call(isend, Operation::Send { to, tag, bytes, synchronous }));
                }
            }
        }
        for (rank, index, drops) in faults {
            let steps = &mut programs[rank % size as usize];
            match steps.get_mut(index..index + 2) {
                Some(_) if drops => drop(steps.remove(index)),
                Some(pair) => pair.reverse(),
                None => {}
            }
        }
        let processes = programs.into_iter().map(|mut program| {
            program.extend([Step::Waitall, Step::Finalize]);
            Process { program, ..Process::default() }
        });
        World { processes: processes.collect(), requests: Vec::new(), was_looked_at: false }
    })
}

proptest! {
    #![proptest_config(sample::seeded(1000))]

    #[test]
    fn a_rank_that_is_called_deadlocked_never_moves_again(mut world in worlds(LARGE_BYTES)) {
        world.run();
        let found = diagnose(&world.snapshot(10), Some(&world.snapshot(9)));
        let steps: Vec<_> = world.processes.iter().map(|process| process.next).collect();
        world.was_looked_at = true;
        world.run();
        for &rank in found.culprits.iter().filter(|_| found.verdict == Verdict::Deadlock) {
            prop_assert_eq!(world.processes[rank as usize].next, steps[rank as usize], "{:#?}", found);
        }
        prop_assert_eq!(found.culprits.is_empty(), found.groups.is_empty());
    }

    #[test]
    fn a_job_that_has_come_to_a_halt_is_deadlocked(mut world in worlds(8)) {
        world.was_looked_at = true;
        world.run();
        let found = diagnose(&world.snapshot(10), Some(&world.snapshot(9)));
        let has_ended = world.processes.iter().all(|process| process.next == process.program.len());
        let expected = if has_ended { Verdict::Finished } else { Verdict::Deadlock };
        // A receive that took another message looks just like one that is taking a listed one.
        let waiting = (0..world.processes.len()).filter(|_| !has_ended);
        let listed = waiting.flat_map(|rank| world.listed(rank));
        let listed: Vec<_> = listed.map(|index| &world.requests[index]).collect();
        let has_pair = listed.iter().any(|send| listed.iter().any(|receive| fits(send, receive)));
        let is_excused = has_pair && found.headline.contains("may be on its way");
        prop_assert!(found.verdict == expected || is_excused, "{:#?}", found);
    }
}
