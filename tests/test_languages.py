"""One program in every language gives the same counts, each call once."""

import os
import re
from pathlib import Path

import pytest

from harness import PROGRAMS, ROOT, TARGET, execute, totals, traffic

TWIN = {
    "MPI_Irecv": (3, 0, 48),
    "MPI_Isend": (3, 48, 0),
    "MPI_Waitall": (3, 0, 0),
    "MPI_Comm_split": (1, 0, 0),
    "MPI_Sendrecv": (1, 20, 20),
    "MPI_Allreduce": (1, 4, 4),
    "MPI_Allgather": (1, 8, 16),
    "MPI_Barrier": (1, 0, 0),
}


def assert_is_the_twin(run):
    assert run.stdout == "3\n"
    assert [rank["state"] for rank in run.ranks] == ["finished"] * 2
    assert [totals(rank) for rank in run.ranks] == [TWIN] * 2
    assert [traffic(rank) for rank in run.ranks] == [{peer: (4, 68, 4, 68)} for peer in "10"]


def assert_sites_are_in(source, run):
    lines = (PROGRAMS / source).read_text().splitlines()
    expected = {
        (name, source, number)
        for number, line in enumerate(lines, 1)
        for name in re.findall(r"(MPI_\w+)\(", line)
        if name in TWIN
    }
    for rank in run.ranks:
        sites = [site for site in rank["sites"] if site["calls"]]
        assert {
            (site["function"], site.get("file"), site.get("line")) for site in sites
        } == expected


def test_c(mpi, spc):
    run = spc.run(mpi.command("twin.c"))
    assert_is_the_twin(run)
    assert_sites_are_in("twin.c", run)


def test_cpp_that_starts_mpi_in_a_static_constructor(mpi, spc):
    run = spc.run(mpi.command(mpi.compile("twin.cpp", "-DOMPI_SKIP_MPICXX")))
    assert_is_the_twin(run)
    assert_sites_are_in("twin.cpp", run)
    (site,) = [site for site in run.ranks[0]["sites"] if site["function"] == "MPI_Allreduce"]
    assert "solver::total<int>" in site["caller"]


@pytest.mark.parametrize(
    "binding",
    [
        pytest.param("MPIF_H", marks=pytest.mark.needs("fortran")),
        pytest.param("USE_MPI", marks=pytest.mark.needs("fortran_modules")),
        pytest.param("USE_F08", marks=pytest.mark.needs("fortran_modules")),
    ],
)
def test_fortran_with_sites_in_the_users_code(mpi, spc, binding):
    program = mpi.compile("twin.F90", f"-D{binding}", "-fallow-argument-mismatch")
    run = spc.run(mpi.command(program))
    assert_is_the_twin(run)
    assert_sites_are_in("twin.F90", run)


@pytest.mark.needs("debian", "openmpi")
def test_debians_mpi4py(mpi, spc):
    assert_is_the_twin(spc.run(mpi.command("/usr/bin/python3", PROGRAMS / "twin.py")))


@pytest.mark.needs("native_abi")
def test_the_mpi4py_wheel_which_loads_mpi_late(mpi, spc):
    # The wheel wants MPICH under its upstream name, which Debian's does not have.
    alias = Path(mpi.library.name.replace("mpich", "mpi")).absolute()
    alias.symlink_to(mpi.library)
    search = os.pathsep.join([str(alias.parent), str(mpi.library.parent)])
    command = mpi.command(TARGET / "venv/bin/python", PROGRAMS / "twin.py")
    assert_is_the_twin(spc.run(command, env={"MPI4PY_LIBMPI": alias, "LD_LIBRARY_PATH": search}))


@pytest.mark.needs("debian", "openmpi")
def test_rust(mpi, spc):
    build = ["cargo", "build", "--locked", "--package", "spc-example"]
    execute(build, cwd=ROOT, timeout=900, env={"TMPDIR": None})
    run = spc.run(mpi.command(TARGET / "debug/pi", 20))
    assert run.stdout == "pi is about 3.141592654\n"
    exchanges = {"MPI_Send": (21, 168, 0), "MPI_Recv": (21, 0, 168)}
    assert [totals(rank) for rank in run.ranks] == [
        {**exchanges, "MPI_Bcast": (1, 8, 0)},
        {**exchanges, "MPI_Bcast": (1, 0, 8)},
    ]
