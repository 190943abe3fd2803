"""Coverage-guided fuzzing with libFuzzer, starting from the files of real jobs.

What it learns stays in target/fuzz, so each run goes on from the last. So does an input that fails.
"""

import os
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness import ROOT, TARGET, execute, is_alive, wait_for
from harness.damage import (
    CONFIGURATION,
    HOST_FILE,
    REQUESTS,
    data_name_in,
    unpack_final_records,
    unpack_recording,
)

pytestmark = [pytest.mark.group("fuzz"), pytest.mark.one_mpi]

SECONDS = int(os.environ.get("FUZZ_SECONDS", 30))
SEPARATOR = b"\xfe-next-\xfe"
FORMATS = ["json", "csv", "html", "prometheus"]
READERS = ["ls {}", "why {}", "get SPC_MPI_TIME {}", "report --all {}", "diff {0} {0}"]
READERS += [f"report {{}} --format {name} -o /dev/null" for name in FORMATS]
READERS += ["report {} --format hdf5 -o report.h5"]


@pytest.fixture(scope="module")
def fuzzer():
    env = {
        "RUSTC_WORKSPACE_WRAPPER": ROOT / "tests/harness/instrument",
        "SPC_PREBUILT_LIBRARY": os.devnull,
        "CARGO_TARGET_DIR": TARGET / "fuzz",
        "CARGO_BUILD_BUILD_DIR": TARGET,
    }
    build = ["cargo", "build", "--locked", "--package", "spc-top", "--features", "fuzz"]
    execute(build, cwd=ROOT, env=env, timeout=3600)
    return TARGET / "fuzz/debug/spc-top"


@pytest.fixture
def fuzz(fuzzer, spc, request):
    def run(form, path, seeds, commands=(), source=None):
        corpus = TARGET / "fuzz" / request.node.originalname
        for directory in corpus, Path("seeds"):
            directory.mkdir(exist_ok=True)
        for number, seed in enumerate(seeds):
            for choice in range(len(commands) or 1):
                Path(f"seeds/{number}-{choice}").write_bytes(bytes([choice]) + seed)
        lines = [f"--command={command.format(source or path)}" for command in commands]
        command = [fuzzer, "fuzz", form, path, *lines, "--", f"-artifact_prefix={corpus}-"]
        # A seed that is refused would leave the reader's depths untried.
        assert "refused" not in execute([*command, "-runs=0", "seeds"]).stderr
        limits = [f"-max_total_time={SECONDS}", "-timeout=20", "-rss_limit_mb=1024"]
        done = execute(
            [*command, *limits, "-close_fd_mask=3", "-print_final_stats=1", corpus, "seeds"],
            check=False,
            timeout=SECONDS + 600,
        )
        assert not Path("panic").exists(), Path("panic").read_text()
        assert done.returncode == 0, done
        print(*done.stderr.splitlines()[-7:], sep="\n")

    return run


@pytest.fixture
def program(mpi):
    """Launches a copy that is gone afterwards, so that no time goes into finding source lines."""

    def launch(source, *arguments, **options):
        return mpi.command(shutil.copy(mpi.compile(source), "./program"), *arguments, **options)

    return launch


@pytest.fixture
def finals(spc, program):
    for source, ranks in ("every_p2p.c", 2), ("split.c", 4):
        spc.preload(program(source, ranks=ranks), env={"SPC_OUTPUT": source})
    os.remove("program")
    return [next(Path(source).iterdir()).read_bytes() for source in ["every_p2p.c", "split.c"]]


@pytest.fixture
def live(spc, finals):
    """The paths of a rank's two files. The data is the compact copy from its results."""
    xml, data = next(unpack_final_records(finals[0]))
    paths = spc.dir / "spc_data.host.tag.0.xml", spc.dir / data_name_in(xml)
    for path, contents in zip(paths, [xml, data]):
        path.write_bytes(contents)
    return paths


def record_deadlock(spc, program, case):
    job = spc.start(program("stuck.c", case, ranks=2), env={"SPC_TAG": case})
    job.wait_for(lambda: "deadlock" in spc.top("why", case, check=False).stdout.lower())
    spc.top("record", case, "-o", case, "--interval", "600ms", "--duration", "1300ms")
    pids = [rank["pid"] for rank in spc.ranks(case)]
    job.kill()
    wait_for(lambda: not any(map(is_alive, pids)))
    os.remove("program")
    return Path(case).read_bytes()


def as_input(recording):
    records = unpack_recording(recording)
    return SEPARATOR.join(struct.pack("<HHQ", *front) + body for *front, body in records)


def test_descriptors(fuzz, spc, live):
    fuzz("plain", live[0], [live[0].read_bytes()], ["ls {}", "report --all {}"], spc.dir)


def test_data_files(fuzz, spc, live):
    fuzz("plain", live[1], [live[1].read_bytes()], READERS, spc.dir)


def test_final_results(fuzz, spc, finals):
    ranks = [list(unpack_final_records(file))[:2] for file in finals]
    seeds = [SEPARATOR.join(part for rank in pair for part in rank) for pair in ranks]
    fuzz("results", spc.dir, seeds, READERS)


def test_the_framing_of_final_results(fuzz, spc, finals):
    fuzz("plain", spc.dir / "spc_final.host.tag.0", finals[:1], ["ls {}"])


def test_recordings(fuzz, spc, program):
    recordings = [record_deadlock(spc, program, case) for case in ["waitall", "mismatch"]]
    fuzz("recording", spc.dir / "mutant.spc", map(as_input, recordings), READERS)


def test_trace_files(fuzz, spc, program):
    spc.preload(program("every_p2p.c"), env={"SPC_TRACE": 1, "SPC_OUTPUT": spc.dir / "out"})
    os.remove("program")
    next((spc.dir / "out").glob("spc_final.*")).unlink()
    victim = min((spc.dir / "out").iterdir())
    seed = victim.read_bytes().rstrip(b"\0")
    fuzz("trace", victim, [seed], ["trace {} -o /dev/null"], victim.parent)


def test_what_other_nodes_send(fuzz, spc, program):
    spc.preload(program("split.c", ranks=4), env={"SPC_KEEP": 1})
    with open("sent", "wb") as file:
        execute([spc.binary, "agent"], stdout=file)
    sent = Path("sent").read_bytes()
    escaped = b"".join(re.findall(rb"^@spc \S+ 1(.*)", sent, re.M))
    stream = re.sub(rb"\xf5(.)", lambda found: bytes([found[1][0] ^ 0x40]), escaped)
    fuzz("wire", os.devnull, [as_input(stream), sent])


def test_the_configuration_file(fuzz):
    fuzz("settings", "spc.yaml", [CONFIGURATION])


def test_host_files(fuzz, spc):
    fuzz("hosts", spc.dir / "hosts", [HOST_FILE])


def test_requests_to_serve(fuzz):
    fuzz("http", os.devnull, REQUESTS)
