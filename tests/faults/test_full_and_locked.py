"""A real daemon on real disks that are full or read-only, and files that are locked."""

import contextlib
import random
import subprocess

import pytest

from tests.faults import scenes
from tests.faults.disks import Disk, filled, read_only, small_disk
from tests.support import trees
from tests.support.agent import Agent
from tests.support.project import Project
from tests.support.worker import Worker
from unturn.protocol import client

pytestmark = pytest.mark.faults

NOISE = random.Random(1).randbytes(12 << 20)


@pytest.fixture
def store_disk(own_home):
    with small_disk(own_home / "unturn", "8m") as place:
        yield place
        client.stop_daemon()


@pytest.fixture
def project_disk(own_home, tmp_path):
    with small_disk(tmp_path / "disk", "2m") as place:
        yield place
        client.stop_daemon()


def test_a_full_disk_under_the_project_touches_nothing(project_disk):
    project = Project(project_disk / "around/project")
    project.write({"a": NOISE[:50_000], "d/e/b": NOISE[:90_000]})
    before = project.exact()
    project.agent_writes({"a": "short", "d": None, "new": "short"})
    for leaving, path in ((0, "a"), (80_000, "d/e/b")):
        with filled(project_disk, leaving):
            message = project.undo(fails="io")["error"]["message"]
        assert message == f"Cannot write {path}: No space left on device."
    project.undo("a", "d/e/b", "new")
    assert project.exact() == before


def test_any_amount_of_room_under_the_store(store_disk, root, record_figure):
    """Each command works or names the disk, and once there is room nothing has been lost."""
    outcomes = set()
    for pages in range(0, 60, 3):
        with Worker() as worker:
            project = Project(root / str(pages), worker)
            before = scenes.stage(project)
            project.call("begin")
            scenes.busy(project)
            after = project.exact()
            worker.stop()
            with filled(store_disk, pages * 4096):
                for command in ("end", "undo", "gc"):
                    result = worker(command, {}, str(project.root))
                    outcomes.add((command, result["ok"]))
                    message = result.get("error", {}).get("message")
                    assert not message or ("No space" in message and str(store_disk) in message)
                    assert project.exact() in (before, after)
            undone = project.states()[1] == "undone"
            assert project.exact() == (before if undone else after)
            if not undone:
                scenes.do(project, "undo")
            assert project.exact() == before
            scenes.settled(project)
        trees.remove(project.store)
    assert {("end", False), ("end", True), ("undo", False), ("undo", True)} <= outcomes


def test_a_command_does_not_run_unprotected_on_a_full_store(store_disk, lone_project):
    project = lone_project
    project.write({"a": "1"})
    with filled(store_disk):
        said = project.cli("run", "rm", "a", status=1).stderr
        assert said == f"The daemon does not start in {store_disk}: No space left on device.\n"
    project.cli("daemon", "start")
    with filled(store_disk):
        assert "No space left" in project.cli("run", "rm", "a", status=1).stderr
        assert "No space left" in Agent(project).prompt()["systemMessage"]
    assert project.tree() == {"a": "1"}
    project.cli("run", "rm", "a")
    project.undo("a")


@pytest.mark.parametrize("sparse", [0, 60 << 20], ids=["tried", "not even tried"])
def test_too_little_room_names_the_folder_and_leaves_the_disk_free(
    store_disk, lone_project, sparse
):
    project = lone_project
    project.write(
        {"src/a": "1", **{f"data/raw/{n}": NOISE[n << 21 :][: 2 << 20] for n in range(6)}}
    )
    for path in (project / "data/raw").iterdir() if sparse else ():
        subprocess.run(["truncate", f"--size={sparse}", path], check=True)

    error = project.call("begin", fails="no-space")["error"]
    assert str(store_disk) in error["message"]
    assert '`exclude = ["/data/raw/"]`' in error["hint"]
    assert sum(status.st_size for status in trees.walk(store_disk).values()) < 1 << 20
    project.write({".unturn.toml": 'exclude = ["/data/raw/"]'})
    project.agent_writes({"src/a": "2"})
    project.undo("src/a")


def test_a_read_only_project(lone_project):
    project = lone_project
    project.write({"a": "1", "d/b": "1"})
    project.agent_writes({"a": "2", "d/b": "2"})
    project.call("status")
    for place, path in ((project.root, "a"), (project / "d", "d/b")):
        with read_only(place):
            message = project.undo(fails="io")["error"]["message"]
            assert message == f"Cannot write {path}: Read-only file system."
            assert project.states() == {1: "applied"}
    project.undo("a", "d/b")


def test_a_read_only_store(lone_project):
    project = lone_project
    project.agent_writes({"a": "1"})
    client.stop_daemon()
    with read_only(project.store):
        message = project.undo(fails="io")["error"]["message"]
    assert (
        message
        == f"Cannot write the journal {project.store}/journal.sqlite: Read-only file system."
    )
    project.undo("a")


@pytest.mark.parametrize(("flag", "path"), [("i", "d/b"), ("a", "d/b"), ("i", "d"), ("a", "d")])
def test_a_locked_file_or_folder(own_home, tmp_path, flag, path):
    with Disk(tmp_path / "disk") as disk, contextlib.ExitStack() as stack:
        stack.callback(client.stop_daemon)
        project = Project(disk.place / "project")
        project.write({"a": "1", "d/b": "1", "z": "1"})
        project.agent_writes({"a": "2", "d/b": "2", "z": "2"})
        project.call("status")
        subprocess.run(["chattr", f"+{flag}", project / path], check=True)
        assert project.undo(fails="io")["path"] == "d/b"
        subprocess.run(["chattr", f"-{flag}", project / path], check=True)
        project.undo("a", "d/b", "z")
