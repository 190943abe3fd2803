"""Bad files beside good ones, and users beside each other."""

import json
import os
import shutil
import stat
import threading
from pathlib import Path

import pytest

from harness import execute
from harness.damage import RankFiles, final_record, limit, survive

pytestmark = pytest.mark.one_mpi
NOBODY, DAEMON = 65534, 1
ESCAPE = "\x1b]0;x\x07\x9b"


def keep_good_job(mpi, spc):
    spc.preload(mpi.command("ring.c"), env={"SPC_TAG": "good", "SPC_KEEP": 1, "SPC_OUTPUT": "out"})
    return RankFiles(min(spc.dir.glob("*.xml")))


def sparse(path, size=1 << 40):
    path.touch()
    os.truncate(path, size)


def with_doctype(entities):
    def write(path, xml):
        xml = xml.replace(b"<SPC>", f"<!DOCTYPE SPC [{entities}]><SPC>".encode())
        path.write_bytes(xml.replace(b"OMPI_SPC_SEND<", b"&e9;<"))

    return write


# Each makes a bad file at a path, given what a good one would hold.
ANY_FILE = {
    "empty": lambda path, _: path.touch(),
    "cut": lambda path, good: path.write_bytes(good[:5000]),
    "ones": lambda path, good: path.write_bytes(b"\xff" * len(good)),
    "huge": lambda path, _: sparse(path),
    "fifo": lambda path, _: os.mkfifo(path),
    "directory": lambda path, _: path.mkdir(),
    "endless": lambda path, _: path.symlink_to("/dev/zero"),
    "loop": lambda path, _: path.symlink_to(path),
}
LAUGHS = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
DESCRIPTORS = {
    **ANY_FILE,
    "laughs": with_doctype(f'<!ENTITY e0 "ha">{LAUGHS}'),
    "external": with_doctype('<!ENTITY e9 SYSTEM "secret">'),
    "deep": lambda path, _: path.write_bytes(b"<SPC>" + b"<a>" * 600_000),
    "controls": lambda path, _: path.write_text(f"<SPC><{ESCAPE}></SPC>"),
}


def test_bad_live_files_are_named_and_hide_no_good_one(mpi, spc):
    sample = keep_good_job(mpi, spc)
    Path("secret").write_text("LEAKED")
    names = []
    for instance, (kind, make) in enumerate(DESCRIPTORS.items(), 1):
        xml, name, data = sample.copy(instance)
        names.append(f"spc_data.host.{kind}.0.xml")
        make(spc.dir / names[-1], xml)
        (spc.dir / name).write_bytes(data)
    for instance, make in enumerate(ANY_FILE.values(), 100):
        xml, name, data = sample.copy(instance)
        (spc.dir / f"spc_data.host{ESCAPE}.data.{instance}.xml").write_bytes(xml)
        make(spc.dir / name, data)
    done = survive(spc, "get", "OMPI_SPC_SEND")
    assert done.stdout == "20\n"
    assert "LEAKED" not in done.stderr and any(name in done.stderr for name in names)
    for command in "ls", "why", "report", "clean":
        assert survive(spc, command).returncode == 0
    assert not list(spc.dir.glob("*.good.*"))


@pytest.mark.parametrize("name", ["spc_final.host.bad.{}", "{}.spc"])
def test_bad_results_hide_no_good_ones(mpi, spc, name):
    results = spc.run(mpi.command("ring.c")).results
    sample = keep_good_job(mpi, spc)
    recording = (results / "recording.spc").read_bytes()
    good = recording[:1000] if name.endswith(".spc") else final_record(sample.xml, sample.data)
    for kind, make in ANY_FILE.items():
        make(results / name.format(kind), good)
        assert survive(spc, "report", results / name.format(kind)).returncode == 1, kind
    sparse(results / name.format("large"), 1 << 30)
    assert survive(spc, "get", "OMPI_SPC_SEND", results).stdout == "20\n"


def test_bad_trace_files_hide_no_good_ones(mpi, spc):
    results = spc.run(mpi.command("ring.c"), env={"SPC_TRACE": 1}).results
    spc.top("trace", results, "-o", "alone")
    good = min(results.glob("spc_trace.*")).read_bytes()[:100]
    for kind, make in ANY_FILE.items():
        make(results / f"spc_trace.{kind}.0.0000000000000001.0", good)
    assert survive(spc, "trace", results, "-o", "beside").returncode == 0
    assert Path("beside").read_bytes() == Path("alone").read_bytes()


def writing(text):
    return lambda path, _: path.write_text(text)


ALIASES = "".join(f"e{n}: &e{n} [{f'*e{n - 1},' * 10}]\n" for n in range(1, 10))
CONFIGURATIONS = {
    **ANY_FILE,
    "laughs": writing(f"e0: &e0 ha\n{ALIASES}"),
    "deep": writing("tag: " + "[" * 200_000),
    "deep_blocks": writing("- " * 100_000),
    "repeats": writing("exclude_commands: ['((((a{255}){255}){255}){255})']"),
    "groups": writing(f"exclude_commands: ['{'(' * 100_000}']"),
    "controls": writing('level: "\\e[2J"'),
}


@pytest.mark.parametrize("kind", CONFIGURATIONS)
def test_a_bad_configuration_file_harms_no_program(spc, kind):
    CONFIGURATIONS[kind](Path("spc.yaml").absolute(), b"level: counts")
    env = {"SPC_CONFIG": "spc.yaml", "SPC_SUMMARY": "summary.log"}
    job = spc.start(["cat", "/proc/self/comm"], env=env, preexec_fn=limit).wait(timeout=30)
    assert job.stdout == "cat\n"
    assert job.stderr.replace("\n", "").isprintable()
    assert json.loads(Path("summary.log").read_text())


def test_control_characters_in_a_ranks_texts_reach_no_terminal(mpi, spc):
    keep_good_job(mpi, spc)
    for path in spc.dir.glob("*.bin"):
        data = path.read_bytes()
        for text in b"good", b"ring", b"MPI_Send", b"MPICH", b"Open MPI":
            data = data.replace(text, b"\x1b[2J".ljust(len(text), b"\x07"))
        path.write_bytes(data)
    for command in ["ls"], ["why"], ["report", "--all"], ["diff", spc.dir, "./out"]:
        assert survive(spc, *command).returncode == 0


def test_files_that_come_shrink_and_go_hide_no_good_one(mpi, spc):
    xml, name, data = keep_good_job(mpi, spc).copy(1, job_key=0, tag=0)
    files = {spc.dir / name: data, spc.dir / "spc_data.host.brief.0.xml": xml}
    stop = threading.Event()

    def churn():
        while not stop.wait(0.001):
            for path, contents in files.items():
                path.write_bytes(contents)
            for path in files:
                os.truncate(path, 9000)
                path.unlink()

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        for _ in range(20):
            assert spc.top("get", "OMPI_SPC_SEND", "good").stdout == "20\n"
    finally:
        stop.set()
        thread.join()


@pytest.mark.privileged
def test_no_user_reads_removes_or_spoofs_anothers_counters(mpi, spc):
    sample = keep_good_job(mpi, spc)
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path("out").iterdir()} == {0o600}
    top = shutil.copy(spc.binary, spc.dir.parent)
    spc.dir.parent.chmod(0o755)
    spc.dir.chmod(0o1777)
    victims = {path: path.read_bytes() for path in spc.dir.iterdir()}
    for path in victims:
        os.chown(path, NOBODY, NOBODY)

    def as_user(uid, *arguments):
        user = {"user": uid, "group": uid, "extra_groups": []}
        return execute([top, *arguments], check=False, cwd="/", **user)

    assert as_user(DAEMON, "get", "OMPI_SPC_SEND", "good", "--all-users").stdout == ""
    as_user(DAEMON, "clean", "--all-users")
    assert {path: path.read_bytes() for path in spc.dir.iterdir()} == victims

    # A newer rank 0 of the same job, and a descriptor that claims the victim's data.
    xml, name, data = sample.copy(1, started_unix_ns=2**62)
    forged = {"spc_data.a.good.0.xml": xml, name: data, "spc_data.b.good.0.xml": sample.xml}
    for name, contents in forged.items():
        (spc.dir / name).write_bytes(contents)
        (spc.dir / name).chmod(0o644)
        os.chown(spc.dir / name, DAEMON, DAEMON)
    own = as_user(NOBODY, "report", "--format", "json")
    assert [rank["uid"] for rank in json.loads(own.stdout)["ranks"]] == [NOBODY] * 2
    assert own.stderr == ""
    everyones = spc.top("ls", "--all-users")
    jobs = sorted(row.split()[2:5:2] for row in everyones.stdout.splitlines()[1:])
    assert [(user, ranks[0]) for user, ranks in jobs] == [("daemon", "1"), ("nobody", "2")]
    assert "belongs to another user" in everyones.stderr
