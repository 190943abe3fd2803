"""A job whose sections have names that would act in some format."""

from .build import ROOT

HOSTILE_NAMES = [
    "</script><script>document.title='run'</script>",
    "<img src=x onerror=\"document.title='run'\">",
    "<!--<script>",
    "=1+1",
    "@SUM(A1)",
    "'quoted'",
    'a,"b"\\n}{ &amp;',
    "two\nlines\tand a tab",
    "Größe 解",
]


def run_hostile_sections(mpi, spc):
    """Each of two ranks passes three times through each section."""
    include = ROOT / "spc-api" / "include"
    program = mpi.compile("named_sections.c", f"-I{include}", "-include", include / "spc.h")
    return spc.run(mpi.command(program, *HOSTILE_NAMES))
