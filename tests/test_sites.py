"""Call sites: the right function, file and line, or none."""

import shutil
from pathlib import Path

import pytest

from harness import PROGRAMS, execute


def line_of(source, comment):
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line]
    return number


def sites(rank):
    return {(site["function"], site.get("caller")): site for site in rank["sites"]}


def command(mpi, program="sites.c"):
    return mpi.command(program, mpi.compile("sites_library.c", "-shared", "-fPIC"))


@pytest.mark.parametrize("flags", [[], ["-no-pie"]], ids=["randomised", "fixed"])
def test_sites_have_their_place_calls_and_traffic(mpi, spc, flags):
    ranks = spc.run(command(mpi, mpi.compile("sites.c", *flags))).ranks
    assert len(ranks) == 2
    for me, rank in enumerate(ranks):
        for key, source, comment, totals in [
            (("MPI_Irecv", "exchange"), "sites.c", "the receive", (5, 0, 60)),
            (("MPI_Send", "exchange"), "sites.c", "the send", (5, 60, 0)),
            (("MPI_Barrier", "main"), "sites.c", "in main", (1, 0, 0)),
            (("MPI_Barrier", "library_barrier"), "sites_library.c", "in the library", (2, 0, 0)),
        ]:
            site = sites(rank)[key]
            assert (site["file"], site["line"]) == (source, line_of(source, comment))
            assert (site["calls"], site["bytes_sent"], site["bytes_received"]) == totals
        assert sites(rank)["MPI_Send", "exchange"]["peers"] == {
            str(1 - me): {"messages_sent": 3, "bytes_sent": 36},
            str(me): {"messages_sent": 2, "bytes_sent": 24},
        }
        seconds = sum(site["seconds"] for site in rank["sites"])
        assert seconds == pytest.approx(rank["mpi_seconds"], abs=1e-6)


@pytest.mark.one_mpi
def test_the_text_report_merges_a_site_across_ranks(mpi, spc):
    text = spc.top("report", spc.run(command(mpi)).results).stdout
    place = f"sites_library.c:{line_of('sites_library.c', 'in the library')}"
    assert any(place in row and "4" in row.split() for row in text.splitlines()), text


@pytest.mark.one_mpi
def test_saved_results_keep_their_names_when_the_program_is_rebuilt(mpi, spc):
    program = shutil.copy(mpi.compile("sites.c"), Path("program").absolute())
    run = spc.run(command(mpi, program))
    shutil.copy(mpi.compile("ring.c"), program)
    assert sites(run.ranks[0])["MPI_Send", "exchange"]["line"] == line_of("sites.c", "the send")


@pytest.mark.one_mpi
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_changed_program_is_never_resolved(mpi, spc, build_id):
    flag = f"-Wl,--build-id={build_id}"
    program = shutil.copy(mpi.compile("sites.c", flag), Path("program").absolute())
    spc.preload(command(mpi, program), env={"SPC_KEEP": 1})
    assert ("MPI_Send", "exchange") in sites(spc.ranks()[0])
    shutil.copy(mpi.compile("every_p2p.c", flag), program)
    send = sites(spc.ranks()[0])["MPI_Send", None]
    assert (send["calls"], send.get("line")) == (5, None)


@pytest.mark.one_mpi
def test_a_program_without_debug_information_still_has_callers(mpi, spc):
    execute(["strip", "--strip-debug", "-o", "program", mpi.compile("sites.c")])
    send = sites(spc.run(command(mpi, "./program")).ranks[0])["MPI_Send", "exchange"]
    assert (send["calls"], send.get("line")) == (5, None)


@pytest.mark.one_mpi
def test_a_full_table_keeps_the_totals_right(mpi, spc):
    (rank,) = spc.run(mpi.command("many_sites.c", ranks=1)).ranks
    assert sum(site["calls"] for site in rank["sites"]) == 3000
    assert rank["functions"]["MPI_Send"]["calls"] == 3000
    assert sites(rank)["(others)", None]["calls"] > 0


@pytest.mark.one_mpi
def test_a_plugin_loaded_in_place_of_another_has_its_own_sites(mpi, spc):
    def plugin(name):
        return name, mpi.compile("sites_library.c", "-shared", "-fPIC", f"-Dlibrary_barrier={name}")

    plugins = [*plugin("one"), *plugin("two"), *plugin("one")]
    (rank,) = spc.run(mpi.command("plugins.c", *plugins, ranks=1)).ranks
    assert {site["caller"]: site["calls"] for site in rank["sites"]} == {"one": 2, "two": 1}
