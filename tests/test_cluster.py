"""Jobs on two nodes, with real Slurm and sshd. cluster.sh builds them, and needs root."""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import tempfile
from pathlib import Path

import psutil
import pytest

from harness import ROOT, Background, calls, wait_for

pytestmark = [pytest.mark.group("cluster")]

NETWORK = "10.77.0.0/24"
# The nodes use their own /dev/shm, and MPI uses the cluster's network.
SETTINGS = {
    "SPC_DIR": None,
    "TMPDIR": None,
    "OMPI_MCA_btl_vader_backing_directory": None,
    "OMPI_MCA_btl_tcp_if_include": NETWORK,
    "OMPI_MCA_oob_tcp_if_include": NETWORK,
    "HYDRA_IFACE": None,
    # Over TCP, MPICH 4.0 with UCX often hangs in MPI_Finalize, with or without spc.
    "UCX_TLS": "self,sysv",
    "FI_TCP_IFACE": None,
    "FI_SOCKETS_IFACE": None,
    "I_MPI_FABRICS": None,
    "I_MPI_HYDRA_IFACE": None,
}


class Cluster:
    """Runs commands on the login node."""

    def __init__(self, state, init):
        self.init = init
        self._env = {**SETTINGS, "SLURM_CONF": state / "slurm.conf"}

    def start(self, *command, env=None):
        enter = ["nsenter", f"--target={self.init.pid}", "-p", "-m", "-u", "-n"]
        enter += ["env", f"--chdir={Path.cwd()}"]
        return Background([*enter, *command], env={**self._env, **(env or {})})

    def run(self, *command, check=True, env=None):
        return self.start(*command, env=env).wait(check)

    def submit(self, command, *options):
        """Starts a batch job on both nodes, whose output goes to `job.out`."""
        script = "exec " + shlex.join(map(str, command))
        sbatch = ["sbatch", "--parsable", "-N2", "-n4", "-o", "job.out", *options, "--wrap", script]
        return self.run(*sbatch).stdout.strip()

    def cable(self, node, state):
        self.run("ip", "link", "set", f"to-{node}", state)

    def agents(self):
        found = []
        for process in self.init.children(recursive=True):
            try:
                if process.name() == "spc-top" and process.cmdline()[1:2] == ["agent"]:
                    found.append(process)
            except psutil.Error:
                continue
        return found

    def drain(self):
        self.run("scancel", "--user=root")
        wait_for(lambda: not self.run("squeue", "-h").stdout, "an empty queue")


@contextlib.contextmanager
def build_cluster(state, *options):
    assert os.geteuid() == 0, "the test cluster needs root"
    unshare = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--uts", "--net"]
    script = Background([*unshare, "--ipc", ROOT / "tests" / "cluster.sh", state, *options])
    try:
        script.wait_for_output("ready")
        yield Cluster(state, psutil.Process(script.pid).children()[0])
    finally:
        script.kill()


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    with build_cluster(tmp_path_factory.mktemp("cluster")) as machines:
        yield machines


@pytest.fixture
def cluster(machines):
    yield machines
    machines.cable("n2", "up")
    machines.drain()
    for node in ["n1", "n2"]:
        machines.run("ssh", node, "rm -f /dev/shm/spc_data.*")


def wait_for_job_output(text, count):
    output = Path("job.out")
    wait_for(lambda: output.exists() and output.read_text().count(text) >= count, repr(text))


def hosts_of(ranks):
    return [rank["host"] for rank in ranks]


def over_ssh(mpi, program, *arguments):
    options = "-hosts n1,n2 -ppn 2"
    if "openmpi" in mpi.features:
        options = "--host n1:2,n2:2 --map-by ppr:2:node"
    return mpi.command(program, *arguments, ranks=4, options=options.split())


def under_slurm(mpi, program, *arguments):
    if "openmpi" in mpi.features:
        return mpi.command(program, *arguments, ranks=4)
    return ["srun", "--mpi=pmi2", mpi.compile(program), *arguments]


def test_run_gathers_every_rank_through_the_launcher(mpi, spc, cluster):
    done = cluster.run(spc.binary, "run", "-o", "out", "--", *over_ssh(mpi, "ring.c", 7, 100))
    ranks = spc.report("out")["ranks"]
    assert hosts_of(ranks) == ["n1", "n1", "n2", "n2"], done
    assert [rank["functions"]["MPI_Send"]["bytes_sent"] for rank in ranks] == [700] * 4
    assert len(spc.top("ls", "out").stdout.splitlines()) == 2
    assert os.listdir("out") == ["recording.spc"]
    assert "warning" not in done.stderr


@pytest.mark.needs("mpich", "debian")
def test_run_gets_past_a_narrow_export_list(mpi, spc, cluster):
    srun = ["srun", "--mpi=pmi2", "--export=UCX_TLS", "-N2", "-n4", mpi.compile("ring.c")]
    cluster.run(spc.binary, "run", "-o", "out", "--", *srun)
    assert hosts_of(spc.report("out")["ranks"]) == ["n1", "n1", "n2", "n2"]


def test_a_job_without_run_is_one_job_across_nodes(mpi, spc, cluster):
    command = over_ssh(mpi, "env", f"LD_PRELOAD={spc.library}", mpi.compile("ring.c"), 3, 1, "go")
    job = cluster.start(*command)
    job.wait_for_output("go", count=4)
    Path("hosts").write_bytes(b"\xef\xbb\xbf# ours\r\nn1 slots=2\r\n\r\nn2:2\r\n")
    done = cluster.run(spc.binary, "get", "OMPI_SPC_SEND", "--hosts", "hosts")
    assert (done.stdout, done.stderr) == ("12\n", "")
    Path("go").touch()
    job.wait()


@pytest.mark.needs("debian")
def test_a_deadlock_across_nodes_is_found_and_survives_scancel(mpi, spc, cluster):
    command = under_slurm(mpi, "recv_cycle.c")
    job = cluster.submit([spc.binary, "run", "-o", "out", "--", *command])
    wait_for_job_output("waiting", 4)

    for place in [["--job", job], ["--hosts", "n[1-2]"]]:
        verdict = json.loads(cluster.run(spc.binary, "why", *place, "--format", "json").stdout)
        assert (verdict["verdict"], verdict["culprits"]) == ("deadlock", [0, 1, 2, 3])
        report = json.loads(cluster.run(spc.binary, "report", *place, "--format", "json").stdout)
        assert hosts_of(report["ranks"]) == ["n1", "n1", "n2", "n2"]
        for rank in report["ranks"]:
            assert [s["line"] for s in rank["sites"] if s["function"] == "MPI_Recv"] == [10]

    cluster.drain()
    ranks = spc.report("out")["ranks"]
    assert [calls(rank)["MPI_Recv"] for rank in ranks] == [1] * 4
    assert not cluster.agents()
    assert "is cancelled" in cluster.run(spc.binary, "ls", "--job", job, check=False).stderr


@pytest.mark.needs("mpich", "debian")
def test_a_job_that_hits_its_time_limit_is_saved(mpi, spc, cluster):
    command = under_slurm(mpi, "ring.c", 5, 1, "go")
    job = cluster.submit([spc.binary, "run", "-o", "out", "--", *command], "--time=1")
    wait_for(lambda: not cluster.run("squeue", "-h").stdout, "the time limit", timeout=300)
    assert "JobState=TIMEOUT" in cluster.run("scontrol", "show", "job", job).stdout
    assert [calls(rank)["MPI_Send"] for rank in spc.report("out")["ranks"]] == [5] * 4


@pytest.mark.needs("mpich", "debian")
def test_one_step_serves_every_refresh_and_ends_with_its_viewer(mpi, spc, cluster):
    job = cluster.submit([spc.binary, "run", "--", *under_slurm(mpi, "ring.c", 5, 1, "go")])
    wait_for_job_output("go", 4)
    wait_for(lambda: len(cluster.agents()) == 1, "the agent of `run`")

    def steps():
        return cluster.run("squeue", "-h", "--steps", "--format=%i %j").stdout

    record = [spc.binary, "record", "--job", job, "-o", "a.spc", "--interval", "50ms"]
    viewer = cluster.start(*record)
    viewer.wait_for(lambda: len(spc.ranks("a.spc")) == 4, "a frame")
    size = os.path.getsize("a.spc")
    viewer.wait_for(lambda: os.path.getsize("a.spc") > 2 * size, "more frames")
    assert sorted(re.findall(r"\.(\d+) spc-top", steps())) == ["1", "2"]

    psutil.Process(viewer.pid).children()[0].kill()
    wait_for(lambda: steps().count("spc-top") == 1, "the step to end")
    assert len(cluster.agents()) == 1


@pytest.mark.needs("mpich", "debian")
@pytest.mark.parametrize("way", ["--hosts", "--job"])
def test_a_node_is_cut_off_and_returns(mpi, spc, cluster, way):
    preload = ["env", f"LD_PRELOAD={spc.library}"]
    job = cluster.submit([*preload, *under_slurm(mpi, "ring.c", 5, 1, "go")])
    wait_for_job_output("go", 4)
    place = [way, job if way == "--job" else "n1,n2"]
    viewer = cluster.start(spc.binary, "record", *place, "-o", "a.spc", "--interval", "200ms")

    def elapsed():
        return {rank["host"]: rank["elapsed_seconds"] for rank in spc.ranks("a.spc")}

    viewer.wait_for(lambda: len(elapsed()) == 2, "both nodes")
    cluster.cable("n2", "down")
    viewer.wait_for(lambda: "only old data from n2" in viewer.stderr, "a warning")
    listing = cluster.run(spc.binary, "ls", *place)
    assert "2 of 4" in listing.stdout
    assert "no data from n2" in listing.stderr
    # Long enough for the link to be given up.
    stale = elapsed()["n2"]
    viewer.wait_for(lambda: elapsed()["n1"] > stale + 25, "n1 to go on")
    assert elapsed()["n2"] == stale

    cluster.cable("n2", "up")
    viewer.wait_for(lambda: elapsed()["n2"] > stale + 25, "n2 to return")
    psutil.Process(viewer.pid).children()[0].send_signal(signal.SIGINT)
    viewer.wait()
    wait_for(lambda: not cluster.agents(), "the agents to end")
    Path("go").touch()
    wait_for_job_output("5 laps of 4 ranks", 1)


@pytest.mark.one_mpi
def test_run_with_hosts_saves_and_clears_dead_ranks(mpi, spc, cluster):
    command = over_ssh(mpi, "ring.c", 5, 1, "go")
    job = cluster.start(spc.binary, "run", "-o", "out", "--hosts", "n[1-2]", "--", *command)
    job.wait_for_output("go", count=4)
    next(p for p in cluster.init.children(recursive=True) if p.name() == "ring").kill()
    assert job.wait(check=False).returncode != 0
    assert [rank["state"] for rank in spc.report("out")["ranks"]] == ["dead"] * 4
    assert "no jobs" in cluster.run(spc.binary, "ls", "--hosts", "n[1-2]").stderr


@pytest.mark.needs("openmpi")
def test_a_timeline_spans_nodes(mpi, spc, cluster):
    command = over_ssh(mpi, "ring.c", 5)
    cluster.run(spc.binary, "run", "-o", "out", "--", *command, env={"SPC_TRACE": 1})
    said = spc.top("trace", "out", "-o", "out.pftrace").stderr
    assert "the clocks of 2 nodes agree" in said and "of 4 ranks" in said


@pytest.mark.one_mpi
def test_other_nodes_are_sampled(mpi, spc, cluster):
    command = over_ssh(mpi, mpi.compile("split.c", "-g", "-pthread"), "endless")
    options = ["--hotspots", "-o", "out", "--hosts", "n[1-2]"]
    job = cluster.start(spc.binary, "run", *options, "--", *command)

    def is_sampled(rank):
        hotspots = rank.get("hotspots", {})
        functions = [row.get("function") for row in hotspots.get("code", [])]
        return "heavy" in functions if rank["rank"] == 0 else hotspots.get("mpi_seconds")

    spc.wait_for_ranks(job, 4, is_sampled, source=["./out"])
    job.kill()


def test_what_cannot_be_reached_is_named(spc, cluster):
    for place, cause in [
        (["--job", "99999"], "Slurm has no job 99999"),
        (["--hosts", "nowhere"], "no node answered; nowhere: ssh: Could not resolve"),
    ]:
        done = cluster.run(spc.binary, "ls", *place, check=False)
        assert done.returncode == 1
        assert cause in done.stderr


@pytest.mark.needs("mpich", "debian")
def test_a_job_with_a_private_dev_shm_is_seen_through_slurm(mpi, spc, monkeypatch):
    # Such a job has its own /tmp too, so nothing that it needs may lie there.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as shared:
        monkeypatch.chdir(shared)
        top = shutil.copy(spc.binary, shared)
        ring = shutil.copy(mpi.compile("ring.c"), shared)
        preload = f"LD_PRELOAD={shutil.copy(spc.library, shared)}"
        with build_cluster(Path(shared), "private") as cluster:
            job = cluster.submit(["srun", "--mpi=pmi2", "env", preload, ring, 3, 1, "go"])
            wait_for_job_output("go", 4)
            assert "spc_data" not in cluster.run("ssh", "n1", "ls /dev/shm").stdout
            assert cluster.run(top, "get", "OMPI_SPC_SEND", "--job", job).stdout == "12\n"
