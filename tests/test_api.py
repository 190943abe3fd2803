"""The application's own counters and sections, and processes without MPI."""

import json
import os
import signal
import sys
from pathlib import Path

import jsonschema
import pytest

from harness import ROOT, TARGET, compile_program, execute

API = ROOT / "spc-api"
EXAMPLES = ROOT / "examples" / "api"
FLAGS = [f"-I{API / 'include'}", "-include", API / "include" / "spc.h"]


def plain(case):
    return [compile_program("api.c", *FLAGS, "-fopenmp"), case]


def with_mpi(mpi, case, ranks=2):
    return mpi.command(mpi.compile("api.c", *FLAGS, "-fopenmp", "-DWITH_MPI"), case, ranks=ranks)


def own_counters(rank):
    return {name: value for name, value in rank["counters"].items() if "SPC_" not in name}


def section_calls(rank):
    return {name: section["calls"] for name, section in rank["sections"].items()}


def example(language):
    strict = ["-Wextra", "-pedantic", "-Werror"]
    if language == "py":
        return ["env", f"PYTHONPATH={API / 'python'}", sys.executable, "-B", EXAMPLES / "heat.py"]
    if language == "rs":
        execute(["cargo", "build", "-p", "spc-api", "--example", "heat"], cwd=ROOT, timeout=600)
        return [TARGET / "debug" / "examples" / "heat"]
    if language == "f90":
        sources = [API / "fortran" / "spc.f90", EXAMPLES / "heat.f90"]
        return [compile_program(*sources, "-std=f2008", *strict)]
    standard = {"c": "-std=c99", "cpp": "-std=c++11"}[language]
    return [compile_program(EXAMPLES / f"heat.{language}", *FLAGS, standard, "-no-pie", *strict)]


@pytest.mark.parametrize("language", ["c", "cpp", "f90", "py", "rs"])
def test_the_example_runs_alike_with_and_without_the_library(spc, language):
    alone = execute(example(language))
    done = spc.preload(example(language), env={"SPC_OUTPUT": "out"})
    assert (done.stdout, done.stderr) == (alone.stdout, alone.stderr) == ("89.385\n", "")
    (rank,) = spc.ranks("out")
    assert (rank["rank"], rank["state"], spc.files()) == (0, "finished", [])
    counters = own_counters(rank)
    assert 0 < counters.pop("copying") < rank["sections"]["step"]["self_seconds"]
    assert counters == {"updates": 55000, "steps_left": 0, "memory": 16032, "sweeps": 10}
    assert rank["bins"]["sweeps"] == {"edges": [2, 5], "counts": [2, 3, 5]}
    assert section_calls(rank) == {"step": 10, "sweep": 55}
    sweep = rank["sections"]["sweep"]
    assert (sweep["flops"], sweep["bytes"], "mpi_seconds" in sweep) == (110000, 880000, False)
    assert sweep["flops_per_byte"] == 0.125
    assert sweep["flops_per_second"] == pytest.approx(110000 / sweep["seconds"])


def test_totals_from_eight_threads_are_exact(spc):
    (rank,) = spc.run(plain("threads")).ranks
    assert own_counters(rank) == {
        "sum": 2_400_000,
        "gauge": -800_000,
        "peak": 7 * 99_999,
        "timer": pytest.approx(800, rel=1e-6),
        "bins": 800_000,
    }
    assert rank["bins"]["bins"]["counts"] == [40, 80, 799_880]
    work = rank["sections"]["work"]
    assert (work["calls"], work["flops"], work["bytes"]) == (800_000, 1_600_000, 800_000)


def test_each_openmp_thread_has_a_row(spc):
    spc.preload(plain("openmp"), env={"SPC_KEEP": 1})
    (descriptor,) = spc.dir.glob("*.xml")
    seen = execute([sys.executable, ROOT / "examples" / "read_rank.py", descriptor]).stdout
    rows = json.loads(seen)["tables"]["sections"]
    assert [(row["name"], row["calls"]) for row in rows] == [("team", 1)] * 4
    threads = spc.ranks()[0]["sections"]["team"]["threads"]
    assert len({row["thread"] for row in rows} & {thread["id"] for thread in threads}) == 4


def test_threads_beyond_the_table_are_summed(spc):
    (rank,) = spc.run(plain("churn")).ranks
    assert section_calls(rank) == {"visit": 1000, "late": 1}
    assert rank["sections"]["visit"]["bytes"] == 2000


def test_nested_and_recursive_sections_split_the_time(spc):
    run = spc.run(plain("nested"))
    outer, inner = (run.ranks[0]["sections"][name] for name in ["outer", "inner"])
    bounds = [float(word) for word in run.stdout.split()]
    assert bounds[0] * 0.999 <= outer["seconds"] <= bounds[1] * 1.001
    assert bounds[2] * 0.999 <= inner["seconds"] <= bounds[3] * 1.001
    assert (inner["calls"], inner["self_seconds"]) == (3, inner["seconds"])
    assert outer["self_seconds"] == pytest.approx(outer["seconds"] - inner["seconds"], abs=1e-8)


def test_each_misuse_warns_once_and_changes_nothing(spc):
    warnings = spc.preload(plain("misuse"), env={"SPC_OUTPUT": "out"}).stderr.splitlines()
    expected = [
        '"never"',
        "not open",
        '"b" is open',
        "NaN",
        "its name",
        "adding -1",
        "another kind",
    ]
    assert [part in line for part, line in zip(expected, warnings)] == [True] * len(warnings)
    assert len(warnings) == len(expected)
    (rank,) = spc.ranks("out")
    assert (own_counters(rank), section_calls(rank)) == ({"sum": 0}, {"a": 3, "b": 3})


def test_what_does_not_fit_is_still_counted(spc):
    done = spc.preload(plain("many"), env={"SPC_KEEP": 1, "SPC_OUTPUT": "out"})
    assert done.stderr.count("\n") == 1
    (descriptor,) = spc.dir.glob("*.xml")
    execute(["xmllint", "--noout", "--schema", ROOT / "schemas" / "descriptor.xsd", descriptor])
    seen = execute([sys.executable, ROOT / "examples" / "read_rank.py", descriptor]).stdout
    assert json.loads(seen)["counters"]["n399"] == {"value": 399}
    for (rank,) in spc.ranks(), spc.ranks("out"):
        assert own_counters(rank) == {**{f"n{i}": i for i in range(400)}, '<&"é">': 1}
        assert rank["bins"]['<&"é">']["counts"] == [0, 1]
        calls = section_calls(rank)
        assert (sum(calls.values()), calls["n350"], "(others)" in calls) == (1000, 1, True)


def test_counters_and_open_sections_are_live_and_survive_a_kill(spc):
    job = spc.start(plain("live"), env={"SPC_TAG": "live"})
    job.wait_for_output("go")
    (rank,) = spc.wait_for_ranks(job, 1, lambda rank: rank["sections"]["inner"]["seconds"] > 0.05)
    assert [thread["section"] for thread in rank["threads"]] == ["inner"]
    jsonschema.validate(spc.report(), json.loads((ROOT / "schemas/report.schema.json").read_text()))
    assert rank["sections"]["outer"]["seconds"] >= rank["sections"]["inner"]["seconds"]
    (descriptor,) = spc.dir.glob("*.live.0.xml")
    assert execute([ROOT / "examples" / "counter.sh", descriptor, "first"]).stdout == "1\n"
    Path("go").touch()
    job.wait_for_output("end")
    job.signal(signal.SIGKILL)
    job.wait(check=False)
    (rank,) = spc.ranks()
    assert (rank["state"], rank["bins"]["second"]["counts"]) == ("dead", [1, 0])
    assert [thread["section"] for thread in rank["threads"]] == ["inner"]


@pytest.mark.parametrize(
    ("case", "counters"),
    [("forks", {"sum": 1}), ("exits_abruptly", {"sum": 1}), ("execs", {"sum": 2})]
    + [("exits_in_handler", {})],
)
def test_every_normal_end_saves_and_leaves_no_files(spc, case, counters):
    done = spc.preload(plain(case), env={"SPC_OUTPUT": "out"})
    (rank,) = spc.ranks("out")
    assert (rank["state"], own_counters(rank)) == ("finished", counters)
    assert (done.stderr, spc.files(), "child" in rank["sections"]) == ("", [], False)


def test_level_off_makes_the_api_inert(spc):
    done = spc.preload(plain("many"), env={"SPC_LEVEL": "off", "SPC_KEEP": 1})
    assert (done.stderr, spc.files()) == ("", [])


def test_a_process_that_published_early_is_renamed_at_mpi_init(mpi, spc):
    job = spc.start(with_mpi(mpi, "early", 3), env={"SPC_TAG": "t", "SPC_OUTPUT": "out"})
    job.wait_for_output("init", count=3)
    assert spc.top("ls").stdout.count("no MPI") == 3
    Path("init").touch()
    job.wait_for_output("go", count=3)
    assert [name.split(".", 2)[2] for name in spc.files() if name.endswith("xml")] == [
        f"t.{rank}.xml" for rank in range(3)
    ]
    assert [own_counters(rank) for rank in spc.ranks()] == [
        {"before": 1, "after": rank} for rank in range(3)
    ]
    Path("go").touch()
    assert (job.wait().stderr, spc.files()) == ("", [])
    for rank in spc.ranks("out"):
        barrier = rank["functions"]["MPI_Barrier"]["seconds"]
        inside = [rank["sections"][name]["mpi_seconds"] for name in ["wait", "main"]]
        assert inside == [barrier] * 2


def test_another_threads_io_is_exact_across_the_publication(mpi, spc):
    run = spc.run(with_mpi(mpi, "writes_during_init", 1))
    assert run.ranks[0]["io"]["fputc"]["calls"] == int(run.stdout)


def test_run_publishes_its_command_but_not_the_children(spc):
    run = spc.run(["sh", "-c", "ls > /dev/null; echo hello; (exit 1); exit 3"], check=False)
    (rank,) = run.ranks
    assert (run.returncode, rank["state"], rank["io"]["write"]["bytes"]) == (3, "finished", 6)
    assert (spc.files(), "no MPI call was intercepted" in run.stderr) == ([], True)


@pytest.mark.parametrize("wrapper", [["env", "A=b"], ["timeout", "100"]])
def test_a_program_is_reported_without_its_wrapper(spc, wrapper):
    (rank,) = spc.run([*wrapper, *plain("nested")]).ranks
    assert (os.path.basename(rank["command"]), spc.files()) == ("api", [])


@pytest.mark.parametrize("script", ['"$@"; true', 'exec "$@"'])
def test_a_script_around_a_job_is_not_among_its_ranks(mpi, spc, script):
    run = spc.run(["sh", "-c", script, "sh", *mpi.command("ring.c")], "--tag", "t")
    assert [(rank["rank"], rank["world_size"]) for rank in run.ranks] == [(0, 2), (1, 2)]
    assert (spc.files(), "another job" in run.stderr) == ([], False)


def test_software_events_are_counted_by_section_and_process(spc):
    (rank,) = spc.run(plain("faults"), env={"SPC_EVENTS": "page-faults, Task-Clock"}).ranks
    events = rank["sections"]["touch"]["events"]
    assert 600 <= events["page-faults"] <= 620
    assert rank["counters"]["SPC_EVENT_PAGE_FAULTS"] > events["page-faults"]
    assert rank["counters"]["SPC_EVENT_TASK_CLOCK"] > events["task-clock"] > 0


@pytest.mark.parametrize(("chooser", "name"), [("CYCLE", "CYCLES"), ("FLOPS", "FLOPS")])
def test_an_event_is_counted_or_has_a_reason(spc, chooser, name):
    run = spc.run(plain("faults"), env={"HWPC_CHOOSER": chooser})
    groups = run.report["jobs"][0]["unavailable"]
    reasons = [group["reason"] for group in groups if f"SPC_EVENT_{name}" in group["counters"]]
    count = run.ranks[0]["counters"].get(f"SPC_EVENT_{name}")
    assert (count is None and len(reasons) == 1) or (count > 0 and not reasons)


def test_events_never_read_from_a_descriptor_that_the_program_took_over(spc):
    (rank,) = spc.run(plain("closes_all"), env={"SPC_EVENTS": "page-faults"}).ranks
    assert "events" not in rank["sections"]["first"]


def test_a_counter_is_a_pvar(mpi, spc):
    assert own_counters(spc.run(with_mpi(mpi, "pvar", 1)).ranks[0]) == {"cells": 42}
