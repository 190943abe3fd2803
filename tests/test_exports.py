"""CSV and HDF5, read by pandas and h5py and held against the JSON report."""

import os
import re
from collections import Counter
from pathlib import Path

import h5py
import pandas
import pytest

from harness import Background
from harness.sections import HOSTILE_NAMES, run_hostile_sections

pytestmark = pytest.mark.one_mpi

MELT = ["lmp", "-in", "/usr/share/lammps/examples/melt/in.melt", "-log", "none"]


def read_csv(spc, source):
    spc.top("report", source, "--format", "csv", "-o", "report.csv")
    options = {"keep_default_na": False, "float_precision": "round_trip"}
    return pandas.read_csv("report.csv", dtype={"job_id": str, "peer": str, "line": str}, **options)


def read_hdf5(spc, source):
    spc.top("report", source, "--format", "hdf5", "-o", "report.h5")
    lines = [line.split("\t") for line in Path("report.sym").read_text().splitlines()]
    symbols = {int(number): name for number, name in lines}
    assert len(symbols) == len(lines)
    with h5py.File("report.h5") as file:
        return {name: dataset[()] for name, dataset in file.items()}, symbols


def numbers(row):
    return {name: value for name, value in row.items() if isinstance(value, (int, float))}


@pytest.mark.needs("debian", "openmpi")
def test_pandas_finds_every_value_of_the_json_report(mpi, spc):
    run = spc.run(mpi.command(*MELT))
    frame = read_csv(spc, run.results)
    assert not frame.drop(columns="value").duplicated().any()
    sends = frame.query("table == 'functions' and name == 'MPI_Send' and metric == 'calls'")
    assert list(sends.value) == [1017, 1017]
    for rank in run.ranks:

        def table(name, key="name", rank=rank):
            rows = frame[(frame["rank"] == rank["rank"]) & (frame.table == name)]
            return {it: dict(part.groupby("metric").value.sum()) for it, part in rows.groupby(key)}

        for name, key in ("functions", "name"), ("peers", "peer"), ("io", "name"):
            assert table(name, key) == {it: numbers(row) for it, row in rank[name].items()}
        for name in "sizes", "durations_ns":
            functions = rank["functions"].items()
            assert table(name) == {it: row[name] for it, row in functions if name in row}
        assert {it: sum(row.values()) for it, row in table("counters").items()} == rank["counters"]
        assert table("ranks")["finished"].items() <= (rank | rank["usage"]).items()
        sites = pandas.DataFrame(rank["sites"]).groupby("function").calls.sum()
        assert {it: row["calls"] for it, row in table("sites").items()} == dict(sites)


@pytest.mark.needs("debian", "openmpi")
def test_h5py_finds_loupes_datasets_with_the_totals_of_the_json_report(mpi, spc):
    run = spc.run(mpi.command(*MELT))
    data, symbols = read_hdf5(spc, run.results)
    assert {dataset.dtype.name for dataset in data.values()} == {"int64"}
    assert data["pattern"].tolist() == [[[1, 30_074_996, 1056]], [[0, 30_072_412, 1056]]]
    for number, rank in enumerate(run.ranks):
        assert data["app_time"][number] == pytest.approx(rank["elapsed_seconds"] * 1e3, abs=0.51)
        assert data["mpi_time"][number] == pytest.approx(rank["mpi_seconds"] * 1e6, abs=0.51)
        rows = {symbols[row[0]]: list(row[1:]) for row in data["calls"][number] if row.any()}
        assert rows == {
            name: [
                row["calls"],
                pytest.approx(row["seconds"] * 1e6, abs=0.51) if "seconds" in row else -1,
                row["bytes_sent"] + row["bytes_received"],
            ]
            for name, row in rank["functions"].items()
        }
        found, wanted = Counter(), Counter()
        for address, function, calls, _, _ in data["callsites"][number]:
            if address:
                caller = re.fullmatch(r"\((.+)\+0x[0-9a-f]+\)", symbols[address])[1]
                found[caller, symbols[function]] += calls
        for site in rank["sites"]:
            wanted[site.get("caller") or Path(site["module"]).name, site["function"]] += site[
                "calls"
            ]
        assert found == wanted


def test_times_that_were_not_measured_are_not_zero(mpi, spc):
    run = spc.run(mpi.command("ring.c", 10, 100), env={"SPC_LEVEL": "counts"})
    data, _ = read_hdf5(spc, run.results)
    assert data["mpi_time"].tolist() == [-1, -1]
    assert set(data["calls"][:, :, 2].flat) == {-1}
    assert data["callsites"].shape == (2, 0, 5)
    frame = read_csv(spc, run.results)
    assert set(frame[frame.table == "functions"].metric) == {
        "calls",
        "bytes_sent",
        "bytes_received",
    }


def test_hdf5_is_both_files_or_neither(mpi, spc):
    results = spc.run(mpi.command("ring.c")).results
    Path("blocked.sym").mkdir()
    before = set(Path().iterdir())
    for flags, cause in [
        ([], "needs -o"),
        (["-o", "a.sym"], "symbol file"),
        (["-o", "blocked.h5"], "blocked.sym"),
    ]:
        done = spc.top("report", results, "--format", "hdf5", *flags, check=False)
        assert done.returncode == 1 and cause in done.stderr
        assert set(Path().iterdir()) == before


def test_a_closed_pipe_ends_every_format_quietly(mpi, spc):
    results = spc.run(mpi.command("ring.c")).results
    for name in "csv", "html", "prometheus":
        reader, writer = os.pipe()
        os.close(reader)
        done = Background([spc.binary, "report", results, "--format", name], stdout=writer).wait()
        os.close(writer)
        assert done.stderr == ""


def test_hostile_names_stay_text(mpi, spc):
    run = run_hostile_sections(mpi, spc)
    assert set(run.ranks[0]["sections"]) == set(HOSTILE_NAMES)
    wanted = dict.fromkeys(HOSTILE_NAMES, 6)

    rows = read_csv(spc, run.results).query("table == 'sections' and metric == 'calls'")
    assert not rows.name.str.match(r"\s*[-=+@]").any()
    assert dict(rows.groupby(rows.name.str.removeprefix("'")).value.sum()) == wanted

    data, _ = read_hdf5(spc, run.results)
    found = Counter()
    for section, calls, *_ in data["sections"].reshape(-1, 5):
        found[data["section_names"][section].decode()] += calls
    assert found == wanted
