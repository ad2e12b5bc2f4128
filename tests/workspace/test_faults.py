"""A restore happens wholly or not at all, and never on a damaged store's word."""

import errno
import itertools
import os
import sqlite3

import pytest

from tests.support import sandbox
from tests.support.project import Project, in_process
from tests.support.trees import FOLDER, Link
from unturn.protocol import client
from unturn.workspace.commands import Workspaces
from unturn.worktree import applier

BEFORE = {
    ".gitignore": "*.o\n",
    "edit": "1",
    "gone": "2",
    "swap": "3",
    "tree/deep/file": "4",
    "link": Link("edit"),
    "pkg/x.o": "5",
    "run": "6",
}


def busy_turn(project):
    project.write(BEFORE)
    with project.turn():
        project.write({"edit": "x", "gone": None, "swap": FOLDER, "swap/in": "y", "tree": "z"})
        project.write({"link": "w", "new/file": "v"})
        project.move("pkg", "lib")
        (project / "run").chmod(0o755)


class Crash(BaseException):
    """Stands for the death of the process: nothing in the product catches it."""


class FailingSystem:
    """`os`, but the write with the given number fails."""

    def __init__(self, number, error):
        self._calls = itertools.count(1)
        self._number, self._error = number, error

    def __getattr__(self, name):
        real = getattr(os, name)
        if name not in (
            "open",
            "replace",
            "rename",
            "unlink",
            "rmdir",
            "mkdir",
            "chmod",
            "symlink",
        ):
            return real

        def call(*arguments, **options):
            if next(self._calls) == self._number:
                raise self._error
            return real(*arguments, **options)

        return call


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), Crash()], ids=repr)
def test_a_fault_at_any_write_leaves_the_files_as_they_were(own_home, root, monkeypatch, error):
    workspaces = Workspaces()
    project = Project(root, in_process(workspaces))
    busy_turn(project)
    after = project.exact()
    for number in itertools.count(1):
        monkeypatch.setattr(applier, "os", FailingSystem(number, error))
        try:
            result = project.send("undo", {}, str(root))
        except Crash:
            workspaces.close()
        else:
            if result["ok"]:
                break
            assert "No space left" in result["error"]["message"]
            assert project.exact() == after
        assert project.states() == {1: "applied"}
        assert project.exact() == after, number
    workspaces.close()
    assert number > 20
    assert project.tree() == BEFORE


def test_a_killed_daemon_rolls_back_and_keeps_an_edit_made_meanwhile(lone_project):
    project = lone_project
    project.write(dict.fromkeys("abc", "1"))
    project.agent_writes(dict.fromkeys("abc", "2"))
    client.stop_daemon()
    die_at_a = """
import os
replace = os.replace
os.replace = lambda old, new: os._exit(9) if new.endswith("/a") else replace(old, new)
"""
    daemon = sandbox.start_daemon(code=die_at_a)
    assert project.send("undo", {}, str(project.root))["error"]["code"] == "daemon"
    daemon.wait()
    assert [project.tree()[name] for name in "abc"] == ["2", "1", "1"]
    project.write({"c": "mine"})

    assert project.states() == {1: "applied"}
    assert project.tree() == {"a": "2", "b": "2", "c": "mine"}


def test_a_file_that_cannot_be_replaced_stops_all(project):
    project.write({"a": "1", "d/b": "1", "z": "1"})
    project.agent_writes({"a": "2", "d/b": "2", "z": "2"})
    (project / "d").chmod(0o555)
    for options in ({"dryRun": True}, {}):
        assert "d/b" in project.undo(fails="io", **options)["error"]["message"]
    (project / "d").chmod(0o755)
    project.undo("a", "d/b", "z")


def test_an_edit_between_plan_and_write_is_not_overwritten(inner_project, monkeypatch):
    project = inner_project
    project.write({"a": "1", "b": "1"})
    project.agent_writes({"a": "2", "b": "2"})
    check = applier.Applier.check
    monkeypatch.setattr(
        applier.Applier, "check", lambda s: (check(s), project.write({"a": "mine"}))
    )
    project.undo("a", "b", fails="changed")
    assert project.tree() == {"a": "mine", "b": "2"}


@pytest.mark.parametrize("damage", [os.unlink, lambda path: os.truncate(path, 3)])
def test_lost_content_is_refused_and_the_file_stays(project, damage):
    project.write({"a": "before", "b": "1"})
    project.agent_writes({"a": "after", "b": "2"})
    project.blob_file(b"before").chmod(0o600)
    damage(project.blob_file(b"before"))
    assert project.undo(fails="damaged")["path"] == "a"
    assert [v["size"] for v in project.call("versions", path="a")["versions"]] == [5, None]
    project.undo("b", paths=["b"])


def test_a_damaged_copy_of_what_is_overwritten_is_repaired_first(project):
    project.agent_writes({"a": "the only copy"})
    project.call("status")
    project.blob_file(b"the only copy").chmod(0o600)
    os.truncate(project.blob_file(b"the only copy"), 12)
    project.undo("a")
    project.redo("a")
    assert project.tree() == {"a": "the only copy"}


def test_a_store_of_a_newer_format_is_refused_untouched(lone_project):
    project = lone_project
    project.agent_writes({"a": "1"})
    client.stop_daemon()
    journal = project.store / "journal.sqlite"
    connection = sqlite3.connect(journal)
    connection.execute("PRAGMA user_version = 1000")
    connection.close()
    stored = journal.read_bytes()
    project.undo(fails="newer-store")
    assert journal.read_bytes() == stored
