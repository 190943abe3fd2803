"""`spc-top doctor` on set-ups that work, and on ones that are broken in a known way."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import compile_program, execute, is_alive, wait_for

CHECKS = ["library", "directory", "clock", "perf", "mpi", "self-test"]
# For tests of the node alone.
NO_MPI = "/no/mpiexec"


def doctor(spc, *arguments, under=(), env=None):
    """Each check's finding as one line, which starts with its grade."""
    done = execute([*under, spc.binary, "doctor", *arguments], check=False, env=env)
    found = re.findall(r"^(\w+) +(\S+) +(.*(?:\n .*)*)", done.stdout, re.M)
    findings = {check: " ".join([grade, *text.split()]) for grade, check, text in found}
    assert list(findings) == CHECKS, done
    assert all("Fix: " in text for grade, _, text in found if grade in ("warn", "FAIL")), done
    assert done.returncode == any(grade == "FAIL" for grade, _, _ in found), done
    return findings


def script(name, text):
    path = Path(name).absolute()
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def mounted(*mount):
    return ["unshare", "--mount", "sh", "-c", f'mount {" ".join(mount)} && "$@"', "sh"]


@pytest.mark.needs("native_abi")
def test_a_sound_set_up_passes_without_a_compiler_and_nothing_is_left(mpi, spc):
    library = mpi.library.resolve()
    for compiler in ["cc", "gcc", "mpicc"]:
        script(f"bin/{compiler}", "touch compiled; exit 1")
    Path("bin/mpiexec").symlink_to(mpi.launcher)
    # Hydra looks for it beside the name that it was started by.
    Path("bin/hydra_pmi_proxy").symlink_to(Path(mpi.launcher).with_name("hydra_pmi_proxy"))
    found = doctor(spc, env={"PATH": f"{Path('bin').absolute()}:{os.environ['PATH']}"})
    assert found["library"] == f"ok {spc.library}"
    assert found["directory"].startswith(f"ok {spc.dir} has room for")
    assert Path(re.fullmatch(r"ok .* in (\S+), launched by .*", found["mpi"])[1]).samefile(library)
    assert found["self-test"].startswith("ok 2 ranks")
    assert spc.files() == []
    assert os.listdir() == ["bin"]


def test_the_launcher_and_the_library_can_be_named(mpi, spc):
    found = doctor(spc, "--libmpi", mpi.library, "--", "env", "A=1", mpi.launcher)
    assert found["self-test"].startswith("ok")


@pytest.mark.one_mpi
def test_a_launcher_that_starts_separate_worlds_is_found_out(mpi, spc):
    launcher = script("alone", 'test "$1" = -n && shift 2 && "$@"')
    found = doctor(spc, "--libmpi", mpi.library, launcher)
    assert re.match("FAIL .*but 1.*do not belong together", found["self-test"])


@pytest.mark.one_mpi
def test_a_launcher_that_fails_is_quoted(mpi, spc):
    launcher = script("refuses", r"printf 'no \033[2Jpartition\n' >&2; exit 3")
    found = doctor(spc, "--libmpi", mpi.library, launcher)
    assert found["self-test"].startswith(r"FAIL the launch ended with exit status: 3 | no \u{1b}")


@pytest.mark.one_mpi
def test_a_launcher_that_hangs_is_ended(mpi, spc):
    launcher = script("hangs", "echo $$ >pid; exec sleep 600")
    found = doctor(spc, "--libmpi", mpi.library, "--timeout", "5s", launcher)
    assert found["self-test"].startswith("FAIL the launch did not end within 5s")
    wait_for(lambda: not is_alive(int(Path("pid").read_text())))


@pytest.mark.one_mpi
def test_ranks_that_count_nothing_fail_the_self_test(mpi, spc):
    launch = ["--libmpi", mpi.library, "--", "env"]
    found = doctor(spc, *launch, "-u", "LD_PRELOAD", mpi.launcher)
    assert found["self-test"].startswith("FAIL the ranks ran, but nothing was counted")
    found = doctor(spc, *launch, mpi.launcher, env={"SPC_LEVEL": "off"})
    assert re.match("FAIL .*Fix: unset SPC_LEVEL", found["self-test"])


@pytest.mark.one_mpi
def test_a_mistaken_setting_is_a_warning(mpi, spc):
    found = doctor(spc, "--libmpi", mpi.library, mpi.launcher, env={"SPC_LEVEL": "profil"})
    assert re.match("warn .*SPC_LEVEL", found["self-test"])


@pytest.mark.one_mpi
def test_a_missing_temporary_directory_is_blamed_on_nothing_else(mpi, spc):
    found = doctor(spc, "--libmpi", mpi.library, mpi.launcher, env={"TMPDIR": "/no/tmp"})
    assert found["library"].startswith("ok") and found["mpi"].startswith("ok")
    assert re.match("FAIL .*Fix: set TMPDIR", found["self-test"])


def test_without_a_launcher_there_is_no_self_test(spc):
    found = doctor(spc, env={"PATH": "/no/bin"})
    assert found["mpi"].startswith("FAIL there is no mpiexec or mpirun")
    assert found["self-test"].startswith("skip")


def test_a_library_that_is_no_known_mpi_is_refused(spc):
    Path("odd.c").write_text(
        "int MPI_Get_library_version(char *to, int *n) { __builtin_strcpy(to, NAME); return 0; }"
    )
    odd = Path("odd.c").absolute()
    for library, cause in [
        ("/no/libmpi.so", "No such file"),
        ("libm.so.6", "it has no MPI_Get_library_version"),
        (compile_program(odd, "-shared", '-DNAME="Odd MPI 1"'), 'does not know "Odd MPI 1"'),
        (compile_program(odd, "-shared", "-DNAME=(__builtin_trap(),to+1)"), "ended with signal"),
    ]:
        assert re.match(f"FAIL .*{cause}", doctor(spc, "--libmpi", library, "true")["mpi"])


def test_a_library_that_cannot_be_preloaded_fails(spc):
    Path("text.so").write_text("not a library")
    shutil.copy(spc.library, "with space.so")
    for library, cause in [
        ("missing.so", "not a file"),
        ("text.so", "cannot be preloaded"),
        ("with space.so", "a space or a colon"),
        (compile_program("no_perf.c", "-shared", "-fPIC"), "not spc's library"),
    ]:
        found = doctor(spc, NO_MPI, env={"SPC_LIBRARY": library})
        assert re.match(f"FAIL .*{cause}.*Fix: set SPC_LIBRARY", found["library"])


def test_another_copy_in_ld_preload_is_a_warning(spc):
    copy = Path(shutil.copy(spc.library, "libspc.so")).absolute()
    found = doctor(spc, NO_MPI, env={"LD_PRELOAD": copy})
    assert found["library"].startswith(f"warn jobs get {copy}")


def test_a_directory_that_is_missing_or_open_to_all_is_named(spc):
    found = doctor(spc, NO_MPI, env={"SPC_DIR": "/no/shm"})
    assert re.match("FAIL .*/no/shm: No such file.*Fix: set SPC_DIR", found["directory"])
    spc.dir.chmod(0o777)
    assert re.match(r"warn .*chmod \+t", doctor(spc, NO_MPI)["directory"])


@pytest.mark.privileged
@pytest.mark.parametrize(
    ("options", "finding"),
    [
        ("-t tmpfs -o size=16k", "FAIL .*No space left"),
        ("-t tmpfs -o ro", "FAIL .*Read-only"),
        ("-t tmpfs -o size=0", "ok .*no limit"),
    ],
)
def test_the_directory_is_tried_as_a_rank_would(spc, options, finding):
    found = doctor(spc, NO_MPI, under=mounted(options, "none", str(spc.dir)))
    assert re.match(finding, found["directory"])


@pytest.mark.privileged
def test_a_clock_that_the_kernel_does_not_list_is_a_warning(spc):
    found = doctor(spc, NO_MPI, under=mounted("-t tmpfs none /sys/devices/system/clocksource"))
    assert re.match("warn .*clock_gettime", found["clock"])


def test_denied_events_are_a_warning(spc):
    found = doctor(spc, NO_MPI, under=[compile_program("no_perf.c")])
    assert re.match("warn SPC_EVENTS can count nothing: EPERM.*seccomp", found["perf"])
