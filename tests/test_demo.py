"""The first things that a new user runs."""

import pytest

from harness import ROOT, execute, totals

HALO = ROOT / "examples/halo.c"


def test_the_halo_example_exchanges_a_row_with_each_neighbour_in_each_step(mpi, spc):
    run = spc.run(mpi.command(mpi.compile(HALO, "-O2"), "--steps", 20, "--seconds", 1000, ranks=3))
    assert run.stdout.startswith("20 steps on 3 ranks")
    row_bytes = 1024 * 8
    sends = [totals(rank)["MPI_Send"] for rank in run.ranks]
    assert sends == [(40, 20 * neighbours * row_bytes, 0) for neighbours in (1, 2, 1)]


@pytest.mark.one_mpi
def test_the_halo_example_refuses_an_unknown_option(mpi):
    done = execute(mpi.command(mpi.compile(HALO, "-O2"), "--imbalance", "much"), check=False)
    assert (done.returncode, "usage: halo" in done.stderr) == (2, True)


@pytest.mark.needs("debian", "openmpi")
def test_the_demo_prints_a_report_without_a_terminal(mpi, spc):
    done = execute([ROOT / "scripts/demo", "--steps", 20], env={"SPC_TOP": spc.binary})
    assert "20 steps on 4 ranks" in done.stderr
    assert "MPI_Waitall" in done.stdout
    assert "halo.c:" in done.stdout
