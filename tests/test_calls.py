"""Counts and bytes of every function, against the books that the programs keep."""

import pytest

from harness import assert_agrees_with_books, compile_program, totals, traffic

FAMILIES = ["p2p", "collective", "constructor", "one_sided", "file"]
CORNERS = [
    "in_place",
    "off_the_root",
    "null_type",
    "short_messages",
    "null_process",
    "cancelled",
    "errors",
    "freed_while_pending",
    "freed_by_callback",
    "many_requests",
    "huge",
]
COUNTS = [
    pytest.param([], id="int"),
    pytest.param(["-DLARGE"], id="large", marks=pytest.mark.needs("mpi4")),
]


@pytest.mark.parametrize("flags", COUNTS)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_function_is_counted_with_its_bytes(mpi, spc, family, flags):
    program = mpi.compile(f"every_{family}.c", *flags)
    run = spc.run(mpi.command(program, ranks=3 if family == "collective" else 2))
    assert_agrees_with_books(run.ranks)


@pytest.mark.parametrize("corner", CORNERS)
def test_odd_calls_are_counted_as_what_really_moved(mpi, spc, corner):
    assert_agrees_with_books(spc.run(mpi.command("corners.c", corner)).ranks)


@pytest.mark.needs("mpi4")
def test_a_large_count_is_exact(mpi, spc):
    program = mpi.compile("corners.c", "-DLARGE")
    assert_agrees_with_books(spc.run(mpi.command(program, "huge")).ranks)


@pytest.mark.group("large")
@pytest.mark.parametrize("flags", COUNTS)
def test_a_message_of_more_than_4_gib_is_exact(mpi, spc, flags):
    program = mpi.compile("corners.c", *flags)
    assert_agrees_with_books(spc.run(mpi.command(program, "huge_message")).ranks)


@pytest.mark.parametrize(
    ("seed", "ranks", "level"), [(1, 2, "profile"), (2, 3, "profile"), (3, 4, "counts")]
)
def test_a_random_program_agrees_with_its_own_books(mpi, spc, seed, ranks, level):
    command = mpi.command("random.c", seed, 600 // ranks, ranks=ranks)
    assert_agrees_with_books(spc.run(command, env={"SPC_LEVEL": level}).ranks)


def test_one_sided_bytes_have_counters_and_peer_fields_of_their_own(mpi, spc):
    for rank in spc.run(mpi.command("every_one_sided.c")).ranks:
        put, got = (sum(row[column] for row in totals(rank).values()) for column in (1, 2))
        counters, peer = rank["counters"], rank["peers"][str(1 - rank["rank"])]
        assert (counters["OMPI_SPC_BYTES_PUT"], counters["OMPI_SPC_BYTES_GET"]) == (put, got)
        assert (peer["bytes_put"], peer["bytes_got"]) == (put, got) == (304, 252)


@pytest.mark.parametrize(("waves", "threads", "calls"), [(2, 4, 5000), (2, 150, 3)])
def test_threads_give_exact_totals(mpi, spc, waves, threads, calls):
    run = spc.run(mpi.command(mpi.compile("threads.c", "-pthread"), waves, threads, calls))
    own, other = waves * threads * calls, waves * threads
    moved = 8 * own + 4 * other
    assert len(run.ranks) == 2
    for me, rank in enumerate(run.ranks):
        assert totals(rank) == {
            "MPI_Irecv": (own + other, 0, moved),
            "MPI_Send": (own + other, moved, 0),
            "MPI_Wait": (own, 0, 0),
            "MPI_Waitall": (waves, 0, 0),
            "MPI_Wtime": (own, 0, 0),
        }
        assert traffic(rank) == {str(me): (own, 8 * own) * 2, str(1 - me): (other, 4 * other) * 2}
        counters = rank["counters"]
        assert counters["OMPI_SPC_SEND"] == counters["OMPI_SPC_P2P_MESSAGE_SIZE"] == own + other
        assert counters["OMPI_SPC_BYTES_SENT_USER"] == moved
        assert counters["OMPI_SPC_BYTES_RECEIVED_USER"] == moved
        assert (counters["OMPI_SPC_WTIME"], counters["SPC_POSTED_RECEIVES"]) == (own, 0)
        assert sum(rank["functions"]["MPI_Send"]["durations_ns"].values()) == own + other
        sites = [site for site in rank["sites"] if site["function"] == "MPI_Send"]
        assert sorted(site["calls"] for site in sites) == [other, own]
        assert rank["thread_level"] == "MPI_THREAD_MULTIPLE"


@pytest.mark.needs("sessions")
def test_a_session_without_mpi_init_is_counted(mpi, spc):
    ranks = spc.run(mpi.command("sessions.c")).ranks
    assert_agrees_with_books(ranks)
    assert [(rank["state"], rank["world_size"]) for rank in ranks] == [("finished", 2)] * 2


@pytest.mark.needs("spawn")
def test_spawned_ranks_are_jobs_of_their_own(mpi, spc):
    run = spc.run(mpi.command("spawn.c", ranks=1), "--tag", "family")
    jobs = [(job["kind"], job["ranks_seen"]) for job in run.report["jobs"]]
    assert jobs == [("mpi", 1), ("spawned", 2), ("spawned", 1)]
    parent, *children = run.ranks
    assert (
        totals(parent)["MPI_Comm_spawn"] == totals(parent)["MPI_Comm_spawn_multiple"] == (1, 0, 0)
    )
    assert traffic(parent) == {"others": (3, 36, 0, 0)}
    assert [traffic(child) for child in children] == [{"others": (0, 0, 1, 12)}] * 3
    assert "warning" not in run.stderr


@pytest.mark.needs("spawn")
def test_a_peer_behind_a_port_is_known_by_its_world_rank(mpi, spc):
    assert_agrees_with_books(spc.run(mpi.command("ports.c")).ranks)


def test_memory_is_bounded_and_totals_are_right_in_a_world_of_100_000(spc):
    program = compile_program("vast_user.c", compile_program("vast_mpi.c", "-shared", "-fPIC"))
    spc.preload([program], env={"SPC_KEEP": 1})
    assert sum(path.stat().st_size for path in spc.dir.iterdir()) <= 512 * 1024
    (rank,) = spc.ranks()
    peers = traffic(rank)
    others = peers.pop("others")
    assert set(peers.values()) == {(2, 16, 0, 0)}
    assert others == (2 * (100_000 - len(peers)), 16 * (100_000 - len(peers)), 0, 0)
