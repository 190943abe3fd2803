"""A rank's files and state, from MPI_Init to every kind of end."""

import os
import signal
import socket
import stat
from pathlib import Path

import pytest

from harness import calls, is_alive, wait_for

HOST = socket.gethostname().split(".")[0]


def states(ranks):
    return [rank["state"] for rank in ranks]


def current_call(rank):
    return next((thread["call"] for thread in rank["threads"] if "call" in thread), {})


def start_blocked(mpi, spc, case="blocked", function="MPI_Recv", **options):
    """Starts a job, and returns it and its ranks once rank 0 waits in the function."""
    job = spc.start(mpi.command("lifecycle.c", case), **options)
    job.wait_for_output("go")
    spc.wait_for_ranks(job, 1, lambda rank: current_call(rank).get("function") == function)
    return job, spc.ranks()


def kill(job, ranks):
    job.kill()
    wait_for(lambda: not any(is_alive(rank["pid"]) for rank in ranks))


def test_a_rank_has_two_small_private_files_until_it_finishes(mpi, spc):
    job, ranks = start_blocked(mpi, spc, env={"SPC_TAG": "demo"})
    assert [(rank["host"], rank["rank"], rank["state"]) for rank in ranks] == [
        (HOST, 0, "running"),
        (HOST, 1, "running"),
    ]
    descriptors = [name for name in spc.files() if name.endswith(".xml")]
    assert descriptors == [f"spc_data.{HOST}.demo.{rank}.xml" for rank in range(2)]
    files = [path.stat() for path in spc.dir.iterdir()]
    assert [stat.S_IMODE(file.st_mode) for file in files] == [0o600] * 4
    assert sum(file.st_size for file in files) <= 2 * 512 * 1024
    Path("go").touch()
    assert (job.wait().stdout, job.stderr, spc.files()) == ("go\n", "", [])


def test_the_call_in_progress_is_part_of_the_totals(mpi, spc):
    job, _ = start_blocked(mpi, spc)
    waiter, idler = spc.wait_for_ranks(
        job,
        1,
        lambda rank: rank["mpi_seconds"] > 0.5 and current_call(rank).get("seconds", 0) > 0.5,
    )
    call = current_call(waiter)
    assert [(wait["kind"], wait["peer"], wait["tag"]) for wait in call["waits"]] == [
        ("receive", 1, 7)
    ]
    assert waiter["functions"]["MPI_Recv"]["seconds"] == pytest.approx(call["seconds"])
    assert call["seconds"] <= waiter["mpi_seconds"] <= waiter["elapsed_seconds"]
    assert current_call(idler) == {}


def test_a_polling_loop_is_one_wait_that_names_its_peers(mpi, spc):
    job, _ = start_blocked(mpi, spc, "polling", "MPI_Testall")
    waiter, _ = spc.wait_for_ranks(
        job,
        1,
        lambda rank: (
            "polling" in current_call(rank)
            and current_call(rank)["seconds"] > 0.2
            and current_call(rank)["waits"]
        ),
    )
    waits = current_call(waiter)["waits"]
    assert sorted((wait["peer"], wait["tag"]) for wait in waits) == [(1, 0), (1, 1)]


def test_a_wait_of_a_second_reads_as_a_second(mpi, spc):
    run = spc.run(mpi.command("lifecycle.c", "one_second"))
    bounds = sorted([float(word) for word in line.split()] for line in run.stdout.splitlines())
    assert max(least for _, least, _ in bounds) >= 0.99
    for (number, least, most), rank in zip(bounds, run.ranks):
        counters = rank["counters"]
        for seconds in rank["functions"]["MPI_Reduce"]["seconds"], counters["SPC_REDUCE_TIME"]:
            assert least * 0.999 <= seconds <= most * 1.001, number
        assert (
            counters["SPC_REDUCE_TIME"] <= counters["SPC_MAX_CALL_TIME"] <= counters["SPC_MPI_TIME"]
        )


def test_being_inside_finalize_is_visible(mpi, spc):
    _, ranks = start_blocked(mpi, spc, "late_to_finalize", "MPI_Finalize")
    assert states(ranks) == ["running"] * 2
    assert ["finalize_seconds" in rank for rank in ranks] == [True, False]


def test_a_rank_killed_after_finalize_has_finished(mpi, spc):
    job = spc.start(mpi.command("lifecycle.c", "lingering"), env={"SPC_OUTPUT": "out"})
    job.wait_for_output("go", count=2)
    ranks = spc.ranks()
    assert states(ranks) == ["running"] * 2
    kill(job, ranks)
    assert states(spc.ranks()) == states(spc.ranks("out")) == ["finished"] * 2


def test_a_killed_job_leaves_its_counters_and_its_last_call(mpi, spc):
    kill(*start_blocked(mpi, spc))
    ranks = spc.ranks()
    assert states(ranks) == ["dead"] * 2
    assert [calls(rank) for rank in ranks] == [
        {"MPI_Barrier": 3, "MPI_Recv": 1},
        {"MPI_Barrier": 3},
    ]
    assert current_call(ranks[0])["function"] == "MPI_Recv"


@pytest.mark.parametrize("case", ["unfinalized", "aborted"])
def test_a_rank_that_never_finalizes_is_dead(mpi, spc, case):
    run = spc.run(mpi.command("lifecycle.c", case), check=False)
    assert run.returncode != 0
    assert (run.ranks[1]["state"], calls(run.ranks[1])["MPI_Barrier"]) == ("dead", 3)
    assert spc.files() == []


def test_results_cut_short_by_a_kill_say_so(mpi, spc):
    spc.preload(mpi.command("ring.c"), env={"SPC_OUTPUT": "out"})
    (final,) = Path("out").iterdir()
    os.truncate(final, final.stat().st_size - 100)
    report = spc.top("report", "out", "--format", "json")
    assert final.name in report.stderr
    assert calls(spc.ranks("out")[0])["MPI_Send"] == 10


def test_pcontrol_pauses_the_counting_but_not_the_collective_sequence(mpi, spc):
    job = spc.start(mpi.command("lifecycle.c", "paused"))
    job.wait_for_output("go", count=2)
    for rank in spc.wait_for_ranks(job, 2):
        assert (calls(rank), rank["peers"]) == ({"MPI_Barrier": 8}, {})
        assert rank["counters"]["OMPI_SPC_BYTES_SENT_USER"] == 0
        assert rank["communicators"][0]["collectives"] == 10


def test_forked_children_leave_the_ranks_counters_files_and_lock_alone(mpi, spc):
    job = spc.start(mpi.command("lifecycle.c", "forks"))
    job.wait_for_output("go", count=2)
    job.wait_for_output("child", count=2)
    ranks = spc.ranks()
    assert (states(ranks), len(spc.files())) == (["running"] * 2, 4)
    assert [calls(rank) for rank in ranks] == [{"MPI_Barrier": 4}] * 2
    # A stopped launcher cannot end the child that outlives the rank.
    job.signal(signal.SIGSTOP)
    os.kill(ranks[0]["pid"], signal.SIGKILL)
    wait_for(lambda: spc.ranks()[0]["state"] == "dead")


def test_removing_the_files_mid_run_harms_neither_the_job_nor_its_results(mpi, spc):
    job, _ = start_blocked(mpi, spc, env={"SPC_OUTPUT": "out"})
    for path in spc.dir.iterdir():
        path.unlink()
    Path("go").touch()
    assert job.wait().stderr == ""
    ranks = spc.ranks("out")
    assert (states(ranks), calls(ranks[1])) == (["finished"] * 2, {"MPI_Barrier": 3, "MPI_Send": 1})
