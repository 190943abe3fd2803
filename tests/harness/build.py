"""Compiles test programs, once for each compiler, source text and set of flags."""

import hashlib
import os
import tempfile
from pathlib import Path

from .process import execute

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
CACHE = TARGET / "test-programs"
COMPILERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran", ".F90": "gfortran"}


def compile_program(source, *flags, compiler=None):
    """The program built from `source`, a name in tests/programs or an absolute path.

    With `-shared` among the flags it is a library. A flag that is a `Path` to a file, such as a
    header, a second source or a library, causes a rebuild when that file changes.
    """
    source = PROGRAMS / source
    command = [compiler or COMPILERS[source.suffix], "-g", "-O0", "-Wall", source, *flags]
    digest = hashlib.sha256(repr([str(word) for word in command]).encode())
    files = [word for word in command if isinstance(word, Path) and word.is_file()]
    for file in [*files, *sorted(source.parent.glob("*.h"))]:
        digest.update(file.read_bytes())
    name = f"lib{source.stem}.so" if "-shared" in flags else source.stem
    program = CACHE / digest.hexdigest()[:16] / name
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        # A directory of its own takes Fortran's module files, and hides a half-written program.
        with tempfile.TemporaryDirectory(dir=program.parent) as scratch:
            execute([*command, "-o", name], cwd=scratch)
            os.replace(Path(scratch, name), program)
    return program
