"""POSIX and stdio calls, against the program's own books."""

from pathlib import Path

import pytest

from harness import compile_program, execute

BUILDS = {
    "plain": ["-fno-builtin"],
    "fortified": ["-O2", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64", "-Wno-unused-result"],
}


def books():
    totals = {}
    for name, calls, size in map(str.split, Path("books").read_text().splitlines()):
        before = totals.get(name, (0, 0))
        totals[name] = (before[0] + int(calls), before[1] + int(size))
    return totals


def counted(rank):
    return {name: (row["calls"], row["bytes"]) for name, row in rank["io"].items()}


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("case", ["posix", "stdio", "concurrent"])
def test_counts_agree_with_the_books(spc, case, build):
    program = compile_program("io.c", *BUILDS[build])
    assert (b"__read_chk" in program.read_bytes()) == (build == "fortified")
    run = spc.run([program, case])
    assert counted(run.ranks[0]) == books()
    assert run.stdout == execute([program, case]).stdout


@pytest.mark.parametrize("level", ["counts", "profile"])
def test_calls_are_timed_unless_they_move_one_character(spc, level):
    program = compile_program("io.c", *BUILDS["plain"])
    (rank,) = spc.run([program, "stdio"], env={"SPC_LEVEL": level}).ranks
    assert counted(rank) == books()
    assert (rank["io"]["fopen"].get("seconds", 0) > 0) == (level == "profile")
    assert "seconds" not in rank["io"]["getc"]


def test_a_ranks_io_is_live_and_without_mpis_own(mpi, spc):
    job = spc.start(mpi.command(mpi.compile("io.c", "-DWITH_MPI"), "rank"), env={"SPC_KEEP": 1})
    job.wait_for_output("go", count=2)
    expected = [{"open": (1, 0), "write": (2, 11)}] * 2
    assert [counted(rank) for rank in spc.ranks()] == expected
    Path("go").touch()
    job.wait()
    final = [counted(rank) for rank in spc.ranks()]
    if "debian" not in mpi.features:
        # Other builds bring the C++ library along, which flushes its streams at exit.
        final = [{name: row for name, row in io.items() if name != "fflush"} for io in final]
    assert final == expected


def test_what_fortran_flushes_at_exit_is_counted(spc):
    Path("a.f90").write_text("open(10, file='text')\nwrite(10, '(a)') 'hello'\nend\n")
    execute(["gfortran", "a.f90"])
    assert counted(spc.run(["./a.out"]).ranks[0])["write"] == (1, 6)


def test_a_build_is_unchanged_and_leaves_no_files(spc):
    Path("a.c").write_text('#include <stdio.h>\nint main() { printf("%d\\n", 42); }\n')
    Path("Makefile").write_text("all:\n\tgcc a.c -o a\n\t./a | cat\n\tbash -c 'ls absent'\n")
    alone, watched = execute(["make"], check=False), spc.preload(["make"], check=False)
    assert (watched.returncode, watched.stdout, watched.stderr) == (2, alone.stdout, alone.stderr)
    assert ("42\n" in watched.stdout, spc.files()) == (True, [])
