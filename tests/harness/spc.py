"""Drives spc-top and the preloaded library, in a live directory that is the test's own."""

import itertools
import json
import os
from functools import cache, cached_property
from pathlib import Path

from .build import TARGET
from .process import Background, execute

TOP = Path(os.environ.get("SPC_TOP", TARGET / "debug" / "spc-top")).absolute()


@cache
def _library():
    return Path(execute([TOP, "lib"]).stdout.strip())


def calls(rank):
    """A reported rank's number of calls, by function."""
    return {name: function["calls"] for name, function in rank["functions"].items()}


class Run:
    """A finished `spc-top run`: the command's output, and the report of its saved results."""

    def __init__(self, spc, results, done):
        self._spc = spc
        self.results = results
        self.stdout, self.stderr, self.returncode = done.stdout, done.stderr, done.returncode

    @cached_property
    def report(self):
        return self._spc.report(self.results)

    @property
    def ranks(self):
        return self.report["ranks"]


class Spc:
    """Keyword options are those of `execute` and `Background`, such as `env` and `check`."""

    binary = TOP

    def __init__(self, directory, scratch):
        self.dir = directory
        self._results = (scratch / f"results-{number}" for number in itertools.count())

    @property
    def library(self):
        return _library()

    def top(self, *arguments, **options):
        return execute([TOP, *arguments], **options)

    def report(self, *source, **options):
        return json.loads(self.top("report", *source, "--format", "json", **options).stdout)

    def ranks(self, *source):
        """The reported ranks, or none if there is no such job yet."""
        done = self.top("report", *source, "--format", "json", check=False)
        return json.loads(done.stdout)["ranks"] if done.returncode == 0 else []

    def run(self, command, *flags, **options):
        """Runs a command under `spc-top run` with these flags, to its end."""
        results = next(self._results)
        done = self.top("run", "-o", results, *flags, "--", *command, **options)
        return Run(self, results, done)

    def start(self, command, env=None, **options):
        """Starts a command with the library preloaded, and no `spc-top run` around it."""
        return Background(command, env={"LD_PRELOAD": self.library, **(env or {})}, **options)

    def preload(self, command, check=True, **options):
        """As `start`, to the command's end."""
        return self.start(command, **options).wait(check)

    def wait_for_ranks(self, job, count, condition=lambda rank: True, source=()):
        """Waits until `count` live ranks meet the condition, and returns all the ranks."""

        def ready():
            ranks = self.ranks(*source)
            return ranks if sum(bool(condition(rank)) for rank in ranks) >= count else None

        return job.wait_for(ready, f"{count} ranks")

    def files(self):
        """The names in the live directory."""
        return sorted(path.name for path in self.dir.iterdir())
