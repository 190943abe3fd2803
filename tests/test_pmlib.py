"""Programs that were written for PMlib."""

import re
from pathlib import Path

import pytest

from harness import PROGRAMS, ROOT, calls, compile_program, execute

API = ROOT / "spc-api"
# Naming the headers makes a change to them rebuild the programs.
FLAGS = ["-fopenmp", f"-I{API / 'include'}"]
FLAGS += [word for path in sorted(API.glob("include/*")) for word in ("-MT", path)] + ["-MD"]


def build(mpi, language):
    if language != "f90":
        return mpi.compile(f"pmlib.{language}", *FLAGS)
    sources = [API / "fortran" / "spc.f90", API / "fortran" / "pmlib.f90", PROGRAMS / "pmlib.f90"]
    return mpi.compile(*sources, "-fopenmp")


def tables(text):
    """By title, the words of each line."""
    _, *parts = re.split(r"^# (.*)\n", text, flags=re.MULTILINE)
    return {
        title: [line.split() for line in body.splitlines() if line]
        for title, body in zip(parts[::2], parts[1::2])
    }


@pytest.mark.parametrize(
    "language", ["c", "cpp", pytest.param("f90", marks=pytest.mark.needs("fortran"))]
)
def test_each_interface_prints_every_kind_of_report(mpi, spc, language):
    run = spc.run(mpi.command(build(mpi, language)), env={"PMLIB_REPORT": "full"})
    basic, by_rank, *by_thread = tables(run.stdout).values()
    rows = {words[0]: words[1:] for words in basic[1:]}
    assert rows.keys() == {"whole", "copy", "kernel", "All"}
    assert rows["whole"][:2] == ["(*)", "1"]
    assert (rows["copy"][0], *rows["copy"][5:7]) == ("1", "6.000e+03", "bytes")
    assert (rows["kernel"][0], *rows["kernel"][5:7]) == ("2", "1.000e+03", "flops")
    assert float(rows["copy"][2]) + float(rows["kernel"][2]) == pytest.approx(100, abs=0.02)
    seconds = [rank["sections"]["copy"]["seconds"] for rank in run.ranks]
    assert float(rows["copy"][1]) == pytest.approx(sum(seconds) / 2, rel=1e-3)

    at = by_rank.index(["Label", "copy"])
    for rank, words in enumerate(by_rank[at + 2 : at + 4]):
        assert (words[1], float(words[7])) == (str(rank), 4000 * (rank + 1))
        assert float(words[6]) == pytest.approx(max(seconds) - seconds[rank], rel=1e-3)
    assert [sum(words[0] == "Thread" for words in table) for table in by_thread] == [4, 4]

    parts = tables(Path("parts").read_text())
    assert [title.split(": ")[-1] for title in parts] == [
        *["the mean of 2 process(es)", "group 7", "colour 4", "colour 5", "rank 1", "Legend"]
    ]
    first, *groups, _, _ = parts.values()
    assert [words[0] for words in first] == ["a", "Label", "whole", "copy", "kernel", "All"]
    members = [{words[1] for words in table if words[0] == "Rank"} for table in groups]
    assert members == [{"1"}, {"1"}, {"0"}]
    assert not any("Gather" in name for name in calls(run.ranks[0]))


def serial():
    return [compile_program("pmlib.cpp", *FLAGS, "-DDISABLE_MPI")]


@pytest.mark.parametrize(("depth", "count"), [(None, 1), ("BASIC", 1), ("DETAIL", 2), ("FULL", 3)])
def test_the_variable_sets_the_depth(spc, depth, count):
    done = spc.preload(serial(), env={"PMLIB_REPORT": depth})
    assert (len(tables(done.stdout)), done.stderr, spc.files()) == (count, "", [])


def test_bypass_turns_it_all_off(spc):
    done = spc.preload(serial(), env={"BYPASS_PMLIB": "yes", "SPC_KEEP": 1})
    assert (done.stdout, done.stderr, spc.files()) == ("", "", [])


def test_without_the_library_it_says_how_to_get_the_report():
    done = execute(serial())
    assert (done.stdout, "spc-top run" in done.stderr) == ("", True)
