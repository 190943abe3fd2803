"""Jobs that want the same file names, and directories that cannot take them."""

import os
import socket
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import ROOT, calls, execute, is_alive, wait_for

HOST = socket.gethostname().split(".")[0]
TAGGED = {"SPC_TAG": "same"}
NOBODY = 65534


def start_ring(mpi, spc, laps, gate="go"):
    job = spc.start(mpi.command("ring.c", laps, 8, gate), env=TAGGED)
    job.wait_for_output(gate, count=2)
    return job


def sends_by_job(spc):
    ids = [row.split()[0] for row in spc.top("ls").stdout.splitlines()[1:]]
    jobs = [spc.ranks("--pick", job_id) for job_id in ids]
    return [[(rank["state"], calls(rank)["MPI_Send"]) for rank in job] for job in jobs]


def sends_under_the_plain_name(spc):
    descriptor = spc.dir / f"spc_data.{HOST}.same.0.xml"
    return int(execute([ROOT / "examples/counter.sh", descriptor, "OMPI_SPC_SEND"]).stdout)


def warnings(job):
    return [line for line in job.stderr.splitlines() if line.startswith("spc")]


def test_a_rerun_takes_the_name_of_a_killed_job_and_keeps_its_evidence(mpi, spc):
    killed = start_ring(mpi, spc, 1)
    ranks = spc.ranks()
    killed.kill()
    wait_for(lambda: not any(is_alive(rank["pid"]) for rank in ranks))
    assert start_ring(mpi, spc, 2).stderr == ""
    assert sends_by_job(spc) == [[("dead", 1)] * 2, [("running", 2)] * 2]
    assert sends_under_the_plain_name(spc) == 2
    assert spc.top("get", "OMPI_SPC_SEND", "same").stdout == "4\n"


def test_two_jobs_with_one_tag_are_neither_lost_nor_merged(mpi, spc):
    start_ring(mpi, spc, 1)
    second = start_ring(mpi, spc, 2, "second")
    assert sends_by_job(spc) == [[("running", 1)] * 2, [("running", 2)] * 2]
    assert sends_under_the_plain_name(spc) == 1
    Path("second").touch()
    assert len(warnings(second.wait())) == 1
    assert sends_by_job(spc) == [[("running", 1)] * 2]


@pytest.mark.one_mpi
@pytest.mark.privileged
def test_another_users_files_are_left_alone(mpi, spc):
    spc.preload(mpi.command("ring.c", 1), env={**TAGGED, "SPC_KEEP": 1})
    theirs = {path: path.read_bytes() for path in spc.dir.iterdir()}
    for path in theirs:
        os.chown(path, NOBODY, NOBODY)
    job = start_ring(mpi, spc, 2)
    assert [("running", 2)] * 2 in sends_by_job(spc)
    Path("go").touch()
    assert warnings(job.wait())
    assert {path: path.read_bytes() for path in spc.dir.iterdir()} == theirs


@pytest.mark.one_mpi
def test_a_link_under_our_name_is_not_written_through(mpi, spc):
    Path("precious").write_text("precious")
    (spc.dir / f"spc_data.{HOST}.same.0.xml").symlink_to(Path("precious").absolute())
    start_ring(mpi, spc, 2)
    assert sends_by_job(spc) == [[("running", 2)] * 2]
    assert Path("precious").read_text() == "precious"


@pytest.mark.one_mpi
@pytest.mark.parametrize("tag", ["../up", "a b<c>&\"d'", "x" * 300, "größe"])
def test_any_tag_gives_files_in_the_directory_that_the_tag_selects(mpi, spc, tag):
    spc.preload(mpi.command("ring.c", 3), env={"SPC_TAG": tag, "SPC_KEEP": 1})
    descriptors = list(spc.dir.glob("*.xml"))
    assert [ElementTree.parse(path).getroot().tag for path in descriptors] == ["SPC"] * 2
    # A source with a slash is a path, so such a tag goes by its cleaned form.
    assert spc.top("get", "OMPI_SPC_SEND", tag.replace("/", "_")).stdout == "6\n"


def test_a_missing_directory_costs_one_warning(mpi, spc):
    job = spc.preload(mpi.command("ring.c"), env={"SPC_DIR": spc.dir / "absent"})
    assert job.stdout == "10 laps of 2 ranks\n"
    (warning,) = warnings(job)
    assert str(spc.dir / "absent") in warning


@pytest.mark.needs("debian", "mpich")
def test_a_directory_that_only_the_first_node_has_costs_one_warning(mpi, spc):
    # Hydra takes each name for a node.
    nodes = ["-launcher", "fork", "-hosts", "localhost:2,127.0.0.1:2"]
    script = '[ "$PMI_RANK" -lt 2 ] || export SPC_DIR=absent; exec "$0" 1'
    job = spc.preload(
        mpi.command("sh", "-c", script, mpi.compile("ring.c"), ranks=4, options=nodes)
    )
    (warning,) = warnings(job)
    assert "absent" in warning


@pytest.mark.privileged
def test_a_full_directory_costs_one_warning(mpi, spc):
    script = 'mount -t tmpfs -o size=16k tmpfs "$SPC_DIR" && "$@" && ls -A "$SPC_DIR"'
    job = spc.preload(["unshare", "--mount", "sh", "-c", script, "sh", *mpi.command("ring.c")])
    assert job.stdout == "10 laps of 2 ranks\n"
    (warning,) = warnings(job)
    assert "space" in warning


@pytest.mark.privileged
def test_a_directory_with_room_for_some_ranks_costs_one_warning(mpi, spc):
    script = 'mount -t tmpfs -o size=1m tmpfs "$SPC_DIR" && "$@"'
    ring = mpi.command("ring.c", 1, ranks=4)
    job = spc.preload(["unshare", "--mount", "sh", "-c", script, "sh", *ring])
    (warning,) = warnings(job)
    assert "space" in warning


@pytest.mark.one_mpi
def test_a_results_directory_that_cannot_be_made_costs_only_a_warning(mpi, spc):
    Path("file").touch()
    job = spc.preload(mpi.command("ring.c"), env={"SPC_OUTPUT": "file/out"})
    assert job.stdout == "10 laps of 2 ranks\n"
    (warning,) = warnings(job)
    assert "file/out" in warning
