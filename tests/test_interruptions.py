"""MPI calls that another thread, a signal or a jump gets in the way of."""

import signal
from pathlib import Path

import pytest

from harness import calls


def case(mpi, name, ranks=1):
    return mpi.command(mpi.compile("interruptions.c", "-pthread"), name, ranks=ranks)


def test_a_communicator_may_be_freed_under_a_receive_from_any_source(mpi, spc):
    job = spc.start(case(mpi, "freed", ranks=2), env={"SPC_OUTPUT": "results"})
    spc.wait_for_ranks(job, 2, lambda rank: rank["rank"] == 1 or "MPI_Recv" in calls(rank))
    Path("free").touch()
    job.wait()
    assert spc.ranks("results")[0]["functions"]["MPI_Recv"]["bytes_received"] == 4


@pytest.mark.needs("openmpi")  # MPICH deadlocks on a lock of its own.
def test_a_signal_handler_may_abort_at_any_moment(mpi, spc):
    for _ in range(6):
        done = spc.preload(case(mpi, "watchdog"), check=False)
        assert done.returncode == signal.SIGALRM


def test_an_error_handler_may_jump_off_a_stack_that_is_then_unmapped(mpi, spc):
    assert calls(spc.run(case(mpi, "fibers")).ranks[0])["MPI_Barrier"] == 1
