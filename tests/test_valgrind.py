"""The C test programs under Memcheck. MPI's own errors are many, and not ours."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.group("valgrind")


def is_ours(error):
    """Whether libspc.so has the innermost frame that does more than pass a call on."""
    stack = error.find("stack")
    if error.findtext("kind") == "SyscallParam":
        # The hook of that name hands on its caller's buffer.
        stack = [frame for frame in stack if frame.findtext("fn") != stack[0].findtext("fn")]
    objects = [Path(frame.findtext("obj", "")).name for frame in stack]
    callers = [name for name in objects if not name.startswith(("vgpreload", "libc.so"))]
    return callers[:1] == ["libspc.so"]


@pytest.mark.parametrize(
    ("program", "arguments", "ranks"),
    [
        ("every_p2p.c", [], 2),
        # MPICH 4.0's MPI_Neighbor_alltoallw reads past a block of its own, and then hangs.
        pytest.param("every_collective.c", [], 3, marks=pytest.mark.needs("openmpi")),
        ("every_constructor.c", [], 2),
        ("every_one_sided.c", [], 2),
        ("every_file.c", [], 2),
        ("random.c", [1, 100], 2),
        ("threads.c", [3, 4, 20], 2),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_memcheck_finds_no_error_in_the_library(mpi, spc, program, arguments, ranks):
    memcheck = ["--xml=yes", "--xml-file=memcheck.%p", "--show-leak-kinds=none", "--error-limit=no"]
    memcheck += ["--child-silent-after-fork=yes", "--fair-sched=yes", "--read-inline-info=no"]
    command = mpi.command("valgrind", *memcheck, mpi.compile(program), *arguments, ranks=ranks)
    run = spc.run(command, env={"SPC_TRACE": 1}, timeout=600)
    assert [rank["state"] for rank in run.ranks] == ["finished"] * ranks
    logs = [ElementTree.parse(path) for path in Path().glob("memcheck.*")]
    assert len(logs) == ranks
    ours = [error for log in logs for error in log.iter("error") if is_ours(error)]
    assert not ours, ElementTree.tostring(ours[0], "unicode")
