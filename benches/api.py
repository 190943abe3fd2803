"""Times the application's interfaces through each language, with and without the library."""

import sys

from harness import NOTHING, ROOT, TOP, build, figures, launch, ns, output, row, spc

API = ROOT / "spc-api"
INCLUDE = f"-I{API}/include"

# A section is a start and a stop. The names are about as many as get rows of their own.
PATTERNS = {
    "section": "section",
    "by_name": "section by name",
    "many_sections": "250 sections by name",
    "deep_half": "sections 1,000 deep",
    "pmlib": "PMlib section",
    "many_pmlib": "250 PMlib sections",
    "counter": "counter",
    "many_counters": "1,000 counters",
    "histogram": "histogram",
    "new_counter": "making each of 1,000 counters",
    "known_counter": "finding one of them again",
    "pvar": "reading a pvar",
    "many_pvars": "reading 1,000 pvars",
    "watermark_pvar": "a watermark among them",
}


def rust_program() -> str:
    manifest = f"--manifest-path={API}/Cargo.toml"
    target = f"--target-dir={TOP.parents[1]}"
    output(["cargo", "build", "--locked", "--release", "--example=api", manifest, target])
    return str(TOP.parent / "examples" / "api")


def fortran_program() -> str:
    """The modules are units of their own, as in an application, and have to be compiled first."""
    modules = [str(API / "fortran" / name) for name in ["spc.f90", "pmlib.f90"]]
    return build("gfortran", modules[0], modules[1], str(ROOT / "benches/api.f90"))


def interfaces(mpis: list[str]) -> None:
    """Prints rows of the benchmarks' table."""
    python = [f"PYTHONPATH={API}/python", sys.executable, "-B", f"{ROOT}/benches/api_program.py"]
    programs = {
        "C": [build("cc", "api.c", INCLUDE)],
        "C++": [build("c++", "api.cpp", INCLUDE)],
        "Fortran": [fortran_program()],
        "Python": python,
        "Rust": [rust_program()],
    }
    results = {
        language: [figures([*tool.prefix(), *program]) for tool in [NOTHING, spc()]]
        for language, program in programs.items()
    }
    [floor] = results["C"][0]["clocks"]

    def cost(added: float) -> dict[str, str]:
        return {"profile": ns(added, floor)}

    for language, (plain, preloaded) in results.items():
        for name in filter(plain.__contains__, PATTERNS):
            calls = 2 if name == "deep_half" else 1
            without, added = calls * plain[name][0], calls * (preloaded[name][0] - plain[name][0])
            row(f"{language}: {PATTERNS[name]}", "", f"{without:.1f} ns", cost(added))
    for mpi in mpis:
        program = build(f"mpicc.{mpi}", "api_pvars.c", INCLUDE)
        for name, [added] in figures(launch(mpi, spc(), program)).items():
            row(f"MPI_T: {PATTERNS[name]}", mpi, "", cost(added))


if __name__ == "__main__":
    interfaces(["openmpi", "mpich"])
