"""Ranks whose every count and time is absurd. A debug build panics where a sum overflows."""

import struct
from xml.etree import ElementTree

import pytest

from harness.damage import RankFiles, survive

pytestmark = pytest.mark.one_mpi
AMOUNTS = ("calls", "time", "bytes", "messages", "buckets", "counts", "bins", "polls", "sequence")


def offsets_of_amounts(xml, data):
    root = ElementTree.fromstring(xml)
    yield from (int(offset.text) for offset in root.iter("value_offset"))
    for table in root.iter("table"):
        (used,) = struct.unpack_from("Q", data, int(table.get("used_offset")))
        for field in table:
            if table.get("name") != "text" and any(word in field.get("name") for word in AMOUNTS):
                for row in range(used):
                    start = int(table.get("offset")) + row * int(table.get("stride"))
                    start += int(field.get("offset"))
                    yield from range(start, start + 8 * int(field.get("count", 1)), 8)


@pytest.mark.parametrize("value", [2**63 - 1, 2**63, 2**64 - 1])
def test_no_command_overflows(mpi, spc, value):
    spc.preload(mpi.command("ring.c", ranks=3), env={"SPC_KEEP": 1, "SPC_OUTPUT": "sane"})
    for descriptor in spc.dir.glob("*.xml"):
        files = RankFiles(descriptor)
        data = bytearray(files.data)
        for offset in offsets_of_amounts(files.xml, files.data):
            struct.pack_into("Q", data, offset, value)
        (spc.dir / files.data_name).write_bytes(data)
    commands = [["ls"], ["why"], ["get", "OMPI_SPC_SEND"], ["report", "--all"]]
    commands += [["diff", "./sane", spc.dir], ["record", "-o", "out.spc", "--duration", "1ms"]]
    for name in "json", "csv", "html", "prometheus", "hdf5":
        commands.append(["report", "--format", name, "-o", f"report.{name}"])
    for command in commands:
        assert survive(spc, *command).returncode == 0, command


@pytest.mark.parametrize("value", [0, 2**64 - 1])
def test_no_word_of_a_traces_header_overflows(mpi, spc, value):
    results = spc.run(mpi.command("ring.c", ranks=1), env={"SPC_TRACE": 1}).results
    (trace,) = results.glob("spc_trace.*")
    sound = trace.read_bytes()
    for offset in range(0, 18 * 8, 8):
        trace.write_bytes(sound[:offset] + struct.pack("Q", value) + sound[offset + 8 :])
        survive(spc, "trace", results, "-o", "timeline")
