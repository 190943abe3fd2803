"""`serve` and `report --format prometheus`, with the real Prometheus and promtool."""

import json
import os
import re
import shutil
import signal
import socket
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import psutil
import pytest

from harness import ROOT, Background, execute
from harness.sections import HOSTILE_NAMES, run_hostile_sections

RULES = ROOT / "packaging" / "spc.rules.yml"
PROMETHEUS_FLAGS = ["--web.listen-address=127.0.0.1:0", "--storage.tsdb.path=data"]
NOBODY = 65534


def get(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, timeout=60) as response:
        return response.read().decode()


def values(page, name, **labels):
    """The values of a metric's series that have these labels."""
    lines = [line for line in page.split("\n") if re.match(rf"{name}[{{ ]", line)]
    pairs = [re.compile(f'[{{,]{key}="{value}"') for key, value in labels.items()]
    return [float(line.split()[-1]) for line in lines if all(p.search(line) for p in pairs)]


def assert_promtool_accepts(page):
    done = execute(["promtool", "check", "metrics"], input=page)
    assert done.stdout + done.stderr == ""


class Server(Background):
    def __init__(self, spc, *flags, wrapper=()):
        super().__init__([*wrapper, spc.binary, "serve", "--listen", "0", *flags])
        found = self.wait_for(lambda: re.search(r"http://(127\.0\.0\.1):(\d+)/", self.stderr))
        self.address = found[1], int(found[2])
        self.url = f"http://{found[1]}:{found[2]}"

    def page(self, condition=lambda page: True):
        """The first page on which all readers have answered and the condition holds."""

        def ready():
            page = get(f"{self.url}/metrics")
            return all(values(page, "spc_exporter_user_up")) and condition(page) and page

        return self.wait_for(ready, "the page")


def start_ring(mpi, spc, program="ring.c", tag="ring"):
    job = spc.start(mpi.command(program, 10, 100, "go"), env={"SPC_TAG": tag})
    job.wait_for_output("go", count=2)
    return job


@pytest.mark.one_mpi
def test_prometheus_scrapes_the_known_totals(mpi, spc):
    odd_name = 'a"b\\c\n{d}=1'
    start_ring(mpi, spc, shutil.copy(mpi.compile("ring.c"), Path(odd_name).absolute()))
    server = Server(spc)
    scrape = {"job_name": "spc", "static_configs": [{"targets": [server.url[len("http://") :]]}]}
    settings = {"global": {"scrape_interval": "2s"}, "rule_files": [str(RULES)]}
    Path("prometheus.yml").write_text(json.dumps({**settings, "scrape_configs": [scrape]}))
    prometheus = Background(["prometheus", "--config.file=prometheus.yml", *PROMETHEUS_FLAGS])
    prometheus.wait_for(lambda: "Server is ready" in prometheus.stderr, "Prometheus")
    address = re.search(r"Listening on.* address=(127\.0\.0\.1:\d+)", prometheus.stderr)[1]

    def query(text):
        answer = get(f"http://{address}/api/v1/query?query={urllib.parse.quote(text)}")
        return json.loads(answer)["data"]["result"]

    def value(text):
        (series,) = query(text)
        return float(series["value"][1])

    (info,) = prometheus.wait_for(lambda: query("spc_job_info"), "a scrape")
    assert (info["metric"]["command"], info["metric"]["tag"]) == (odd_name, "ring")
    assert value('spc_mpi_calls_total{function="MPI_Send"}') == 20
    assert value('spc_mpi_sent_bytes_total{function="MPI_Send"}') == 2000
    assert value('spc_p2p_bytes_total{direction="received"}') == 2000
    assert value('spc_events_total{counter="OMPI_SPC_SEND"}') == 20
    assert value('spc_mpi_call_duration_seconds_count{function="MPI_Wait"}') == 20
    sizes = 'spc_mpi_message_size_bytes_bucket{function="MPI_Send"}'
    assert 64 < value(f"histogram_quantile(0.5, {sizes})") <= 256
    assert value("spc_job_stuck") == 0


@pytest.mark.one_mpi
def test_a_job_is_served_by_rank_and_after_its_end(mpi, spc):
    server = Server(spc, "--per-rank")
    assert not values(server.page(), "spc_job_info")
    job = start_ring(mpi, spc)
    page = server.page()
    assert_promtool_accepts(page)
    assert values(page, "spc_mpi_calls_total", function="MPI_Send", rank=1) == [10]
    assert values(page, "spc_job_ranks", state="running") == [2]
    Path("go").touch()
    job.wait()
    page = server.page()
    assert values(page, "spc_mpi_calls_total", function="MPI_Send") == [10, 10]
    assert values(page, "spc_job_verdict", verdict="finished") == [1]


@pytest.mark.one_mpi
def test_a_deadlock_is_stuck(mpi, spc):
    spc.start(mpi.command("recv_cycle.c")).wait_for_output("waiting", count=2)
    served = Server(spc).page(lambda page: values(page, "spc_job_stuck") == [1])
    for page in served, spc.top("report", "--format", "prometheus").stdout:
        assert_promtool_accepts(page)
        assert values(page, "spc_job_verdict", verdict="deadlock") == [1]
        assert values(page, "spc_job_culprit") == [1, 1]
        assert values(page, "spc_job_quiet_seconds")[0] >= 1


@pytest.mark.one_mpi
def test_the_text_file_has_every_job_and_is_emptied_after_them(mpi, spc):
    def report():
        spc.top("report", "--format", "prometheus", "-o", "spc.prom")
        return Path("spc.prom").read_text()

    jobs = [start_ring(mpi, spc), start_ring(mpi, spc)]
    page = report()
    assert_promtool_accepts(page)
    assert values(page, "spc_mpi_calls_total", tag="ring", function="MPI_Send") == [20, 20]
    assert len(set(re.findall(r'job_id="(\w+)"', page))) == 2
    Path("go").touch()
    for job in jobs:
        job.wait()
    assert report() == ""
    assert "absent" in spc.top("report", "absent", "--format", "prometheus", check=False).stderr


@pytest.mark.one_mpi
def test_saved_results_agree_with_the_json_report(mpi, spc):
    run = spc.run(mpi.command("ring.c", 10, 100))
    page = spc.top("report", run.results, "--format", "prometheus").stdout
    seconds = sum(rank["mpi_seconds"] for rank in run.ranks)
    assert values(page, "spc_mpi_seconds_total") == [pytest.approx(seconds)]
    efficiency = run.report["jobs"][0]["efficiency"]["parallel"]
    assert values(page, "spc_job_efficiency_ratio") == [efficiency]


@pytest.mark.one_mpi
def test_hostile_names_stay_text(mpi, spc):
    results = run_hostile_sections(mpi, spc).results
    page = spc.top("report", results, "--format", "prometheus").stdout
    assert_promtool_accepts(page)
    quoted = re.findall(r'^spc_section_calls_total{.*,section=(".*")} 6$', page, re.MULTILINE)
    assert {json.loads(name, strict=False) for name in quoted} == set(HOSTILE_NAMES)


@pytest.mark.one_mpi
def test_bad_files_and_slow_clients_hold_nothing_up(mpi, spc):
    start_ring(mpi, spc)
    os.mkfifo(spc.dir / "spc_data.h.fifo.0.xml")
    (spc.dir / "spc_data.h.text.0.xml").write_text("<SPC>")
    with (spc.dir / "spc_data.h.huge.0.xml").open("wb") as huge:
        huge.truncate(1 << 40)
    server = Server(spc)
    silent = [socket.create_connection(server.address) for _ in range(300)]
    silent[-1].sendall(b"GET /metr")
    page = server.page()
    assert values(page, "spc_mpi_calls_total", function="MPI_Send") == [20]
    assert values(page, "spc_exporter_bad_files_total") == [3]
    assert psutil.Process(server.pid).num_fds() < 300
    with pytest.raises(urllib.error.HTTPError, match="404"):
        get(f"{server.url}/other")


@pytest.mark.one_mpi
@pytest.mark.privileged
def test_each_user_is_read_apart_and_named_by_the_file_system(mpi, spc):
    start_ring(mpi, spc, tag="theirs")
    for file in spc.dir.iterdir():
        os.chown(file, NOBODY, NOBODY)
    spc.dir.parent.chmod(0o755)
    start_ring(mpi, spc, tag="mine")
    assert not values(Server(spc).page(), "spc_job_info", tag="theirs")

    # With no more power than the systemd unit gives it.
    powers = ["setpriv", "--no-new-privs", "--bounding-set=-all,+setuid"]
    server = Server(spc, "--all-users", wrapper=powers)
    page = server.page()
    assert_promtool_accepts(page)
    assert values(page, "spc_job_info", tag="theirs", uid=NOBODY, user="nobody") == [1]
    assert values(page, "spc_job_info", tag="mine", uid=0, user="root") == [1]

    readers = {it.uids().effective: it for it in psutil.Process(server.pid).children()}
    limits = Path(f"/proc/{readers[NOBODY].pid}/limits").read_text()
    assert re.search(rf"Max data size +{1 << 30} ", limits)
    for mishap, jobs_left in (signal.SIGSTOP, 2), (signal.SIGKILL, 1):
        readers[NOBODY].send_signal(mishap)
        page = get(f"{server.url}/metrics")
        assert values(page, "spc_exporter_user_up", uid=NOBODY) == [0]
        assert values(page, "spc_exporter_user_up", uid=0) == [1]
        assert len(values(page, "spc_job_info")) == jobs_left


def test_errors_name_their_cause(spc):
    taken = Server(spc).address[1]
    done = spc.top("serve", "--listen", taken, check=False)
    assert done.returncode == 1 and "in use" in done.stderr
    done = spc.top("serve", "--listen", "0", env={"SPC_DIR": "absent"}, check=False)
    assert done.returncode == 1 and "cannot read absent" in done.stderr


def test_the_alerts_fire_when_they_should():
    execute(["promtool", "check", "rules", RULES])
    execute(["promtool", "test", "rules", ROOT / "tests" / "spc.rules.test.yml"])


def test_systemd_accepts_the_unit(spc):
    unit = (ROOT / "packaging" / "spc-exporter.service").read_text()
    Path("spc-exporter.service").write_text(unit.replace("/usr/bin/spc-top", str(spc.binary)))
    done = execute(["systemd-analyze", "verify", "--man=no", "./spc-exporter.service"])
    assert "spc-exporter" not in done.stderr
