"""What the end-to-end tests share. docs/testing.md explains its use."""

from .books import assert_agrees_with_books, totals, traffic
from .build import PROGRAMS, ROOT, TARGET, compile_program
from .mpi import Mpi
from .process import Background, execute, is_alive, wait_for
from .spc import Run, Spc, calls

__all__ = [
    "PROGRAMS",
    "ROOT",
    "TARGET",
    "Background",
    "Mpi",
    "Run",
    "Spc",
    "assert_agrees_with_books",
    "calls",
    "compile_program",
    "execute",
    "is_alive",
    "totals",
    "traffic",
    "wait_for",
]
