"""Level `deep`: Open MPI's queues, protocols and collective algorithms."""

from pathlib import Path

import pytest

from harness import assert_agrees_with_books

pytestmark = pytest.mark.needs("openmpi")

DEEP = {"SPC_LEVEL": "deep"}
QUEUE = ["UNEXPECTED", "UNEXPECTED_IN_QUEUE", "MAX_UNEXPECTED_IN_QUEUE"]
TRANSPORTS = pytest.mark.parametrize("btl", ["self,vader", "self,tcp"])

# In the order of the numbers that `coll_tuned_<collective>_algorithm` gives them, from 1.
ALGORITHMS = {
    "bcast": "LINEAR CHAIN PIPELINE SPLIT_BINTREE BINTREE BINOMIAL KNOMIAL SCATTER_ALLGATHER "
    "SCATTER_ALLGATHER_RING",
    "allreduce": "LINEAR NONOVERLAPPING RECURSIVE_DOUBLING RING RING_SEGMENTED REDSCAT_ALLGATHER",
    "reduce": "LINEAR CHAIN PIPELINE BINARY BINOMIAL IN_ORDER_BINTREE REDSCAT_GATHER",
    "reduce_scatter": "NONOVERLAPPING RECURSIVE_HALVING RING BUTTERFLY",
    "reduce_scatter_block": "LINEAR RECURSIVE_DOUBLING RECURSIVE_HALVING BUTTERFLY",
    "scan": "LINEAR RECURSIVE_DOUBLING",
    "exscan": "LINEAR RECURSIVE_DOUBLING",
    "gather": "LINEAR BINOMIAL LINEAR_SYNC",
    "scatter": "LINEAR BINOMIAL LINEAR_NB",
    "allgather": "LINEAR BRUCK RECURSIVE_DOUBLING RING NEIGHBOR_EXCHANGE TWO_PROCS",
    "allgatherv": "DEFAULT BRUCK RING NEIGHBOR_EXCHANGE TWO_PROCS",
    "alltoall": "LINEAR PAIRWISE BRUCK LINEAR_SYNC TWO_PROCS",
    "alltoallv": "LINEAR PAIRWISE",
    "barrier": "LINEAR DOUBLE_RING RECURSIVE_DOUBLING BRUCK TWO_PROCS TREE",
}
# The algorithms with these numbers call other collectives, each this many times for one of theirs.
HELPERS = {
    1: {"reduce": 2, "bcast": 2, "scatter": 1, "gather": 1},
    2: {"reduce": 1, "bcast": 1},
}


def values(rank, *names):
    return [rank["counters"][f"OMPI_SPC_{name}"] for name in names]


def bins(rank, algorithm):
    return rank["bins"][f"OMPI_SPC_BASE_{algorithm}"]["counts"]


def forcing(number, *collectives):
    env = {f"OMPI_MCA_coll_tuned_{name}_algorithm": number for name in collectives}
    return {**DEEP, **env, "OMPI_MCA_coll_tuned_use_dynamic_rules": 1}


@pytest.mark.parametrize("number", range(1, 10))
def test_a_forced_algorithm_moves_its_counter_and_bins(mpi, spc, number):
    forced = {
        collective: names.split()[number - 1]
        for collective, names in ALGORITHMS.items()
        if number <= len(names.split())
    }
    ranks = 2 if "TWO_PROCS" in forced.values() else 4
    env = forcing(number, *forced)
    # The small communicators of one run are the large ones of the next.
    env["SPC_COLLECTIVE_COMM_EDGE"] = ranks - number % 2
    for rank in spc.run(mpi.command("algorithms.c", ranks=ranks), env=env).ranks:
        for collective, algorithm in forced.items():
            name = f"{collective.upper()}_{algorithm}"
            if collective in HELPERS.get(number, {}):
                assert values(rank, f"BASE_{name}")[0] >= 3
                continue
            assert values(rank, f"BASE_{name}") == [3], name
            if collective != "barrier":
                assert bins(rank, name) == ([0, 2, 0, 1] if number % 2 else [2, 0, 1, 0]), name


@pytest.mark.parametrize("number", [1, 2])
def test_broadcasts_alone_fall_on_either_side_of_the_edge(mpi, spc, number):
    command = mpi.command("algorithms.c", 1, 12288, 12289, ranks=3)
    for rank in spc.run(command, env=forcing(number, "bcast")).ranks:
        name = "BCAST_" + ALGORITHMS["bcast"].split()[number - 1]
        assert bins(rank, name) == [2, 0, 1, 0]
        assert sum(runs for name, runs in rank["counters"].items() if "_BASE_" in name) == 3


def test_in_place_exchanges(mpi, spc):
    env = forcing(1, "alltoall", "alltoallv")
    rank = spc.run(mpi.command("algorithms.c", "in_place"), env=env).ranks[0]
    assert bins(rank, "ALLTOALL_INPLACE") == [1, 0, 0, 0]
    assert bins(rank, "ALLTOALLV_INPLACE") == [0, 0, 1, 0]


@TRANSPORTS
def test_internal_bytes_of_a_component_that_keeps_function_pointers(mpi, spc, btl):
    env = {**DEEP, "OMPI_MCA_coll": "basic,libnbc,self", "OMPI_MCA_btl": btl}
    ranks = spc.run(mpi.command("algorithms.c", 1, 1000, 100000, ranks=3), env=env).ranks
    names = ["BASE_BCAST_LINEAR", "BYTES_SENT_MPI", "BYTES_RECEIVED_MPI", "BYTES_SENT_USER"]
    receiver = [3, 0, 101001, 0]
    assert [values(rank, *names) for rank in ranks] == [[3, 202002, 0, 0], receiver, receiver]


def test_every_internal_byte_that_is_sent_arrives(mpi, spc):
    ranks = spc.run(mpi.command("algorithms.c", ranks=3), env=forcing(1, "alltoall")).ranks
    sent, received = zip(
        *(values(r, "BYTES_SENT_MPI", "BYTES_RECEIVED_MPI") for r in ranks), strict=True
    )
    assert sum(sent) == sum(received) > 0


def test_unexpected_messages_are_seen_live(mpi, spc):
    env = {"OMPI_MCA_mpi_spc_attach": "all", "SPC_KEEP": 1}
    job = spc.start(mpi.command("queues.c", "held"), env=env)
    job.wait_for_output("held")
    assert values(spc.wait_for_ranks(job, 2)[1], *QUEUE) == [12, 12, 12]
    Path("held").touch()
    job.wait()
    assert [values(rank, *QUEUE) for rank in spc.ranks()] == [[0, 0, 0], [12, 0, 12]]


@TRANSPORTS
def test_the_queue_follows_every_way_of_receiving(mpi, spc, btl):
    run = spc.run(mpi.command("queues.c", "every_way"), env={**DEEP, "OMPI_MCA_btl": btl})
    assert values(run.ranks[1], *QUEUE[1:]) == [0, 12]


@pytest.mark.needs("sessions")
def test_the_queue_of_a_session(mpi, spc):
    run = spc.run(mpi.command("queues.c", "session"), env=DEEP)
    assert values(run.ranks[1], *QUEUE[1:]) == [0, 12]


def test_threads_that_share_a_queue(mpi, spc):
    run = spc.run(mpi.command("queues.c", "threads", ranks=1), env=DEEP)
    unexpected, level, peak = values(run.ranks[0], *QUEUE)
    assert (unexpected, level, peak <= 3) == (6000, 0, True)


@TRANSPORTS
def test_protocols_of_expected_messages(mpi, spc, btl):
    run = spc.run(mpi.command("queues.c", "expected"), env={**DEEP, "OMPI_MCA_btl": btl})
    assert values(run.ranks[0], "EAGER_MESSAGES", "NOT_EAGER_MESSAGES") == [7, 5]
    assert values(run.ranks[1], *QUEUE, "BYTES_RECEIVED_MPI") == [0, 0, 0, 0]


def test_below_level_deep_get_says_what_to_set(mpi, spc):
    done = spc.top(
        "get", "OMPI_SPC_UNEXPECTED", spc.run(mpi.command("ring.c")).results, check=False
    )
    assert (done.stdout, "SPC_LEVEL=deep" in done.stderr) == ("", True)


@pytest.mark.needs("enable_spc")
def test_the_librarys_own_match_time_is_published(mpi, spc):
    env = {**DEEP, "OMPI_MCA_mpi_spc_dump_enabled": 1}
    run = spc.run(mpi.command("queues.c", "threads", ranks=1), env=env)
    dumped = int(run.stderr.split("OMPI_SPC_MATCH_TIME -> ")[1].split()[0])
    seconds, out_of_sequence = values(run.ranks[0], "MATCH_TIME", "MAX_OOS_IN_QUEUE")
    assert (seconds, out_of_sequence) == (pytest.approx(dumped / 1e6, abs=1e-8), 0)


@pytest.mark.parametrize("family", ["collective", "constructor", "p2p", "one_sided"])
def test_the_programs_own_counts_are_as_at_other_levels(mpi, spc, family):
    command = mpi.command(f"every_{family}.c", ranks=3 if family == "collective" else 2)
    ranks = spc.run(command, env=DEEP).ranks
    assert_agrees_with_books(ranks)
    assert {values(rank, "UNEXPECTED_IN_QUEUE")[0] for rank in ranks} == {0}


@pytest.mark.needs("debian")
def test_python_loads_the_library_late_and_privately(mpi, spc):
    script = "from mpi4py import MPI; c = MPI.COMM_SELF; c.Send(b'x', 0); c.Recv(bytearray(1))"
    run = spc.run(mpi.command("/usr/bin/python3", "-c", script, ranks=1), env=DEEP)
    assert values(run.ranks[0], *QUEUE) == [1, 0, 1]
