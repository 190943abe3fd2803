"""SIGKILL at seeded random moments: every command stays true, and `clean` leaves nothing."""

import contextlib
import json
import signal
import struct
import time
from collections import namedtuple
from pathlib import Path
from random import Random

import psutil
import pytest

from harness import Background, calls, is_alive, wait_for
from harness.process import kill_tree

Progress = namedtuple("Progress", "initialized exchanges finalizing finalized")


def seeds(quick, total):
    slow = pytest.mark.group("faults")
    return [pytest.param(seed, marks=[slow] * (seed >= quick)) for seed in range(total)]


def progress():
    """By pid, as doomed.c tells it."""
    files = {int(path.suffix[1:]): path.read_bytes() for path in Path().glob("progress.*")}
    return {pid: Progress(*struct.unpack("4q", it.ljust(32, b"\0"))) for pid, it in files.items()}


def assert_true_rank(rank, truth):
    states = ["dead", "finished"] if truth.finalizing else ["dead"]
    assert rank["state"] in (["finished"] if truth.finalized else states)
    # The call that the kill interrupted may count.
    is_at_work = truth.initialized and not truth.finalizing
    possible = range(truth.exchanges, truth.exchanges + 1 + is_at_work)
    assert calls(rank).get("MPI_Sendrecv", 0) in possible
    assert rank["counters"]["OMPI_SPC_SENDRECV"] in possible
    assert rank["counters"]["OMPI_SPC_BYTES_SENT_USER"] in [4 * count for count in possible]
    assert 0 <= rank["mpi_seconds"] <= rank["elapsed_seconds"]


def true_answers(spc, *source):
    """Holds every command against the truth, and returns the pids whose end they know."""
    commands = ["report", "--format", "json"], ["get", "OMPI_SPC_SENDRECV"], ["ls"]
    report, get, listing = (spc.top(*command, *source, check=False) for command in commands)
    why = spc.top("why", "--format", "json", *source, check=False)
    if report.returncode:
        assert (report.returncode, get.returncode, get.stdout, why.returncode) == (1, 1, "", 1)
        assert listing.returncode in (0, 1) and "doomed" not in listing.stdout
        return set()
    ranks, truths = json.loads(report.stdout)["ranks"], progress()
    for rank in ranks:
        assert rank["state"] in listing.stdout
        if rank["state"] == "running":
            assert source and "partial" in report.stderr
            assert calls(rank).get("MPI_Sendrecv", 0) <= truths[rank["pid"]].exchanges + 1
        else:
            assert_true_rank(rank, truths[rank["pid"]])
    assert int(get.stdout) == sum(rank["counters"]["OMPI_SPC_SENDRECV"] for rank in ranks)
    states, verdict = {rank["state"] for rank in ranks}, json.loads(why.stdout)["verdict"]
    assert verdict != "deadlock"
    assert verdict == "dead" or "dead" not in states
    assert verdict != "finished" or states == {"finished"}
    return {rank["pid"] for rank in ranks if rank["state"] != "running"}


def assert_nothing_is_lost_or_left(spc):
    live, saved = true_answers(spc), true_answers(spc, "./out")
    for pid, truth in progress().items():
        assert pid in saved or not truth.finalized
        assert pid in live | saved or not truth.initialized
    assert (spc.top("clean").stderr, spc.files()) == ("", [])


LARGEST = {"files": 9, "init": 200_000, "work": 5000, "finalize": 10_000}


# MPICH runs a program without a launcher as one process, and starts it quickly.
@pytest.mark.needs("mpich")
@pytest.mark.one_mpi
@pytest.mark.parametrize("seed", seeds(12, 200))
def test_a_kill_at_any_moment(mpi, spc, seed):
    moment = list(LARGEST)[seed % len(LARGEST)]
    command = [mpi.compile("doomed.c"), moment, Random(seed).randint(1, LARGEST[moment])]
    Path("out").mkdir()
    job = spc.preload(command, check=False, env={"SPC_OUTPUT": "out", "UCX_TLS": "self"})
    assert job.returncode in (0, -signal.SIGKILL), job
    assert_nothing_is_lost_or_left(spc)


EXCHANGES = 50
# What some rank has reached, and the most seconds from then to the kill.
MOMENTS = [
    (lambda truth: truth.initialized, 0.1),
    (lambda truth: True, 0.3),
    (lambda truth: truth.exchanges > EXCHANGES - 5, 0.03),
    (lambda truth: truth.finalized, 0.01),
]
VICTIMS = [("run", "rank"), ("run", "launcher"), ("run", "run"), ("", "rank"), ("", "launcher")]


@pytest.mark.parametrize("seed", seeds(len(VICTIMS), 60))
def test_a_kill_of_a_rank_its_launcher_or_run(mpi, spc, seed):
    random, earlier = Random(seed), set(psutil.Process().children())
    (under, victim), (is_reached, seconds) = VICTIMS[seed % 5], MOMENTS[seed // 5 % 4]
    command = mpi.command("doomed.c", "elsewhere", EXCHANGES, ranks=3)
    if under == "run":
        job = Background([spc.binary, "run", "-o", "out", "--interval", "50ms", "--", *command])
    else:
        job = spc.start(command, env={"SPC_OUTPUT": Path("out").absolute()})
    while not any(map(is_reached, progress().values())):
        assert job.returncode is None or any(map(is_reached, progress().values())), job
        time.sleep(0.002)
    time.sleep(random.uniform(0, seconds))
    # Only this job's processes are found here, and one that has ended is not killed.
    family = [psutil.Process(job.pid)] if job.returncode is None else []
    family += [child for parent in family for child in parent.children(recursive=True)]
    targets = {
        "rank": [process for process in family if process.pid in progress()],
        "launcher": family[1:2] if under == "run" else family[:1],
        "run": family[:1],
    }[victim]
    with contextlib.suppress(psutil.NoSuchProcess):
        for process in random.sample(targets, min(len(targets), 1)):
            process.kill()
    job.wait(check=False)
    assert "panicked" not in job.stderr, job

    # Orphans come to this process. Those of a killed launcher may wait for it for ever.
    def orphans():
        return [it for it in set(psutil.Process().children()) - earlier if is_alive(it.pid)]

    if victim != "run":
        psutil.wait_procs(orphans(), timeout=2)
        for orphan in orphans():
            kill_tree(orphan.pid)
    wait_for(lambda: not orphans() and not any(map(is_alive, progress())))
    assert_nothing_is_lost_or_left(spc)
