"""The HTML report, opened and used in Chromium."""

import json
import math
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from harness import TARGET, Background
from harness.sections import HOSTILE_NAMES, run_hostile_sections

MELT = ["lmp", "-in", "/usr/share/lammps/examples/melt/in.melt", "-log", "none"]
FLAGS = [
    "--headless=new",
    "--no-sandbox",
    "--disable-gpu",
    "--window-size=1200,900",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
]
COLORS = """
    const {data} = arguments[0].getContext("2d").getImageData(0, 0, 1200, 600);
    return new Set(new Uint32Array(data.buffer).filter((it) => it >>> 24 === 255)).size;
"""


class Page:
    def __init__(self, spc, driver):
        self.spc, self.driver = spc, driver

    def open(self, source):
        self.path = Path("report.html").absolute()
        self.spc.top("report", source, "--format", "html", "-o", self.path)
        self.driver.get_log("performance")
        self.driver.get(self.path.as_uri())

    def assert_is_quiet_and_offline(self):
        assert [it for it in self.driver.get_log("browser") if it["level"] == "SEVERE"] == []
        events = [json.loads(it["message"])["message"] for it in self.driver.get_log("performance")]
        sent = [it["params"] for it in events if it["method"] == "Network.requestWillBeSent"]
        urls = {it["request"]["url"] for it in sent if it["documentURL"] == self.path.as_uri()}
        assert urls - {"data:,"} == {self.path.as_uri()}

    def all(self, heading, selector):
        card = self.driver.find_element(By.XPATH, f"//section[header/h2='{heading}']")
        return card.find_elements(By.CSS_SELECTOR, selector)

    def rows(self, heading):
        """The rows that are shown, by their columns' names."""
        script = """return [...arguments[0].rows].filter((row) => !row.hidden)
            .map((row) => [...row.cells].map((cell) => cell.textContent))"""
        names, *rows = self.driver.execute_script(script, self.all(heading, "table")[0])
        return [dict(zip(names, row)) for row in rows]

    def point(self, heading, x, y, click=False):
        """The tip at this pixel of a card's chart."""
        canvas = self.all(heading, "canvas")[0]
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", canvas)
        x, y = x - canvas.size["width"] // 2, y - canvas.size["height"] // 2
        actions = webdriver.ActionChains(self.driver, 0).move_to_element_with_offset(canvas, x, y)
        (actions.click() if click else actions).perform()
        return self.driver.find_element(By.ID, "tip").text

    def assert_charts_are_drawn(self, count):
        canvases = self.driver.find_elements(By.TAG_NAME, "canvas")
        assert len(canvases) == count
        assert all(self.driver.execute_script(COLORS, canvas) >= 2 for canvas in canvases)


@pytest.fixture
def page(spc):
    options = webdriver.ChromeOptions()
    for flag in FLAGS:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    yield Page(spc, driver)
    driver.quit()


@pytest.mark.needs("debian", "openmpi")
def test_lammps_on_four_ranks(mpi, spc, page):
    run = spc.run(mpi.command(*MELT, ranks=4), "--interval", "20ms")
    page.open(run.results)
    text = page.driver.find_element(By.TAG_NAME, "body").text
    job = run.report["jobs"][0]
    assert f"{job['efficiency']['parallel']:.1%}\nparallel efficiency" in text
    assert all(finding["text"] in text for finding in job["findings"])

    calls = next(it for it in page.all("Functions", "th") if it.text == "Calls")
    calls.click()
    sends = sum(rank["functions"]["MPI_Send"]["calls"] for rank in run.ranks)
    assert page.rows("Functions")[0]["Calls"] == str(sends)
    calls.click()
    page.all("Functions", ".more")[0].click()
    counts = [int(row["Calls"]) for row in page.rows("Functions")]
    assert counts == sorted(counts) and len(counts) == len(run.ranks[0]["functions"])
    page.all("Call sites", "input")[0].send_keys("mpi_scan")
    assert [row["Function"] for row in page.rows("Call sites")] == ["MPI_Scan"]

    assert page.point("Time per rank", 100, 80).startswith("Rank 2 on ")
    messages = run.ranks[0]["peers"]["1"]["messages_sent"]
    tip = page.point("Who talks to whom", 200, 80)
    assert tip.startswith(f"From rank 0 to rank 1\n{messages / 1000:.3g}k messages")
    Select(page.all("Sizes and durations", "select")[0]).select_by_visible_text("MPI_Send")
    page.assert_charts_are_drawn(4 + len(page.all("Ranks over time", "canvas")))
    page.assert_is_quiet_and_offline()


@pytest.mark.parametrize("count", [384, pytest.param(4096, marks=pytest.mark.group("scale"))])
def test_many_simulated_ranks(spc, page, count):
    ranks = Background([TARGET / "debug" / "examples" / "simulate", count])
    for frame in range(1, 4):
        ranks.wait_for_output("ready", count=frame)
        spc.top("record", "simulated", "-o", "simulated.spc", "--duration", "1ms")
        ranks.process.stdin.write(b"\n")
        ranks.process.stdin.flush()
    ranks.wait()
    page.open("simulated.spc")
    assert page.path.stat().st_size < 5 << 20
    page.assert_charts_are_drawn(5)

    # The charts have 192 rows and 128 × 128 cells, and a simulated host has 128 ranks.
    shared = f"the most unusual of {math.ceil(count / 192)}\n"
    block = f"ranks 0-{count // 128 - 1}"
    last = f"Rank {count - 1} on n{count // 128 - 1:04}\n"
    assert shared in page.point("Ranks over time", 600, 100)
    for _ in range(3):
        page.point("Time per rank", 100, 383, click=True)
    assert page.point("Ranks over time", 600, 380).startswith(last)
    page.all("Time per rank", "button")[0].click()
    assert shared in page.point("Time per rank", 100, 100)

    assert page.point("Who talks to whom", 49, 39).startswith(f"From {block} to {block}\n")
    for _ in range(3):
        page.point("Who talks to whom", 49, 39, click=True)
    # Each rank sends 100 messages a second to the next 26, and the last frame is of second 62.
    assert page.point("Who talks to whom", 85, 45).startswith("From rank 0 to rank 1\n6.2k mess")
    page.assert_is_quiet_and_offline()


@pytest.mark.one_mpi
def test_jobs_without_times_and_jobs_that_wait(mpi, spc, page):
    counted = spc.start(mpi.command("ring.c", 10, 100, "go"), env={"SPC_LEVEL": "counts"})
    counted.wait_for_output("go", count=2)
    stuck = spc.start(mpi.command("recv_cycle.c"))
    stuck.wait_for_output("waiting", count=2)
    stuck.wait_for(lambda: "deadlock" in spc.top("why").stdout.lower())
    page.open(spc.dir)
    first, second = (it.text for it in page.driver.find_elements(By.TAG_NAME, "article"))
    assert "records no times" in first and "efficiency" not in first
    assert list(page.rows("Functions")[0]) == ["Function", "Calls", "Sent", "Received"]
    assert "recv_cycle.c:10" in second.split("parallel efficiency")[0]
    page.assert_is_quiet_and_offline()


@pytest.mark.one_mpi
def test_hostile_names_stay_text(mpi, spc, page):
    page.open(run_hostile_sections(mpi, spc).results)
    shown = {name.replace("\n", r"\n").replace("\t", r"\t") for name in HOSTILE_NAMES}
    assert {row["Section"] for row in page.rows("Sections")} == shown
    assert "named_sections" in page.driver.title
    assert not page.driver.find_elements(By.TAG_NAME, "img")
    assert page.driver.execute_script(COLORS, page.all("Intensity and rate", "canvas")[0]) >= 2
    page.assert_is_quiet_and_offline()
