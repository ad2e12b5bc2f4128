"""Expiry, packing, and what is really gone afterwards."""

import contextlib
import os
import random
import shutil
import sqlite3
import subprocess
import time

import pytest

from tests.support import sandbox
from tests.support.agent import Agent
from tests.support.project import Project, numbered
from unturn.history.contents import blob_id
from unturn.store.compaction import Compaction
from unturn.workspace.commands import Workspaces


def objects(project, folder="objects"):
    """The contents of all blobs, as git itself reads them."""
    if not (reader := project.root.parent.with_name("reader")).exists():
        sandbox.git(reader.parent, "init", "--quiet", "--bare", reader)
    command = ["git", "--git-dir", reader, "cat-file", "--batch", "--batch-all-objects"]
    where = {"GIT_OBJECT_DIRECTORY": str(project.store / folder)}
    return subprocess.run(command, env=os.environ | where, capture_output=True, check=True).stdout


def everything(project):
    files = (path.read_bytes() for path in project.store.rglob("*") if path.is_file())
    return b"".join([objects(project), objects(project, "linked"), *files])


def noise(seed, size=100_000):
    return random.Random(seed).randbytes(size)


def test_gc_packs_every_version_as_deltas_that_git_accepts(project):
    project.write({"a": numbered(3000)})
    for number in range(1, 61):
        project.agent_writes({"a": numbered(3000, **{f"l{number * 40}": "changed"})})
    with project.touching_only():
        assert project.call("gc")["freed"] > 300_000
    [index] = (project.store / "objects").glob("*/*.idx")
    assert len([*(project.store / "objects").glob("*/*")]) == 2
    assert index.with_suffix(".pack").stat().st_size < 20_000
    sandbox.git(project.root, "verify-pack", index)
    assert project.call("gc")["freed"] < 10_000
    project.undo("a", to=0)
    assert project.tree() == {"a": numbered(3000)}


def test_after_drop_and_gc_nothing_of_the_session_is_left(project):
    project.write({"a": "mine\n", "b": "mine too\n"})
    agent = Agent(project)
    with agent.turn("PROMPT-xyzzy " * 2000):
        agent.edit("a", "UNDONE-xyzzy\n")
        agent.shell({}, "echo COMMAND-xyzzy")
    project.undo("a")
    with agent.turn():
        agent.edit("b", "OVERWRITTEN-xyzzy\n")
        agent.edit("c", "DELETED-xyzzy\n")
    project.call("gc")
    project.write({"b": "mine again\n", "c": None})
    project.agent_writes({"d": "other\n"}, "kept prompt")
    assert everything(project).count(b"-xyzzy") > 5

    project.call("drop", session="s1")
    project.call("gc")
    assert b"xyzzy" not in everything(project)
    project.undo("d")


def test_content_that_gc_deleted_can_be_stored_again(project):
    for _ in range(2):
        session = project.call("new")["session"]
        project.agent_writes({"a": "again"})
        project.call("gc")
        project.undo("a")
        project.redo("a")
        project.undo("a")
        project.call("drop", session=session)
        project.call("gc")
        assert b"again" not in objects(project)


def grow_older(project, days):
    project.call("status")
    span = days * 86400 * 10**9
    with contextlib.closing(sqlite3.connect(project.store / "journal.sqlite", timeout=30)) as db:
        db.executescript(
            f"""UPDATE turn SET started = started - {span}, ended = ended - {span};
            UPDATE change SET time = time - {span};
            UPDATE session SET active = active - {span},
                details = CAST('{{"created": 0}}' AS BLOB)"""
        )


def test_old_turns_expire_and_the_user_can_see_it(project):
    project.write({"a": "v0\n", "deleted": "long ago"})
    project.agent_writes({"a": "v1\n", "deleted": None})
    project.call("new")
    project.agent_writes({"a": "v2\n"})
    grow_older(project, days=29)
    for text in ("v3\n", "v4\n"):
        project.agent_writes({"a": text})
    assert project.call("gc")["expired"] == []

    grow_older(project, days=2)
    [lapse] = project.call("gc")["expired"]
    assert (lapse["turns"], lapse["reason"]) == ([1, 2], "keep_days")
    assert project.call("status")["expired"] == [lapse]
    assert "expired" in project.undo(turn=2, fails="unknown-turn")["error"]["message"]
    assert [each["id"] for each in project.call("sessions")["sessions"]] == ["s2"]
    assert b"long ago" not in objects(project)
    assert project.call("trash")["files"] == []
    assert [line["turn"] for line in project.call("blame", path="a")["lines"]] == [4]
    project.undo("a", to=0)
    assert project.tree() == {"a": "v2\n"}


@pytest.mark.parametrize("setting", ["keep_days", "max_store_size"])
def test_the_newest_turn_and_redo_stacks_never_expire(project, setting):
    project.write({".unturn.toml": f"{setting} = 0"})
    for text in "123":
        project.agent_writes({"a": text}, session="old")
    project.undo("a", steps=2)
    for text in "45":
        project.agent_writes({"b": text}, session="new")
    assert f"Expired turns 1, 4, by {setting}." in project.cli("gc").stdout
    assert f"turns 1, 4, by {setting}, just now" in project.cli("status").stdout
    project.redo("a", session="old")
    project.undo("b", session="new")
    assert project.tree().items() > {("a", "3"), ("b", "4")}


def test_the_size_limit_takes_the_oldest_and_does_not_count_current_files(project):
    project.write({".unturn.toml": 'max_store_size = "350kB"', "big": noise("big", 2_000_000)})
    for number in range(8):
        project.agent_writes({"a": noise(number)})
    result = project.call("gc")
    assert [lapse["turns"] for lapse in result["expired"]] == [[1, 2, 3, 4, 5]]
    assert 2_400_000 < result["storeSize"] == project.call("status")["storeSize"] < 2_700_000
    project.undo("a", to=0)
    assert project.tree()["a"] == noise(4)


def test_a_settings_file_that_goes_missing_costs_no_history_unasked(inner_project):
    project, idle = inner_project, Workspaces()
    project.write({".unturn.toml": "keep_days = 365"})
    project.agent_writes({"a": "1"})
    project.agent_writes({".unturn.toml": None})
    grow_older(project, days=100)
    os.utime(project.store / "workspace", (0, 0))
    idle.tidy()
    assert (project.store / "tidied").exists()
    assert len(project.states()) == 2
    assert project.call("gc")["expired"][0]["turns"] == [1]


def test_broken_settings_expire_nothing(project):
    project.write({".unturn.toml": "keep_days = 0"})
    for text in "12":
        project.agent_writes({"a": text})
    project.write({".unturn.toml": "keep_days = 365 days"})
    project.call("gc", fails="bad-settings")
    assert len(project.states()) == 2


@pytest.mark.parametrize("how", ["repacked", "deleted"])
def test_packs_that_the_project_dropped_are_released(project, how):
    project.commit({"a": noise("a"), "leak": "committed by mistake"})
    project.commit({"leak": None})
    project.git("gc", "--quiet")
    project.agent_writes({"a": "new"})
    assert project.call("status")["linkedSize"] > 100_000
    if how == "repacked":
        project.git("checkout", "--quiet", "--orphan", "fresh")
        project.git("commit", "--quiet", "--message=again")
        project.git("branch", "--delete", "--force", "main")
        project.git("reflog", "expire", "--expire=now", "--all")
        project.git("gc", "--quiet", "--prune=now")
    else:
        project.write({".git": None})
    assert b"committed by mistake" in everything(project)
    shared = project.call("gc")["linkedSize"]
    assert b"committed by mistake" not in everything(project)
    assert (shared > 100_000) == (how == "repacked")
    project.undo("a", turn=1)
    assert project.tree() == {"a": noise("a")}


def test_a_blob_that_is_needed_again_while_packing_stays(inner_project, monkeypatch):
    project = inner_project
    for name in ("packed", "loose"):
        project.agent_writes({name: f"{name} content"}, session="gone")
        project.undo(name)
        if name == "packed":
            project.call("gc")
    project.call("drop", session="gone")
    pack = Compaction.pack

    def with_an_agent_at_work(compaction):
        pack(compaction)
        project.agent_writes({"x": "packed content", "y": "loose content"})

    monkeypatch.setattr(Compaction, "pack", with_an_agent_at_work)
    project.call("gc")
    project.undo("x", "y")
    project.redo("x", "y")
    assert project.tree() == {"x": "packed content", "y": "loose content"}


@pytest.mark.parametrize("fault", ["wrong delta", "full disk"])
def test_a_gc_that_fails_loses_nothing(inner_project, monkeypatch, fault):
    project = inner_project
    project.write({"a": numbered(99)})
    project.agent_writes({"a": numbered(99, l5="x")})

    def delta(base, target):
        if fault == "full disk":
            raise OSError(28, "No space left on device")
        return b"\0\0"

    with monkeypatch.context() as patch:
        patch.setattr("unturn.store.compaction.delta", delta)
        with pytest.raises((OSError, AssertionError), match=r"No space|does not read back"):
            project.call("gc")
    project.undo("a")
    project.call("gc")
    assert not (project.store / "compacting").exists()
    project.redo("a")


def test_a_damaged_blob_does_not_stop_gc(project):
    project.write({"a": "old a", "b": "old b"})
    project.agent_writes({"a": "new a", "b": "new b"})
    (damaged := project.blob_file(b"old a")).chmod(0o600)
    damaged.write_bytes(b"broken")
    project.call("gc")
    assert project.undo(fails="damaged")["path"] == "a"
    project.undo("b", paths=["b"])


@pytest.mark.posix
def test_the_store_of_a_workspace_that_has_gone_is_cleared_in_time(lone_project, own_home):
    places = {name: Project(own_home / name) for name in ("gone", "patient", "back")}
    places["patient"].write({".unturn.toml": "keep_days = 90"})
    for place in places.values():
        place.agent_writes({"a": "1"})
        place.agent_writes({".unturn.toml": None})  # as a command sees `rm -r` half done
        shutil.rmtree(place.root)
    assert lone_project.call("gc")["cleared"] == []
    for place in places.values():
        os.utime(place.store / "gone", (0, time.time() - 31 * 86400))
    places["back"].root.mkdir()
    places["back"].call("log")
    places["back"].root.rmdir()

    assert lone_project.call("gc")["cleared"] == [str(places["gone"].root)]
    assert [place.store.exists() for place in places.values()] == [False, True, True]
    assert not lone_project.store.exists()


def test_an_idle_daemon_tidies_by_itself(lone_project, own_home):
    sandbox.start_daemon(code="from unturn.daemon import server; server._TIDY_SECONDS = 0.2")
    project = lone_project
    unused = project.store.with_name("never-got-a-history")
    unused.mkdir(parents=True)
    os.utime(unused, (0, 0))
    project.write({".unturn.toml": "keep_days = 0"})
    for text in ("first", "second", "third"):
        project.agent_writes({"a": text})
    sandbox.wait_until(lambda: not project.blob_file(b"first").exists() and not unused.exists())
    assert project.states() == {3: "applied"}
    assert blob_id(b"first").encode() not in objects(project)
    project.undo("a")


def test_gc_erases_what_a_crash_left_of_a_repair(project):
    project.agent_writes({"a": "1"})
    remains = [project.store / name for name in ("rescuing/new/incoming", "rebuilt.sqlite-wal")]
    for file in remains:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("an old secret")
    project.call("gc")
    assert not any(file.exists() for file in remains)
