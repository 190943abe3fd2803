"""The line that a process logs at exit, and the file of settings."""

import json
import os
import re
import socket
import sys
import time
from pathlib import Path

import jsonschema
import pytest

from harness import ROOT, compile_program

SCHEMA = json.loads((ROOT / "schemas" / "config.schema.json").read_text())


@pytest.fixture(autouse=True)
def syslog(spc, monkeypatch):
    """No test reaches the machine's own log, or the user's own settings."""
    monkeypatch.setenv("HOME", os.getcwd())
    monkeypatch.setenv("SPC_SYSLOG_SOCKET", str(spc.dir.parent / "log"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as server:
        server.bind(os.environ["SPC_SYSLOG_SOCKET"])
        server.setblocking(False)
        yield server
        with pytest.raises(BlockingIOError):
            server.recv(1)


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_the_line_has_selfies_fields(spc):
    program = compile_program("io.c", "-fno-builtin")
    odd = 'a "b"\\\n\x1b é'
    env = {"SPC_SUMMARY": "stderr", "SPC_ENV_VARS": "ODD,UNSET,wtime", "ODD": odd, "wtime": "x"}
    before = time.time()
    done = spc.preload([program, "posix"], env=env)
    line = json.loads(done.stderr)
    assert line["posixio_count"] == len(Path("books").read_text().splitlines())
    assert 0 < line["posixio_time"] < line["wtime"] < time.time() - before
    assert int(before) <= line["timestamp"] <= time.time()
    assert (line["command"], line["pid"], line["ODD"]) == (str(program), done.pid, odd)
    assert 0 < line["maxmem"] < 1 and line["utime"] + line["stime"] > 0
    assert (line["mpi_count"], "mpi_version" in line, "UNSET" in line) == (0, False, False)
    assert spc.files() == []


def test_a_ranks_line_has_its_mpi_calls(mpi, spc):
    Path("go").touch()
    program = mpi.compile("io.c", "-DWITH_MPI")
    spc.preload(mpi.command(program, "rank"), env={"SPC_SUMMARY": "log", "SPC_OUTPUT": "out"})
    ranks = [line for line in lines("log") if line["command"] == str(program)]
    assert sorted(line["mpi_rank"] for line in ranks) == [0, 1]
    for line in ranks:
        assert (line["mpi_count"], line["mpiio_count"]) == (1, 3)
        io = spc.ranks("out")[line["mpi_rank"]]["io"]
        assert line["posixio_count"] == sum(row["calls"] for row in io.values())
        assert line["mpi_time"] > 0 and line["mpiio_time"] > 0 and line["mpi_version"] >= 3
        assert "mpi" in line["mpi_libversion"]


def test_nothing_is_logged_unless_asked(spc):
    assert spc.preload(["true"]).stderr == ""
    spc.preload(["true"], env={"SPC_SUMMARY": "off", "SELFIE_OUTPUTFILE": "log"})
    assert os.listdir() == []


def test_syslog_gets_one_datagram(spc, syslog):
    done = spc.preload(["true"], env={"SPC_SUMMARY": "syslog"})
    prefix, line = syslog.recv(1 << 16).decode().split(": ", 1)
    assert (prefix, json.loads(line)["pid"]) == (f"<14>selfie[{done.pid}]", done.pid)


@pytest.mark.parametrize("command", [["ls"], ["sh", "-c", "true"]], ids=["closes", "_exit"])
def test_the_line_outlives_the_ways_programs_end(spc, command):
    done = spc.preload(command, env={"SPC_SUMMARY": "stderr"})
    assert json.loads(done.stderr)["pid"] == done.pid


def test_a_closed_stderr_harms_neither_the_exit_code_nor_a_file(spc):
    reading, writing = os.pipe()
    os.close(reading)
    spc.preload(["true"], env={"SPC_SUMMARY": "stderr"}, stderr=writing)
    os.close(writing)
    code = "import os; os.close(2); assert os.open('data', os.O_WRONLY | os.O_CREAT) == 2"
    spc.preload([sys.executable, "-c", code], env={"SPC_SUMMARY": "stderr"})
    assert Path("data").read_text() == ""


def test_lines_of_many_processes_never_mix(spc):
    script = "cd /; for i in $(seq 50); do /bin/true & done; wait"
    env = {"SELFIE_OUTPUTFILE": Path("log").absolute(), "SELFIE_OUTPUTDIR": Path("dir").absolute()}
    spc.preload(["bash", "-c", script], env={**env, "SPC_ENV_VARS": "LONG", "LONG": "x" * 20000})
    assert sum(line["command"].endswith("/true") for line in lines("log")) == 50
    assert os.listdir() == ["log"]


@pytest.mark.parametrize("env", [{"SELFIE_OUTPUTDIR": "dir"}, {"SPC_SUMMARY": "dir/"}])
def test_a_directory_gets_a_file_for_each_process(spc, env):
    pids = {spc.preload(["true"], env=env).pid for _ in range(2)}
    assert {line["pid"] for path in Path("dir").iterdir() for line in lines(path)} == pids


def test_a_place_that_cannot_be_written_costs_one_warning(spc):
    (warning,) = spc.preload(["true"], env={"SPC_SUMMARY": "absent/log"}).stderr.splitlines()
    assert "absent/log: No such file" in warning


def test_selfies_file_asks_for_syslog_and_filters(spc, syslog):
    settings = "env_vars:\n- HOME\ntime_limit: {}\nexclude_commands:\n- ^/(usr/)?bin/l{{1,2}}s$\n"
    Path(".selfie.conf").write_text(settings.format(0))
    Path("other").write_text(settings.format(1000))
    spc.preload(["ls"])
    spc.preload(["true"], env={"SELFIE_CONFIGFILE": "other"})
    done = spc.preload(["true"])
    line = json.loads(syslog.recv(1 << 16).decode().split(": ", 1)[1])
    assert (line["pid"], line["HOME"], done.stderr) == (done.pid, os.getcwd(), "")


@pytest.mark.one_mpi
def test_the_file_sets_what_variables_do_not(mpi, spc):
    Path("live").mkdir()
    text = (
        "\ufeffLevel: Counts\r\ntag: file\r\n\r\np2p_edges: [64, 4k]\r\nkeep: yes\r\ndir: live\r\n"
    )
    Path("spc.yaml").write_bytes(text.encode())
    env = {"SPC_CONFIG": "spc.yaml", "SPC_DIR": None}
    assert spc.preload(mpi.command("ring.c"), env={**env, "SPC_TAG": "variable"}).stderr == ""
    rank = spc.report(env=env)["ranks"][0]
    assert (rank["level"], rank["tag"]) == ("counts", "variable")
    assert rank["bins"]["OMPI_SPC_P2P_MESSAGE_SIZE"]["edges"] == [64, 4096]


@pytest.mark.one_mpi
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tag: t\nlevel: loud\n", "spc.yaml:2: level .* expected off, counts"),
        ("tag: t\n\nlevle: counts\n", "spc.yaml:3: .levle. is ignored: no such setting"),
        ("exclude_commands: ['(']\n", "spc.yaml:1: .* regular expressions"),
        ("tag: t\nlevel: a: b\n", "spc.yaml:2: the file is ignored"),
        (None, "spc.yaml is ignored: No such file"),
    ],
)
def test_a_mistake_in_the_file_gives_one_warning(mpi, spc, text, message):
    if text:
        Path("spc.yaml").write_text(text)
    for command in mpi.command("ring.c"), ["true"]:
        done = spc.preload(command, env={"SPC_CONFIG": "spc.yaml"})
        (warning,) = done.stderr.splitlines()
        assert re.search(message, warning)


def test_the_schema_the_manual_and_the_library_know_the_same_settings(spc):
    settings = {key: rules["examples"][0] for key, rules in SCHEMA["properties"].items()}
    jsonschema.validate(settings, SCHEMA)
    settings["group"] = os.getgid()
    Path("spc.yaml").write_text(json.dumps(settings))
    assert spc.preload(["true"], env={"SPC_CONFIG": "spc.yaml"}).stderr == ""

    sources = [path.read_text() for path in (ROOT / "spc-runtime/src/config").glob("*.rs")]
    read = set(re.findall(r'(?:&\[|path\(|edge\(|patterns\()\s*"SPC_(\w+)"', "".join(sources)))
    assert read == {key.upper() for key in settings}
    manual = (ROOT / "docs" / "settings.md").read_text()
    assert [name for name in read if f"`SPC_{name}`" not in manual] == []
