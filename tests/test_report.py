"""Efficiency, findings, the JSON Schema and `diff`, on programs with known faults."""

import json
import re
from pathlib import Path

import jsonschema
import pytest

from harness import ROOT, execute


def closed(schema):
    """The schema, refusing any field that it does not describe."""
    bases = ["launch", "place", "sent", "section"]

    def close(node):
        if isinstance(node, dict):
            for child in node.values():
                close(child)
            if node.get("type") == "object" and "properties" in node:
                node["unevaluatedProperties"] = False

    close(schema)
    for name in bases:
        del schema["$defs"][name]["unevaluatedProperties"]
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("level", ["counts", "profile"])
def test_reports_follow_the_schema(mpi, spc, level):
    schema = closed(json.loads((ROOT / "schemas" / "report.schema.json").read_text()))
    env = {"SPC_LEVEL": level}
    schema.validate(spc.run(mpi.command("planted.c", "tiny_messages"), env=env).report)
    job = spc.start(mpi.command(mpi.compile("stuck.c", "-pthread"), "nap", ranks=3), env=env)
    spc.wait_for_ranks(job, 2, lambda rank: "MPI_Testall" in rank["functions"])
    schema.validate(spc.report())


def test_efficiency_is_what_the_program_measured_itself(mpi, spc):
    run = spc.run(mpi.command("planted.c", "slow_rank", ranks=3))
    times = [[float(word) for word in line.split()] for line in run.stdout.splitlines()]
    useful, elapsed = zip(*times, strict=True)
    balance, communication = sum(useful) / 3 / max(useful), max(useful) / max(elapsed)
    efficiency = run.report["jobs"][0]["efficiency"]
    assert efficiency["load_balance"] == pytest.approx(balance, abs=0.02)
    assert efficiency["communication"] == pytest.approx(communication, abs=0.02)
    assert efficiency["parallel"] == pytest.approx(balance * communication, abs=0.02)
    assert efficiency["stragglers"] == [1]


@pytest.mark.parametrize(
    ("case", "kind", "words"),
    [
        ("slow_rank", "imbalance", r"1\. Load imbalance: rank 1 "),
        (
            "tiny_messages",
            "tiny_messages",
            r"1\. A flood of tiny messages.*MPI_Isend at planted\.c",
        ),
        ("barriers", "barriers", r"1\. Many barriers.*MPI_Barrier at planted\.c"),
    ],
)
def test_the_first_finding_names_the_planted_fault(mpi, spc, case, kind, words):
    run = spc.run(mpi.command("planted.c", case))
    assert run.report["jobs"][0]["findings"][0]["kind"] == kind
    for text in [spc.top("report", run.results).stdout, run.stderr]:
        assert re.search(words, " ".join(text.split())), text


def test_a_healthy_program_gets_no_advice(mpi, spc):
    run = spc.run(mpi.command("planted.c", "healthy"))
    assert run.report["jobs"][0]["findings"] == []


@pytest.mark.one_mpi
def test_diff_sets_the_exit_code_at_any_rank_count(mpi, spc):
    old, same, more = (
        spc.run(mpi.command("ring.c", rounds, 100, ranks=ranks)).results
        for rounds, ranks in [(100, 2), (100, 3), (150, 3)]
    )
    gate = ["--by", "bytes", "--threshold"]
    assert "Within threshold" in spc.top("diff", old, same, *gate, "0").stdout
    assert spc.top("diff", old, more, *gate, "51%").returncode == 0
    done = spc.top("diff", old, more, *gate, "49%", "--format", "json", check=False)
    assert done.returncode == 3
    changes = {row["name"]: row for row in json.loads(done.stdout)["changes"]}
    assert (changes["MPI_Send"]["old"], changes["MPI_Send"]["new"]) == (10000, 15000)
    assert "percentage" in spc.top("diff", old, more, *gate, "much", check=False).stderr


@pytest.mark.one_mpi
@pytest.mark.parametrize("form", ["text", "hdf5"])
def test_a_report_never_takes_the_place_of_a_recording(mpi, spc, form):
    recording = spc.run(mpi.command("ring.c", 10, 100)).results / "recording.spc"
    saved = recording.read_bytes()
    refused = spc.top("report", recording, "--format", form, "-o", recording, check=False)
    assert refused.returncode and "is a recording" in refused.stderr
    assert recording.read_bytes() == saved


@pytest.mark.one_mpi
def test_the_extension_gives_the_format_unless_one_is_named(mpi, spc):
    results = spc.run(mpi.command("ring.c")).results
    for name, flags, start in [
        ("a.HTML", [], b"<!doctype html>"),
        ("a.json", [], b'{"version"'),
        ("a.h5", [], b"\x89HDF"),
        ("a.prom", [], b"# HELP"),
        ("a.txt", [], b"Job "),
        ("b.html", ["--format", "text"], b"Job "),
    ]:
        spc.top("report", results, "-o", name, *flags)
        assert Path(name).read_bytes().startswith(start)
    spc.top("report", results, "-o", "a.csv")
    assert Path("a.csv").read_text() == spc.top("report", results, "--format", "csv").stdout


@pytest.mark.one_mpi
def test_a_write_error_names_only_the_users_file(mpi, spc):
    results = spc.run(mpi.command("ring.c"), env={"SPC_TRACE": "1"}).results
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "sh", spc.binary]
    for words, cause in [
        (["report", "-o", "none/a.txt"], "No such file or directory (os error 2)"),
        (["trace", "--format", "otf2", "-o", "none/a"], "No such file or directory (os error 2)"),
        (["report", "-o", "a.html"], "File too large (os error 27)"),
    ]:
        done = execute([*limited, *words, results], check=False)
        assert done.stderr == f"spc-top: cannot write {words[-1]}: {cause}\n"


@pytest.mark.one_mpi
@pytest.mark.parametrize("threads", [1, 3])
def test_only_threads_that_cannot_overlap_have_an_efficiency(mpi, spc, threads):
    run = spc.run(mpi.command(mpi.compile("threads.c", "-pthread"), 1, threads, 2000))
    assert ("efficiency" in run.report["jobs"][0]) == (threads == 1)
    assert ("in MPI at the same time" in " ".join(run.stderr.split())) == (threads > 1)
