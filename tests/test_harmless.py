"""The preload changes nothing that a program or its neighbours can see."""

import sys
from pathlib import Path

import pytest

from harness import Background, calls, compile_program, execute


def outcome(done):
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(
    "command",
    [
        ["ls", "/", "/absent"],
        ["sh", "-c", "echo out | cat; (echo error >&2); exit 7"],
        [
            sys.executable,
            "-c",
            "import os; print(os.open('/', 0), len(os.listdir('/proc/self/task')))",
        ],
    ],
    ids=["ls", "script", "python"],
)
def test_programs_without_mpi_are_unchanged_and_make_no_files(spc, command):
    assert outcome(spc.preload(command, check=False)) == outcome(execute(command, check=False))
    assert spc.files() == []


def test_a_shell_with_an_empty_environment_is_unchanged(spc):
    command = ["env", "-i", f"LD_PRELOAD={spc.library}", "/bin/bash", "-c", "echo $((6 * 7))"]
    assert outcome(execute(command)) == (0, "42\n", "")


def test_a_prolog_with_no_streams_home_or_path_is_unchanged(spc):
    prolog = 'exec 3>"$0"; cd /; ls / | wc -l >&3; ls /proc/$$/fd >&3; exit 3'
    for log, preload in ("with", spc.library), ("without", ""):
        env = ["env", "-i", "SLURM_JOB_ID=7", f"SPC_DIR={spc.dir}", f"LD_PRELOAD={preload}"]
        closed = ["sh", "-c", '"$@" <&- >&- 2>&-', "sh"]
        assert execute([*closed, *env, "/bin/bash", "-c", prolog, log], check=False).returncode == 3
    assert Path("with").read_text() == Path("without").read_text() != ""
    assert spc.files() == []


def test_launchers_are_not_ranks(mpi, spc):
    assert outcome(spc.preload(mpi.command("echo", "hi"), env={"SPC_KEEP": 1})) == (
        0,
        "hi\nhi\n",
        "",
    )
    assert spc.files() == []


@pytest.mark.parametrize("case", ["exit_code", "errno_values", "footprint"])
def test_a_rank_sees_no_difference(mpi, spc, case):
    command = mpi.command("lifecycle.c", case)
    watched = spc.preload(command, check=False, env={"SPC_KEEP": 1})
    assert outcome(watched)[:2] == outcome(execute(command, check=False))[:2] != (0, "")
    assert len(spc.ranks()) == 2


@pytest.mark.needs("debian")
@pytest.mark.parametrize("flags", [[], ["-static-libgcc", "-static-libstdc++"]])
def test_an_exception_passes_through_a_wrapper(mpi, spc, flags):
    run = spc.run(mpi.command(mpi.compile("throws.cpp", *flags), ranks=1))
    assert (run.stdout, calls(run.ranks[0])["MPI_Barrier"]) == ("caught\n", 1)


def test_a_process_loads_no_other_library_for_us(spc):
    def libraries(done):
        return {line.split()[-1] for line in done.stdout.splitlines() if ".so" in line}

    command = ["cat", "/proc/self/maps"]
    assert libraries(spc.preload(command)) - libraries(execute(command)) == {str(spc.library)}


def test_functions_that_the_mpi_lacks_stay_absent(mpi, spc):
    command = mpi.command("optional_names.c", ranks=1)
    assert spc.preload(command).stdout == execute(command).stdout


def test_a_program_without_a_launcher_is_a_job_of_one_rank(mpi, spc):
    (rank,) = spc.run([mpi.compile("ring.c")]).ranks
    assert (rank["world_size"], calls(rank)["MPI_Send"]) == (1, 10)


def test_a_job_with_one_program_preloaded_ends_and_names_the_missing_rank(mpi, spc):
    ring = mpi.compile("ring.c")
    command = [
        *mpi.command("env", f"LD_PRELOAD={spc.library}", ring, ranks=1),
        ":",
        "-n",
        "1",
        ring,
    ]
    assert Background(command, env={"SPC_OUTPUT": "out"}).wait().stdout == "10 laps of 2 ranks\n"
    report = spc.report("out")
    assert report["jobs"][0]["missing_ranks"] == [1]
    assert [calls(rank)["MPI_Send"] for rank in report["ranks"]] == [10]


@pytest.mark.parametrize("order", [1, -1], ids=["before", "after"])
def test_another_pmpi_tool_and_spc_both_see_each_call_once(mpi, spc, order):
    libraries = [mpi.compile("other_tool.c", "-shared", "-fPIC"), spc.library][::order]
    command = mpi.command("env", "LD_PRELOAD={}:{}".format(*libraries), mpi.compile("ring.c"))
    done = execute(command, env={"SPC_OUTPUT": "out"})
    assert done.stdout.count("the other tool saw 10 sends\n") == 2
    expected = {"MPI_Irecv": 10, "MPI_Send": 10, "MPI_Wait": 10, "MPI_Barrier": 1}
    assert [(rank["state"], calls(rank)) for rank in spc.ranks("out")] == [
        ("finished", expected)
    ] * 2


@pytest.mark.one_mpi
@pytest.mark.parametrize("order", [1, -1], ids=["before", "after"])
def test_an_allocator_that_does_io_as_it_starts_does_not_deadlock(mpi, spc, order):
    libraries = [compile_program("other_allocator.c", "-shared", "-fPIC"), spc.library][::order]
    env = {"LD_PRELOAD": "{}:{}".format(*libraries), "SPC_OUTPUT": "out"}
    execute(mpi.command("ring.c"), env=env)
    assert [calls(rank)["MPI_Send"] for rank in spc.ranks("out")] == [10, 10]


def test_a_program_on_a_stub_mpi_runs_unchanged(spc):
    program = compile_program("stub_user.c", compile_program("stub_mpi.c", "-shared", "-fPIC"))
    assert outcome(spc.preload([program], env={"SPC_KEEP": 1})) == (0, "5 17\n", "")
    assert spc.files() == []


def test_an_unknown_mpi_is_passed_through_with_one_warning(spc):
    library = compile_program("stub_mpi.c", "-shared", "-fPIC", "-DUNKNOWN")
    done = spc.preload([compile_program("stub_user.c", library)], env={"SPC_KEEP": 1})
    (warning,) = done.stderr.splitlines()
    assert "Homemade MPI" in warning
    assert (done.stdout, spc.files()) == ("5 17\n", [])


def test_calls_through_a_dlopen_handle_run_unseen_and_run_says_so(mpi, spc):
    command = mpi.command(compile_program("through_handle.c", "-ldl"), mpi.library)
    (message,) = spc.run(command).stderr.splitlines()
    assert "nothing was intercepted" in message
    assert "dlopen" in message
