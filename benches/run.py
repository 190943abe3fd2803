"""Measures what spc costs. F is the time of two reads of the cycle counter in the same run."""

import argparse
import contextlib
import os
import pty
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import api
import commands

from harness import (
    ENVIRONMENT,
    NOTHING,
    ROOT,
    TOP,
    Tool,
    build,
    figures,
    launch,
    library,
    output,
    row,
    spc,
)

MPIS = ["openmpi", "mpich"]
PATTERNS = {
    "null_send": "Send to the null process",
    "self_exchange": "Irecv, Send and Wait to self",
    "polling": "Test and Iprobe that find nothing",
    "windows": "64 Irecv, 64 Isend, Waitall",
    "collectives": "Small collectives",
    "other_collectives": "Scan and Alltoallv",
    "any_source": "Exchange from any source",
    "sendrecv": "Sendrecv to self",
    "persistent": "Startall and Waitall of two",
    "one_sided": "Put and Win_flush",
    "set_up": "Send_init and Request_free",
    "communicators": "Exchange on 1,000 communicators",
    "datatypes": "Exchange of 1,000 datatypes",
    "sites": "Null sends from 500 call sites",
    "in_flight": "100,000 requests in flight",
}
MONITORING = Tool(
    "monitoring", "", {"OMPI_MCA_pml": "ob1,monitoring", "OMPI_MCA_pml_monitoring_enable": "1"}
)
TRACE_SETTINGS = {"SPC_TRACE": "1", "SPC_OUTPUT": "results"}
RUNS = 5


def ns(added: float, floor: float) -> str:
    return f"{added:.1f} ns ({added / floor:.2f} F)"


def medians(command: list[str], runs: int = RUNS) -> dict[str, list[float]]:
    """Over several runs, since the layout of memory differs from one to the next."""
    results = [figures(command) for _ in range(runs)]
    return {
        name: [statistics.median(column) for column in zip(*(result[name] for result in results))]
        for name in results[0]
    }


def calls(mpi: str, peers: list[Tool]) -> None:
    program = build(f"mpicc.{mpi}", "calls.c")
    tools = [spc("off"), spc("counts"), spc(), Tool("trace", library(), TRACE_SETTINGS), *peers]

    def measure(patterns: dict[str, str], *options: str, ranks: int = 1) -> float:
        def run(tool: Tool, patterns: list[str]) -> dict[str, list[float]]:
            command = launch(mpi, tool, program, *options, "clocks", *patterns, ranks=ranks)
            return medians(command, RUNS if tool.preload in ("", library()) else 1)

        plain = run(NOTHING, [*patterns])
        floor = plain["clocks"][1]
        costs: dict[str, dict[str, str]] = {pattern: {} for pattern in patterns}
        for tool in tools + [MONITORING] * (mpi == "openmpi"):
            # A trace that is full costs nothing more, so each pattern gets its own.
            groups = [[name] for name in patterns] if tool.name == "trace" else [[*patterns]]
            for group in groups:
                result = run(tool, group)
                for name in group:
                    # Monitoring is inside MPI, so its unhooked calls are the hooked ones.
                    added = result[name][1] if tool.preload else result[name][0] - plain[name][0]
                    costs[name][tool.name] = ns(added, result["clocks"][1])
        for name, title in patterns.items():
            row(title, mpi, f"{plain[name][0]:.1f} ns", costs[name])
        return floor

    floor = measure(PATTERNS)
    measure({"windows": "The same windows between two ranks"}, ranks=2)
    measure({"self_exchange": "Exchange under MPI_THREAD_MULTIPLE"}, "multiple")
    measure({"self_exchange": "The same once two threads have called"}, "multiple", "shared")
    row("F: two clock reads", mpi, f"{floor:.1f} ns", {})


def languages(mpi: str, floor: float) -> None:
    programs = {"Fortran": [build(f"mpif90.{mpi}", "calls.f90")]}
    if mpi == "openmpi":
        programs["Python"] = [sys.executable, str(ROOT / "benches/calls.py")]
    for language, program in programs.items():
        plain, counted, profiled = (
            medians(launch(mpi, tool, *program)) for tool in [NOTHING, spc("counts"), spc()]
        )
        for name, [without] in plain.items():
            costs = {"counts": counted[name][0], "profile": profiled[name][0]}
            added = {level: ns(cost - without, floor) for level, cost in costs.items()}
            row(f"{language}: {name.replace('_', ' ')}", mpi, f"{without:.1f} ns", added)


def footprint(mpi: str, peers: list[Tool]) -> None:
    program = build(f"mpicc.{mpi}", "footprint.c")
    inner = build(f"mpicc.{mpi}", "footprint.c", "-DINNER", "-shared", "-fPIC")

    def run(tool: Tool) -> dict[str, list[float]]:
        return medians(launch(mpi, Tool("", f"{tool.preload} {inner}", tool.settings), program), 7)

    [plain_kib] = run(NOTHING)["resident_kib"]
    results = {tool.name: run(tool) for tool in [spc(), *peers]}
    # Other tools go to PMPI_Init, past the inner timer.
    own_ms = results["profile"]["added_ns"][0] / 1e6
    row("MPI_Init and MPI_Finalize", mpi, "", {"profile": f"{own_ms:.2f} ms"})
    plain, added_ns = figures([build("cc", "startup.c"), library(), program, "exit"])["startup"]
    row("Loading an MPI program", mpi, f"{plain / 1e6:.2f} ms", {"any": f"{added_ns / 1e6:.2f} ms"})
    mib = {name: (result["resident_kib"][0] - plain_kib) / 1024 for name, result in results.items()}
    added = {name: f"{size:.2f} MiB" for name, size in mib.items()}
    row("Resident memory", mpi, f"{plain_kib / 1024:.1f} MiB", added)


def any_process() -> None:
    program = build("cc", "application.c", f"-I{ROOT}/spc-api/include", "-pthread")
    patterns = [
        "clocks",
        "write",
        "write_in_thread",
        "putc",
        "section",
        "section_by_name",
        "nested_section",
        "counter",
        "histogram",
        "shared_counter",
    ]
    results = medians([*spc().prefix(), "SPC_PUBLISH=1", program, *patterns], 3)
    _, floor = results.pop("clocks")
    for name, [plain, added] in results.items():
        row(
            name.replace("_", " ").capitalize(),
            "",
            f"{plain:.1f} ns",
            {"profile": ns(added, floor)},
        )
    for command in [["/bin/true"], ["/bin/bash", "-c", ":"]]:
        plain, added = figures([build("cc", "startup.c"), library(), *command])["startup"]
        row(f"Starting {command[0]}", "", f"{plain / 1e6:.2f} ms", {"any": f"{added / 1e6:.2f} ms"})


@contextlib.contextmanager
def dashboard() -> Iterator[None]:
    """Refreshes ten times a second on a terminal that nobody looks at."""
    ours, theirs = pty.openpty()
    output(["stty", "-F", os.ttyname(theirs), "rows", "40", "cols", "120"])
    environment = {**os.environ, **ENVIRONMENT, "TERM": "xterm"}
    command = [str(TOP), "--interval", "100ms"]
    process = subprocess.Popen(
        command, stdin=theirs, stdout=theirs, env=environment, start_new_session=True
    )
    os.close(theirs)

    def drain() -> None:
        with contextlib.suppress(OSError), open(ours, "rb", 0) as terminal:
            while terminal.read(1 << 16):
                pass

    threading.Thread(target=drain, daemon=True).start()
    try:
        yield
        assert process.poll() is None, "the dashboard ended early"
    finally:
        process.terminate()
        process.wait()


def poisson_problem(side: int) -> str:
    """In the format that MUMPS's test driver reads."""
    size = side * side
    entries = [f"{node} {node} 4" for node in range(1, size + 1)]
    for node in range(1, size + 1):
        for other in [node + 1] * (node % side > 0) + [node + side] * (node + side <= size):
            entries += [f"{node} {other} -1", f"{other} {node} -1"]
    return "\n".join([str(size), str(len(entries)), *entries, *["1"] * size, ""])


def applications() -> None:
    melt = Path("/usr/share/lammps/examples/melt/in.melt").read_text() + "\nrun 2000\n"
    for name, command, text in [
        ("LAMMPS melt, 2,250 steps", ["lmp", "-log", "none"], melt),
        ("MUMPS, 160,000 unknowns", ["/usr/lib/mumps/dsimpletest"], poisson_problem(400)),
    ]:
        seconds: list[list[float]] = [[], []]
        for _ in range(7):
            for times, tool in zip(seconds, [NOTHING, spc()]):
                with dashboard() if tool.preload else contextlib.nullcontext():
                    start = time.monotonic()
                    output(launch("openmpi", tool, *command, ranks=2), text)
                    times.append(time.monotonic() - start)
        plain, watched = map(statistics.median, seconds)
        noise = statistics.stdev(seconds[0]) / plain
        cost = f"{watched / plain - 1:+.1%} with a dashboard (plain runs vary by {noise:.1%})"
        row(name, "openmpi", f"{plain:.2f} s", {"profile": cost})


def main() -> None:
    parts = ["calls", "languages", "footprint", "process", "api", "applications", "commands"]
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument(
        "peers", nargs="*", type=Path, metavar="LIBRARY", help="another tool, built for Open MPI"
    )
    parser.add_argument("--only", action="append", choices=parts, help="[default: all]")
    parser.add_argument("--mpi", action="append", choices=MPIS, help="[default: both]")
    arguments = parser.parse_args()
    wanted = arguments.only or parts
    for path in arguments.peers:
        if not path.is_file():
            parser.error(f"there is no library at {path}")
    tools = [Tool(path.stem.removeprefix("lib"), str(path.resolve())) for path in arguments.peers]

    print(f"| {'What':<36} | MPI     | Without   | Added |\n|---|---|--:|---|")
    for mpi in arguments.mpi or MPIS:
        peers = tools if mpi == "openmpi" else []
        if "calls" in wanted:
            calls(mpi, peers)
        if "languages" in wanted:
            clocks = medians(launch(mpi, NOTHING, build(f"mpicc.{mpi}", "calls.c"), "clocks"))
            languages(mpi, clocks["clocks"][1])
        if "footprint" in wanted:
            footprint(mpi, peers)
    if "process" in wanted:
        any_process()
    if "api" in wanted:
        api.interfaces(arguments.mpi or MPIS)
    if "applications" in wanted:
        applications()
    if "commands" in wanted:
        commands.measure()


if __name__ == "__main__":
    main()
