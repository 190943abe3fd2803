"""Seeded mutations of every kind of file, through the real commands."""

import json
import re
import shutil
import socket
from pathlib import Path
from random import Random

import pytest

from harness import Background, execute, is_alive, wait_for
from harness.damage import (
    CONFIGURATION,
    HOST_FILE,
    REQUESTS,
    RankFiles,
    final_record,
    mutate_bytes,
    mutate_numbers,
    mutate_recording,
    mutate_words,
    survive,
)
from test_dashboard import Terminal

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.group("faults")) for seed in range(1, 10))]
pytestmark = [pytest.mark.one_mpi, pytest.mark.parametrize("seed", SEEDS)]
MUTANTS = 48


def read_in_every_way(spc, source):
    for command in ["ls"], ["why"], ["get", "SPC_MPI_TIME"], ["report", "--all"], ["diff", source]:
        survive(spc, *command, source)
    for name in "csv", "html", "prometheus", "hdf5":
        survive(spc, "report", source, "--format", name, "-o", f"report.{name}")
    done = survive(spc, "report", source, "--format", "json")
    return json.loads(done.stdout)["ranks"] if done.returncode == 0 else []


def mutants(mpi, spc, random):
    """Damaged ranks of one job, made from two that were killed as they waited for each other."""
    job = spc.start(mpi.command("recv_cycle.c"), env={"SPC_TAG": "bad"})
    ranks = spc.wait_for_ranks(job, 2, lambda rank: "MPI_Recv" in rank["functions"])
    job.kill()
    wait_for(lambda: not any(is_alive(rank["pid"]) for rank in ranks))
    spc.preload(mpi.command("ring.c"), env={"SPC_TAG": "good", "SPC_KEEP": 1})
    waiting, finished = (sorted(spc.dir.glob(f"*.{tag}.*.xml")) for tag in ["bad", "good"])
    for sample in map(RankFiles, [waiting[0], finished[0]]):
        made = []
        for rank in range(MUTANTS):
            xml, name, data = sample.copy(random.getrandbits(64), rank=rank, world_size=MUTANTS)
            if rank % 8 == 1:
                xml = mutate_bytes(random, xml)
            elif rank % 8 == 2:
                xml = mutate_numbers(random, xml)
            elif rank:
                # Names take most of the words in use, and end where the threads begin.
                data = mutate_words(random, data, random.choice([0, sample.offset_of("threads")]))
            made.append((xml, name, data))
        yield made


def test_live_files(mpi, spc, seed):
    for number, job in enumerate(mutants(mpi, spc, Random(seed))):
        directory = Path(f"job{number}").absolute()
        directory.mkdir()
        for rank, (xml, name, data) in enumerate(job):
            (directory / f"spc_data.host.mutant.{rank}.xml").write_bytes(xml)
            (directory / name).write_bytes(data)
        assert len(read_in_every_way(spc, directory)) > MUTANTS / 2
        survive(spc, "clean", env={"SPC_DIR": directory})


def test_final_results(mpi, spc, seed):
    random = Random(seed + 1000)
    for job in mutants(mpi, spc, random):
        records = [final_record(xml, data) for xml, _, data in job]
        records[1::8] = [mutate_bytes(random, record) for record in records[1::8]]
        Path("spc_final.host.mutant.0").write_bytes(b"".join(records))
        assert len(read_in_every_way(spc, "./spc_final.host.mutant.0")) > MUTANTS / 2


def test_recordings(mpi, spc, seed):
    random = Random(seed)
    recording = (spc.run(mpi.command("ring.c")).results / "recording.spc").read_bytes()
    for number in range(24):
        mutate = mutate_recording if number % 4 else mutate_bytes
        Path("mutant.spc").write_bytes(mutate(random, recording))
        survive(spc, "report", "./mutant.spc", *random.choice([["--all"], ["--format", "html"]]))


def test_trace_files(mpi, spc, seed):
    random = Random(seed)
    results = spc.run(mpi.command("ring.c"), env={"SPC_TRACE": 1}).results
    victim = min(results.glob("spc_trace.*"))
    whole = victim.read_bytes()
    header, events = whole[:4096], whole[4096:].rstrip(b"\0")
    for number in range(24):
        if number % 3:
            mutant = header + mutate_bytes(random, events)
        else:
            mutant = mutate_words(random, header) + events
        victim.write_bytes(mutant.ljust(len(whole), b"\0"))
        name = random.choice(["perfetto", "otf2"])
        survive(spc, "trace", results, "--format", name, "-o", name)
        shutil.rmtree("otf2", ignore_errors=True)


def test_the_configuration_file(spc, seed):
    random = Random(seed)
    env = {"SPC_CONFIG": "spc.yaml", "SPC_PUBLISH": 1, "SPC_SUMMARY": "summary.log"}
    for _ in range(100):
        Path("spc.yaml").write_bytes(mutate_bytes(random, CONFIGURATION))
        job = spc.preload(["cat", "/proc/self/comm"], env=env)
        assert job.stdout == "cat\n"
        assert all(line.startswith("spc: ") for line in job.stderr.splitlines()), job
        assert job.stderr.replace("\n", "").isprintable(), job


def stand_in_for_ssh(script):
    ssh = Path("ssh").absolute()
    ssh.write_text(f"#!/bin/sh\n{script}\n")
    ssh.chmod(0o755)
    return {"SPC_SSH": ssh}


def test_host_files(spc, seed):
    random = Random(seed)
    env = stand_in_for_ssh('shift $(($# - 2)); echo "$1" >>reached; exit 255')
    for _ in range(24):
        Path("hosts").write_bytes(mutate_bytes(random, HOST_FILE))
        assert survive(spc, "ls", "--hosts", "./hosts", env=env).returncode == 1
    assert re.fullmatch(r"(\w[\w.@:-]*\n)+", Path("reached").read_text())


def test_what_other_nodes_send(mpi, spc, seed):
    random = Random(seed)
    spc.preload(mpi.command("ring.c"), env={"SPC_KEEP": 1})
    with open("sent.good", "wb") as file:
        execute([spc.binary, "agent"], stdout=file)
    for number in range(24):
        Path(f"sent.n{number}").write_bytes(mutate_bytes(random, Path("sent.good").read_bytes()))
    env = stand_in_for_ssh('shift $(($# - 2)); cat "sent.$1"; [ "$1" != good ] || cat >/dev/null')
    done = survive(spc, "get", "OMPI_SPC_SEND", "--hosts", "n[0-23],good", env=env)
    assert done.stdout == "20\n"


def test_requests_to_serve(spc, seed):
    random = Random(seed)
    server = Background([spc.binary, "serve", "--listen", "0"])
    port = server.wait_for(lambda: re.search(r"127\.0\.0\.1:(\d+)", server.stderr))[1]

    def ask(request):
        with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
            client.sendall(request)
            client.shutdown(socket.SHUT_WR)
            return client.makefile("rb").read()

    # The first would mostly wait for a scrape.
    for _ in range(100):
        answer = ask(mutate_bytes(random, random.choice(REQUESTS[1:])))
        assert re.match(rb"$|HTTP/1.1 (200|400|404|405) ", answer)
    assert b"spc_exporter_user_up" in ask(REQUESTS[0])
    assert server.returncode is None and "panicked" not in server.stderr


def test_the_dashboard(mpi, spc, seed):
    random = Random(seed + 2000)
    for number, job in enumerate(mutants(mpi, spc, random)):
        Path(f"spc_final.host.mutant.{number}").write_bytes(
            b"".join(final_record(xml, data) for xml, _, data in job)
        )
        size = {"columns": random.randint(80, 200), "rows": random.randint(24, 60)}
        terminal = Terminal([spc.binary, f"./spc_final.host.mutant.{number}"], **size)
        screen = terminal.wait_for("(?i)ranks")
        for _ in range(16):
            terminal.press("End", "Up", "Tab")
            wait_for(lambda screen=screen, terminal=terminal: terminal.screen() != screen)
            screen = terminal.screen()
            assert "panicked" not in screen, screen
        terminal.press("q")
        terminal.wait_for("exit 0")
        terminal.tmux("kill-session")
