"""The runtime is built without mpi.h, so its signatures and constants are held against it here."""

import re
from pathlib import Path

from harness import PROGRAMS, ROOT, execute

SOURCE = ROOT / "spc-runtime/src"
HANDLES = ["Comm", "Datatype", "Errhandler", "Group", "Info", "Op", "Request", "Session", "Win"]

# The C types that each of the table's types stands for: in the plain form, and in the `_c` form.
C_TYPES = {
    "Int": ["int"] * 2,
    "Long": ["MPI_(Aint|Offset|Count)"] * 2,
    "Count": ["int", "MPI_(Count|Aint)"],
    "Counts": [r"int\*", r"MPI_(Count|Aint)\*"],
    "Ints": [r"int\*"] * 2,
    "Handles": [rf"MPI_({'|'.join(HANDLES)}|Message)\*"] * 2,
    "File": ["MPI_File"] * 2,
    "FilePtr": [r"MPI_File\*"] * 2,
    "Status": [r"MPI_Status\*"] * 2,
    "Ptr": [r"(void|char|MPI_Aint|MPI_Offset|MPI_Grequest_\w+)\(?\*+\)?|int\*"] * 2,
    **{handle: [f"MPI_{handle}"] * 2 for handle in HANDLES},
}


def table_rows():
    """The name, further forms and parameter types of each row."""
    text = "".join(path.read_text() for path in (SOURCE / "hooks/mpi/table").glob("*.rs"))
    rows = re.findall(r"^\s*(?:hot|warm|cold) (\w+)([\w +]*)\(([^)]*)\)\s*=>", text, re.MULTILINE)
    assert len(rows) == len(re.findall(r"^\s*(?:hot|warm|cold) ", text, re.MULTILINE)) > 200
    return [(name, forms, re.findall(r": (\w+)", types)) for name, forms, types in rows]


def prototypes(mpi):
    """The parameter types of each function that the headers declare, as the compiler sees them."""
    headers = ["mpi.h", "mpi-ext.h"] if "openmpi" in mpi.features else ["mpi.h"]
    Path("all.c").write_text("".join(f"#include <{header}>\n" for header in headers))
    execute([mpi.compiler(".c"), "-c", "all.c", "-aux-info", "all.txt"])
    declared = re.findall(r"extern int (MPIX?_\w+) \((.*)\);", Path("all.txt").read_text())
    return {
        name: [re.sub("const| ", "", kind) for kind in types.split(",") if kind != "void"]
        for name, types in declared
    }


def test_each_row_has_the_signature_of_the_header(mpi):
    declared, checked = prototypes(mpi), 0
    for name, forms, types in table_rows():
        assert "large" in forms or f"MPI_{name}_c" not in declared, f"no large form of {name}"
        if name == "Pcontrol":
            assert (declared["MPI_Pcontrol"], types[0]) == (["int", "..."], "Int")
            continue
        symbols = [f"MPI_{name}", f"MPI_{name}_c", *[f"MPIX_{name}"] * ("extension" in forms)]
        for symbol in filter(declared.__contains__, symbols):
            patterns = [C_TYPES[kind][symbol.endswith("_c")] for kind in types]
            assert len(patterns) == len(declared[symbol]), symbol
            assert all(map(re.fullmatch, patterns, declared[symbol])), (symbol, declared[symbol])
            checked += 1
    assert checked > 200


def test_each_row_is_called_by_some_test_program(mpi):
    programs = [*PROGRAMS.glob("every_*.c"), "lifecycle.c", "threads.c", "random.c"]
    programs += ["spawn.c", "ports.c"] + ["sessions.c"] * ("sessions" in mpi.features)
    symbols = execute(["nm", "--undefined-only", *map(mpi.compile, programs)]).stdout
    called = set(re.findall(r"U MPIX?_(\w+)", symbols))
    declared = prototypes(mpi)
    rows = {name for name, _, _ in table_rows() if f"MPI_{name}" in declared}
    # MPI_Comm_join needs two separate launches that their MPI can connect.
    assert rows - called == {"Comm_join"}


def test_each_constant_has_the_value_of_the_header(mpi):
    family = "OPEN_MPI" if "openmpi" in mpi.features else "MPICH"
    family = family if "native_abi" in mpi.features else "STANDARD"
    text = (SOURCE / "mpi/abi.rs").read_text()
    body = re.search(rf"const {family}: Abi = Abi {{(.*?)}};", text, re.DOTALL)[1]
    shared = (SOURCE.parents[1] / "spc-layout/src/family.rs").read_text()
    body = re.sub(
        r"family::(\w+)\.(\w+)",
        lambda use: re.search(rf"const {use[1]}: .*\b{use[2]}: (\w+)", shared)[1],
        body,
    )
    ours = dict(re.findall(r"^\s*(\w+): (.*),$", body, re.MULTILINE))
    ours |= {name.lower(): value for name, value in re.findall(r"const (\w+): i32 = (.*);", text)}
    # The library is asked for the status's count, and Open MPI for its handles.
    del ours["family"], ours["status_count"]
    ours = {name: value for name, value in ours.items() if value != "Handle(0)"}
    levels = ["single", "funneled", "serialized", "multiple"]
    for level, value in zip(levels, ours.pop("thread_levels").strip("[]").split(", ")):
        ours[f"thread_{level}"] = value

    expressions = {
        "handle_mask": "~0UL >> (64 - 8 * sizeof(MPI_Request))",
        "status_size": "sizeof(MPI_Status)",
        "status_source": "offsetof(MPI_Status, MPI_SOURCE)",
        "status_error": "offsetof(MPI_Status, MPI_ERROR)",
    }
    lines = ["#include <mpi.h>", "#include <stddef.h>", "#include <stdio.h>", "int main(void) {"]
    for name in ours:
        lines.append(f'printf("%ld\\n", (long)({expressions.get(name, f"MPI_{name.upper()}")}));')
    Path("constants.c").write_text("\n".join([*lines, "}"]))
    execute([mpi.compiler(".c"), "constants.c", "-o", "constants"])
    theirs = dict(zip(ours, map(int, execute(["./constants"]).stdout.split())))

    def number(literal):
        return int(re.sub(r"\w+\((.*)\)", r"\1", literal).replace("usize::MAX", "-1"), 0)

    assert {name: number(literal) for name, literal in ours.items()} == theirs
