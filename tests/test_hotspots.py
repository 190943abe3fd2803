"""Hotspots, against a program that divides its CPU time as it is told."""

import json
from collections import Counter

import jsonschema
import pytest

from harness import PROGRAMS, ROOT, compile_program, execute
from test_dashboard import Terminal

SOURCE = (PROGRAMS / "split.c").read_text().splitlines()
HEAVY_LINE = next(number for number, line in enumerate(SOURCE, 1) if "heavy line" in line)


def split(mpi, *arguments):
    return mpi.command(mpi.compile("split.c", "-g", "-pthread"), *arguments)


def seconds_by(key, rank):
    seconds = Counter()
    for row in rank["hotspots"]["code"]:
        seconds[row.get(key)] += row["seconds"]
    return seconds


def assert_is_split(rank):
    seconds = seconds_by("function", rank)
    assert seconds["heavy"] / seconds.total() == pytest.approx(0.7, abs=0.05), seconds
    assert seconds["light"] / seconds.total() == pytest.approx(0.3, abs=0.05), seconds


def test_a_run_shows_the_split_and_leaves_mpi_out(mpi, spc):
    run = spc.run(split(mpi), "--hotspots")
    worker, waiter = run.ranks
    assert_is_split(worker)
    assert seconds_by("line", worker).most_common(1)[0][0] == HEAVY_LINE
    assert seconds_by("function", waiter).total() < 0.1 * waiter["hotspots"]["mpi_seconds"]
    assert "heavy" in run.stderr
    assert f"split.c:{HEAVY_LINE}" in spc.top("report", run.results).stdout
    jsonschema.validate(run.report, json.loads((ROOT / "schemas/report.schema.json").read_text()))


@pytest.mark.one_mpi
def test_a_running_job_is_sampled_only_on_request(mpi, spc):
    job = spc.start(split(mpi, "endless"), env={"SPC_TAG": "split"})
    assert not any("hotspots" in rank for rank in spc.wait_for_ranks(job, 2))
    recorder = spc.start([spc.binary, "record", "split", "--hotspots", "-o", "hot.spc"])

    def sampled():
        ranks = spc.ranks("./hot.spc")
        return ranks and seconds_by("function", ranks[0]).total() > 1.2

    recorder.wait_for(sampled)
    recorder.signal()
    recorder.wait()
    assert_is_split(spc.ranks("./hot.spc")[0])


@pytest.mark.one_mpi
def test_the_pane_starts_the_sampling(mpi, spc):
    job = spc.start(split(mpi, "endless"))
    spc.wait_for_ranks(job, 2)
    terminal = Terminal([spc.binary, "--interval", "200ms"])
    terminal.wait_for("hOt")
    terminal.press("O")
    terminal.wait_for(r"heavy .*%.*\n.*light ")
    terminal.press("Enter")
    terminal.wait_for(rf"heavy +split\.c:{HEAVY_LINE} ")


@pytest.mark.one_mpi
def test_a_refusal_is_named_and_the_job_runs_on(mpi, spc):
    run = [spc.binary, "run", "--hotspots", "-o", "out", "--", *split(mpi)]
    done = execute([compile_program("no_perf.c"), *run])
    assert done.stderr.count("cannot sample hotspots: a seccomp filter") == 1
    for rank in spc.ranks("out"):
        assert list(rank["hotspots"]) == ["refusal"]
