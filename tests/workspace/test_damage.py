"""Whatever befalls the store, no file is harmed, new turns are protected, and `doctor` helps."""

import contextlib
import json
import os
import random
import shutil
import sqlite3

import pytest

from tests.support import trees
from tests.support.agent import Agent
from tests.support.damage import KINDS, damage, zero_table
from tests.support.project import Project, numbered
from tests.support.worker import Worker
from unturn.history.contents import blob_id
from unturn.protocol import client
from unturn.store.blobs import Blobs
from unturn.workspace import stores

pytestmark = pytest.mark.posix

PARTS = {
    "blobs": "objects/??/*",
    "pack": "objects/pack/*.pack",
    "index": "objects/pack/*.idx",
    "journal": "journal.sqlite",
    "its log": "journal.sqlite-*",
    "marker": "workspace",
    "everything": "**/*",
}
START = {name: numbered(50).replace("line", name) for name in ("a", "b", "idle", "d/packed")}


@pytest.fixture
def project(own_home, root):
    """Turn 1 is in a pack, and turn 2 is loose."""
    with Worker() as worker:
        project = Project(root, worker)
        project.write(START)
        project.agent_writes({"a": "turn 1", "made": "turn 1"})
        project.call("gc")
        project.write({"b": "mine", "loose": "mine too"})
        project.agent_writes({"b": "turn 2"})
        yield project


def doctor(project):
    result = project.call("check")
    return result["repaired"], result["problems"]


def assert_a_new_turn_is_protected(project):
    before = project.exact()
    changes = {path: None if path == "idle" else "new turn" for path in project.tree()}
    project.agent_writes(changes | {"new": "new turn"})
    assert project.undo(*changes, "new")["unprotected"] == []
    assert project.exact() == before


@pytest.mark.parametrize("first", ["undo", "begin", "gc", "check"])
@pytest.mark.parametrize("daemon", ["running", "killed"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("part", PARTS)
def test_any_damage(project, part, kind, daemon, first):
    if daemon == "killed":
        project.send.kill()
    before = project.tree()
    damage(kind, project.store.glob(PARTS[part]))

    if first != "begin":
        result = project.send(first, {"to": 0} if first == "undo" else {}, str(project.root))
        code = result.get("error", {}).get("code")
        assert code in (None, "damaged") or (part, kind) == ("everything", "deleted"), result
        undone = START | {"b": "mine", "loose": "mine too"}
        assert project.tree() == (undone if result["ok"] and first == "undo" else before)

    assert_a_new_turn_is_protected(project)
    doctor(project)
    assert doctor(project)[0] == []
    project.call("gc")
    assert project.redo(*project.tree(), "new")["ok"]


def test_a_deleted_store_under_a_running_daemon(project):
    for folder in ("objects", "linked", "."):
        shutil.rmtree(project.store / folder)
        assert_a_new_turn_is_protected(project)


@pytest.mark.parametrize("kind", KINDS)
def test_doctor_rebuilds_an_index(project, kind):
    damage(kind, project.store.glob(PARTS["index"]))
    [repair], problems = doctor(project)
    assert repair.startswith("A pack was damaged. Saved 5 contents")
    assert problems == []
    project.undo("a", "b", "made", to=0)


def test_doctor_saves_what_is_left_of_a_pack_and_names_the_rest(project):
    chance = random.Random(1)
    project.write({f"r{number}": chance.randbytes(2000) for number in range(6)})
    project.agent_writes({f"r{number}": None for number in range(6)})
    project.call("gc")
    [pack] = project.store.glob(PARTS["pack"])
    os.truncate(pack, pack.stat().st_size - 3000)

    project.undo(fails="damaged")
    assert doctor(project)[1] == [
        f"The store has lost a version of r{number}, which turn 3 may need." for number in (4, 5)
    ]
    project.undo("r0", "r1", "r2", "r3", paths=["r0", "r1", "r2", "r3"])
    assert [path.name for path in project.store.glob("damaged/*/*.pack")] == [pack.name]


def test_doctor_finds_a_lost_version_in_git(project):
    project.commit({"c": "committed"})
    project.agent_writes({"c": "turn 3"})
    damage("deleted", [project.blob_file(b"committed")])
    project.undo(fails="damaged")
    with project.touching_only():
        assert doctor(project) == (["Found 1 lost version in git."], [])
    project.undo("c")


def test_a_blob_cut_at_any_length_is_refused_and_stored_again(project):
    path, whole = project.blob_file(b"mine"), project.blob_file(b"mine").read_bytes()
    path.chmod(0o600)
    for length in range(len(whole) - 4):  # the rest is a checksum
        path.write_bytes(whole[:length])
        assert project.send("undo", {}, str(project.root))["error"]["code"] == "damaged"
    project.write({"copy": "mine"})
    project.call("status")
    project.undo("b")


def test_a_large_pack_is_read_through_once_something_is_missed(own_home, root):
    with Worker("from unturn.workspace import mending; mending._PACK_BYTES = 0") as worker:
        project = Project(root, worker)
        project.write({"big": random.Random(1).randbytes(50_000), "a": "1"})
        project.agent_writes({"a": "2"})
        project.call("gc")
        worker.stop()
        damage("scribbled", project.store.glob(PARTS["pack"]))
        project.agent_writes({"copy": (project / "big").read_bytes()})
        project.call("diff", fails="damaged")
        assert_a_new_turn_is_protected(project)


@pytest.mark.parametrize("part", ["change_by_path", "turn_standing", "manifest", "difference"])
def test_a_journal_that_has_lost_no_history_is_rebuilt_whole(project, part):
    project.send.stop()
    zero_table(project, part)
    [repair], problems = doctor(project)
    assert ("with every turn" in repair, problems) == (True, [])
    project.undo("b")
    project.undo("a", "made")


@pytest.mark.parametrize("table", ["turn", "session"])
def test_when_turns_are_lost_the_versions_stay(project, table):
    project.send.stop()
    zero_table(project, table)
    assert "unturn doctor" in project.undo(fails="damaged")["error"]["hint"]

    [repair], _ = doctor(project)
    assert "turns 1-2 can no longer be undone" in repair
    assert "has no turns" in project.undo(fails="nothing-to-undo")["error"]["message"]
    message = project.undo(turn=2, fails="unknown-turn")["error"]["message"]
    assert message == "Turn 2 was lost with a damaged journal."
    project.call("gc")
    project.restore("a", path="a")
    assert project.tree()["a"] == START["a"]
    assert project.call("begin")["turn"] == 3


def test_a_row_that_has_vanished_never_gives_half_an_undo(project):
    project.send.stop()
    journal = project.store / "journal.sqlite"
    with contextlib.closing(sqlite3.connect(journal)) as db:
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'change'")
    data = bytearray(journal.read_bytes())
    data[(page - 1) * 4096 + 4] -= 1  # the count of rows
    journal.write_bytes(data)
    project.undo(fails="damaged")
    assert "can no longer be undone" in doctor(project)[0][0]


def test_what_was_set_aside_outlasts_gc_but_not_a_drop(project):
    damage("garbage", [project.store / "journal.sqlite"])
    doctor(project)
    project.call("gc")
    [aside] = (project.store / "damaged").iterdir()
    assert Blobs(aside).read(blob_id(START["a"].encode())) == START["a"].encode()
    project.call("drop", session=project.call("new")["session"])
    project.call("gc")
    assert not aside.exists()


def test_random_damage_to_the_journal_harms_no_file(project):
    project.send.stop()
    shutil.copytree(project.store, saved := project.root.parent / "saved")
    applied, chance = project.tree(), random.Random(7)
    undone = START | {"b": "mine", "loose": "mine too"}
    whole, outcomes = (saved / "journal.sqlite").read_bytes(), set()
    for _ in range(40):
        data, start = bytearray(whole), chance.randrange(len(whole) // 512) * 512
        data[start : start + 512] = chance.choice([bytes(512), chance.randbytes(512)])
        shutil.rmtree(project.store)
        shutil.copytree(saved, project.store)
        (project.store / "journal.sqlite").write_bytes(data)

        result = project.send("undo", {"to": 0}, str(project.root))
        outcomes.add(result.get("error", {}).get("code"))
        assert project.tree() == (undone if result["ok"] else applied), start
        project.write(applied)
        assert_a_new_turn_is_protected(project)
        project.send.stop()
    assert outcomes == {None, "damaged"}


def test_a_store_that_lost_its_marker_is_not_cleared_as_unused(project):
    project.send.stop()
    (project.store / "workspace").unlink()
    os.utime(project.store, (0, 0))
    stores.clear_unused([])
    project.undo("b")


@pytest.mark.parametrize("kind", ["garbage", "emptied"])
def test_a_store_whose_keep_days_cannot_be_read_is_not_cleared(project, kind):
    project.send.stop()
    shutil.rmtree(project.root)
    damage(kind, [journal := project.store / "journal.sqlite"])
    whole = journal.read_bytes()
    (project.store / "gone").touch()
    os.utime(project.store / "gone", (0, 0))
    assert project.send("gc", {}, str(project.root.parent))["cleared"] == []
    assert journal.read_bytes() == whole
    project.root.mkdir()
    doctor(project)


def test_hooks_mend_the_journal_and_say_so(lone_project):
    agent = Agent(project := lone_project)
    with agent.turn():
        agent.edit("a", "1")
    client.stop_daemon()
    damage("garbage", [project.store / "journal.sqlite"])

    assert "The journal was damaged" in agent.prompt()["systemMessage"]
    agent.edit("a", "2")
    agent.stop()
    assert project.undo("a")["unprotected"] == []
    assert project.tree() == {"a": "1"}


def test_what_the_command_line_says(lone_project):
    project = lone_project
    assert json.loads(project.cli("doctor", "--json").stdout)["store"] is None
    project.write({"a": "1", "b": "same"})
    project.cli("run", "--", "sh", "-c", "echo 2 > a")
    assert f"The store {project.store} is sound." in project.cli("doctor").stdout

    damage("emptied", [project.blob_file(b"1"), project.blob_file(b"same")])
    project.write({".unturn-0123456789abcdef-0.tmp": "parked"})
    assert project.cli("doctor").stdout.splitlines()[-4:-1] == [
        "Repaired: Stored 1 file again: b.",
        "The store has lost a version of a, which turn 1 may need.",
        ".unturn-0123456789abcdef-0.tmp is left over from a restore."
        " See what it is, then remove it.",
    ]
    client.stop_daemon()
    zero_table(project, "turn")
    assert "`unturn doctor` saves what it can" in project.cli("undo", status=1).stderr
    assert "turn 1 can no longer be undone" in project.cli("run", "true").stderr


def test_a_store_of_a_newer_format_is_refused_untouched(lone_project):
    project = lone_project
    project.agent_writes({"a": "1"})
    client.stop_daemon()
    with contextlib.closing(sqlite3.connect(project.store / "journal.sqlite")) as db:
        db.execute("PRAGMA user_version = 1000")
    stored = trees.identities(project.store)

    project.undo(fails="newer-store")
    for command in ("begin", "gc", "check", "new"):
        project.call(command, fails="newer-store")
    assert "Upgrade unturn" in Agent(project).prompt()["systemMessage"]
    assert "Upgrade unturn" in project.cli("doctor").stdout
    assert trees.identities(project.store) == stored
