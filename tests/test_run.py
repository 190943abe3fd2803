"""`spc-top run` and `lib`: the command is undisturbed, and its results are saved."""

import fcntl
import os
import pty
import re
import shlex
import signal
import sys
import termios
from pathlib import Path

import psutil
import pytest

from harness import ROOT, Background, calls, compile_program, execute, is_alive, wait_for


def start(spc, command, *flags, **options):
    return Background([spc.binary, "run", "-o", "out", *flags, "--", *command], **options)


def test_output_is_the_commands_and_results_fold_into_one_file(mpi, spc):
    run = spc.run(mpi.command("ring.c", 10, 100), "--tag", "ring")
    assert run.stdout == "10 laps of 2 ranks\n"
    assert "2 ranks" in run.stderr
    assert "warning" not in run.stderr
    assert os.listdir(run.results) == ["recording.spc"]
    assert [(rank["tag"], rank["state"]) for rank in run.ranks] == [("ring", "finished")] * 2
    assert spc.files() == []


@pytest.mark.parametrize(
    ("script", "code"),
    [("exit 0", 0), ("exit 42", 42), ("kill -TERM $$", -15), ("kill -KILL $$", -9)],
)
def test_it_exits_as_the_command_did(spc, script, code):
    assert spc.run(["sh", "-c", script], check=False).returncode == code


def test_a_missing_command_exits_as_in_a_shell(spc):
    done = spc.top("run", "--", "./nothing", check=False)
    assert done.returncode == 127
    assert "cannot run ./nothing" in done.stderr
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("word", "advice"),
    [("my_app", "write ./my_app"), ("./my_app -n 2", "without quotes"), ("A=1", "after `env`")],
)
def test_a_command_that_only_a_shell_would_find_gets_advice(spc, word, advice):
    Path("my_app").touch()
    assert advice in spc.top("run", "--", word, check=False).stderr


def test_the_command_inherits_input_limits_preload_and_ignored_signals(spc):
    probe = "cat; ulimit -Sn; grep -E 'Sig(Ign|Blk)' /proc/self/status; echo $LD_PRELOAD"

    def output(*wrapper):
        outer = ["sh", "-c", 'trap "" HUP; ulimit -Sn 200; exec "$@"', "sh", *wrapper]
        env = {"LD_PRELOAD": "libm.so.6"}
        return execute([*outer, "sh", "-c", probe], input="text\n", env=env).stdout

    assert output(spc.binary, "run", "--") == output().replace(".6", f".6:{spc.library}")


def test_each_signal_arrives_exactly_once(spc):
    master, terminal = pty.openpty()
    job = start(
        spc,
        [compile_program("signals.c")],
        stdin=terminal,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    job.wait_for_output("ready")
    expected = []
    for send, number in [
        (job.signal, signal.SIGTERM),
        (lambda number: os.killpg(job.pid, number), signal.SIGTERM),
        (job.signal, signal.SIGTERM),
        (lambda _: os.write(master, b"\x03"), signal.SIGINT),
        (job.signal, signal.SIGINT),
    ]:
        # `run` takes signals in turn, so once this one has arrived no copy of the other follows.
        for deliver, sent in [(send, number), (job.signal, signal.SIGUSR1)]:
            deliver(sent)
            expected.append(f"got {sent.value:02}")
            job.wait_for_output("got", count=len(expected))
    Path("go").touch()
    assert job.wait(check=False).returncode == 7
    assert job.stdout.splitlines()[1:] == expected
    os.close(master)
    os.close(terminal)


@pytest.mark.parametrize("victim", ["run", "launcher", "rank"])
def test_a_killed_job_is_saved_and_its_files_removed(mpi, spc, victim):
    job = start(spc, mpi.command("ring.c", 10, 100, "go"))
    job.wait_for_output("go", count=2)
    pids = [rank["pid"] for rank in spc.ranks()]
    if victim == "run":
        job.signal(signal.SIGTERM)
    else:
        launcher = [psutil.Process(pids[0]).ppid()] if victim == "launcher" else []
        for pid in [*launcher, *pids[: 2 if launcher else 1]]:
            os.kill(pid, signal.SIGKILL)
    job.wait(check=False)
    ranks = spc.report("out")["ranks"]
    assert [(rank["state"], calls(rank)["MPI_Send"]) for rank in ranks] == [("dead", 10)] * 2
    assert spc.files() == []


@pytest.mark.one_mpi
def test_sigterm_saves_at_once_and_the_job_outlives_run(mpi, spc):
    # The launcher is out of the signal's way, as one that is slow to end would be.
    script = f"trap '' TERM; {shlex.join(mpi.command('ring.c', 10, 100, 'go'))}"
    job = start(spc, ["sh", "-c", script], "--interval", "1h")
    job.wait_for_output("go", count=2)
    pids = [rank["pid"] for rank in spc.ranks()]

    def saved():
        job.signal(signal.SIGTERM)
        return [calls(rank).get("MPI_Send") for rank in spc.ranks("out")] == [10, 10]

    job.wait_for(saved, "a frame")
    job.signal(signal.SIGKILL)
    job.wait(check=False)
    assert "partial" in spc.top("report", "out").stderr

    Path("go").touch()
    wait_for(lambda: not any(map(is_alive, pids)))
    assert [rank["state"] for rank in spc.report("out")["ranks"]] == ["finished"] * 2


@pytest.mark.one_mpi
def test_the_history_is_thinned_to_its_size(mpi, spc):
    flags = ["--interval", "5ms", "--history-size", "12K"]
    job = start(spc, mpi.command("ring.c", 10, 100, "go"), *flags)
    job.wait_for_output("go", count=2)
    sizes = [0]

    def shrank():
        sizes.append(os.path.getsize("out/recording.spc"))
        return sizes[-1] < sizes[-2]

    job.wait_for(shrank, "a thinning")
    Path("go").touch()
    job.wait()
    assert max(sizes) < 16 << 10
    assert spc.top("get", "OMPI_SPC_SEND", "out").stdout == "20\n"


@pytest.mark.one_mpi
def test_two_launches_stay_two_jobs(mpi, spc):
    launches = [shlex.join(mpi.command("ring.c", laps)) for laps in [3, 5]]
    run = spc.run(["sh", "-c", " && ".join(launches)], "--tag", "same")
    assert [calls(rank)["MPI_Send"] for rank in run.ranks] == [3, 3, 5, 5]
    newest = spc.top("get", "OMPI_SPC_SEND", run.results)
    assert newest.stdout == "10\n"
    assert "--pick" in newest.stderr
    first = spc.top("ls", run.results).stdout.splitlines()[1].split()[0]
    assert spc.top("get", "OMPI_SPC_SEND", run.results, "--pick", first).stdout == "6\n"


def test_ranks_without_the_library_are_named(mpi, spc):
    ring = mpi.compile("ring.c")
    run = spc.run([*mpi.command(ring, ranks=1), ":", "-n", "2", "env", "-u", "LD_PRELOAD", ring])
    assert "missing ranks 1-2" in run.stderr
    assert len(run.ranks) == 1


def test_it_says_why_nothing_was_intercepted(spc):
    Path("go").touch()
    static = compile_program("signals.c", "-static")
    assert re.search(
        "nothing was intercepted: .*signals is linked statically",
        spc.top("run", "--", static, check=False).stderr,
    )
    assert "SPC_LEVEL is off" in spc.top("run", "--", "true", env={"SPC_LEVEL": "off"}).stderr
    assert os.listdir() == ["go"]


def test_only_a_directory_that_was_there_outlasts_a_run_with_no_results(spc):
    Path("mine").mkdir()
    for flags, env in [(["-o", "new"], {}), (["-o", "mine"], {}), ([], {"SPC_OUTPUT": "new"})]:
        spc.top("run", *flags, "--", "true", env={"SPC_LEVEL": "off", **env})
        assert (os.listdir(), os.listdir("mine")) == (["mine"], [])


def test_the_summary_of_a_program_without_mpi_has_its_sections_and_io(spc):
    script = "import os, spc\nwith spc.Section('solve'): os.write(1, b'12345')"
    run = spc.run([sys.executable, "-Bc", script], env={"PYTHONPATH": ROOT / "spc-api" / "python"})
    assert re.search(r"^Section .*\nsolve ", run.stderr, re.MULTILINE)
    assert re.search(r"^I/O call .* Bytes$", run.stderr, re.MULTILINE)


@pytest.mark.one_mpi
def test_results_go_to_a_new_directory_and_never_into_a_used_one(mpi, spc):
    spc.top("run", "--tag", "t", "--", *mpi.command("ring.c"))
    (directory,) = os.listdir()
    assert re.fullmatch(r"spc-t-\d{8}T\d{6}Z", directory)
    refused = spc.top("run", "-o", directory, "--", "touch", "ran", check=False)
    assert (refused.returncode, os.listdir()) == (1, [directory])
    assert "not empty" in refused.stderr


def test_the_library_is_unpacked_once_and_repaired(spc, tmp_path):
    env = {"XDG_CACHE_HOME": tmp_path / "cache"}
    library = Path(spc.top("lib", env=env).stdout.strip())
    assert tmp_path / "cache" in library.parents
    good, inode = library.read_bytes(), library.stat().st_ino
    spc.top("lib", env=env)
    assert library.stat().st_ino == inode
    library.write_bytes(good[:100])
    spc.top("lib", env=env)
    assert library.read_bytes() == good

    assert spc.top("lib", env={"SPC_LIBRARY": library}).stdout == f"{library}\n"
    assert "not a file" in spc.top("lib", env={"SPC_LIBRARY": "no.so"}, check=False).stderr
    elsewhere = spc.top("lib", env={"XDG_CACHE_HOME": tmp_path / "a space"})
    assert Path(elsewhere.stdout.strip()).read_bytes() == good
    assert "other nodes may not see" in elsewhere.stderr


@pytest.mark.one_mpi
def test_results_that_cannot_be_written_leave_the_job_and_the_evidence(mpi, spc):
    job = start(spc, mpi.command("ring.c", 10, 100, "go"), "--interval", "10ms")
    job.wait_for_output("go", count=2)
    psutil.Process(job.pid).rlimit(psutil.RLIMIT_FSIZE, (2000, 2000))
    Path("go").touch()
    job.wait()
    assert "10 laps" in job.stdout
    assert "File too large" in job.stderr
    assert [rank["state"] for rank in spc.report("out")["ranks"]] == ["finished"] * 2
