"""Times what each level, and each other tool, adds to MPI calls."""

import sys

from harness import NOTHING, ROOT, RUNS, Tool, build, launch, library, medians, ns, row, spc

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


def in_c(mpi: str, peers: list[Tool]) -> None:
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


def in_other_languages(mpi: str) -> None:
    _, floor = medians(launch(mpi, NOTHING, build(f"mpicc.{mpi}", "calls.c"), "clocks"))["clocks"]
    programs = {"Fortran": [build(f"mpif90.{mpi}", "calls.f90")]}
    if mpi == "openmpi":
        programs["Python"] = [sys.executable, str(ROOT / "benches/calls_program.py")]
    for language, program in programs.items():
        plain, counted, profiled = (
            medians(launch(mpi, tool, *program)) for tool in [NOTHING, spc("counts"), spc()]
        )
        for name, [without] in plain.items():
            costs = {"counts": counted[name][0], "profile": profiled[name][0]}
            added = {level: ns(cost - without, floor) for level, cost in costs.items()}
            row(f"{language}: {name.replace('_', ' ')}", mpi, f"{without:.1f} ns", added)
