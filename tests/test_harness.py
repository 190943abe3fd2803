"""The harness itself: a failure here explains every other."""

import psutil

from harness import Background, execute, is_alive, wait_for


def test_the_launcher_starts_one_world(mpi):
    assert execute(mpi.command("ring.c", 2, ranks=3)).stdout == "2 laps of 3 ranks\n"


def test_killing_a_job_ends_its_ranks(mpi):
    job = Background(mpi.command("ring.c", 1, 1, "never"))
    job.wait_for_output("never", count=2)
    descendants = psutil.Process(job.pid).children(recursive=True)
    assert [process.name() for process in descendants].count("ring") == 2
    job.kill()
    wait_for(lambda: not any(is_alive(process.pid) for process in descendants))


def test_the_features_name_the_family_that_the_launcher_does(mpi):
    version = execute([mpi.launcher, "--version"]).stdout
    family = "openmpi" if "Open MPI" in version or "OpenRTE" in version else "mpich"
    assert mpi.features & {"openmpi", "mpich"} == {family}
