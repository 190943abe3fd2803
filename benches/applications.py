"""Times real applications without spc, with it, and with a dashboard on the same cores too."""

import statistics
import time
from pathlib import Path

from meters import on_terminal

from harness import NOTHING, TOP, launch, output, row, spc

ROUNDS = 15


def poisson_problem(side: int) -> str:
    """In the format that MUMPS's test driver reads."""
    size = side * side
    entries = [f"{node} {node} 4" for node in range(1, size + 1)]
    for node in range(1, size + 1):
        for other in [node + 1] * (node % side > 0) + [node + side] * (node + side <= size):
            entries += [f"{node} {other} -1", f"{other} {node} -1"]
    return "\n".join([str(size), str(len(entries)), *entries, *["1"] * size, ""])


def seconds(command: list[str], text: str) -> float:
    start = time.monotonic()
    output(command, text)
    return time.monotonic() - start


def watched_seconds(command: list[str], text: str) -> float:
    with on_terminal([str(TOP), "--interval", "100ms"]) as (_, shown):
        taken = seconds(command, text)
        if not shown.is_set():
            raise SystemExit("the dashboard showed no job")
    return taken


def measure() -> None:
    melt = Path("/usr/share/lammps/examples/melt/in.melt").read_text() + "\nrun 2000\n"
    for name, program, text in [
        ("LAMMPS melt, 2,250 steps", ["lmp", "-log", "none"], melt),
        ("MUMPS, 160,000 unknowns", ["/usr/lib/mumps/dsimpletest"], poisson_problem(400)),
    ]:
        plain, profiled = (launch("openmpi", tool, *program, ranks=2) for tool in [NOTHING, spc()])
        rounds = [
            (seconds(plain, text), seconds(profiled, text), watched_seconds(profiled, text))
            for _ in range(ROUNDS)
        ]
        without, alone, watched = map(statistics.median, zip(*rounds))
        costs = {
            "profile": f"{alone / without - 1:+.1%}",
            "with a dashboard at 10 Hz": f"{watched / without - 1:+.1%}",
            "plain runs vary by": f"{statistics.stdev(times[0] for times in rounds) / without:.1%}",
        }
        row(name, "openmpi", f"{without:.2f} s", costs)
