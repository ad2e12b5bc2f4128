"""`blame`, `versions`, `trash` and `restore`."""

import pytest

from tests.support.project import numbered, reasons
from tests.support.trees import FOLDER, Link


def written(project, path):
    return {
        line["text"]: line["turn"]
        for line in project.call("blame", path=path)["lines"]
        if line["turn"]
    }


def test_blame_follows_lines_through_edits_undo_and_redo(project):
    project.write({"a": numbered(30)})
    project.agent_writes({"a": numbered(30, l2="one", l10="first")})
    project.agent_writes({"a": numbered(30, l2="one", l10="second", l20="two")})
    project.write({"a": "top\n" + numbered(30, l2="one", l10="second", l20="two")})
    assert written(project, "a") == {"one": 1, "second": 2, "two": 2}

    project.undo("a")
    assert written(project, "a") == {"one": 1, "first": 1}
    project.write({"a": numbered(30, l2="mine", l10="first")})
    project.redo("a")
    assert written(project, "a") == {"second": 2, "two": 2}
    project.restore("a", path="a", version=2)
    assert written(project, "a") == {"one": 1, "first": 1}


def test_blame_follows_renames(project):
    project.agent_writes({"a": "one\ntwo\nthree\n"})
    project.agent_writes({"a": None, "b": "one\ntwo\nthree\n4\n"})
    project.move("b", "c")
    project.call("status")
    assert written(project, "c") == {"one": 1, "two": 1, "three": 1, "4": 2}


def test_blame_says_why_it_cannot(project):
    project.agent_writes({"bin": b"\0", "d/a": "", ".gitignore": "*.log", "x.log": "1"})
    assert project.call("blame", path="d/a")["lines"] == []
    for path, code in [
        ("bin", "not-text"),
        ("d", "not-a-file"),
        ("x.log", "not-captured"),
        (".git/config", "not-captured"),
        ("missing", "unknown-path"),
    ]:
        assert path in project.call("blame", path=path, fails=code)["error"]["message"]


def test_every_version_can_be_had_back(project):
    project.write({"a": "first"})
    project.agent_writes({"a": "agent"})
    project.write({"a": "mine"})
    project.undo("a", force=True)
    listed = project.call("versions", path="a")["versions"]
    assert [(v["id"], v["by"], v["turn"], v["current"]) for v in listed] == [
        (4, "undo", None, True),
        (3, "user", None, False),
        (2, "turn", 1, False),
        (1, None, None, False),
    ]
    for version, text in [(2, "agent"), (3, "mine"), (1, "first")]:
        project.restore("a", path="a", version=version)
        assert project.tree() == {"a": text}
    project.restore(path="a", version=99, fails="unknown-version")


def test_restore_stores_what_it_replaces_and_is_its_own_reverse(project):
    project.agent_writes({"a": "agent"})
    project.write({"a": "never captured"})
    project.restore(path="a", dryRun=True)
    project.restore("a", path="a")
    assert project.tree() == {"a": "agent"}
    project.restore("a", path="a")
    assert project.tree() == {"a": "never captured"}


def test_restoring_a_deleted_file_can_be_reversed(project):
    project.write({"a": "1"})
    project.agent_writes({"a": None})
    previous = project.restore("a", path="a")["previous"]
    project.restore("a", path="a", version=previous)
    assert project.tree() == {}


def test_trash_has_what_a_turn_an_undo_and_the_user_deleted(project):
    project.write({"by-turn": "1", "d/by-user": "2", "link": Link("x"), "stays": "3"})
    (project / "d").chmod(0o700)
    project.agent_writes({"by-turn": None, "link": None})
    project.agent_writes({"by-undo": "4"})
    project.undo("by-undo")
    project.write({"d": None})
    trash = {file["path"]: file["by"] for file in project.call("trash")["files"]}
    assert trash == {"by-turn": "turn", "link": "turn", "by-undo": "undo", "d/by-user": "user"}

    for path in trash:
        project.restore(path, path=path)
    assert project.tree() == {
        "by-turn": "1",
        "d/by-user": "2",
        "link": Link("x"),
        "stays": "3",
        "by-undo": "4",
    }
    assert (project.call("trash")["files"], project.mode("d")) == ([], 0o700)


def test_restore_brings_back_a_deleted_folder(project):
    project.write({"d/long-gone": "0", "d/a": "1", "d/e/b": "2", "d/empty": FOLDER})
    project.agent_writes({"d/long-gone": None})
    project.write({"d": None})
    project.restore("d/a", "d/e/b", "d/empty", path="d")
    assert project.tree() == {"d/a": "1", "d/e/b": "2", "d/empty": FOLDER}


def test_restore_does_not_replace_a_full_folder_unasked(project):
    project.write({"a": "1"})
    project.agent_writes({"a": FOLDER, "a/b": "2"})
    assert reasons(project.restore(path="a", fails="conflict")) == {"a": "blocked"}
    project.restore("a", "a/b", path="a", force=True)
    assert [file["path"] for file in project.call("trash")["files"]] == ["a/b"]


@pytest.mark.parametrize(("path", "code"), [("a", "nothing-to-restore"), ("b", "unknown-path")])
def test_restore_with_nothing_to_bring_back(project, path, code):
    project.agent_writes({"a": "1"})
    project.restore(path=path, fails=code)


@pytest.mark.parametrize("rule", ["notes/", "*.txt"])
def test_a_file_that_was_captured_before_it_was_ignored(project, rule):
    project.write({"notes/a.txt": "once captured"})
    project.agent_writes({})
    project.write({".gitignore": rule})
    project.agent_writes({})
    assert project.call("trash")["files"] == []
    project.write({"notes": None})
    assert [file["path"] for file in project.call("trash")["files"]] == ["notes/a.txt"]
    project.restore("notes/a.txt", path="notes/a.txt")
    assert project.tree()["notes/a.txt"] == "once captured"
