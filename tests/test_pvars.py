"""Counters as pvars, the library's pvars as counters, and Open MPI's `mpi_spc_*` parameters."""

from pathlib import Path

import pytest

from harness import ROOT, execute

PREFIX = "runtime_spc_"
QUEUE = "pml_ob1_unexpected_msgq_length"


def listing(file):
    """The pvars' names and the categories' contents, by index."""
    rows = [line.split() for line in Path(file).read_text().splitlines()]
    pvars = {int(row[1]): row[2] for row in rows if row[0] == "pvar"}
    return pvars, {int(row[1]): row[2:] for row in rows if row[0] == "category"}


@pytest.mark.parametrize("level", ["counts", "deep"])
def test_every_counter_is_listed_once_beside_the_librarys_own(mpi, spc, level):
    command = mpi.command("pvars.c", "listing", ranks=1)
    execute(command)
    own_pvars, own_categories = listing("after")
    counters = spc.run(command, env={"SPC_LEVEL": level}).ranks[0]["counters"]
    early_pvars, early_categories = listing("before")
    pvars, categories = listing("after")

    others = {"OMPI_SPC_XML_FILE", "OMPI_BYTES_SENT_USER", "OMPI_BYTES_RECEIVED_USER"}
    ours = {PREFIX + name for name in counters.keys() | others}
    theirs = [name for name in own_pvars.values() if name not in ours]
    assert sorted(pvars.values()) == sorted([*ours, *theirs])
    assert PREFIX + "OMPI_SPC_SEND" in early_pvars.values()
    assert all(pvars.get(index, name) == name for index, name in early_pvars.items())
    assert all(categories.get(index, row)[0] == row[0] for index, row in early_categories.items())
    (category,) = [row for row in categories.values() if row[0] == "spc"]
    assert sorted(category[2:]) == sorted(ours)
    assert [row for row in categories.values() if row != category] == [*own_categories.values()]


@pytest.mark.parametrize("case", ["descriptions", "errors"])
def test_the_standards_conventions(mpi, spc, case):
    spc.run(mpi.command("pvars.c", case, ranks=1))


@pytest.mark.parametrize(
    ("case", "counter", "value"),
    [("sums", "OMPI_SPC_SEND", 7), ("watermarks", "SPC_MAX_MESSAGE_SIZE", 9000)],
)
def test_handles_disturb_neither_each_other_nor_the_file(mpi, spc, case, counter, value):
    run = spc.run(mpi.command("pvars.c", case, ranks=1))
    assert run.ranks[0]["counters"][counter] == value


def test_a_timer_is_in_microseconds(mpi, spc):
    run = spc.run(mpi.command("pvars.c", "timer"))
    seconds = run.ranks[0]["functions"]["MPI_Barrier"]["seconds"]
    assert int(run.stdout) == pytest.approx(seconds * 1e6, abs=1.1)


@pytest.mark.needs("openmpi")
def test_the_librarys_pvars_share_a_session_with_ours(mpi, spc):
    spc.run(mpi.command("pvars.c", "mixed", ranks=1))


def test_the_example(mpi, spc):
    lines = spc.run(mpi.command(ROOT / "examples/mpi_t.c")).stdout.splitlines()
    assert [line.split()[1:] for line in lines[:4]] == [["5"], ["55555"], ["4", "1"], ["50000"]]


def test_the_thread_level_is_the_same_at_every_level(mpi, spc):
    command = mpi.command("pvars.c", "thread_level", ranks=1)
    alone = execute(command).stdout
    for level in ["off", "counts", "profile", "deep"]:
        env = {"SPC_LEVEL": level, "SPC_PVARS": QUEUE}
        assert spc.preload(command, env=env).stdout == alone, level


@pytest.mark.needs("openmpi")
def test_a_mirrored_pvar_is_live_while_its_rank_is_blocked(mpi, spc):
    job = spc.start(mpi.command("queues.c", "blocked"), env={"SPC_PVARS": QUEUE, "SPC_KEEP": 1})
    job.wait_for_output("sent")
    spc.wait_for_ranks(job, 2, lambda rank: rank["counters"][QUEUE] == 5 * rank["rank"])
    Path("sent").touch()
    job.wait()
    assert [rank["counters"][QUEUE] for rank in spc.ranks()] == [0, 0]


def test_a_pvar_that_is_missing_gets_one_warning_and_a_reason(mpi, spc):
    run = spc.run(mpi.command("ring.c"), env={"SPC_PVARS": "no<such, no<such"})
    assert run.stderr.count("no<such is not mirrored: the MPI library has no such pvar") == 1
    assert "has no such pvar" in spc.top("get", "no<such", run.results, check=False).stderr


@pytest.mark.needs("openmpi")
def test_a_misspelt_pvar_gets_the_nearest_name(mpi, spc):
    run = spc.run(mpi.command("ring.c"), env={"SPC_PVARS": "pml_ob1_unexpected_length"})
    assert run.stderr.count(f"did you mean {QUEUE}?") == 1


def test_the_dump_has_each_ranks_attached_counters(mpi, spc):
    attached = "OMPI_SPC_SEND, OMPI_SPC_BYTES_SENT_USER,OMPI_SPC_BCAST,OMPI_SPC_RCEV"
    env = {"OMPI_MCA_mpi_spc_attach": attached, "OMPI_MCA_mpi_spc_dump_enabled": "true"}
    stderr = spc.preload(mpi.command("ring.c"), env=env).stderr
    for rank in [0, 1]:
        counters = "OMPI_SPC_SEND -> 10\nOMPI_SPC_BYTES_SENT_USER -> 1000\n\n"
        assert stderr.count(f"MPI_COMM_WORLD Rank {rank}:\n{counters}") == 1
    assert stderr.count('no counter "OMPI_SPC_RCEV"; did you mean OMPI_SPC_RECV?') == 1
