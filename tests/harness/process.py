"""Runs commands within a time limit, and waits for conditions instead of for fixed times."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import time

import psutil

# Only a hang reaches this, however loaded the machine is.
TIMEOUT_SECONDS = 120


def wait_for(condition, what="the condition", timeout=TIMEOUT_SECONDS):
    """Calls `condition` until its result is true, and returns that result."""
    deadline = time.monotonic() + timeout
    pause_seconds = 0.01
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(pause_seconds)
        pause_seconds = min(pause_seconds * 1.5, 0.2)
    return result


def is_alive(pid):
    try:
        process = psutil.Process(pid)
        # The first thread is a zombie while the others still hold the process's files.
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.NoSuchProcess:
        return False


def kill_tree(pid):
    """Ends a process and its descendants. Launchers put ranks in process groups of their own."""
    with contextlib.suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


class Background:
    """A running command. `env` adds to the environment; a value of None removes a variable."""

    def __init__(self, command, env=None, **options):
        self.command = [str(word) for word in command]
        merged = {**os.environ, **(env or {})}
        # Files, unlike pipes, never block the command and can be read while it runs.
        self._outputs = [tempfile.TemporaryFile("a+b") for _ in range(2)]  # noqa: SIM115
        streams = {"stdin": subprocess.PIPE, "stdout": self._outputs[0], "stderr": self._outputs[1]}
        self.process = subprocess.Popen(
            self.command,
            env={name: str(value) for name, value in merged.items() if value is not None},
            start_new_session=True,
            **{**streams, **options},
        )
        self.pid = self.process.pid

    def _read(self, stream):
        descriptor = self._outputs[stream].fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    @property
    def stdout(self):
        return self._read(0)

    @property
    def stderr(self):
        return self._read(1)

    @property
    def returncode(self):
        return self.process.poll()

    def __str__(self):
        return (
            f"{shlex.join(self.command)}\nexit code: {self.returncode}\n"
            f"--- stdout\n{self.stdout[-4000:]}\n--- stderr\n{self.stderr[-4000:]}"
        )

    __repr__ = __str__

    def wait_for(self, condition, what="the condition", timeout=TIMEOUT_SECONDS):
        """As `wait_for`, but fails at once if the command ends first."""

        def met():
            ended = self.returncode is not None
            result = condition()
            assert result or not ended, f"ended before {what}: {self}"
            return result

        return wait_for(met, what, timeout)

    def wait_for_output(self, text, count=1):
        self.wait_for(lambda: self.stdout.count(text) >= count, f"{text!r} on stdout")

    def wait(self, check=True, timeout=TIMEOUT_SECONDS, input=None):
        """Closes the command's input and waits for its end, with exit code 0 if `check`."""
        try:
            self.process.communicate(input.encode() if input else None, timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"still running after {timeout} s: {self}") from None
        assert not check or self.returncode == 0, str(self)
        return self

    def signal(self, number=signal.SIGTERM):
        self.process.send_signal(number)

    def kill(self):
        if self.returncode is None:
            kill_tree(self.pid)
            self.process.wait()


def execute(command, check=True, timeout=TIMEOUT_SECONDS, input=None, **options):
    """Runs a command to its end. The result has `stdout`, `stderr` and `returncode`."""
    return Background(command, **options).wait(check, timeout, input)
