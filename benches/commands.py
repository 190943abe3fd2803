"""Times every command of spc-top on small and large inputs: python3 benches/commands.py [PART ...]

It needs `cargo build --release --bins --example simulate`. Each figure is the CPU time, unless its
row says otherwise, and the peak memory.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import inputs
import meters

from harness import BUILT, NOTHING, TOP, build, launch, row

FORMATS = ["text", "json", "csv", "html", "hdf5", "prometheus"]
# By what was timed, then by the size of the input.
Figures = dict[str, dict[str, str]]


def top(*arguments: object) -> list[str]:
    return [str(TOP), *map(str, arguments)]


def readers(*source: object) -> dict[str, meters.Cost]:
    """The commands that read any source. Each runs in a directory that is then removed."""
    costs = {
        "ls": meters.typical(top("ls", *source)),
        "get": meters.typical(top("get", "OMPI_SPC_SEND", *source)),
        "why": meters.typical(top("why", *source)),
    }
    for form in FORMATS:
        file = ["-o", "report.h5"] * (form == "hdf5")
        costs[f"report as {form}"] = meters.typical(top("report", *source, "--format", form, *file))
    return costs


def ranks(figures: Figures, scratch: Path) -> None:
    for count in [2, 128, 1000, 10_000]:
        costs: dict[str, object] = {}
        interval_seconds = max(0.25, count / 5000)
        recording = scratch / f"{count}.spc"
        with inputs.simulated(count) as job:
            costs.update(readers())
            costs["get of one rank"] = meters.typical(top("get", "OMPI_SPC_SEND", "--rank", 1))
            with inputs.simulated(2, "--tag", "small"):
                costs["get of a small job beside"] = meters.typical(
                    top("get", "OMPI_SPC_SEND", "small")
                )
            costs["record one frame"] = meters.once(top("record", "-o", recording, "--duration", 0))
            costs["Agent: a refresh, and its stream"] = meters.agent(job)
            costs["serve: a scrape"] = meters.scrape()
            shown = meters.refreshes(top(), job, interval_seconds)
            costs["Dashboard: first frame (wall)"], costs["Dashboard: a refresh"] = shown
            with inputs.nodes(scratch) as remote:
                remote += ["--hosts", str(scratch / "hosts")]
                shown = meters.refreshes(remote, job, interval_seconds)
                costs["The same of nodes of 128 ranks"] = shown[1]
            job.kill()
            costs["clean"] = meters.once(top("clean"))
        with inputs.simulated(count, "--output", str(scratch / f"{count}")):
            pass
        costs["Final files: report"] = meters.typical(top("report", scratch / f"{count}"))
        costs["Recording: get"] = meters.typical(top("get", "OMPI_SPC_SEND", recording))
        costs["Recording: report"] = meters.typical(top("report", recording))
        costs["diff of two recordings"] = meters.typical(top("diff", recording, recording))
        for what, cost in costs.items():
            figures[what][f"{count:,} ranks"] = str(cost)


def recordings(figures: Figures, scratch: Path) -> None:
    for size, days in [("a day", 1), ("ten days", 10)]:
        path = scratch / "long.spc"
        inputs.long_recording(path, days * inputs.DAY_SECONDS)
        costs = readers(path)
        costs["a frame a minute"] = meters.once(top("record", path, "-o", "a", "--interval", "1m"))
        with meters.dashboard(top(path)) as (_, first_frame):
            costs["first frame (wall)"] = first_frame
        for what, cost in costs.items():
            figures[f"Long recording: {what}"][size] = str(cost)
        path.unlink()


def timelines(figures: Figures, scratch: Path) -> None:
    for millions in [1, 10]:
        results = scratch / f"timeline-{millions}"
        inputs.timeline(results, millions * 10**6)
        for form in ["perfetto", "otf2"]:
            cost = meters.once(top("trace", results, "--format", form, "-o", "timeline"))
            figures[f"trace as {form}"][f"{millions} million events"] = str(cost)


def symbols(figures: Figures, scratch: Path) -> None:
    for units in [100, 1000]:
        binary = inputs.large_binary(scratch, units)
        with inputs.simulated(2, "--module", str(binary)):
            size = f"{binary.stat().st_size >> 20} MiB"
            figures["report of a large binary's sites"][size] = str(meters.typical(top("report")))


def run(figures: Figures, _: Path) -> None:
    job = launch("mpich", NOTHING, build("mpicc.mpich", "exchange.c"), "1", ranks=2)
    for what, command in [("/bin/true", ["/bin/true"]), ("a trivial job", job)]:
        for how, prefix in [("without", []), ("with run", top("run", "--"))]:
            cost = meters.typical(prefix + command, wall=True)
            figures[f"run: {what} (wall)"][how] = str(cost)


PARTS = {part.__name__: part for part in [ranks, recordings, timelines, symbols, run]}


def measure(*parts: str) -> None:
    """Prints the rows of these parts, or of all."""
    for part in parts or PARTS:
        figures: Figures = defaultdict(dict)
        with tempfile.TemporaryDirectory(dir=BUILT.name) as scratch:
            PARTS[part](figures, Path(scratch))
        for what, costs in figures.items():
            row(what, "", "", {f"{size}:": cost for size, cost in costs.items()})


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(f"the parts are {', '.join(PARTS)}")
    measure(*sys.argv[1:])
