"""Seeded mutations of every kind of file, through the real commands."""

import json
import shutil
from pathlib import Path
from random import Random

import pytest

from harness import is_alive, wait_for
from harness.damage import (
    RankFiles,
    final_record,
    mutate_bytes,
    mutate_numbers,
    mutate_recording,
    mutate_words,
    survive,
)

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


CONFIGURATION = b"""level: profile
tag: "a tag"
p2p_edges: [64, 4k, 1m]
collective_message_edge: 100
time_limit: 5
trace_include: &names ["MPI_*", flux]
trace_exclude: *names
trace_min_duration: 20us
trace_size: 1G
env_vars: [HOME]
exclude_commands:
  - ^/usr/s?bin/(a|b){1,3}
"""


def test_the_configuration_file(spc, seed):
    random = Random(seed)
    env = {"SPC_CONFIG": "spc.yaml", "SPC_PUBLISH": 1, "SPC_SUMMARY": "summary.log"}
    for _ in range(100):
        Path("spc.yaml").write_bytes(mutate_bytes(random, CONFIGURATION))
        job = spc.preload(["cat", "/proc/self/comm"], env=env)
        assert job.stdout == "cat\n"
        assert all(line.startswith("spc: ") for line in job.stderr.splitlines()), job
        assert job.stderr.replace("\n", "").isprintable(), job
