"""Builds and runs the benchmark programs, and prints their figures as rows of one table."""

import functools
import os
import statistics
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOP = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / "spc-top"
SCRATCH = tempfile.TemporaryDirectory(prefix="spc-bench-", dir="/dev/shm")
BUILT = tempfile.TemporaryDirectory(prefix="spc-bench-")

# As root or not, with no traffic that leaves this machine.
ENVIRONMENT = {
    "SPC_DIR": SCRATCH.name,
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "UCX_TLS": "self,sm",
    "OPENBLAS_NUM_THREADS": "1",
}
RUNS = 5


@dataclass
class Tool:
    """One way of measuring a program."""

    name: str
    preload: str = ""
    settings: dict[str, str] = field(default_factory=dict)

    def prefix(self) -> list[str]:
        settings = [f"{name}={value}" for name, value in self.settings.items()]
        return ["env", f"LD_PRELOAD={self.preload}", *settings]


NOTHING = Tool("nothing")


@functools.cache
def library() -> str:
    return os.environ.get("SPC_LIBRARY") or output([str(TOP), "lib"]).strip()


def spc(level: str = "profile") -> Tool:
    return Tool(level, library(), {"SPC_LEVEL": level})


def output(command: list[str], stdin: str = "") -> str:
    """Runs in an empty directory, since other tools leave their reports where they run."""
    with tempfile.TemporaryDirectory(dir=SCRATCH.name) as directory:
        environment = {**os.environ, **ENVIRONMENT}
        done = subprocess.run(
            command, input=stdin, cwd=directory, env=environment, capture_output=True, text=True
        )
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


@functools.cache
def build(compiler: str, source: str, *flags: str) -> str:
    program = tempfile.mkdtemp(dir=BUILT.name) + "/" + Path(source).stem
    output([compiler, "-O2", "-g", str(ROOT / "benches" / source), *flags, "-o", program])
    return program


def launch(mpi: str, tool: Tool, *command: str, ranks: int = 1) -> list[str]:
    return [f"mpiexec.{mpi}", "--bind-to", "core", "-n", str(ranks), *tool.prefix(), *command]


def figures(command: list[str]) -> dict[str, list[float]]:
    """The lines of a benchmark's output that are a name followed by numbers."""
    found = {}
    for name, *numbers in filter(None, map(str.split, output(command).splitlines())):
        if numbers and all(number.lstrip("-").replace(".", "").isdigit() for number in numbers):
            found[name] = [float(number) for number in numbers]
    return found


def medians(command: list[str], runs: int = RUNS) -> dict[str, list[float]]:
    """Over several runs, since the layout of memory differs from one to the next."""
    results = [figures(command) for _ in range(runs)]
    return {
        name: [statistics.median(column) for column in zip(*(result[name] for result in results))]
        for name in results[0]
    }


def ns(added: float, floor: float) -> str:
    return f"{added:.1f} ns ({added / floor:.2f} F)"


def row(what: str, where: str, plain: str, costs: dict[str, str]) -> None:
    added = "; ".join(f"{tool} {cost}" for tool, cost in costs.items())
    print(f"| {what:<36} | {where:<7} | {plain:>9} | {added} |", flush=True)
