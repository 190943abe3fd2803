"""A reader against a rank that never holds still."""

import os
import struct
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import ROOT

pytestmark = pytest.mark.one_mpi


def start(mpi, spc):
    program = mpi.compile("restless.c", f"-I{ROOT / 'spc-api' / 'include'}")
    job = spc.start(mpi.command(program, ranks=1))
    job.wait_for_output("started")
    return job


def is_whole(twins):
    return twins >> 32 == twins & 0xFFFFFFFF


@pytest.mark.parametrize("readings", [40, pytest.param(400, marks=pytest.mark.group("faults"))])
def test_mpi_time_never_goes_back_and_is_never_counted_twice(mpi, spc, readings):
    job = start(mpi, spc)
    spc.wait_for_ranks(job, 1, lambda rank: rank["mpi_seconds"] > 0)
    ranks = [spc.ranks()[0] for _ in range(readings)]
    Path("stop").touch()
    job.wait()
    assert all(is_whole(rank["counters"]["twins"]) for rank in ranks)
    inside = [rank["mpi_seconds"] for rank in ranks]
    outside = [rank["elapsed_seconds"] - rank["mpi_seconds"] for rank in ranks]
    # A call that is counted twice, or missed in one reading, makes the time outside MPI fall.
    # The reader accepts a doubt of 1 ms.
    for seconds in inside, outside:
        assert min(later - earlier for earlier, later in zip(seconds, seconds[1:])) > -0.001
    assert inside[-1] > inside[0]


def test_pread_tears_no_word(mpi, spc):
    """The readers rely on this, and the kernel does not promise it."""
    start(mpi, spc)
    (descriptor,) = spc.dir.glob("*.xml")
    root = ElementTree.parse(descriptor).getroot()
    offset = int(root.findtext("counter[name='twins']/value_offset"))
    seen = set()
    with open(root.findtext("filename"), "rb") as data:
        for _ in range(200_000):
            seen.update(struct.unpack_from("Q", os.pread(data.fileno(), 9216, 0), offset))
    assert len(seen) > 1
    assert [hex(value) for value in seen if not is_whole(value)] == []
