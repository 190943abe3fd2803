"""The files as scripts see them, and the files that Open MPI itself writes."""

import json
import struct
import sys
from pathlib import Path

import pytest

from harness import ROOT, execute

EXAMPLES = ROOT / "examples"


def validate(descriptor, check=True):
    schema = ROOT / "schemas/descriptor.xsd"
    return execute(["xmllint", "--noout", "--schema", schema, descriptor], check)


def read_rank(descriptor):
    return json.loads(execute([sys.executable, "-S", EXAMPLES / "read_rank.py", descriptor]).stdout)


def kept_descriptor(mpi, spc, level="profile"):
    spc.preload(mpi.command("ring.c"), env={"SPC_KEEP": 1, "SPC_LEVEL": level})
    (descriptor,) = spc.dir.glob("*.0.xml")
    return descriptor


def test_a_rigid_classic_reader_sees_live_values(mpi, spc):
    job = spc.start(mpi.command("classic_reader.c", "rigid"), env={"SPC_TAG": "rigid"})
    job.wait_for_output("go", count=2)
    sender, receiver = (
        {name: [int(word) for word in words] for name, *words in map(str.split, lines)}
        for lines in (Path(f"classic.{rank}").read_text().splitlines() for rank in range(2))
    )
    assert sender["OMPI_SPC_SEND"] == receiver["OMPI_SPC_RECV"] == [4]
    assert sender["OMPI_SPC_BYTES_SENT_USER"] == receiver["OMPI_SPC_BYTES_RECEIVED_USER"] == [20300]
    assert sender["OMPI_SPC_P2P_MESSAGE_SIZE"] == [4, 2, 12288, 3, 1]
    assert sender["SPC_SEND_TIME"] == sender["SPC_MPI_TIME"] != [0]
    assert sender["OMPI_SPC_RECV"] == receiver["OMPI_SPC_SEND"] == [0]
    assert [rank["state"] for rank in spc.ranks()] == ["running"] * 2


@pytest.mark.parametrize("level", ["counts", "profile", "deep"])
def test_descriptors_follow_the_schema_and_the_line_limit(mpi, spc, level):
    descriptor = kept_descriptor(mpi, spc, level)
    validate(descriptor)
    text = descriptor.read_text()
    assert max(map(len, text[: text.rindex("</counter>")].splitlines())) <= 126
    Path("broken.xml").write_text(text.replace("OMPI_SPC_BSEND<", "OMPI_SPC_SEND<"))
    assert "a_counter_is_listed_once" in validate("broken.xml", check=False).stderr


def test_the_python_reader_reads_every_table(mpi, spc):
    seen = read_rank(kept_descriptor(mpi, spc))
    reported = spc.ranks()[0]
    header, tables = seen["header"], seen["tables"]
    assert (header["rank"], header["world_size"], header["pid"]) == (0, 2, reported["pid"])
    assert seen["counters"]["OMPI_SPC_P2P_MESSAGE_SIZE"] == {
        "value": 10,
        "rules": [2, 12288],
        "bins": [10, 0],
    }
    (send,) = [row for row in tables["functions"] if row["name"] == "MPI_Send"]
    assert (send["calls"], send["bytes_sent"]) == (10, 1000)
    assert send["time"] / header["hz"] == pytest.approx(
        reported["functions"]["MPI_Send"]["seconds"], rel=1e-3
    )
    assert [row["bytes_received"] for row in tables["peers"] if row["rank"] == 1] == [1000]
    (site,) = [row for row in tables["sites"] if row["function"] == "MPI_Send"]
    assert tables["modules"][site["module"]]["path"] == str(mpi.compile("ring.c"))
    assert [
        sum(row["buckets"]) for row in tables["histograms"] if row["function"] == "MPI_Send"
    ] == [10, 10]


@pytest.mark.one_mpi
def test_the_shell_reader_prints_a_counter_or_says_why_not(mpi, spc):
    command = [EXAMPLES / "counter.sh", kept_descriptor(mpi, spc)]
    assert execute([*command, "OMPI_SPC_BYTES_SENT_USER"]).stdout == "1000\n"
    absent = execute([*command, "OMPI_SPC_MATCH_TIME"], check=False)
    assert (absent.returncode, "no counter OMPI_SPC_MATCH_TIME" in absent.stderr) == (1, True)


def write_as_open_mpi_does(directory, rank, rules=(2, 12288)):
    """With its flaws: a wrong size, and a data file named by a negative job id."""
    data = directory / f"spc_data.node.-1234.{rank}"
    values = struct.pack("=4q", 45 + rank, 3_000_000, 7, 10)
    bins = struct.pack("=2i2q4i4q", *rules, 5, 2, 4, 12288, 64, 0, 1, 2, 3, 4)
    data.write_bytes((values + bins).ljust(8192, b"\0"))
    counters = [
        ("SEND", -1, -1),
        ("MATCH_TIME", -1, -1),
        ("P2P_MESSAGE_SIZE", 32, 40),
        ("BASE_BCAST_BINOMIAL", 56, 72),
    ]
    lines = ['<?xml version="1.0"?>', "<SPC>", f"\t<filename>{data}</filename>"]
    lines += [
        "\t<file_size>4096</file_size>",
        "\t<num_counters>4</num_counters>",
        "\t<freq_mhz>2000</freq_mhz>",
    ]
    for index, (name, rules_offset, bin_offset) in enumerate(counters):
        lines += [
            "\t<counter>",
            f"\t\t<name>OMPI_SPC_{name}</name>",
            f"\t\t<value_offset>{8 * index}</value_offset>",
            f"\t\t<rules_offset>{rules_offset}</rules_offset>",
            f"\t\t<bin_offset>{bin_offset}</bin_offset>",
            "\t</counter>",
        ]
    descriptor = directory / f"spc_data.node.theirs.{rank}.xml"
    descriptor.write_text("\n".join([*lines, "</SPC>\n"]))
    return descriptor


def test_open_mpis_own_files_are_read(spc):
    descriptor, _ = (write_as_open_mpi_does(spc.dir, rank) for rank in range(2))
    first, second = spc.ranks("theirs")
    assert (second["host"], second["rank"], second["state"]) == ("node", 1, "unknown")
    assert first["counters"] == {
        "OMPI_SPC_SEND": 45,
        "OMPI_SPC_MATCH_TIME": 0.0015,
        "OMPI_SPC_P2P_MESSAGE_SIZE": 7,
        "OMPI_SPC_BASE_BCAST_BINOMIAL": 10,
    }
    assert first["bins"]["OMPI_SPC_P2P_MESSAGE_SIZE"] == {"edges": [12288], "counts": [5, 2]}
    assert first["bins"]["OMPI_SPC_BASE_BCAST_BINOMIAL"]["counts"] == [1, 2, 3, 4]
    assert spc.top("get", "OMPI_SPC_SEND", "theirs").stdout == "91\n"
    assert spc.top("get", "OMPI_SPC_SEND", descriptor).stdout == "45\n"
    assert read_rank(descriptor)["counters"]["OMPI_SPC_SEND"] == {"value": 45}
    validate(descriptor)


def test_rules_that_open_mpi_left_zero_give_a_counter_without_bins(spc):
    write_as_open_mpi_does(spc.dir, 0, rules=(0, 0))
    (rank,) = spc.ranks()
    assert rank["counters"]["OMPI_SPC_P2P_MESSAGE_SIZE"] == 7
    assert "OMPI_SPC_P2P_MESSAGE_SIZE" not in rank["bins"]


@pytest.mark.parametrize("lines", [2, 15], ids=["stub", "half"])
def test_an_unfinished_descriptor_is_skipped_with_a_warning(spc, lines):
    _, broken = (write_as_open_mpi_does(spc.dir, rank) for rank in range(2))
    broken.write_text("".join(broken.read_text().splitlines(keepends=True)[:lines]))
    done = spc.top("get", "OMPI_SPC_SEND")
    assert (done.stdout, broken.name in done.stderr) == ("45\n", True)
