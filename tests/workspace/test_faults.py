"""A restore happens wholly or not at all, whatever goes on around it."""

import os

import pytest

from tests.support import sandbox
from tests.support.project import reasons, statuses
from tests.support.sandbox import wait_until
from tests.support.trees import Link
from unturn.protocol import client
from unturn.worktree import applier, files


def crash_before_writing(project, name):
    client.stop_daemon()
    code = f"""
import os
replace = os.replace
os.replace = lambda a, b: os._exit(9) if os.path.basename(b) == {name!r} else replace(a, b)
"""
    daemon = sandbox.start_daemon(code=code)
    assert project.send("undo", {}, str(project.root))["error"]["code"] == "daemon"
    daemon.wait()


def test_a_killed_daemon_rolls_back_and_keeps_the_edits_made_meanwhile(lone_project):
    project = lone_project
    project.write(dict.fromkeys("abcd", "1"))
    project.agent_writes(dict.fromkeys("abcd", "2"))
    crash_before_writing(project, "b")
    assert [project.tree()[name] for name in "abcd"] == ["2", "2", "1", "1"]
    staged = max(path.stat().st_mtime_ns for path in project.root.iterdir())
    # The user takes one file back by hand, to the very bytes that the undo would have written.
    wait_until(lambda: project.write({"a": "1"}) or (project / "a").stat().st_mtime_ns > staged)
    project.write({"c": "mine"})

    assert project.states() == {1: "applied"}
    assert project.tree() == {"a": "1", "b": "2", "c": "mine", "d": "2"}


@pytest.mark.posix
def test_an_ignored_file_whose_place_is_taken_after_a_crash_gets_a_name(lone_project):
    project = lone_project
    project.write({".gitignore": "*.o", "pkg/x.o": "the only copy", "z": "1"})
    with project.turn():
        project.move("pkg", "lib")
        project.write({"z": "2"})
    crash_before_writing(project, "z")
    project.write({"lib/x.o": "built again"})

    assert project.states() == {1: "applied"}
    [found] = project.root.glob("x.o.recovered-*")
    assert found.read_text() == "the only copy"
    assert project.tree().keys() == {".gitignore", "lib/x.o", "z", found.name}


@pytest.mark.posix
def test_a_file_that_cannot_be_replaced_stops_all(project):
    project.write({"a": "1", "d/b": "1", "z": "1"})
    project.agent_writes({"a": "2", "d/b": "2", "z": "2"})
    (project / "d").chmod(0o555)
    for options in ({"dryRun": True}, {}):
        assert "d/b" in project.undo(fails="io", **options)["error"]["message"]
    (project / "d").chmod(0o755)
    project.undo("a", "d/b", "z")


def keeping_size_and_mtime(path):
    before = path.stat()
    path.write_text("3")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("moment", ["check", "stage"])
@pytest.mark.parametrize(
    ("path", "race", "left"),
    [
        ("a", lambda path: path.write_text("mine"), "mine"),
        ("a", keeping_size_and_mtime, "3"),
        ("a", os.unlink, None),
        ("made", lambda path: path.write_text("mine"), "mine"),
        ("gone", lambda path: path.write_text("mine"), "mine"),
    ],
)
def test_a_change_between_plan_and_write_stays(
    inner_project, monkeypatch, moment, path, race, left
):
    project = inner_project
    project.write({"a": "1", "gone": "1", "z": "1"})
    project.agent_writes({"a": "2", "gone": None, "made": "2", "z": "2"})
    expected, step = project.tree() | {path: left}, getattr(applier.Applier, moment)
    monkeypatch.setattr(applier.Applier, moment, lambda *a: (step(*a), race(project / path))[0])

    error = project.send("undo", {}, str(project.root))["error"]
    assert error["message"] == f"{path} changed during the restore."
    assert project.tree() == {name: text for name, text in expected.items() if text}
    assert project.states() == {1: "applied"}


@pytest.mark.parametrize("moment", ["check", "stage"])
def test_a_folder_that_becomes_a_link_between_plan_and_write(inner_project, monkeypatch, moment):
    project = inner_project
    project.write({"d/gone": "1", "../elsewhere/other": "1"})
    project.agent_writes({"d/gone": None})
    step, swap = getattr(applier.Applier, moment), {"d": Link("../elsewhere")}
    monkeypatch.setattr(applier.Applier, moment, lambda *a: (step(*a), project.write(swap))[0])
    assert project.undo("d", fails="changed")["path"] == "d"
    assert os.listdir(project / "../elsewhere") == ["other"]


@pytest.fixture
def restless(inner_project, monkeypatch):
    """`log` grows during each of the next so many reads."""
    read, reads = files.read_bytes, []

    def racing(path, found):
        data = read(path, found)
        if os.path.basename(path) == "log" and reads:
            with open(path, "a") as file:
                file.write(reads.pop())
        return data

    monkeypatch.setattr(files, "read_bytes", racing)
    return lambda count: reads.extend("x" * count)


def test_a_file_that_changes_while_it_is_read_is_read_again(inner_project, restless):
    with inner_project.turn():
        inner_project.write({"log": "1"})
        restless(2)
    inner_project.undo("log")
    inner_project.redo("log")
    assert inner_project.tree() == {"log": "1xx"}


def test_one_that_keeps_changing_is_named_and_never_overwritten(inner_project, restless):
    project = inner_project
    project.write({"log": "1", "a": "1"})
    project.agent_writes({"log": "2", "a": "2"})
    project.call("status")
    restless(1000)
    refused = project.send("undo", {"force": True}, str(project.root))
    assert (reasons(refused), project.tree()["a"]) == ({"log": "blocked"}, "2")
    assert reasons(project.call("status"), "unprotected") == {"log": "unstable"}


def test_a_file_saved_by_renaming_is_not_taken_for_an_old_one_on_ntfs(inner_project, monkeypatch):
    monkeypatch.setattr(files, "NAMES_KEEP_BIRTH", True)
    monkeypatch.setattr(files, "_birth", lambda *_: 12345)
    project = inner_project
    project.write({"a": "1"})
    with project.turn() as ended:
        project.write({"draft": "2"})
        os.replace(project / "draft", project / "a")
    assert statuses(ended) == {"a": "modified"}
    project.undo("a")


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
