"""Takes the time and the peak memory of spc-top, as one command or while it keeps running."""

import contextlib
import os
import pty
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inputs import Ranks

from harness import ENVIRONMENT, TOP, build, output

REFRESHES = 3


@dataclass
class Cost:
    seconds: float
    peak_kib: float

    def __str__(self) -> str:
        ms = self.seconds * 1000
        time = f"{ms:.1f} ms" if ms < 10 else f"{ms:.0f} ms" if ms < 1000 else f"{ms / 1000:.2f} s"
        return f"{time}, {self.peak_kib / 1024:.0f} MiB"


def once(command: list[str], wall: bool = False) -> Cost:
    """In CPU time unless told otherwise, since a busy machine changes that little."""
    wall_seconds, cpu_seconds, kib = map(float, output([build("cc", "usage.c"), *command]).split())
    return Cost(wall_seconds if wall else cpu_seconds, kib)


def typical(command: list[str], wall: bool = False) -> Cost:
    """The median of as many runs as fit in a third of a second, at most nine."""
    end = time.monotonic() + 1 / 3
    costs = [once(command, wall)]
    while len(costs) < 9 and time.monotonic() < end:
        costs.append(once(command, wall))
    return Cost(statistics.median(cost.seconds for cost in costs), costs[0].peak_kib)


@contextlib.contextmanager
def running(command: list[str], **streams: Any) -> Iterator["subprocess.Popen[bytes]"]:
    environment = {**os.environ, **ENVIRONMENT, "TERM": "xterm"}
    with subprocess.Popen(
        command, 0, env=environment, start_new_session=True, **streams
    ) as process:
        try:
            yield process
            if process.poll() is not None:
                sys.exit(f"{' '.join(command)} ended early")
        finally:
            process.kill()


def so_far(*pids: int) -> Cost:
    processes = [Path(f"/proc/{pid}") for pid in pids]
    threads = [file for process in processes for file in process.glob("task/*/schedstat")]
    statuses = [(process / "status").read_text() for process in processes]
    return Cost(
        sum(int(file.read_text().split()[0]) for file in threads) / 1e9,
        sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses),
    )


def per_refresh(before: Cost, after: Cost) -> Cost:
    return Cost((after.seconds - before.seconds) / REFRESHES, after.peak_kib)


def agent(ranks: Ranks) -> str:
    """Reading, resolving and encoding, for each refresh after the first, and the bytes streamed."""
    command = [str(TOP), "agent"]
    with (
        tempfile.TemporaryFile() as stream,
        running(command, stdin=subprocess.PIPE, stdout=stream) as process,
    ):
        assert process.stdin

        def answered(before_bytes: int) -> tuple[int, Cost]:
            """Waits until the agent has written and rests."""
            last = None
            while process.poll() is None:
                now = os.fstat(stream.fileno()).st_size, so_far(process.pid)
                if now[0] > before_bytes + 100 and now == last:
                    return now
                last = now
                time.sleep(0.1)
            sys.exit("the agent ended")

        first_bytes, first = size, latest = answered(0)
        for _ in range(REFRESHES):
            ranks.work()
            process.stdin.write(b"r")
            size, latest = answered(size)
    return f"{per_refresh(first, latest)}, {(size - first_bytes) / REFRESHES / 1024:.0f} KiB"


def scrape() -> Cost:
    """Each after the first, for the server and its reader together."""
    with running([str(TOP), "serve", "--listen", "0"], stderr=subprocess.PIPE) as server:
        assert server.stderr
        [url] = re.findall(r"http://\S+", server.stderr.readline().decode())
        fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        while b"simulated" not in fetch(url).read():
            time.sleep(0.1)
        lists = Path(f"/proc/{server.pid}").glob("task/*/children")
        pids = [server.pid, *(int(pid) for file in lists for pid in file.read_text().split())]
        first = so_far(*pids)
        for _ in range(REFRESHES):
            fetch(url).read()
        return per_refresh(first, so_far(*pids))


@contextlib.contextmanager
def on_terminal(command: list[str]) -> Iterator[tuple[int, threading.Event]]:
    """Runs a dashboard that nobody looks at. Yields its pid, and whether it has shown a job."""
    ours, theirs = pty.openpty()
    output(["stty", "-F", os.ttyname(theirs), "rows", "40", "cols", "120"])
    shown = threading.Event()

    def watch() -> None:
        with contextlib.suppress(OSError), open(ours, "rb", 0) as terminal:
            while text := terminal.read(1 << 16):
                # Only the cells that change are sent, so any one word may come in pieces.
                if re.search(b"simulated|Efficiency|communication", text):
                    shown.set()

    threading.Thread(target=watch, daemon=True).start()
    with running(command, stdin=theirs, stdout=theirs) as process:
        os.close(theirs)
        yield process.pid, shown


@contextlib.contextmanager
def dashboard(command: list[str]) -> Iterator[tuple[int, Cost]]:
    """Yields its pid, and the wall time that it took to show the simulated job."""
    start = time.monotonic()
    with on_terminal(command) as (pid, shown):
        if not shown.wait(30):
            sys.exit("the dashboard showed no job")
        yield pid, Cost(time.monotonic() - start, so_far(pid).peak_kib)


def refreshes(command: list[str], ranks: Ranks, interval_seconds: float) -> tuple[Cost, Cost]:
    """A dashboard's first frame, and each later refresh, which must fit in the interval."""
    with dashboard([*command, "--interval", str(interval_seconds)]) as (pid, first_frame):
        time.sleep(0.25 + 1.5 * interval_seconds)
        start, before = time.monotonic(), so_far(pid)
        for count in range(1, REFRESHES + 1):
            ranks.work()
            time.sleep(max(0, start + count * interval_seconds - time.monotonic()))
        return first_frame, per_refresh(before, so_far(pid))
