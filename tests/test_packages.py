"""The release artifacts, used as their users would, away from the checkout."""

import json
import os
import platform
import re
import shutil
from pathlib import Path

import pytest

from harness import PROGRAMS, ROOT, TARGET, execute

OLDEST_GLIBC = (2, 28)
BUILD_SECONDS = 3600
MODULES = "source /usr/share/modules/init/bash"
PROJECT = """
cmake_minimum_required(VERSION 3.13)
project(heat C Fortran)
find_package(spc 0.1 REQUIRED)
add_executable(cmake_c heat.c)
target_link_libraries(cmake_c spc::spc)
add_executable(cmake_fortran heat.f90)
target_link_libraries(cmake_fortran spc::fortran)
add_library(cmake_pmlib pmlib.c)
target_link_libraries(cmake_pmlib spc::pmlib)
"""
# It leaves a report for each way to use spc. $@ launches ring.c.
USE = """
spc-top lib >lib
spc-top run -o ring -- "$@"
cc heat.c $(pkg-config --cflags --libs spc) -o pkgconfig_c
cc -c pmlib.c $(pkg-config --cflags spc-pmlib)
gfortran "$(pkg-config --variable=fortrandir spc)/spc.f90" heat.f90 -o pkgconfig_fortran
cmake -B build . && cmake --build build
for program in pkgconfig_* build/cmake_{c,fortran}; do
    spc-top run -o "heat-${program##*/}" -- "./$program"
done
spc-top run -o heat-python -- /usr/bin/python3 heat.py
for results in ring heat-*; do
    spc-top report "./$results" --format json -o "$results.json"
done
spc-top doctor "$1" >doctor
man spc-top-run >man
"""


@pytest.fixture(scope="module")
def artifacts(tmp_path_factory):
    command = [ROOT / "scripts/package", tmp_path_factory.mktemp("dist")]
    done = execute(command, timeout=BUILD_SECONDS, env={"SPC_TOP": None, "DEBEMAIL": None})
    return dict(zip(["deb", "tarball"], done.stdout.split()))


@pytest.fixture
def prefix(artifacts):
    """Not where it was built for."""
    execute(["tar", "-xf", artifacts["tarball"]])
    return next(Path.cwd().glob("spc-*"))


def use(mpi, prepare, library, under=()):
    for name in ["heat.c", "heat.f90", "heat.py"]:
        shutil.copy(ROOT / "examples/api" / name, ".")
    Path("pmlib.c").write_text("#include <pmlib_api_C.h>\n")
    Path("CMakeLists.txt").write_text(PROJECT)
    program = shutil.copy(mpi.compile("ring.c"), "./ring_program")
    launch = mpi.command(program, 10, 100)
    script = f"{prepare}\nset -e\n{USE}"
    execute([*under, "bash", "-c", script, "bash", *launch], timeout=600, env={"MANPATH": None})

    assert Path("lib").read_text() == f"{library}\n"
    ranks = json.loads(Path("ring.json").read_text())["ranks"]
    assert [rank["functions"]["MPI_Send"]["bytes_sent"] for rank in ranks] == [1000, 1000]
    heats = [json.loads(path.read_text())["ranks"][0] for path in Path().glob("heat-*.json")]
    assert [heat["sections"]["step"]["calls"] for heat in heats] == [10] * 5
    assert re.search("^ok +self-test", Path("doctor").read_text(), re.M)
    assert "--history-size" in Path("man").read_text()


def newest_glibc(*files):
    versions = re.findall(r"Name: GLIBC_(\S+)", execute(["readelf", "-V", *files]).stdout)
    return max(tuple(map(int, version.split("."))) for version in versions)


@pytest.mark.one_mpi
@pytest.mark.group("packages")
def test_the_prefix_works_through_a_link_to_its_modulefile(mpi, prefix):
    Path("modules/spc").mkdir(parents=True)
    (modulefile,) = (prefix / "share/modulefiles/spc").iterdir()
    Path("modules/spc", modulefile.name).symlink_to(modulefile)
    use(mpi, f"{MODULES}; module use $PWD/modules; module load spc", prefix / "lib/libspc.so")


@pytest.mark.one_mpi
@pytest.mark.privileged
@pytest.mark.group("packages")
def test_the_deb_installs_works_and_is_removed(mpi, artifacts):
    Path("layers").mkdir()
    # The machine's own files stay as they are, and the checkout is out of sight.
    prepare = f"""set -e
    mount -t tmpfs none layers
    for top in usr var etc; do
        layer=$PWD/layers/$top && mkdir $layer $layer.work
        mount -t overlay -o lowerdir=/$top,upperdir=$layer,workdir=$layer.work none /$top
    done
    mount -t tmpfs none '{ROOT}'
    dpkg --no-triggers -i {artifacts["deb"]}
    dpkg --verify spc >damaged
    systemd-analyze verify spc-exporter.service
    trap 'dpkg --no-triggers --purge spc && test ! -e /usr/lib/libspc.so && touch removed' EXIT
    """
    use(mpi, prepare, "/usr/lib/libspc.so", under=["unshare", "--mount"])
    assert Path("damaged").read_text() == ""
    assert Path("removed").exists()


@pytest.mark.group("packages")
def test_lintian_misses_only_a_maintainers_address(artifacts):
    output = execute(["lintian", "--allow-root", artifacts["deb"]], check=False).stdout
    tags = set(re.findall(r"^[EW]: spc: (\S+)", output, re.M))
    assert tags == {"malformed-contact", "syntax-error-in-debian-changelog"}, output


@pytest.mark.group("packages")
def test_both_packages_have_the_licences_of_what_is_linked(artifacts, prefix):
    execute(["dpkg-deb", "-x", artifacts["deb"], "deb"])
    for root in prefix, Path("deb/usr"):
        notices = (root / "share/doc/spc/THIRD-PARTY-NOTICES").read_text()
        crates = set(re.findall(r"^([\w-]+) \d\S+: ", notices, re.M))
        # One of spc-top's, one of the library's, one that another needs, and none of the tests'.
        assert crates >= {"ratatui", "strsim", "zstd-sys"} and "proptest" not in crates
        assert "For Zstandard software" in notices


@pytest.mark.group("packages")
def test_an_install_names_its_prefix_and_an_upgrade_spares_running_jobs(spc):
    prefix = Path("apps/spc").absolute()
    install = [ROOT / "scripts/install", "apps/spc"]
    execute(install, env={"SPC_TOP": spc.binary})
    with open(prefix / "lib/libspc.so", "rb") as in_use:
        execute(install, env={"SPC_TOP": spc.binary})
        assert os.fstat(in_use.fileno()).st_nlink == 0
    unit = prefix / "lib/systemd/system/spc-exporter.service"
    assert f"ExecStart={prefix}/bin/spc-top serve" in unit.read_text()
    execute(["promtool", "check", "rules", prefix / "share/spc/spc.rules.yml"])
    assert "a space" in execute([install[0], "my apps"], check=False).stderr


@pytest.mark.group("packages")
def test_shells_complete_the_public_commands(prefix):
    script = f"""source {prefix}/share/bash-completion/completions/spc-top
    COMP_WORDS=(spc-top '') COMP_CWORD=1
    $(complete -p spc-top | grep -o '_spc\\S*') spc-top '' spc-top
    echo "${{COMPREPLY[@]}}" """
    offered = set(execute(["bash", "-c", script]).stdout.split())
    assert {"run", "why", "doctor"} <= offered
    assert not {"agent", "probe", "manuals"} & offered
    execute(["zsh", "-n", prefix / "share/zsh/site-functions/_spc-top"])


def oldest_loader(tools):
    """The command that runs a program on the glibc that release builds are linked against."""
    libraries = tools / f"{tools.name}-conda-linux-gnu/sysroot/lib64"
    return [libraries / "ld-2.28.so", "--library-path", f"{libraries}:{tools}/gcc/lib"]


def count_with_the_oldest_glibc(tools, library, reader, emulator=()):
    assert newest_glibc(library) <= OLDEST_GLIBC
    cc = tools / "cc"
    execute([cc, "-shared", "-fPIC", PROGRAMS / "vast_mpi.c", "-o", "libvast.so"])
    # This loader has no --preload, and LD_PRELOAD would reach the emulator.
    linked = ["-Wl,--no-as-needed", library, Path("libvast.so").absolute()]
    execute([cc, "-g", PROGRAMS / "vast_user.c", *linked, "-o", "vast"])
    rank = [*emulator, *oldest_loader(tools), "./vast"]
    assert execute(rank, env={"SPC_OUTPUT": "results"}).stderr == ""
    report = execute([*reader, "report", "./results", "--format", "json"]).stdout
    (rank,) = json.loads(report)["ranks"]
    sends = rank["functions"]["MPI_Send"]
    assert (sends["calls"], sends["bytes_sent"]) == (200_000, 1_600_000)
    assert 0 < sends["seconds"] < rank["elapsed_seconds"]
    assert [site["calls"] for site in rank["sites"] if site["function"] == "MPI_Send"] == [200_000]


@pytest.mark.group("packages")
def test_the_artifacts_run_on_the_oldest_glibc(artifacts, prefix):
    top, library = prefix / "bin/spc-top", prefix / "lib/libspc.so"
    tools = TARGET / "release-tools" / platform.machine()
    assert newest_glibc(top) <= OLDEST_GLIBC
    count_with_the_oldest_glibc(tools, library, [*oldest_loader(tools), top])
    assert "libc6 (>= 2.28)" in execute(["dpkg-deb", "-f", artifacts["deb"], "Depends"]).stdout
    dynamic = execute(["readelf", "-d", library, top]).stdout
    assert not re.search("RPATH|RUNPATH", dynamic)


@pytest.mark.one_mpi
@pytest.mark.group("packages")
def test_the_released_library_links_no_unwinder_and_lets_exceptions_pass(mpi, spc, prefix):
    library = prefix / "lib/libspc.so"
    assert "libgcc_s" not in execute(["readelf", "-d", library]).stdout
    Path("go").touch()
    command = mpi.command("escapes.cpp", "throw", ranks=1)
    (rank,) = spc.run(command, env={"SPC_LIBRARY": library}).ranks
    assert rank["functions"]["MPI_Send"]["calls"] == 3


@pytest.mark.group("aarch64")
def test_aarch64_type_checks_and_its_library_counts_under_emulation(spc):
    target = TARGET / "cross"
    library = target / "aarch64-unknown-linux-gnu/release/libspc.so"
    env = {
        "CARGO_TARGET_DIR": target,
        "CARGO_PROFILE_RELEASE_OPT_LEVEL": 0,
        "CARGO_PROFILE_RELEASE_LTO": "off",
        "SPC_PREBUILT_LIBRARY": library,
    }
    for cargo in [["build", "-p", "spc-runtime"], ["check", "-p", "spc-top"]]:
        command = [ROOT / "scripts/build-release", "aarch64", *cargo]
        execute(command, env=env, timeout=BUILD_SECONDS)
    tools = target / "release-tools/aarch64"
    count_with_the_oldest_glibc(tools, library, [spc.binary], ["qemu-aarch64"])

    # QEMU runs no program with pages of 64 KiB, but the segment must have such pages to itself.
    table = execute(["aarch64-linux-gnu-nm", "-n", "--defined-only", library]).stdout
    rows = [line.split() for line in table.splitlines()]
    zeroed = {name: int(address, 16) for address, kind, name in rows if kind in "bB"}
    start = zeroed["spc_segment"]
    following = min(address for address in zeroed.values() if address > start)
    assert (start % 65536, following % 65536) == (0, 0)
