"""Programs that treat their process roughly, full tables, and results with nowhere to go."""

import shutil
from pathlib import Path

import pytest

from harness import calls, compile_program, totals

OUTPUT = {"SPC_OUTPUT": "out"}


def start(mpi, spc, case, ranks=1):
    job = spc.start(mpi.command("faults.c", case, ranks=ranks), env=OUTPUT)
    job.wait_for_output("go")
    return job


def finish(job, spc):
    Path("go").touch()
    assert job.wait().stderr == ""
    return spc.ranks("out")[0]


def run(mpi, spc, case):
    done = spc.run(mpi.command("faults.c", case, ranks=1))
    return done, done.ranks[0]


@pytest.mark.needs("mpich")
def test_a_rank_that_closes_all_files_still_runs_and_keeps_its_own(mpi, spc):
    # A launcher would take an exit without MPI_Finalize for a failure.
    env = {**OUTPUT, "SPC_TRACE": 1, "UCX_TLS": "self"}
    job = spc.start([mpi.compile("faults.c"), "closes_descriptors"], env=env)
    job.wait_for_output("go")
    spc.top("clean")
    (rank,) = spc.ranks()
    assert (rank["state"], calls(rank)) == ("running", {"MPI_Send": 50000})
    assert calls(finish(job, spc)) == {"MPI_Send": 50000}
    assert Path("mine").read_bytes() == b""


@pytest.mark.needs("mpich")
def test_exec_ends_the_rank_and_a_failed_exec_does_not(mpi, spc):
    job = spc.start([mpi.compile("faults.c"), "execs"], env={"UCX_TLS": "self"})
    job.wait_for_output("go")
    (rank,) = spc.ranks()
    assert (rank["state"], totals(rank)) == ("dead", {"MPI_Sendrecv": (1, 4, 4)})
    spc.top("clean")
    assert spc.files() == []
    Path("go").touch()
    job.wait()


def test_io_in_a_signal_handler_disturbs_no_count(mpi, spc):
    done, rank = run(mpi, spc, "io_in_handler")
    laps, handled = map(int, done.stdout.split())
    assert totals(rank) == {"MPI_Sendrecv": (laps, 4 * laps, 4 * laps)}
    # A handler that interrupts MPI cannot be told from MPI, whose own I/O is left out.
    writes = rank["io"]["pwrite"]
    assert laps <= writes["calls"] <= laps + handled
    assert writes["bytes"] == 3 * writes["calls"]


@pytest.mark.parametrize("case", ["short_threads", "crowded_threads"])
def test_3000_threads_give_exact_totals_and_give_their_rows_back(mpi, spc, case):
    job = start(mpi, spc, case)
    (live,) = spc.ranks()
    assert (live["threads"], live["hidden_threads"]) == ([], 0)
    for rank in live, finish(job, spc):
        assert totals(rank) == {"MPI_Sendrecv": (3000, 12000, 12000)}
        assert (rank["io"]["pwrite"]["calls"], rank["io"]["pwrite"]["bytes"]) == (3000, 9000)


def test_more_communicators_than_rows(mpi, spc):
    _, rank = run(mpi, spc, "many_communicators")
    assert (totals(rank)["MPI_Sendrecv"], calls(rank)["MPI_Barrier"]) == ((700, 2800, 2800), 700)
    assert {peer: row["bytes_sent"] for peer, row in rank["peers"].items()} == {"0": 2800}


def test_more_peers_of_a_site_and_of_a_window_than_rows(spc):
    program = compile_program("vast_window.c", compile_program("vast_mpi.c", "-shared", "-fPIC"))
    (rank,) = spc.run([program]).ranks
    assert totals(rank)["MPI_Put"] == (5000, 20_000, 0)
    put = {name: peer["bytes_put"] for name, peer in rank["peers"].items() if peer.get("bytes_put")}
    assert put.pop("others") == 4 * (5000 - len(put))
    assert set(put.values()) == {4} and len(put) > 200
    (site,) = [site for site in rank["sites"] if site["function"] == "MPI_Send"]
    peers = [*site["peers"].values(), *rank["other_site_peers"].values()]
    assert sum(peer["bytes_sent"] for peer in peers) == 40_000


def test_more_waits_than_rows(mpi, spc):
    job = start(mpi, spc, "many_waits", ranks=2)
    live, _ = spc.wait_for_ranks(job, 1, lambda rank: "MPI_Waitall" in calls(rank))
    assert len(live["threads"][0]["call"]["waits"]) <= 256
    assert "deadlock" not in spc.top("why", check=False).stdout.lower()
    rank = finish(job, spc)
    assert totals(rank)["MPI_Irecv"] == (2000, 0, 8000)
    assert rank["peers"]["1"]["messages_received"] == 2000


@pytest.mark.one_mpi
def test_more_modules_than_rows(mpi, spc):
    library = mpi.compile("one_barrier.c", "-shared", "-fPIC")
    for copy in range(100):
        shutil.copy(library, f"copy{copy}.so")
    _, rank = run(mpi, spc, "many_modules")
    sites = [site for site in rank["sites"] if site["function"] == "MPI_Barrier"]
    assert calls(rank)["MPI_Barrier"] == sum(site["calls"] for site in sites) == 100
    assert 60 <= sum(site["calls"] for site in sites if site.get("caller") == "barrier") <= 64


def test_more_histograms_than_rows(mpi, spc):
    rank = spc.run(mpi.command("every_collective.c", ranks=3)).ranks[0]
    functions = rank["functions"]
    assert functions["(others)"]["durations_ns"]
    timed = sum(sum(function.get("durations_ns", {}).values()) for function in functions.values())
    assert timed == sum(calls(rank).values())


@pytest.mark.parametrize("way", ["throw", "jump"])
def test_an_error_handler_may_leave_through_the_wrapper(mpi, spc, way):
    job = spc.start(mpi.command("escapes.cpp", way, ranks=1), env=OUTPUT)
    job.wait_for_output("go")
    (live,) = spc.ranks()
    assert not any("call" in thread for thread in live["threads"])
    for rank in live, finish(job, spc):
        assert (totals(rank)["MPI_Send"], calls(rank)["MPI_Barrier"]) == ((3, 0, 0), 6)


@pytest.mark.one_mpi
@pytest.mark.privileged
@pytest.mark.parametrize(("options", "cause"), [("ro", "Read-only"), ("size=4k", "No space")])
def test_a_results_directory_that_takes_nothing_costs_only_a_warning(mpi, spc, options, cause):
    Path("out").mkdir()
    script = f'mount -t tmpfs -o {options} tmpfs out && "$@"'
    command = ["unshare", "--mount", "sh", "-c", script, "sh", *mpi.command("ring.c")]
    job = spc.preload(command, env=OUTPUT)
    assert job.stdout == "10 laps of 2 ranks\n"
    warnings = job.stderr.splitlines()
    assert 1 <= len(warnings) <= 2
    assert all(cause in warning for warning in warnings)
