"""Makes what the commands are timed on: ranks, nodes, recordings, timelines and a large binary."""

import contextlib
import os
import re
import struct
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from harness import ENVIRONMENT, NOTHING, TOP, build, launch, output

SIMULATE = TOP.parent / "examples" / "simulate"
LIVE = Path(ENVIRONMENT["SPC_DIR"])
DAY_SECONDS = 86_400


class Ranks:
    """Simulated ranks, each of which takes 150 KiB of /dev/shm."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self._process, self._input, self._output = process, process.stdin, process.stdout
        self._wait()

    def _wait(self) -> None:
        if not self._output.readline():
            sys.exit("the simulated ranks ended")

    def work(self) -> None:
        self._input.write(b"\n")
        self._wait()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


@contextlib.contextmanager
def simulated(count: int, *options: str) -> Iterator[Ranks]:
    command, pipe = [str(SIMULATE), str(count), *options], subprocess.PIPE
    environment = {**os.environ, **ENVIRONMENT}
    with subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, env=environment) as process:
        yield Ranks(process)


@contextlib.contextmanager
def nodes(scratch: Path) -> Iterator[list[str]]:
    """Gives each host of the simulated ranks a directory of its own, and yields the start of a
    command line that reaches them through a stand-in for ssh, which stays on this machine."""
    with tempfile.TemporaryDirectory(dir=LIVE) as root:
        for descriptor in LIVE.glob("*.xml"):
            home = Path(root, descriptor.name.split(".")[1])
            home.mkdir(exist_ok=True)
            with descriptor.open() as text:
                [data] = re.findall("<filename>(.*)<", text.read(512))
            for file in [descriptor, Path(data)]:
                os.link(file, home / file.name)
        (scratch / "hosts").write_text("\n".join(os.listdir(root)))
        ssh = scratch / "ssh"
        ssh.write_text(f'#!/bin/sh\nshift $(($# - 2))\nSPC_DIR={root}/$1 exec sh -c "$2"\n')
        ssh.chmod(0o755)
        yield ["env", "-u", "SPC_DIR", f"SPC_SSH={ssh}", str(TOP)]


def long_recording(path: Path, seconds: int) -> None:
    """Two ranks with a frame each second. A short recording gives the frames, and each key frame
    is repeated with its differences, under new times. docs/results.md has the format."""
    with simulated(2, "--age-seconds", str(seconds)) as ranks:
        command = [str(TOP), "record", "-o", str(path), "--interval", "2ms", "--duration", "500ms"]
        environment = {**os.environ, **ENVIRONMENT}
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as recorder:
            while recorder.poll() is None:
                ranks.work()
    short, at = path.read_bytes(), 12
    header = struct.Struct("<HHIIQI")
    start, groups = short[:at], []
    while at < len(short):
        kind, _, packed, plain, last_ns, _ = header.unpack_from(short, at)
        record = short[at : at + 28 + max(packed, plain // 64)]
        at += len(record)
        if kind == 0:
            start += record
        elif kind == 1:
            groups.append([record])
        else:
            groups[-1].append(record)
    with path.open("wb") as out:
        out.write(start)
        frame = 0
        while frame < seconds:
            for record in groups[frame * len(groups) // seconds][: seconds - frame]:
                frame += 1
                time_ns = last_ns - (seconds - frame) * 10**9
                head = record[:12] + struct.pack("<Q", time_ns) + record[20:24]
                out.write(head + struct.pack("<I", zlib.crc32(head)) + record[28:])


def timeline(directory: Path, events: int) -> None:
    job = launch("mpich", NOTHING, build("mpicc.mpich", "exchange.c"), str(events // 20), ranks=2)
    output(["env", "SPC_TRACE=1", str(TOP), "run", "-o", str(directory), "--", *job])


def large_binary(scratch: Path, units: int) -> Path:
    """Many copies of one object file, which has 200 functions and their debug information."""
    steps = "".join(f"\nlong v{n} = step(x, {n}); x += v{n};" for n in range(12))
    functions = [
        f"__attribute__((used)) static long f{n}(volatile long x) {{{steps}\nreturn x + {n}; }}"
        for n in range(200)
    ]
    source, unit, binary = scratch / "unit.c", scratch / "unit.o", scratch / "large.so"
    source.write_text("\n".join(["static long step(long x, int n) { return x * n; }", *functions]))
    output(["cc", "-O1", "-g", "-fPIC", "-c", str(source), "-o", str(unit)])
    output(["cc", "-shared", "-o", str(binary), *[str(unit)] * units])
    return binary
