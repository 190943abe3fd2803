"""`spc-top why` on real jobs whose fate is known."""

import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import PROGRAMS, Background, is_alive, wait_for


def why(spc, *source):
    return json.loads(spc.top("why", *source, "--format", "json").stdout)


def verdict(answer):
    return answer["verdict"], answer["culprits"]


def has_waited(rank, seconds=1.0):
    return any(thread.get("call", {}).get("seconds", 0) > seconds for thread in rank["threads"])


def start(mpi, spc, case, ranks, waiting):
    """Starts a case of stuck.c, and returns once `waiting` ranks have waited for a second."""
    job = spc.start(mpi.command(mpi.compile("stuck.c", "-pthread"), case, ranks=ranks))
    return job, spc.wait_for_ranks(job, waiting, has_waited)


def position(comment):
    lines = (PROGRAMS / "stuck.c").read_text().splitlines()
    [line] = [number for number, text in enumerate(lines, 1) if f"/* {comment} */" in text]
    return f"stuck.c:{line}"


@pytest.mark.parametrize(
    ("case", "members", "comment", "hint"),
    [
        ("receives", [0, 1], "recv", "with tag 7"),
        ("ring", [0, 1, 2], "ssend", "0 -> 1 -> 2 -> 0"),
        pytest.param(
            "large_sends", [0, 1], "send", "Use MPI_Sendrecv", marks=pytest.mark.needs("rendezvous")
        ),
        ("exchange", [0, 1], "sendrecv", "receives from it with tag 2"),
        ("waitall", [0, 1], "waitall", "with tag 1, but rank 1 receives from it with tag 2"),
        ("spin", [0, 1], "testall", "have polled"),
        ("nap", [0, 1], "testall", "have polled"),
        ("probe", [0, 1], "iprobe", "have polled"),
        ("mismatch", [0, 1], "barrier", "rank 0 called MPI_Barrier, and rank 1 called MPI_Bcast"),
        ("early_root", [0, 1], "unmet", "rank 1 called MPI_Allreduce, and rank 0 called MPI_Bcast"),
        ("forgotten", [0, 1], "forgotten", "in MPI_Finalize"),
    ],
)
def test_a_deadlock_is_found_with_its_members_and_lines(mpi, spc, case, members, comment, hint):
    start(mpi, spc, case, ranks=3, waiting=3)
    assert verdict(why(spc)) == ("deadlock", members)
    words = " ".join(spc.top("why").stdout.split())
    for expected in [position(comment), hint, socket.gethostname().split(".")[0]]:
        assert expected in words


def test_a_callback_in_finalize_is_no_deadlock(mpi, spc):
    job, _ = start(mpi, spc, "cleans_up", ranks=2, waiting=2)
    assert verdict(why(spc)) == ("waiting", [1])
    Path("go").touch()
    job.wait()


@pytest.mark.needs("openmpi", "debian")
def test_a_python_deadlock_is_found_although_it_asks_for_threads(mpi, spc):
    script = "from mpi4py import MPI; MPI.COMM_WORLD.recv(source=1 - MPI.COMM_WORLD.rank)"
    job = spc.start(mpi.command("/usr/bin/python3", "-c", script))
    ranks = spc.wait_for_ranks(job, 2, has_waited)
    assert ranks[0]["thread_level"] == "MPI_THREAD_MULTIPLE"
    assert verdict(why(spc)) == ("deadlock", [0, 1])


@pytest.mark.needs("openmpi", "debian")
def test_idle_threads_leave_a_deadlock_unproven_but_named(mpi, spc):
    script = (
        "from mpi4py import MPI; import threading, time;"
        "threading.Thread(target=time.sleep, args=[600]).start();"
        "MPI.COMM_WORLD.recv(source=1 - MPI.COMM_WORLD.rank)"
    )
    spc.wait_for_ranks(spc.start(mpi.command("/usr/bin/python3", "-c", script)), 2, has_waited)
    answer = why(spc)
    assert verdict(answer) == ("waiting", [0, 1])
    assert "are deadlocked unless a thread" in answer["notes"][0]


@pytest.mark.parametrize(
    ("case", "ranks", "culprits"),
    [("straggler", 3, [1]), ("any_source", 3, [1]), ("helper_thread", 2, [0, 1])],
)
def test_a_wait_that_will_end_is_no_deadlock(mpi, spc, case, ranks, culprits):
    job, _ = start(mpi, spc, case, ranks, waiting=2)
    assert verdict(why(spc)) == ("waiting", culprits)
    Path("go").touch()
    job.wait()


def test_ranks_that_compute_between_polls_are_progressing(mpi, spc):
    job, _ = start(mpi, spc, "busy", ranks=2, waiting=2)
    assert verdict(why(spc)) == ("progressing", [])
    Path("go").touch()
    job.wait()


def test_two_threads_against_the_thread_level_are_named(mpi, spc):
    job, _ = start(mpi, spc, "thread_level", ranks=1, waiting=1)
    job.wait_for(lambda: "MPI_THREAD_FUNNELED does not allow" in " ".join(why(spc)["notes"]))


def test_a_stopped_rank_is_to_blame(mpi, spc):
    job, ranks = start(mpi, spc, "receives", ranks=2, waiting=2)
    os.kill(ranks[1]["pid"], signal.SIGSTOP)
    spc.wait_for_ranks(job, 1, lambda rank: rank["usage"]["stopped"])
    answer = why(spc)
    assert verdict(answer) == ("waiting", [1])
    assert "stopped" in answer["headline"]


def test_a_partly_seen_job_is_no_deadlock(mpi, spc):
    start(mpi, spc, "ring", ranks=3, waiting=3)
    [descriptor] = spc.dir.glob("*.2.xml")
    descriptor.unlink()
    answer = why(spc)
    assert (*verdict(answer), answer["missing_ranks"]) == ("waiting", [2], [2])


@pytest.mark.parametrize(
    ("case", "culprits", "words"),
    [
        ("crash", [1], "died outside MPI"),
        ("quits", [1], "exited without calling MPI_Finalize"),
        ("aborts", [], f"called MPI_Abort at {position('abort')}"),
        ("errs", [], f"inside MPI_Send at {position('no such rank')}"),
        ("truncates", [], f"inside MPI_Recv at {position('short')}"),
    ],
)
def test_a_lost_rank_is_found_from_the_files_left(mpi, spc, case, culprits, words):
    job, ranks = start(mpi, spc, case, ranks=3, waiting=2)
    Path("go").touch()
    job.wait(check=False)
    wait_for(lambda: not any(is_alive(rank["pid"]) for rank in ranks))
    answer = why(spc)
    assert verdict(answer) == ("dead", culprits)
    assert "rank 1 " in answer["headline"].lower() and words in answer["headline"]
    assert answer["culprits"] + answer["suspects"] == answer["groups"][0]["ranks"] == [1]


def test_saved_results_tell_of_the_deadlock_before_the_kill(mpi, spc):
    command = mpi.command(mpi.compile("stuck.c", "-pthread"), "receives")
    job = Background([spc.binary, "run", "-o", "out", "--", *command])
    ranks = spc.wait_for_ranks(job, 2, has_waited)
    job.wait_for(lambda: verdict(why(spc, "out")) == ("deadlock", [0, 1]))
    for rank in ranks:
        os.kill(rank["pid"], signal.SIGKILL)
    assert "it was deadlocked before it died" in job.wait(check=False).stderr
    assert "dead, at least " in spc.top("report", "out").stdout
    assert "<dd>at least " in spc.top("report", "out", "--format", "html").stdout
    assert all(rank["times_are_lower_bounds"] for rank in spc.ranks("out"))
    answer = why(spc, "out")
    assert verdict(answer) == ("dead", [])
    assert verdict(answer["before_the_end"]) == ("deadlock", [0, 1])
    assert answer["groups"][0]["position"] == position("recv")


def test_a_finished_job(mpi, spc):
    run = spc.run(mpi.command(mpi.compile("stuck.c", "-pthread"), "nothing"))
    assert verdict(why(spc, run.results)) == ("finished", [])


def test_level_counts_gives_no_verdict_on_a_hang(mpi, spc):
    command = mpi.command(mpi.compile("stuck.c", "-pthread"), "receives")
    job = spc.start(command, env={"SPC_LEVEL": "counts"})
    spc.wait_for_ranks(job, 2, lambda rank: "MPI_Recv" in rank["functions"])
    done = spc.top("why", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "SPC_LEVEL=profile" in done.stderr


@pytest.mark.needs("openmpi", "debian")
def test_lammps_is_never_called_deadlocked(mpi, spc):
    melt = Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    Path("in.melt").write_text(melt + "\nrun 100000000\n")
    job = spc.start(mpi.command("lmp", "-in", "in.melt", "-log", "none", "-screen", "none"))
    spc.wait_for_ranks(job, 2)
    with ThreadPoolExecutor(5) as pool:
        verdicts = {answer["verdict"] for answer in pool.map(lambda _: why(spc), range(100))}
    assert "progressing" in verdicts and verdicts <= {"progressing", "waiting"}
