"""Measures what the library adds to a process: its start, its memory and its I/O."""

from harness import NOTHING, ROOT, Tool, build, figures, launch, library, medians, ns, row, spc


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
