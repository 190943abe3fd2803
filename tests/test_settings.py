"""Levels, bins, and the variables and MCA parameters that set them."""

import pytest

from harness import totals, traffic

SIZES = [0, 1, 100, 101, 12288, 12289]


def mca(**parameters):
    return {f"OMPI_MCA_mpi_spc_{name}": value for name, value in parameters.items()}


def test_level_counts_has_the_same_counts_and_no_times(mpi, spc):
    counts, profile = (
        spc.run(mpi.command("ring.c"), env={"SPC_LEVEL": level}) for level in ["counts", "profile"]
    )
    rank = counts.ranks[0]
    assert (totals(rank), traffic(rank)) == (totals(profile.ranks[0]), {"1": (10, 1000, 10, 1000)})
    assert rank["functions"]["MPI_Send"]["sizes"] == {"128": 10}
    assert "mpi_seconds" not in rank
    assert not any("seconds" in function for function in rank["functions"].values())
    assert not any("_TIME" in name for name in rank["counters"])
    unavailable = counts.report["jobs"][0]["unavailable"]
    assert any("SPC_MPI_TIME" in group["counters"] for group in unavailable)


@pytest.mark.parametrize("env", [{"SPC_LEVEL": "off"}, mca(attach="none")], ids=["spc", "mca"])
def test_level_off_publishes_nothing(mpi, spc, env):
    done = spc.preload(mpi.command("ring.c"), env={**env, "SPC_KEEP": 1})
    assert (done.stdout, done.stderr, spc.files()) == ("10 laps of 2 ranks\n", "", [])


@pytest.mark.one_mpi
def test_what_cannot_be_measured_is_absent_with_a_reason(mpi, spc):
    run = spc.run(mpi.command("ring.c"))
    assert "OMPI_SPC_MATCH_TIME" not in run.ranks[0]["counters"]
    groups = run.report["jobs"][0]["unavailable"]
    (reason,) = [group["reason"] for group in groups if "OMPI_SPC_MATCH_TIME" in group["counters"]]
    assert reason in spc.top("get", "OMPI_SPC_MATCH_TIME", run.results, check=False).stderr


def test_sizes_fall_into_bins_histograms_and_watermarks(mpi, spc):
    sender, receiver = spc.run(mpi.command("sizes.c", *SIZES, 7)).ranks
    assert sender["bins"]["OMPI_SPC_P2P_MESSAGE_SIZE"] == {"edges": [12288], "counts": [6, 1]}
    assert receiver["bins"]["OMPI_SPC_P2P_MESSAGE_SIZE"]["counts"] == [0, 0]
    histogram = {"0": 1, "1": 1, "8": 1, "128": 2, "16384": 2}
    assert sender["functions"]["MPI_Send"]["sizes"] == histogram
    assert receiver["functions"]["MPI_Irecv"]["sizes"] == histogram
    assert sum(sender["functions"]["MPI_Send"]["durations_ns"].values()) == 7
    bins = {"message_edge": 12288, "communicator_edge": 64, "counts": [12, 0, 2, 0]}
    for rank, posted in (sender, 0), (receiver, 7):
        assert rank["functions"]["MPI_Bcast"]["bins"] == bins
        counters = rank["counters"]
        assert (counters["SPC_LAST_MESSAGE_SIZE"], counters["SPC_MAX_MESSAGE_SIZE"]) == (7, 12289)
        assert (counters["SPC_POSTED_RECEIVES"], counters["SPC_MAX_POSTED_RECEIVES"]) == (0, posted)


@pytest.mark.one_mpi
@pytest.mark.parametrize(
    ("env", "edges", "counts"),
    [
        (
            {
                "SPC_P2P_EDGES": "0,100, 12288",
                "SPC_COLLECTIVE_MESSAGE_EDGE": 100,
                "SPC_COLLECTIVE_COMM_EDGE": 1,
            },
            [0, 100, 12288],
            [1, 2, 2, 1],
        ),
        (
            mca(
                p2p_message_boundary=1, collective_message_boundary=100, collective_comm_boundary=1
            ),
            [1],
            [2, 4],
        ),
    ],
    ids=["spc", "mca"],
)
def test_the_user_sets_the_edges(mpi, spc, env, edges, counts):
    rank = spc.run(mpi.command("sizes.c", *SIZES), env=env).ranks[0]
    assert rank["bins"]["OMPI_SPC_P2P_MESSAGE_SIZE"] == {"edges": edges, "counts": counts}
    bins = {"message_edge": 100, "communicator_edge": 1, "counts": [3, 3, 3, 3]}
    assert rank["functions"]["MPI_Bcast"]["bins"] == bins


@pytest.mark.one_mpi
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SPC_LEVEL", "loud"),
        ("SPC_P2P_EDGES", "9,x"),
        ("SPC_COLLECTIVE_COMM_EDGE", "-1"),
        ("SPC_KEEP", "perhaps"),
    ],
)
def test_a_bad_setting_is_named_and_its_default_used(mpi, spc, name, value):
    done = spc.preload(mpi.command("ring.c"), env={name: value, "SPC_OUTPUT": "out"})
    assert name in done.stderr
    rank = spc.ranks("out")[0]
    assert (rank["level"], rank["bins"]["OMPI_SPC_P2P_MESSAGE_SIZE"]["edges"]) == (
        "profile",
        [12288],
    )
    assert rank["functions"]["MPI_Barrier"]["bins"]["communicator_edge"] == 64
    assert spc.files() == []


@pytest.mark.needs("openmpi")
def test_mca_parameters_on_mpiruns_command_line_tag_and_keep_the_files(mpi, spc):
    options = ["--mca", "mpi_spc_xml_string", "classic", "--mca", "mpi_spc_mmap_enabled", "true"]
    spc.preload(mpi.command("ring.c", options=options))
    assert [(rank["tag"], rank["state"]) for rank in spc.ranks()] == [("classic", "finished")] * 2


@pytest.mark.one_mpi
@pytest.mark.parametrize(
    ("attach", "level"),
    [("OMPI_SPC_SEND,OMPI_SPC_RECV", "profile"), ("OMPI_SPC_UNEXPECTED", "deep"), ("all", "deep")],
)
def test_attaching_internal_counters_asks_for_level_deep(mpi, spc, attach, level):
    rank = spc.run(mpi.command("ring.c"), env=mca(attach=attach)).ranks[0]
    assert (rank["level"], rank["counters"]["OMPI_SPC_SEND"]) == (level, 10)


def test_without_a_tag_the_ranks_of_a_job_agree_on_one(mpi, spc):
    spc.preload(mpi.command("ring.c"), env={"SPC_KEEP": 1})
    first, second = spc.ranks()
    assert first["tag"] == second["tag"] != ""
    assert first["job_key"] == second["job_key"]
