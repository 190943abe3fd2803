"""SIGKILL at seeded random moments: every command stays true, and `clean` leaves nothing."""

import json
import random
import signal
import struct
from pathlib import Path

import pytest

from harness import calls

# MPICH runs a program without a launcher as one process, and starts it quickly.
pytestmark = [pytest.mark.needs("mpich"), pytest.mark.one_mpi]

LARGEST = {"files": 9, "init": 200_000, "work": 5000, "finalize": 10_000}
SEEDS = [
    pytest.param(seed, marks=[pytest.mark.group("faults")] * (seed >= 12)) for seed in range(200)
]


def assert_true_answers(spc, source, is_expected):
    initialized, exchanges, finalizing, finalized = struct.unpack(
        "4q", Path("progress").read_bytes()
    )
    report = spc.top("report", *source, "--format", "json", check=False)
    others = [["get", "OMPI_SPC_SENDRECV"], ["why"], ["ls"]]
    get, why, listing = (spc.top(*command, *source, check=False) for command in others)
    if report.returncode:
        assert not is_expected(initialized, finalizing, finalized), report
        assert (report.returncode, get.returncode, get.stdout, why.returncode) == (1, 1, "", 1)
        assert listing.returncode in (0, 1) and "doomed" not in listing.stdout
        return
    (rank,) = json.loads(report.stdout)["ranks"]
    states = ["finished"] if finalized else ["dead", "finished"] if finalizing else ["dead"]
    assert rank["state"] in states
    assert rank["state"] in listing.stdout
    assert "deadlock" not in why.stdout.lower() and why.returncode != 1
    # The call that the kill interrupted may count.
    possible = [exchanges, exchanges + 1] if initialized and not finalizing else [exchanges]
    assert calls(rank).get("MPI_Sendrecv", 0) in possible
    assert int(get.stdout) in possible
    assert rank["counters"]["OMPI_SPC_BYTES_SENT_USER"] in [4 * count for count in possible]
    assert 0 <= rank["mpi_seconds"] <= rank["elapsed_seconds"]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_kill_at_any_moment(mpi, spc, seed):
    moment = list(LARGEST)[seed % len(LARGEST)]
    command = [mpi.compile("doomed.c"), moment, random.Random(seed).randint(1, LARGEST[moment])]
    Path("out").mkdir()
    job = spc.preload(command, check=False, env={"SPC_OUTPUT": "out", "UCX_TLS": "self"})
    assert job.returncode in (0, -signal.SIGKILL), job
    assert_true_answers(spc, [], lambda initialized, finalizing, _: initialized and not finalizing)
    if any(Path("out").iterdir()) or job.returncode == 0:
        assert_true_answers(spc, ["./out"], lambda _, __, finalized: finalized)
    assert (spc.top("clean").stderr, spc.files()) == ("", [])
