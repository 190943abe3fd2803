"""An installed MPI: its compilers, its launcher and what it can do."""

import os
import re
import shutil
from functools import cached_property
from pathlib import Path

import pytest

from .build import COMPILERS, compile_program
from .process import execute

DEBIAN = ["openmpi", "mpich"]
WRAPPERS = {".c": "mpicc", ".cpp": "mpicxx", ".f90": "mpif90", ".F90": "mpif90"}

# What `@pytest.mark.needs` can ask for.
FEATURES = {
    "openmpi": "Open MPI",
    "mpich": "MPICH or a derivative, with either ABI",
    "debian": "Debian's build, which Debian's applications and mpi4py can run on",
    "mpi4": "all of MPI 4, with its large counts",
    "sessions": "`MPI_Session_init`, which Open MPI 5 has too",
    "spawn": "`MPI_Comm_spawn`, which the MPICH family lacks on UCX and on shared memory",
    "fortran": "`mpif.h`",
    "fortran_modules": "`use mpi` and `use mpi_f08`, made for this machine's gfortran",
    "enable_spc": "an Open MPI that was configured with `--enable-spc`",
    "rendezvous": "large sends that wait for good; Intel MPI at times buffers one after a second",
    "native_abi": "the library's own ABI, not the standard one",
}

# More ranks than cores, as root or not, and no traffic that leaves this machine.
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "UCX_TLS": "self,sm",
    "FI_TCP_IFACE": "lo",
    "FI_SOCKETS_IFACE": "lo",
    "HYDRA_IFACE": "lo",
    "I_MPI_FABRICS": "shm",
    "I_MPI_HYDRA_IFACE": "lo",
    "I_MPI_PIN": "0",
}

# A wrapper otherwise calls the compiler that built it, which may not be installed.
for family in ["OMPI", "MPICH", "I_MPI"]:
    for language, suffix in [("CC", ".c"), ("CXX", ".cpp"), ("FC", ".f90"), ("F90", ".f90")]:
        SETTINGS[f"{family}_{language}"] = COMPILERS[suffix]


class Mpi:
    """`openmpi` or `mpich` for Debian's, else `PREFIX`, or `PREFIX:abi` for the standard ABI."""

    def __init__(self, spec):
        self.env = dict(SETTINGS)
        self._standard_abi = spec.endswith(":abi")
        if spec in DEBIAN:
            self.name = spec
            self._tool = lambda name: f"/usr/bin/{name}.{spec}"
        else:
            prefix = Path(spec.removesuffix(":abi")).absolute()
            self.name = prefix.name + ("-abi" if self._standard_abi else "")
            self._tool = lambda name: str(prefix / "bin" / name)
            self.env["I_MPI_ROOT"] = str(prefix)
            self.env["PATH"] = f"{os.environ['PATH']}:{prefix / 'bin'}"
            self.env["LD_LIBRARY_PATH"] = str(prefix / "lib")
        self.launcher = self._tool("mpiexec")
        for tool in [self.launcher, self.compiler(".c")]:
            if not shutil.which(tool):
                raise pytest.UsageError(f"the MPI {spec} has no {tool}")

    def compiler(self, suffix):
        return self._tool(WRAPPERS[suffix] + ("_abi" if self._standard_abi else ""))

    def _accepts(self, suffix, text):
        language = {".c": ["-xc"], ".f90": ["-xf95", "-ffree-form"]}[suffix]
        command = [self.compiler(suffix), *language, "-fsyntax-only", "-c", "/dev/stdin"]
        installed = shutil.which(command[0])
        return installed and execute(command, False, input=text, env=self.env).returncode == 0

    def _configuration(self):
        return execute([self._tool("ompi_info"), "--config"], env=self.env).stdout

    @cached_property
    def features(self):
        def defines(condition):
            return self._accepts(".c", f"#include <mpi.h>\n#if !({condition})\n#error\n#endif\n")

        openmpi = defines("defined(OPEN_MPI)")
        debian = self.name in DEBIAN and self.launcher.startswith("/usr/bin/")
        found = {
            "openmpi": openmpi,
            "mpich": not openmpi,
            "debian": debian,
            "mpi4": defines("MPI_VERSION >= 4"),
            "sessions": defines("MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5"),
            "spawn": openmpi,
            # Debian's builds are declared to have Fortran, so that a broken one fails its tests.
            "fortran": debian or self._accepts(".f90", "include 'mpif.h'\nend\n"),
            "fortran_modules": debian or self._accepts(".f90", "use mpi_f08\nend\n"),
            "enable_spc": openmpi and not debian and "--enable-spc" in self._configuration(),
            "rendezvous": not defines("defined(I_MPI_VERSION)"),
            "native_abi": not self._standard_abi,
        }
        return {feature for feature in FEATURES if found[feature]}

    @cached_property
    def library(self):
        """The shared library that C programs load."""
        libraries = execute(["ldd", self.compile("ring.c")]).stdout
        return Path(re.search(r"\blibmpi(ch|_abi)?\.so\S* => (\S+)", libraries)[2])

    def compile(self, source, *flags):
        """As `compile_program`, with this MPI's compiler for the source's language."""
        return compile_program(source, *flags, compiler=self.compiler(Path(source).suffix))

    def command(self, program, *arguments, ranks=2, options=()):
        """The command that launches `program`, which is compiled first if it is a source file."""
        if Path(program).suffix in WRAPPERS:
            program = self.compile(program)
        return [self.launcher, *options, "-n", str(ranks), str(program), *map(str, arguments)]
