"""Call sites get the right name, file and line, or none."""

import os
import shutil
from pathlib import Path

import pytest

from harness import execute

pytestmark = pytest.mark.one_mpi
RIGHT = ("grid::sum<int>", "inlined.cpp", 6)


def install(mpi, *flags):
    """Puts a build at ./program, as a linker would: in a new file."""
    Path("program").unlink(missing_ok=True)
    return shutil.copy(mpi.compile("inlined.cpp", "-O2", *flags), Path("program").absolute())


def site(ranks):
    (found,) = [site for site in ranks[0]["sites"] if site["function"] == "MPI_Allreduce"]
    return found.get("caller"), found.get("file"), found.get("line")


def test_an_inlined_caller_keeps_its_name_after_a_rebuild(mpi, spc):
    run = spc.run(mpi.command(install(mpi)))
    install(mpi, "-O0")
    assert site(run.ranks) == RIGHT


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_changed_binary_is_not_consulted(mpi, spc, build_id):
    flag = f"-Wl,--build-id={build_id}"
    spc.preload(mpi.command(install(mpi, flag)), env={"SPC_OUTPUT": "out"})
    assert site(spc.ranks("out")) == RIGHT
    install(mpi, flag, "-O0")
    assert site(spc.ranks("out")) == (None, None, None)


def test_a_running_program_is_resolved_after_its_file_is_replaced(mpi, spc):
    job = spc.start(mpi.command(install(mpi), "go"))
    job.wait_for_output("go", count=2)
    install(mpi, "-O0")
    assert site(spc.ranks()) == RIGHT


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_separate_debug_file_is_used_only_if_it_matches(mpi, spc, build_id):
    flag = f"-Wl,--build-id={build_id}"
    program = install(mpi, flag)
    keep_debug = ["objcopy", "--only-keep-debug", "--compress-debug-sections"]
    execute([*keep_debug, program, "program.debug"])
    execute(["objcopy", "--strip-debug", "--add-gnu-debuglink=program.debug", program])
    spc.preload(mpi.command(program), env={"SPC_OUTPUT": "out"})
    assert site(spc.ranks("out")) == RIGHT

    os.remove("program.debug")
    execute([*keep_debug, mpi.compile("inlined.cpp", flag), "program.debug"])
    assert site(spc.ranks("out")) == ("grid::step", None, None)


def test_a_stripped_program_gets_no_neighbours_name(mpi, spc):
    assert site(spc.run(mpi.command(install(mpi, "-s"))).ranks) == (None, None, None)
