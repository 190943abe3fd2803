use spc_layout::snapshot::{
    Communicator, Kind, LastCall, Partner, Polling, Thread, ThreadLevel, Unit, Wait,
};

use super::Verdict::*;
use super::*;
use crate::model::SECOND_NS;
use crate::model::sample::{self, MS, Sample, receive, send};

const ANY: Wait =
    Wait::Receive { from: Partner::Any, tag: None, communicator: Some(Communicator::WORLD) };

/// Looks twice, a second apart, at a job that stays as it is.
fn look(size: u32, shape: impl Fn(u32, Sample) -> Sample) -> Diagnosis {
    let shape = |rank, sample: Sample| {
        shape(rank, sample.counter(messages::POSTED_RECEIVES, Kind::Gauge, Unit::Count, 0))
    };
    let earlier = sample::job(size, |rank, sample| shape(rank, sample.elapsed(9 * SECOND_NS)));
    diagnose(&sample::job(size, shape), Some(&earlier))
}

#[track_caller]
fn check(found: &Diagnosis, verdict: Verdict, culprits: &[u32]) {
    assert_eq!((found.verdict, &found.culprits[..]), (verdict, culprits), "{found:#?}");
}

fn head_to_head(rank: u32, sample: Sample) -> Sample {
    sample.inside("MPI_Recv", 18, [receive(1 - rank)])
}

/// Makes the call a loop that polls every `gap_ns`, and gives the process a share of a core.
fn polling(sample: Sample, gap_ns: u64, cpu_percent: u64) -> Sample {
    sample.with(|rank| {
        let elapsed_ns = rank.elapsed_ns.unwrap();
        let call = rank.threads[0].call.as_mut().unwrap();
        call.elapsed_ns = elapsed_ns;
        call.polling = Some(Polling { polls: elapsed_ns / gap_ns, inside_ns: 0, idle_ns: 0 });
        rank.usage.as_mut().unwrap().user_ns = elapsed_ns * cpu_percent / 100;
    })
}

#[test]
fn those_behind_a_cycle_are_not_its_members() {
    let found = look(6, |rank, sample| match rank {
        0..3 => sample.inside("MPI_Ssend", 18, [send((rank + 1) % 3)]),
        5 => sample,
        _ => sample.in_collective("MPI_Barrier", 30, 1),
    });
    check(&found, Deadlock, &[0, 1, 2]);
    insta::assert_debug_snapshot!(found);
}

#[test]
fn one_reading_or_a_stale_one_proves_no_deadlock() {
    let job = sample::job(2, head_to_head);
    check(&look(2, head_to_head), Deadlock, &[0, 1]);
    check(&diagnose(&job, None), Waiting, &[0, 1]);
    check(&diagnose(&job, Some(&job)), Waiting, &[0, 1]);
    let moved = sample::job(2, |rank, sample| {
        head_to_head(rank, sample.elapsed(SECOND_NS)).with(|rank| rank.threads[0].serial = 7)
    });
    check(&diagnose(&job, Some(&moved)), Waiting, &[0, 1]);
}

#[test]
fn the_end_of_a_chain_is_to_blame() {
    let found = look(4, |rank, sample| match rank {
        2 => sample,
        1 => sample.inside("MPI_Recv", 18, [receive(2)]),
        _ => sample.in_collective("MPI_Allreduce", 30, 1),
    });
    check(&found, Waiting, &[2]);
    assert_eq!(found.headline, "3 ranks are waiting for rank 2 (n01), which is outside MPI.");
}

#[test]
fn a_rank_is_blamed_only_for_the_waits_that_lead_to_it() {
    let found = look(4, |rank, sample| match rank {
        0 => sample.inside("MPI_File_write", 9, [Wait::Other]),
        1 => sample.inside("MPI_Recv", 18, [receive(0)]),
        2 => sample.inside("MPI_Recv", 18, [receive(3)]),
        _ => sample,
    });
    check(&found, Waiting, &[0, 3]);
    assert_eq!(
        found.headline,
        "1 rank is waiting for rank 3 (n01), which is outside MPI; rank 0 (n01) has been in one \
         call for long, and not all that it needs is known."
    );
}

#[test]
fn a_rank_that_outlives_mpi_is_named() {
    let found = look(2, |rank, sample| match rank {
        0 => sample.state(State::Finished),
        _ => sample.with(|rank| rank.finalize_ns = Some(MS)),
    });
    assert_eq!(found.headline, "Rank 1 (n01) has left MPI_Finalize, but not yet exited.");
}

#[test]
fn barriers_in_crossed_order_are_explained() {
    let found = look(2, |rank, sample| {
        let own = u64::from(rank);
        let wait = Wait::Collective {
            function: "MPI_Barrier".into(),
            sequence: 1,
            communicator: Some(own + 7),
        };
        sample.inside("MPI_Barrier", 30, [wait]).with(|rank| {
            let made =
                |id, sequence| Communicator { id, size: 2, sequence, ..Communicator::default() };
            rank.communicators = vec![made(7, 1 - own), made(8, own)];
        })
    });
    check(&found, Deadlock, &[0, 1]);
    assert!(found.notes[0].contains("on different communicators"));
}

#[test]
fn any_source_is_deadlocked_only_when_nobody_can_send() {
    let shape = |rank, sample: Sample| match rank {
        0 => sample.inside("MPI_Recv", 1, [ANY]),
        1 => sample.inside("MPI_Recv", 2, [receive(0)]),
        _ => sample,
    };
    check(&look(3, shape), Waiting, &[2]);
    check(&look(2, shape), Deadlock, &[0, 1]);
    let alone = look(2, |rank, s| if rank == 0 { shape(0, s) } else { s.state(State::Finished) });
    check(&alone, Waiting, &[1]);
    assert!(alone.headline.contains("will never answer"));
}

#[test]
fn counts_tell_which_request_of_a_waitall_is_pending() {
    let waitall = |name: &'static str, paused_ns| {
        look(3, move |rank, sample| {
            let sample = sample.with(|rank| rank.paused_ns = paused_ns);
            if rank == 2 { sample } else { sample.inside(name, 1, [send(2), receive(1 - rank)]) }
        })
    };
    check(&waitall("MPI_Waitall", 0), Deadlock, &[0, 1]);
    check(&waitall("MPI_Waitall", 1), Waiting, &[2]);
    assert_eq!(waitall("MPI_Waitany", 0).verdict, Waiting);
}

#[test]
fn a_long_message_is_no_deadlock_but_a_short_one_with_the_wrong_tag_is() {
    let after_isend =
        |bytes| look(2, move |rank, s| head_to_head(rank, s.sent(1 - rank, 1, bytes)));
    check(&after_isend(1 << 30), Waiting, &[0, 1]);
    check(&after_isend(8), Deadlock, &[0, 1]);
    assert!(after_isend(8).notes[0].contains("Check that the tags"));
    let pair = look(2, |rank, sample| match rank {
        0 => sample.inside("MPI_Send", 1, [send(1)]),
        _ => sample.inside("MPI_Recv", 2, [receive(0)]),
    });
    check(&pair, Waiting, &[0, 1]);
}

#[test]
fn large_sends_are_deadlocked_unless_a_receive_may_be_posted() {
    let sends = |posted| {
        look(2, move |rank, sample| {
            let sample = sample.with(|rank| rank.counters.words[0] = posted);
            sample.inside("MPI_Send", 2, [send(1 - rank)])
        })
    };
    check(&sends(0), Deadlock, &[0, 1]);
    check(&sends(1), Waiting, &[0, 1]);
}

#[test]
fn a_blocking_send_serves_only_the_receive_that_it_matches() {
    let exchange = |tag| {
        look(2, move |rank, sample| {
            let to = Wait::Send {
                to: Partner::Rank(1 - rank),
                tag,
                communicator: Some(Communicator::WORLD),
            };
            sample.inside("MPI_Sendrecv", 1, [to, receive(1 - rank)])
        })
    };
    check(&exchange(0), Waiting, &[0, 1]);
    check(&exchange(1), Deadlock, &[0, 1]);
}

#[test]
fn collectives_are_compared_by_number_and_name() {
    let pair = |first: (&'static str, u64), second: (&'static str, u64)| {
        look(2, move |rank, sample| {
            let (name, sequence) = [first, second][rank as usize];
            sample.calls(first.0, 1, 1, 0, 0).in_collective(name, 2, sequence)
        })
    };
    let mismatched = pair(("MPI_Barrier", 3), ("MPI_Bcast", 3));
    check(&mismatched, Deadlock, &[0, 1]);
    assert!(mismatched.notes[0].contains("rank 0 called MPI_Barrier, and rank 1 called MPI_Bcast"));
    check(&pair(("MPI_Allreduce", 3), ("MPI_Allreduce_c", 3)), Waiting, &[0, 1]);
    check(&pair(("MPI_Reduce", 3), ("MPI_Barrier", 4)), Waiting, &[0]);
    check(&pair(("MPI_Barrier", 3), ("MPI_Finalize", 4)), Deadlock, &[0, 1]);
}

#[test]
fn a_rooted_collective_may_not_need_everyone() {
    let with = |name: &'static str| {
        look(3, move |rank, sample| match rank {
            0 => sample.in_collective(name, 1, 1),
            1 => sample.inside("MPI_Recv", 2, [receive(0)]),
            _ => sample,
        })
    };
    check(&with("MPI_Bcast"), Waiting, &[2]);
    check(&with("MPI_Allreduce"), Deadlock, &[0, 1]);
}

#[test]
fn only_the_applications_threads_can_serve_a_rank() {
    let with = |level, threads| {
        look(2, move |rank, sample| {
            head_to_head(rank, sample)
                .identity(|id| (id.thread_level, id.library_threads) = (Some(level), 2))
                .with(|rank| rank.usage.as_mut().unwrap().threads = Some(threads))
        })
    };
    check(&with(ThreadLevel::Multiple, 3), Deadlock, &[0, 1]);
    check(&with(ThreadLevel::Funneled, 9), Deadlock, &[0, 1]);
    let threaded = with(ThreadLevel::Multiple, 4);
    check(&threaded, Waiting, &[0, 1]);
    assert!(threaded.headline.contains("another of their threads"));
    assert!(threaded.notes[0].starts_with("Ranks 0-1 (n01) are deadlocked unless a thread"));
}

#[test]
fn a_thread_that_has_just_used_mpi_leaves_no_suspicion_of_deadlock() {
    let notes = |ago_ns| {
        let found = look(2, move |rank, sample| {
            let last_call = Some(LastCall { ago_ns, ..LastCall::default() });
            head_to_head(rank, sample)
                .identity(|id| id.thread_level = Some(ThreadLevel::Multiple))
                .with(|rank| rank.threads.push(Thread { last_call, ..Thread::default() }))
        });
        check(&found, Waiting, &[0, 1]);
        found.notes.len()
    };
    assert_eq!([MS, 3 * SECOND_NS].map(notes), [0, 1]);
}

#[test]
fn a_chain_ends_at_a_rank_with_a_thread_at_work() {
    let found = look(2, |rank, sample| {
        let workers = (0..rank).map(|_| Thread::default());
        head_to_head(rank, sample)
            .identity(|id| id.thread_level = Some(ThreadLevel::Multiple))
            .with(|rank| rank.threads.extend(workers))
    });
    check(&found, Waiting, &[1]);
    assert!(found.headline.ends_with("which also has threads that are not waiting."));
}

#[test]
fn two_threads_inside_mpi_break_the_thread_level() {
    let found = look(2, |rank, sample| match rank {
        0 => head_to_head(0, head_to_head(0, sample).with(|r| r.threads.push(Thread::default()))),
        _ => sample,
    });
    assert!(found.notes[0].contains("MPI_THREAD_SINGLE does not allow"), "{found:?}");
}

#[test]
fn polling_is_waiting_unless_work_is_done_in_between() {
    let every = |gap_ns, cpu_percent| {
        look(2, move |rank, s| {
            polling(s.inside("MPI_Test", 1, [receive(1 - rank)]), gap_ns, cpu_percent)
        })
    };
    check(&every(50, 100), Deadlock, &[0, 1]);
    assert!(every(50, 100).notes[0].contains("no polling loop ends by itself"));
    check(&every(1000, 100), Waiting, &[0, 1]);
    assert!(every(1000, 100).headline.contains("may be getting work done"));
    check(&every(1000, 5), Deadlock, &[0, 1]);
    check(&every(MS, 1), Deadlock, &[0, 1]);
    check(&every(200 * MS, 0), Waiting, &[0, 1]);
    check(&every(10_000, 100), Progressing, &[]);
    check(&every(10 * MS, 10), Progressing, &[]);
}

#[test]
fn stopped_and_unseen_ranks_make_no_deadlock() {
    let stopped = look(2, |rank, sample| {
        head_to_head(rank, sample).with(|r| r.usage.as_mut().unwrap().stopped = rank == 1)
    });
    check(&stopped, Waiting, &[1]);
    let of_three = |sample: Sample| {
        sample.identity(|id| id.world_size = Some(3)).with(|rank| rank.communicators[0].size = 3)
    };
    check(&look(2, |rank, sample| head_to_head(rank, of_three(sample))), Waiting, &[0, 1]);
    check(&look(2, |_, s| of_three(s).in_collective("MPI_Barrier", 1, 1)), Waiting, &[2]);
    check(&look(1, |_, sample| sample.inside("MPI_Recv", 1, [receive(99)])), Waiting, &[0]);
}

#[test]
fn level_counts_can_only_tell_that_a_job_moves() {
    let calling = |name: &'static str| {
        look(2, move |_, sample| {
            let sample = sample.calls(name, 1, 1, 0, 0).counts_only();
            sample.with(|rank| rank.functions[0].calls = rank.taken_unix_ns)
        })
    };
    check(&calling("MPI_Send"), Progressing, &[]);
    check(&calling("MPI_Testall"), Unknown, &[]);
}

#[test]
fn the_dead_are_to_blame_only_if_no_other_may_have_crashed_first() {
    let shape = |rank, sample: Sample| match rank {
        0 => sample.inside("MPI_Recv", 1, [receive(2)]),
        _ => sample,
    };
    let found = look(3, |rank, sample| shape(rank, sample).state(State::Dead));
    check(&found, Dead, &[]);
    assert_eq!(found.suspects, [1, 2]);
    let survives = |rank, s: Sample| if rank == 1 { s } else { s.state(State::Dead) };
    check(&look(3, |rank, sample| survives(rank, shape(rank, sample))), Dead, &[2]);
    check(&look(2, |rank, sample| head_to_head(rank, sample).state(State::Dead)), Dead, &[]);

    let barrier =
        |rank, s: Sample| if rank == 0 { s.in_collective("MPI_Barrier", 1, 1) } else { s };
    let killed = sample::job(3, |rank, sample| barrier(rank, sample).state(State::Dead));
    let crashed = sample::job(3, |rank, s| if rank == 1 { s.state(State::Dead) } else { s });
    check(&diagnose(&killed, None), Dead, &[1, 2]);
    check(&diagnose(&killed, Some(&crashed)), Dead, &[1]);
}

/// A job that is all dead, of which these ranks have exited.
fn ended(size: u32, exited: &[u32], shape: impl Fn(u32, Sample) -> Sample) -> Diagnosis {
    look(size, |rank, sample| {
        shape(rank, sample).state(State::Dead).with(|it| it.exited = exited.contains(&rank))
    })
}

#[test]
fn a_rank_that_exited_comes_before_those_that_were_killed() {
    let barrier =
        |rank, s: Sample| if rank == 0 { s.in_collective("MPI_Barrier", 1, 1) } else { s };
    let quit = ended(3, &[2], barrier);
    check(&quit, Dead, &[2]);
    assert!(quit.headline.starts_with("Rank 2 (n01) exited without calling MPI_Finalize, while"));

    let failed = ended(3, &[2], |rank, s| match rank {
        2 => s.inside("MPI_Send", 9, [Wait::Other]),
        _ => barrier(rank, s),
    });
    check(&failed, Dead, &[]);
    assert_eq!(failed.headline, "Rank 2 (n01) exited inside MPI_Send at halo.c:9 (exchange).");
    assert_eq!((&failed.suspects[..], &failed.groups[0].ranks[..]), (&[2][..], &[2][..]));
}

#[test]
fn of_ranks_that_were_all_killed_only_what_is_known_is_said() {
    let sender =
        |rank, s: Sample| if rank == 1 { s.inside("MPI_Send", 9, [Wait::Other]) } else { s };
    assert_eq!(ended(1, &[], sender).headline, "Rank 0 (n01) died.");
    assert!(ended(2, &[], sender).suspects.is_empty());
    let awaited =
        ended(2, &[], |rank, s| if rank == 0 { head_to_head(0, s) } else { sender(1, s) });
    assert_eq!((awaited.culprits, awaited.suspects), (vec![], vec![1]));
}

#[test]
fn ranks_that_exit_on_the_launchers_signal_do_not_hide_the_crash() {
    let found = ended(3, &[0, 2], |rank, s| match rank {
        1 => s,
        _ => s.in_collective("MPI_Barrier", 1, 1),
    });
    check(&found, Dead, &[1]);
    assert!(found.headline.starts_with("Rank 1 (n01) died outside MPI"));
}

#[test]
fn ten_thousand_ranks_make_a_few_sentences() {
    let ring = look(10_000, |rank, s| s.inside("MPI_Recv", 1, [receive((rank + 1) % 10_000)]));
    assert_eq!((ring.verdict, ring.culprits.len(), ring.groups.len()), (Deadlock, 10_000, 1));
    let pipeline = look(10_000, |rank, sample| match rank {
        0 => sample,
        _ => sample.in_collective("MPI_Bcast", 1, rank.into()),
    });
    check(&pipeline, Waiting, &[0]);
}
