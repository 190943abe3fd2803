"""Measures what spc costs. F is the time of two reads of the cycle counter in the same run."""

import argparse
from pathlib import Path

import api
import applications
import calls
import commands
import process

from harness import Tool

MPIS = ["openmpi", "mpich"]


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
            calls.in_c(mpi, peers)
        if "languages" in wanted:
            calls.in_other_languages(mpi)
        if "footprint" in wanted:
            process.footprint(mpi, peers)
    if "process" in wanted:
        process.any_process()
    if "api" in wanted:
        api.interfaces(arguments.mpi or MPIS)
    if "applications" in wanted:
        applications.measure()
    if "commands" in wanted:
        commands.measure()


if __name__ == "__main__":
    main()
