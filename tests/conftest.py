"""The fixtures `mpi` and `spc`, and the flags and markers that select tests."""

import contextlib
import ctypes
import functools
import os
import tempfile
from pathlib import Path

import psutil
import pytest

from harness import TARGET, Mpi, Spc, execute
from harness.mpi import DEBIAN, FEATURES
from harness.process import kill_tree

PR_SET_CHILD_SUBREAPER = 36
# Settings of the user's that would change what the tests see.
FOREIGN_SETTINGS = ("SPC_", "SELFIE_", "OMPI_MCA_mpi_spc_", "SLURM_", "PBS_", "LD_PRELOAD")
FOREIGN_SETTINGS += ("PMLIB_", "BYPASS_PMLIB", "HWPC_CHOOSER")


def pytest_addoption(parser):
    parser.addoption(
        "--mpi",
        action="append",
        metavar="MPI",
        help="openmpi, mpich, PREFIX, or PREFIX:abi for the standard ABI; may be repeated "
        "(default: Debian's two)",
    )
    parser.addoption(
        "--group",
        action="append",
        default=[],
        metavar="NAME",
        help="also run this group of slow tests, or `all`; may be repeated",
    )


def pytest_configure(config):
    config.mpis = [Mpi(spec) for spec in config.getoption("mpi") or DEBIAN]
    # Orphans become our children, so that a rank that outlives its launcher can be ended.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def pytest_generate_tests(metafunc):
    if "mpi" in metafunc.fixturenames:
        mpis = metafunc.config.mpis
        metafunc.parametrize("mpi", mpis, ids=[mpi.name for mpi in mpis], indirect=True)


@functools.cache
def is_privileged():
    return os.geteuid() == 0 and execute(["unshare", "--mount", "true"], False).returncode == 0


def is_selected(item, config):
    groups = {mark.args[0] for mark in item.iter_markers("group")}
    asked = set(config.getoption("group"))
    if "all" not in asked and not groups <= asked:
        return False
    if item.get_closest_marker("privileged") and not is_privileged():
        return False
    needs = {feature for mark in item.iter_markers("needs") for feature in mark.args}
    if unknown := needs - FEATURES.keys():
        raise pytest.UsageError(f"{item.nodeid} needs unknown features: {unknown}")
    if "mpi" not in item.fixturenames:
        return True
    fitting = [mpi for mpi in config.mpis if not needs or needs <= mpi.features]
    return (
        item.callspec.params["mpi"] in fitting[: 1 if item.get_closest_marker("one_mpi") else None]
    )


def pytest_collection_modifyitems(config, items):
    selected, deselected = [], []
    for item in items:
        (selected if is_selected(item, config) else deselected).append(item)
    config.hook.pytest_deselected(items=deselected)
    items[:] = selected


@pytest.fixture(autouse=True)
def spc(monkeypatch, tmp_path):
    """Gives every test its own live and working directories, and ends what it leaves running."""
    for name in [name for name in os.environ if name.startswith(FOREIGN_SETTINGS)]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(TARGET / "test-cache"))
    earlier = set(psutil.Process().children())
    with tempfile.TemporaryDirectory(prefix="spc-test-", dir="/dev/shm") as memory:
        live = Path(memory, "live")
        live.mkdir()
        monkeypatch.setenv("SPC_DIR", str(live))
        # A killed launcher leaves its session directory and shared segments in these.
        monkeypatch.setenv("TMPDIR", memory)
        monkeypatch.setenv("OMPI_MCA_btl_vader_backing_directory", memory)
        yield Spc(live, tmp_path)
        while left := set(psutil.Process().children()) - earlier:
            for child in left:
                kill_tree(child.pid)
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(child.pid, 0)


@pytest.fixture
def mpi(request, spc, monkeypatch):
    for name, value in request.param.env.items():
        monkeypatch.setenv(name, value)
    return request.param
