"""Users beside each other, and what `SPC_GROUP` lets a group do."""

import json
import os
import shutil
import stat
import zlib
from pathlib import Path

import pytest

from harness import Background, calls

pytestmark = [pytest.mark.one_mpi, pytest.mark.privileged]

UIDS = {"owner": 61001, "member": 61002, "outsider": 61003}
TEAM = 61100


class Node:
    """A machine with three more users, two of them in a team. Only its commands know them."""

    def __init__(self, mpi, spc):
        self.mpi, self.home = mpi, spc.dir.parent
        # Without the sticky bit, nothing but spc's own care keeps a user from removing files.
        spc.dir.chmod(0o777)
        self.home.chmod(0o1777)
        self.top, self.library, self.ring = (
            shutil.copy(file, self.home)
            for file in [spc.binary, spc.library, mpi.compile("ring.c")]
        )
        users = "".join(f"{name}:x:{uid}:{uid}::/:/bin/sh\n" for name, uid in UIDS.items())
        Path("passwd").write_text(Path("/etc/passwd").read_text() + users)
        Path("group").write_text(Path("/etc/group").read_text() + f"team:x:{TEAM}:owner,member\n")

    def start(self, user, command, env=None, umask=0o022):
        script = 'mount --bind passwd /etc/passwd && mount --bind group /etc/group && cd "$0" && '
        script += f'exec setpriv --reuid {user} --regid {UIDS[user]} --init-groups "$@"'
        env = {"HOME": self.home, "SPC_LIBRARY": self.library, **(env or {})}
        command = ["env", *(f"{name}={value}" for name, value in env.items()), *command]
        unshare = ["unshare", "--mount", "sh", "-c", script, self.home]
        return Background([*unshare, *command], umask=umask)

    def spc(self, user, *arguments, check=True, **options):
        return self.start(user, [self.top, *arguments], **options).wait(check)

    def job(self, user, laps, **env):
        """A running job that is tagged `ring`."""
        env = {"LD_PRELOAD": self.library, "SPC_TAG": "ring", **env}
        job = self.start(user, self.mpi.command(self.ring, laps, 8, "go"), env)
        job.wait_for_output("go", count=2)
        return job


@pytest.fixture
def node(mpi, spc):
    return Node(mpi, spc)


def rights(*paths):
    return {(stat.S_IMODE(path.stat().st_mode), path.stat().st_gid) for path in paths}


@pytest.mark.parametrize("way", ["name", "number", "file"])
def test_the_group_and_nobody_else_sees_a_live_job(node, spc, way):
    (node.home / "spc.yaml").write_text("group: team\n")
    settings = {"name": "team", "number": TEAM}
    env = (
        {"SPC_GROUP": settings[way]} if way in settings else {"SPC_CONFIG": node.home / "spc.yaml"}
    )
    assert node.job("owner", 3, **env).stderr == ""
    assert rights(*spc.dir.iterdir()) == {(0o640, TEAM)}

    _, row = node.spc("member", "ls", "--all-users").stdout.splitlines()
    assert row.split()[1:5] == ["ring", "owner", "running", "2"]
    report = node.spc("member", "report", "ring", "--all-users", "--format", "json")
    ranks = json.loads(report.stdout)["ranks"]
    assert [(rank["uid"], calls(rank)["MPI_Send"]) for rank in ranks] == [(UIDS["owner"], 3)] * 2
    assert "a job of the user owner" in report.stderr

    assert node.spc("member", "get", "OMPI_SPC_SEND", "ring", check=False).returncode == 1
    outside = node.spc("outsider", "ls", "--all-users")
    assert (outside.stdout, outside.stderr) == ("", "spc-top: no jobs\n")


def test_a_tag_means_ones_own_job_and_only_its_owner_removes_it(node, spc):
    for user, laps in ("member", 1), ("owner", 2):
        env = {"LD_PRELOAD": node.library, "SPC_TAG": "ring", "SPC_GROUP": "team", "SPC_KEEP": 1}
        node.start(user, node.mpi.command(node.ring, laps), env).wait()
    for user, sends in ("member", "2\n"), ("owner", "4\n"):
        done = node.spc(user, "get", "OMPI_SPC_SEND", "ring", "--all-users")
        assert (done.stdout, done.stderr) == (sends, "")
    assert node.spc("member", "clean", "--all-users").stderr == ""
    assert [path.stat().st_uid for path in spc.dir.iterdir()] == [UIDS["owner"]] * 4


@pytest.mark.parametrize("group", ["root", "0", "no-such-group"])
def test_a_group_that_is_not_the_users_costs_one_warning_and_shares_nothing(node, spc, group):
    (warning,) = node.job("owner", 1, SPC_GROUP=group).stderr.splitlines()
    assert f'SPC_GROUP="{group}" is ignored' in warning
    assert rights(*spc.dir.iterdir()) == {(0o600, UIDS["owner"])}


@pytest.mark.parametrize(("way", "umask"), [("run", 0o077), ("preload", 0)])
def test_the_group_reads_results_whatever_the_umask(node, way, umask):
    command = node.mpi.command(node.ring, 3)
    env = {"SPC_GROUP": "team", "SPC_TRACE": 1, "SPC_OUTPUT": "all/out"}
    if way == "run":
        command = [node.top, "run", "--", *command]
    else:
        env["LD_PRELOAD"] = node.library
    node.start("owner", command, env, umask).wait()
    results = node.home / "all/out"
    assert rights(results, results.parent) == {(0o750, TEAM)}
    assert rights(*results.iterdir()) == {(0o640, TEAM)}
    assert node.spc("member", "get", "OMPI_SPC_SEND", results).stdout == "6\n"
    node.spc("member", "trace", results, "-o", "timeline")
    assert "denied" in node.spc("outsider", "report", results, check=False).stderr


def test_results_are_private_by_default(node):
    node.spc("owner", "run", "-o", "out", "--", *node.mpi.command(node.ring), env={"SPC_TRACE": 1})
    assert rights(*(node.home / "out").iterdir()) == {(0o600, UIDS["owner"])}


def test_results_never_go_into_a_file_of_another_user(node, spc):
    results = node.home / "out"
    job = node.job("owner", 3, SPC_OUTPUT=results)
    (key,) = {rank["job_key"] for rank in spc.ranks("--all-users")}
    host = spc.ranks("--all-users")[0]["host"]
    results.mkdir()
    results.chmod(0o1777)
    taken = results / f"spc_final.{host}.ring.{zlib.crc32(key.encode()):08x}"
    taken.touch()
    taken.chmod(0o666)
    os.chown(taken, UIDS["outsider"], -1)
    (node.home / "go").touch()
    assert job.wait().stderr == ""
    assert taken.read_bytes() == b""
    assert {path.stat().st_uid for path in results.glob(f"{taken.name}.*")} == {UIDS["owner"]}
    assert node.spc("owner", "get", "OMPI_SPC_SEND", results).stdout == "6\n"
