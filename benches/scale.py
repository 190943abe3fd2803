"""Measures spc-top on simulated ranks: python3 benches/scale.py [RANKS ...]

It needs `cargo build --release --bins --example simulate`, and 150 KiB of /dev/shm for each rank.
Times are CPU time, so a busy machine changes them little.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / os.environ.get("CARGO_TARGET_DIR", "target")
TOP = BUILD / "release" / "spc-top"
SIMULATE = BUILD / "release" / "examples" / "simulate"
REFRESHES = 5


class Ranks:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self._input, self._output = process.stdin, process.stdout
        self._wait()

    def _wait(self) -> None:
        if not self._output.readline():
            sys.exit("the simulated ranks ended")

    def work(self) -> None:
        self._input.write(b"\n")
        self._wait()


@contextlib.contextmanager
def simulated(count: int) -> Iterator[Ranks]:
    with tempfile.TemporaryDirectory(prefix="spc-bench-", dir="/dev/shm") as directory:
        os.environ["SPC_DIR"] = directory
        command = [str(SIMULATE), str(count)]
        with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            yield Ranks(process)


def cost(*arguments: str) -> tuple[float, float]:
    """The CPU seconds and the peak MiB of one command."""
    process = subprocess.Popen([TOP, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert process.stderr
    complaint = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(complaint)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def refreshes(ranks: Ranks) -> tuple[float, float, float, float]:
    """What an agent takes to read, resolve and encode its ranks: CPU seconds for each refresh
    after the first, peak MiB, and the KiB of the first frame and of each later one."""
    command = [str(TOP), "agent", "--symbols"]
    with (
        tempfile.TemporaryFile() as stream,
        subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=stream) as agent,
    ):
        assert agent.stdin
        proc = Path(f"/proc/{agent.pid}")

        def answered(before_bytes: int) -> tuple[int, float]:
            """The size of the stream and the CPU time, once the agent has written and rests."""
            last = None
            while agent.poll() is None:
                size = os.fstat(stream.fileno()).st_size
                now = size, int((proc / "schedstat").read_text().split()[0]) / 1e9
                if size > before_bytes + 100 and now == last:
                    return now
                last = now
                time.sleep(0.1)
            sys.exit("the agent ended")

        first_bytes, first_seconds = size, seconds = answered(0)
        for _ in range(REFRESHES):
            ranks.work()
            agent.stdin.write(b"r")
            size, seconds = answered(size)
        peak_kib = int((proc / "status").read_text().split("VmHWM:")[1].split()[0])
    later_kib = (size - first_bytes) / REFRESHES / 1024
    return (seconds - first_seconds) / REFRESHES, peak_kib / 1024, first_bytes / 1024, later_kib


def measure(count: int) -> None:
    def show(what: str, seconds: float, mib: float, more: str = "") -> None:
        print(f"{count:>7}  {what:<24} {seconds * 1000:9.1f} ms {mib:7.1f} MiB  {more}", flush=True)

    with simulated(count) as ranks, tempfile.TemporaryDirectory() as scratch:
        seconds, mib, first_kib, later_kib = refreshes(ranks)
        streamed = f"streams {first_kib:.0f} KiB, then {later_kib:.0f} KiB a refresh"
        show("refresh and encode", seconds, mib, streamed)
        show("get", *cost("get", "OMPI_SPC_SEND"))
        show("why", *cost("why"))
        show("report", *cost("report"))
        show("report as JSON", *cost("report", "--format", "json"))
        recording = f"{scratch}/recording.spc"
        cost("record", "-o", recording, "--duration", "0")
        size = f"{os.path.getsize(recording) / 1024:.0f} KiB"
        show("report of a recording", *cost("report", recording), size)


if __name__ == "__main__":
    print("  ranks  what                           CPU        peak")
    for argument in sys.argv[1:] or ["128", "1000", "10000"]:
        measure(int(argument))
