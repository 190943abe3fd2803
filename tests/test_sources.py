"""`ls`, `get`, `record` and `clean`, on every kind of source."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import Background, is_alive, wait_for

pytestmark = pytest.mark.one_mpi


def ring(mpi, spc, laps=10, gate="go", **settings):
    job = spc.start(mpi.command("ring.c", laps, 100, gate), env={"SPC_TAG": "ring", **settings})
    job.wait_for_output(gate, count=2)
    return job


def get(spc, *arguments):
    return spc.top("get", *arguments).stdout.strip()


def failure(spc, *arguments):
    done = spc.top(*arguments, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def test_get_gives_sums_maxima_and_seconds(mpi, spc):
    ring(mpi, spc)
    assert get(spc, "OMPI_SPC_BYTES_SENT_USER") == "2000"
    assert get(spc, "ompi_spc_send", "ring", "--rank", "1") == "10"
    assert get(spc, "SPC_MAX_MESSAGE_SIZE") == "100"
    mpi_seconds = sum(rank["mpi_seconds"] for rank in spc.ranks())
    assert float(get(spc, "SPC_MPI_TIME")) == pytest.approx(mpi_seconds, abs=1e-8)
    assert "did you mean OMPI_SPC_SEND?" in failure(spc, "get", "MPI_Send")
    for slip in ["OMPI_SPC_SNED", "ompi_scp_send", "sedn"]:
        assert "did you mean OMPI_SPC_SEND?" in failure(spc, "get", slip)
    assert "lists them" in failure(spc, "get", "OMPI_SPC_NOTHING_LIKE_IT")
    assert "only ranks 0-1" in failure(spc, "get", "OMPI_SPC_SEND", "--rank", "2")
    assert "no job is tagged other" in failure(spc, "get", "OMPI_SPC_SEND", "other")


def test_an_unavailable_counter_is_an_error_and_not_zero(mpi, spc):
    ring(mpi, spc, SPC_LEVEL="counts")
    assert "unavailable: level counts" in failure(spc, "get", "SPC_MPI_TIME")


def test_every_kind_of_source_gives_the_same_value(mpi, spc):
    job = ring(mpi, spc, SPC_OUTPUT="finals")
    spc.top("record", "ring", "-o", "a.spc", "--duration", "0")
    spc.top("record", "a.spc", "-o", "copy")
    shutil.copytree(spc.dir, "kept")
    Path("ring").write_text("a file that has the tag's name")
    descriptor = next(spc.dir.glob("*.1.xml"))
    for source in ["ring", descriptor, spc.dir, "kept", "a.spc", "copy", "."]:
        assert get(spc, "OMPI_SPC_SEND", source, "--rank", "1") == "10"
    Path("go").touch()
    job.wait()
    for source in ["finals", next(Path("finals").iterdir())]:
        assert get(spc, "OMPI_SPC_SEND", source) == "20"


def test_a_tag_takes_the_running_job_and_clean_leaves_it_alone(mpi, spc):
    ring(mpi, spc, laps=3)
    newer = ring(mpi, spc, laps=5)
    assert get(spc, "OMPI_SPC_SEND", "ring") == "10"
    pids = [rank["pid"] for rank in spc.ranks("ring")]
    newer.kill()
    wait_for(lambda: not any(map(is_alive, pids)))
    assert get(spc, "OMPI_SPC_SEND", "ring") == "6"
    rows = [line.split() for line in spc.top("ls").stdout.splitlines()[1:]]
    assert [(row[1], row[3], row[4]) for row in rows] == [
        ("ring", "running", "2"),
        ("ring", "dead", "2"),
    ]

    assert "0 ranks" in spc.top("clean", "--older-than", "1h").stdout
    assert "2 ranks" in spc.top("clean").stdout
    assert len(spc.files()) == 4
    assert get(spc, "OMPI_SPC_SEND", "ring") == "6"


def test_record_waits_for_its_job_and_ends_with_it(mpi, spc):
    recorder = Background([spc.binary, "record", "ring", "-o", "a.spc", "--interval", "20ms"])
    ring(mpi, spc)
    recorder.wait_for(lambda: len(spc.ranks("a.spc")) == 2)
    Path("go").touch()
    recorder.wait()
    assert [rank["state"] for rank in spc.ranks("a.spc")] == ["finished"] * 2


def test_a_recording_that_was_cut_short_opens_and_can_be_continued(mpi, spc):
    ring(mpi, spc)
    spc.top("record", "-o", "a.spc", "--interval", "10ms", "--duration", "50ms")
    os.truncate("a.spc", os.path.getsize("a.spc") - 5)
    done = spc.top("get", "OMPI_SPC_SEND", "a.spc")
    assert done.stdout == "20\n"
    assert "cut short" in done.stderr

    size = os.path.getsize("a.spc")
    recorder = Background([spc.binary, "record", "-o", "a.spc"])
    recorder.wait_for(lambda: os.path.getsize("a.spc") > size)
    recorder.signal(signal.SIGINT)
    recorder.wait()
    assert spc.top("get", "OMPI_SPC_SEND", "a.spc").stderr == ""
    assert "No space left" in failure(spc, "record", "-o", "/dev/full", "--duration", "0")


def test_a_bad_file_beside_good_ones_is_a_warning(mpi, spc):
    run = spc.run(mpi.command("ring.c"))
    for name in ["other.spc", "spc_final.n1.t.0"]:
        (run.results / name).write_text("junk")
    done = spc.top("get", "OMPI_SPC_SEND", run.results)
    assert done.stdout == "20\n"
    assert done.stderr.count("warning") == 2


def test_a_recording_is_not_appended_to_itself(mpi, spc):
    results = spc.run(mpi.command("ring.c")).results
    recording = results / "recording.spc"
    os.link(recording, "linked")
    saved = recording.read_bytes()
    for source, output in [(recording, recording), (results, recording), (results, "linked")]:
        assert "cannot also be the output" in failure(spc, "record", source, "-o", output)
    assert recording.read_bytes() == saved
    spc.top("record", results, "-o", results / "copy.spc")


def test_a_mistyped_command_is_named_unless_it_is_a_source(mpi, spc):
    for words in [["reprot"], ["Report"], ["reprot", "results", "--format", "json"]]:
        done = spc.top(*words, check=False)
        assert done.returncode == 2 and "did you mean `spc-top report`?" in done.stderr
    assert "`spc-top run -- mpirun" in spc.top("mpirun", "-n", "2", "a.out", check=False).stderr
    assert "lists the commands" in spc.top("show", "results", check=False).stderr
    for words in [["run1"], ["--", "reprot"]]:
        assert "no job is tagged" in failure(spc, *words)
    ring(mpi, spc, SPC_TAG="reprot")
    assert spc.top("reprot").stdout.startswith("Job reprot: ")


def test_a_bad_source_names_its_fault(spc):
    Path("empty").mkdir()
    Path("notes.txt").write_text("some notes of mine")
    os.mkfifo("pipe")
    for source, cause in [
        ("empty", "holds no results"),
        ("notes.txt", "not a recording"),
        ("./missing", "No such file"),
        ("pipe", "neither a file nor a directory"),
    ]:
        assert cause in failure(spc, "get", "OMPI_SPC_SEND", source)
    assert "not a recording" in failure(spc, "record", "-o", "notes.txt")
    assert "nothing was recorded" in failure(spc, "record", "-o", "new", "--duration", "0")
    assert not Path("new").exists()


def test_hosts_survive_login_chatter_and_a_host_that_fails(mpi, spc):
    ssh = Path("ssh").absolute()
    ssh.write_text(
        '#!/bin/sh\nshift $(($# - 2))\n[ "$1" = down ] && { echo "no route" >&2; exit 255; }\n'
        'printf "Welcome to $1"\nexec sh -c "$2"\n'
    )
    ssh.chmod(0o755)
    ring(mpi, spc)
    done = spc.top("get", "OMPI_SPC_SEND", "ring", "--hosts", "a[1-2],down", env={"SPC_SSH": ssh})
    assert done.stdout == "20\n"
    assert done.stderr == "spc-top: warning: no data from down: no route\n"
