"""The dashboard in a real terminal, which tmux provides."""

import os
import re
import shlex
import signal
from pathlib import Path

import psutil
import pytest

from harness import PROGRAMS, Background, execute, is_alive, wait_for

SOURCE = (PROGRAMS / "standoff.c").read_text().splitlines()
RECEIVE_LINE = next(number for number, line in enumerate(SOURCE, 1) if "MPI_Recv" in line)
UNTOUCHED = {"alternate_on": "0", "mouse_any_flag": "0", "cursor_flag": "1"}


class Terminal:
    """A shell in which a command runs. The fixture `spc` ends it with the test."""

    def __init__(self, command, columns=80, rows=24, env=None):
        environment = {"LC_ALL": "C.UTF-8", "NO_COLOR": None, "PS1": "$ ", **(env or {})}
        size = ["-x", columns, "-y", rows]
        self.tmux("new-session", "-d", *size, "bash --norc +o history", env=environment)
        Path("command").write_text(f"exec {shlex.join(map(str, command))}\n")
        self.press("stty -g >before; sh command; echo exit $?; stty -g >after", "Enter")

    def tmux(self, *arguments, **options):
        return execute(["tmux", "-u", "-S", "tmux", "-f", os.devnull, *arguments], **options).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def wait_for(self, pattern):
        """Returns the screen once a regular expression matches in it."""
        try:
            return wait_for(lambda: re.search(pattern, self.screen()), pattern).string
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.screen()}") from None

    def click(self, words):
        lines = self.wait_for(re.escape(words)).splitlines()
        row = next(row for row, line in enumerate(lines) if words in line)
        self.press("-l", f"\x1b[<0;{lines[row].index(words) + 1};{row + 1}M")

    def variable(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def modes(self):
        return {name: self.variable(name) for name in UNTOUCHED}

    def process(self):
        return psutil.Process(int(self.variable("pane_pid"))).children()[0]

    def assert_restored(self, code=0):
        self.wait_for(f"exit {code}")
        after = wait_for(lambda: Path("after").exists() and Path("after").read_text())
        assert (after, self.modes()) == (Path("before").read_text(), UNTOUCHED)


def start_standoff(mpi, spc, tag="standoff"):
    job = spc.start(mpi.command("standoff.c"), env={"SPC_TAG": tag})
    job.wait_for_output("deadlock", count=2)
    return job


def test_a_job_is_watched_from_its_start_to_its_deadlock_and_death(mpi, spc):
    terminal = Terminal([spc.binary, "--interval", "200ms"])
    terminal.wait_for("No job is running")
    job = start_standoff(mpi, spc)
    terminal.wait_for(r"(?s)PROGRESSING.* 0 +running +outside MPI.* 1 +running +outside MPI")
    panes = {
        "F": r"MPI_Sendrecv .* 90 ",
        "S": r"standoff\.c:\d+ +MPI_Sendrecv",
        "P": r"0 +1 +45\.0 KiB +45\n",
        "H": r"<= 1\.00 KiB +180 +100%",
        "C": r"OMPI_SPC_BYTES_SENT_USER +90\.0 KiB",
        "G": r"0: 0\.0%.*1: 0\.0%",
        "T": r"rank 0 at .* 0\.0%",
    }
    for key, pattern in panes.items():
        terminal.press(key)
        terminal.wait_for(pattern)

    Path("deadlock").touch()
    terminal.click("DEADLOCK")
    terminal.wait_for("Culprits: ranks 0-1")
    terminal.press("Enter")
    terminal.wait_for(rf"(?s)standoff\.c:{RECEIVE_LINE}.*receive from 1, tag 7, on MPI_COMM_WORLD")

    job.kill()
    terminal.press("R")
    terminal.wait_for(r"(?s) DEAD .*0 +dead +MPI_Recv.*1 +dead +MPI_Recv")


@pytest.mark.one_mpi
def test_another_job_is_chosen_from_the_list(mpi, spc):
    start_standoff(mpi, spc, "first")
    start_standoff(mpi, spc, "second")
    terminal = Terminal([spc.binary, "--pane", "jobs"])
    terminal.wait_for("spc +second:.*2 jobs")
    terminal.press("/", "first", "Enter", "Enter")
    terminal.wait_for("(?s)spc +first:.*outside MPI")


@pytest.mark.one_mpi
def test_a_silent_node_shows_its_age_and_holds_up_no_key(mpi, spc):
    ssh = Path("ssh").absolute()
    ssh.write_text(
        '#!/bin/sh\nshift $(($# - 2))\n[ "$1" = down ] && { echo "no route" >&2; exit 255; }\n'
        'echo $$ >agent\nexec sh -c "$2"\n'
    )
    ssh.chmod(0o755)
    start_standoff(mpi, spc)
    terminal = Terminal([spc.binary, "--hosts", "up,down"], env={"SPC_SSH": ssh})
    terminal.wait_for("(?s)no answer from down.*outside MPI")
    agent = int(Path("agent").read_text())
    os.kill(agent, signal.SIGSTOP)
    terminal.wait_for(r"data up to [\d.]+ s old")
    terminal.press("N")
    terminal.wait_for(r"(?s)down .* no route.*up .* [\d.]+ s ")
    os.kill(agent, signal.SIGCONT)
    terminal.wait_for("no answer from down\n")


@pytest.mark.one_mpi
def test_a_recording_is_replayed(mpi, spc):
    start_standoff(mpi, spc)
    recorder = Background([spc.binary, "record", "-o", "recording", "--interval", "100ms"])

    def verdict():
        return spc.top("why", "recording", "--format", "json", check=False).stdout

    recorder.wait_for(lambda: '"progressing"' in verdict(), "the first frame")
    Path("deadlock").touch()
    recorder.wait_for(lambda: '"deadlock"' in verdict(), "the deadlock")
    recorder.signal()
    recorder.wait(check=False)

    terminal = Terminal([spc.binary, "recording"])
    terminal.wait_for("(?s)DEADLOCK.*Space play")
    terminal.press("{")
    terminal.wait_for("(?s)PROGRESSING.*outside MPI.* 0 s of ")
    terminal.press(".")
    terminal.wait_for(r"Ranks · last \d")
    terminal.press("+", "+", "Space")
    terminal.wait_for("(?s)DEADLOCK.*4×.*Space play")


@pytest.mark.one_mpi
def test_run_shows_the_job_until_it_ends_and_then_its_output(mpi, spc):
    command = mpi.command("ring.c", 10, 100, "go")
    terminal = Terminal([spc.binary, "run", "--live", "-o", "results", "--", *command], rows=40)
    terminal.wait_for(r"1 +running +outside MPI")
    Path("go").touch()
    terminal.assert_restored()
    assert "10 laps of 2 ranks" in terminal.screen()


@pytest.mark.parametrize("end", ["q", "C-c", signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_the_terminal_is_restored(spc, end):
    terminal = Terminal([spc.binary])
    terminal.wait_for("No job is running")
    assert terminal.modes() == {"alternate_on": "1", "mouse_any_flag": "1", "cursor_flag": "0"}
    if isinstance(end, str):
        terminal.press(end)
    else:
        terminal.process().send_signal(end)
    terminal.assert_restored()


def test_it_is_suspended_and_resumed(spc):
    terminal = Terminal([spc.binary])
    terminal.wait_for("No job is running")
    terminal.press("C-z")
    terminal.wait_for("Stopped")
    assert terminal.modes() == UNTOUCHED
    terminal.press("fg", "Enter")
    terminal.wait_for("No job is running")
    terminal.press("?")
    terminal.wait_for("Sort by")


@pytest.mark.parametrize("prefix", [[], ["setsid", "--wait"]], ids=["signalled", "unsignalled"])
def test_it_ends_when_its_terminal_goes_away(spc, prefix):
    terminal = Terminal([*prefix, spc.binary])
    terminal.wait_for("No job is running")
    pid = (terminal.process().children() or [terminal.process()])[0].pid
    terminal.tmux("kill-server")
    wait_for(lambda: not is_alive(pid), "the dashboard's end")


@pytest.mark.parametrize("end", ["signal", "hang-up"])
def test_half_an_escape_sequence_does_not_hold_it_up(spc, end):
    terminal = Terminal([spc.binary])
    terminal.wait_for("No job is running")
    process = terminal.process()
    terminal.press("-l", "?\x1b[1")
    terminal.wait_for("Sort by")
    terminal.press("-l", "2")
    if end == "signal":
        process.terminate()
    else:
        terminal.tmux("kill-server")
    wait_for(lambda: not is_alive(process.pid), "the dashboard's end")


def test_it_follows_the_size_of_the_terminal(spc):
    terminal = Terminal([spc.binary])
    terminal.wait_for(" Funcs ")
    terminal.tmux("resize-window", "-x", 200, "-y", 60)
    assert "q quit" in terminal.wait_for("(?s) Functions .*q quit").splitlines()[59]


@pytest.mark.one_mpi
def test_no_color_and_a_plain_locale_are_honoured(mpi, spc):
    start_standoff(mpi, spc)
    terminal = Terminal([spc.binary], env={"NO_COLOR": "1", "LC_ALL": "C"})
    assert terminal.wait_for("- Ranks . last").isascii()
    codes = ";".join(re.findall(r"\x1b\[([\d;]*)m", terminal.screen("-e"))).split(";")
    assert "7" in codes, "the cursor is in reverse video"
    assert not {"38", "48"} & set(codes)


@pytest.mark.one_mpi
def test_off_a_terminal_it_prints_the_report(mpi, spc):
    results = spc.run(mpi.command("ring.c")).results
    printed = spc.top(results).stdout
    assert "MPI_Send" in printed
    assert printed == spc.top("report", results).stdout
