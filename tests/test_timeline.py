"""Timelines, as Perfetto's protobuf definitions and otf2-print read them."""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

from harness import ROOT, calls, execute, traffic

ON = {"SPC_TRACE": 1}
MELT = ["lmp", "-in", "/usr/share/lammps/examples/melt/in.melt", "-log", "none"]


def perfetto(spc, results, *flags):
    """The slices and instants, which must nest in time, with the pairs that arrows join."""
    done = spc.top("trace", results, "--format", "perfetto", "-o", "out.pftrace", *flags)
    interned, ranks, stacks, latest = defaultdict(dict), {}, defaultdict(list), Counter()
    slices, starts, ends = [], {}, {}
    for packet in Trace.FromString(Path("out.pftrace").read_bytes()).packet:
        names = interned[packet.trusted_packet_sequence_id]
        for table, entries in packet.interned_data.ListFields():
            names.update({(table.name, entry.iid): entry.name for entry in entries})
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            ranks[track.uuid] = ranks.get(track.parent_uuid, track.thread.pid - 1)
        if not packet.HasField("track_event"):
            continue
        event, stack = packet.track_event, stacks[packet.track_event.track_uuid]
        assert packet.timestamp >= latest[event.track_uuid]
        latest[event.track_uuid] = packet.timestamp
        if event.type == TrackEvent.TYPE_SLICE_END:
            stack.pop().end = packet.timestamp
            continue
        it = SimpleNamespace(
            rank=ranks[event.track_uuid],
            track=event.track_uuid,
            name=event.name or names["event_names", event.name_iid],
            category="".join(names["event_categories", iid] for iid in event.category_iids),
            path=[outer.name for outer in stack],
            start=packet.timestamp,
            end=None,
        )
        for note in event.debug_annotations:
            setattr(it, names["debug_annotation_names", note.name_iid], note.uint_value)
        slices.append(it)
        if event.type == TrackEvent.TYPE_SLICE_BEGIN:
            stack.append(it)
        for ids, found in (event.flow_ids, starts), (event.terminating_flow_ids, ends):
            assert not any(flow in found for flow in ids)
            found.update(dict.fromkeys(ids, it))
    arrows = [(starts[flow], ends[flow]) for flow in starts if flow in ends]
    for send, receive in arrows:
        assert (send.peer, send.rank, send.bytes) == (receive.rank, receive.peer, receive.bytes)
        assert send.tag == receive.tag and send.start <= receive.start
    return SimpleNamespace(slices=slices, arrows=arrows, stderr=done.stderr)


def otf2(spc, results):
    """Each record's kind, rank and attributes."""
    spc.top("trace", results, "--format", "otf2", "-o", "archive")
    done = execute(["otf2-print", "-Werror", "archive/traces.otf2"])
    assert not done.stderr and "INVALID" not in done.stdout
    records = re.findall(r"^([A-Z0-9_]+) +(\d+) +\d+ *(.*)$", done.stdout, re.MULTILINE)
    return [(kind, int(location) % 2**32, rest) for kind, location, rest in records]


def named(trace, category, rank=0):
    return Counter(it.name for it in trace.slices if (it.category, it.rank) == (category, rank))


def assert_agrees_with_report(spc, run, has_every_call=True):
    trace, records = perfetto(spc, run.results), otf2(spc, run.results)
    entered, messages = defaultdict(Counter), defaultdict(list)
    for kind, rank, rest in records:
        if kind == "ENTER" and '"MPI_' in rest:
            entered[rank][rest.split('"')[1]] += 1
        elif kind in ("MPI_SEND", "MPI_RECV", "MPI_IRECV"):
            peer, size = re.match(r"\w+: (\d+) .*Length: (\d+)", rest).groups()
            messages[rank, int(peer), kind == "MPI_SEND"].append(int(size))
    instants = defaultdict(list)
    for it in trace.slices:
        if it.category == "message":
            instants[it.rank, it.peer, it.name == "send"].append(it.bytes)
    # One format lists a rank's threads in turn, and the other merges them by time.
    for sizes in *instants.values(), *messages.values():
        sizes.sort()
    assert instants == messages
    reported = {}
    for rank in run.ranks:
        number = rank["rank"]
        assert named(trace, "mpi", number) == entered[number]
        assert not has_every_call or entered[number] == {**calls(rank), "MPI_Finalize": 1}
        for peer, values in traffic(rank).items():
            reported[number, int(peer), True] = tuple(values[:2])
            reported[number, int(peer), False] = tuple(values[2:])
    totals = {key: (len(sizes), sum(sizes)) for key, sizes in messages.items()}
    assert totals == {key: values for key, values in reported.items() if any(values)}
    assert len(trace.arrows) == sum(it.name == "receive" for it in trace.slices) > 0
    return trace, records


def case(mpi, name, program="timeline.c"):
    flags = ["-finstrument-functions", "-pthread", f"-I{ROOT / 'spc-api/include'}"]
    return mpi.command(mpi.compile(program, *flags), name)


@pytest.mark.needs("debian", "openmpi")
def test_lammps_has_the_calls_and_messages_of_its_report(mpi, spc):
    trace, records = assert_agrees_with_report(spc, spc.run(mpi.command(*MELT), env=ON))
    assert named(trace, "mpi")["MPI_Send"] == 1017
    assert sum(kind == "MPI_COLLECTIVE_END" and "ALLREDUCE" in it for kind, _, it in records) == 180


@pytest.mark.parametrize(("program", "ranks"), [(["every_p2p.c"], 2), (["random.c", 3, 200], 3)])
def test_every_kind_of_message_has_its_arrow(mpi, spc, program, ranks):
    # On a busy machine these programs poll millions of times.
    settings = {**ON, "SPC_TRACE_MIN_DURATION": "1s"}
    run = spc.run(mpi.command(*program, ranks=ranks), env=settings)
    assert_agrees_with_report(spc, run, has_every_call=False)


def test_arrows_follow_the_order_of_posting_and_ranks_are_the_worlds(mpi, spc):
    trace, records = assert_agrees_with_report(spc, spc.run(case(mpi, "overtaking"), env=ON))
    assert [it.bytes for it in trace.slices if it.name == "receive"] == [16, 12, 8, 4, 20]
    roots = [re.search(r"Root: (\d+)", it)[1] for kind, _, it in records if "BCAST" in it]
    assert roots == ["1", "1"]


def test_each_thread_has_a_track(mpi, spc):
    trace, _ = assert_agrees_with_report(spc, spc.run(case(mpi, "threads"), env=ON))
    assert list(Counter(send.track for send, _ in trace.arrows).values()) == [20] * 3


@pytest.mark.one_mpi
@pytest.mark.parametrize(
    ("settings", "functions", "mpi_calls"),
    [
        ({}, {"functions": 1, "step": 1, "quick": 50001, "slow": 1}, 2),
        ({"SPC_TRACE_INCLUDE": "S*, mpi_sendrecv"}, {"step": 1, "slow": 1}, 1),
        ({"SPC_TRACE_EXCLUDE": "*ui*,MPI_*"}, {"functions": 1, "step": 1, "slow": 1}, 0),
    ],
)
def test_functions_are_logged_as_the_patterns_say(mpi, spc, settings, functions, mpi_calls):
    trace = perfetto(spc, spc.run(case(mpi, "functions"), env={**ON, **settings}).results)
    assert named(trace, "function") == functions
    assert named(trace, "mpi").total() == mpi_calls
    assert len(trace.arrows) == 2 * bool(mpi_calls)
    slow = next(it for it in trace.slices if it.name == "slow")
    assert slow.path[-1] == "step" and slow.end - slow.start > 0.299e9


@pytest.mark.one_mpi
@pytest.mark.parametrize(
    ("include", "around_barrier"), [("*", ["sections"]), ("solve,halo,MPI_*", ["solve", "halo"])]
)
def test_sections_nest_apart_from_functions(mpi, spc, include, around_barrier):
    run = spc.run(case(mpi, "sections"), env={**ON, "SPC_TRACE_INCLUDE": include})
    trace = perfetto(spc, run.results)
    paths = {it.name: it.path for it in trace.slices}
    assert named(trace, "section") == {"solve": 1, "halo": 1}
    assert (paths["halo"], paths["MPI_Barrier"]) == (["solve"], around_barrier)
    assert sum(kind == "LEAVE" and '"halo"' in it for kind, _, it in otf2(spc, run.results)) == 2


@pytest.mark.one_mpi
def test_the_timelines_own_io_is_not_the_programs(mpi, spc):
    plain, traced = (spc.run(case(mpi, "functions"), env=env).ranks[0]["io"] for env in ({}, ON))
    assert {name: it["calls"] for name, it in traced.items()} == {
        name: it["calls"] for name, it in plain.items()
    }


@pytest.mark.one_mpi
def test_a_minimum_duration_keeps_only_long_regions_and_messages(mpi, spc):
    run = spc.run(case(mpi, "functions"), env={**ON, "SPC_TRACE_MIN_DURATION": "290ms"})
    trace = perfetto(spc, run.results)
    assert named(trace, "function") == {"functions": 1, "step": 1, "slow": 1}
    assert len(trace.arrows) == 2


@pytest.mark.one_mpi
def test_a_pause_logs_nothing_and_makes_no_wrong_arrow(mpi, spc):
    run = spc.run(case(mpi, "paused"), env=ON)
    trace = perfetto(spc, run.results)
    assert [it.bytes for it in trace.slices if it.name == "send"] == [4, 16, 20]
    assert [send.bytes for send, _ in trace.arrows] == [4, 20]
    assert "have no arrows" in trace.stderr
    assert sum(kind == "MEASUREMENT_ON_OFF" for kind, *_ in otf2(spc, run.results)) == 4


def test_events_outlast_sigkill(mpi, spc):
    run = spc.run(case(mpi, "killed"), env=ON, check=False)
    trace = perfetto(spc, run.results)
    assert len(trace.arrows) == 100
    unfinished = [
        (it.rank, it.name) for it in trace.slices if it.category != "message" and not it.end
    ]
    assert unfinished == [(0, "killed"), (0, "MPI_Ssend"), (1, "killed")]
    assert "ends before MPI_Finalize" in trace.stderr
    kinds = Counter(kind for kind, *_ in otf2(spc, run.results))
    assert kinds["ENTER"] == kinds["LEAVE"] > 200


@pytest.mark.one_mpi
def test_a_forked_child_leaves_the_file_alone(mpi, spc):
    trace = perfetto(spc, spc.run(case(mpi, "forked"), env=ON).results)
    assert named(trace, "function") == {"forked": 1, "quick": 1}


@pytest.mark.one_mpi
@pytest.mark.parametrize(("name", "function"), [("helper", "split"), ("signalled", "handler")])
def test_code_that_runs_inside_malloc_may_be_instrumented(mpi, spc, name, function):
    run = spc.run(case(mpi, name, "locked_malloc.c"), env=ON)
    assert named(perfetto(spc, run.results), "function")[function] == 2 * 40000


@pytest.mark.one_mpi
def test_a_plugin_loaded_in_place_of_another_has_its_own_names(mpi, spc):
    def plugin(name):
        flags = ["-shared", "-fPIC", "-finstrument-functions", f"-Dlibrary_barrier={name}"]
        return name, mpi.compile("sites_library.c", *flags)

    plugins = [*plugin("one"), *plugin("two"), *plugin("one")]
    run = spc.run(mpi.command("plugins.c", *plugins, ranks=1), env=ON)
    assert named(perfetto(spc, run.results), "function") == {"one": 2, "two": 1}


@pytest.mark.one_mpi
def test_a_thread_is_not_cancelled_in_the_timelines_io(mpi, spc):
    trace = perfetto(spc, spc.run(case(mpi, "cancelling"), env=ON).results)
    assert named(trace, "function")["quick"] == 100000


@pytest.mark.one_mpi
def test_a_live_file_cannot_be_truncated_by_its_owner(mpi, spc):
    # Root gives up its right to ignore a file's mode.
    ordinary = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    job = spc.start([*ordinary, *case(mpi, "gated")], env={**ON, "SPC_OUTPUT": "results"})
    job.wait_for_output("go", count=2)
    files = list(Path("results").glob("spc_trace.*"))
    refusal = execute([*ordinary, "truncate", "--size=0", *files], check=False)
    assert refusal.stderr.count("Permission denied") == 2
    Path("go").touch()
    job.wait()
    assert job.stderr == ""
    assert [path.stat().st_mode & 0o777 for path in files] == [0o600] * 2
    assert "ends early" not in spc.top("trace", "results", "--format", "otf2", "-o", "out").stderr


@pytest.mark.one_mpi
def test_the_size_cap_holds_and_is_reported(mpi, spc):
    run = spc.run(case(mpi, "many"), env={**ON, "SPC_TRACE_SIZE": "300K"})
    assert run.stderr.count("stops tracing: it has reached SPC_TRACE_SIZE") == 1
    assert [path.stat().st_size <= 300 << 10 for path in run.results.glob("spc_trace.*")] == [1, 1]
    assert calls(run.ranks[0])["MPI_Send"] == 200000
    trace = perfetto(spc, run.results)
    assert "1: the timeline ends early, at SPC_TRACE_SIZE" in trace.stderr
    assert trace.slices[-1].name == "the timeline ends: SPC_TRACE_SIZE was reached"


@pytest.mark.one_mpi
@pytest.mark.privileged
@pytest.mark.parametrize(("size", "files"), [("16k", 0), ("600k", 2)])
def test_a_full_disk_costs_only_the_timeline(mpi, spc, size, files):
    Path("disk").mkdir()
    Path("copy").mkdir()
    script = f'mount -t tmpfs -o size={size} tmpfs disk && "$@" && cp -r disk/. copy'
    command = ["unshare", "--mount", "sh", "-c", script, "sh", *case(mpi, "many")]
    job = spc.preload(command, env={**ON, "SPC_OUTPUT": "disk", "SPC_KEEP": 1})
    assert job.stdout.count("done") == 2
    assert len(re.findall("stops tracing: .*No space", job.stderr)) == 1
    assert len(list(Path("copy").glob("spc_trace.*"))) == files
    if files:
        assert "writing failed" in perfetto(spc, "copy").stderr


@pytest.mark.one_mpi
def test_damaged_files_cost_only_themselves(mpi, spc):
    run = spc.run(mpi.command("ring.c", 10, ranks=3), env=ON)
    _, cut, overwritten = sorted(run.results.glob("spc_trace.*"))
    cut.write_bytes(cut.read_bytes()[:100])
    contents = overwritten.read_bytes()
    overwritten.write_bytes(contents[:4200] + b"\xff" * 20 + contents[4220:])
    trace = perfetto(spc, run.results)
    assert named(trace, "mpi") == {**calls(run.ranks[0]), "MPI_Finalize": 1}
    for warning in "cut short", "events are damaged", "rank 1: no timeline":
        assert warning in trace.stderr
    assert {rank for _, rank, _ in otf2(spc, run.results)} == {0, 2}


@pytest.mark.one_mpi
def test_launches_are_exported_one_at_a_time(mpi, spc):
    first, second = (" ".join(mpi.command("ring.c", laps)) for laps in (3, 5))
    run = spc.run(["sh", "-c", f"{first} && {second}"], env=ON)
    assert "the first of 2 launches" in perfetto(spc, run.results).stderr
    assert len(perfetto(spc, run.results, "--launch", 2).arrows) == 10


@pytest.mark.one_mpi
def test_mistakes_are_named(mpi, spc):
    def refusal(*arguments, **options):
        done = spc.top("trace", *arguments, check=False, **options)
        assert done.returncode == 1
        return done.stderr

    assert "it needs SPC_OUTPUT" in spc.preload(mpi.command("ring.c"), env=ON).stderr
    counted = spc.run(mpi.command("ring.c"), env={**ON, "SPC_LEVEL": "counts"})
    assert "it needs level profile" in counted.stderr
    assert "run the job with SPC_TRACE=1" in refusal(counted.results, "-o", "out")
    results = spc.run(mpi.command("ring.c"), env=ON).results
    assert "not empty" in refusal(results, "--format", "otf2", "-o", results)
    absent = {"SPC_OTF2_LIBRARY": "/absent.so"}
    assert "OTF2 library" in refusal(results, "--format", "otf2", "-o", "out", env=absent)
    assert not Path("out").exists()
