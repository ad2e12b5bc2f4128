"""Undo and redo put back exactly what was there, and touch nothing else."""

import os
import sys
import time

import pytest

from tests.support.project import actions, reasons
from tests.support.trees import FOLDER, Link

NOT_UTF8 = "caf\udce9.txt"
ODD_NAMES = [
    "日本語 メモ.txt",
    "-rf",
    "[id].tsx",
    "a\nb",
    "q\"'\\",
    "git~1",
    "*",
    NOT_UTF8,
    "n" * 255,
]
if sys.platform == "win32":
    ODD_NAMES = [name for name in ODD_NAMES if name.isprintable() and not {*name} & {*'"*'}]
ODD_BYTES = {
    "crlf": b"a\r\nb\r\n",
    "mixed": b"a\r\nb\nc\r",
    "bom": b"\xef\xbb\xbfa\n",
    "utf16": "a\nb\n".encode("utf-16"),
    "latin1": b"caf\xe9\n",
    "binary": bytes(range(256)),
    "empty": b"",
}

# name: (before, the turn, what a restore must touch)
CASES = {
    "edit": ({"a": "1", "b": "1"}, {"a": "2"}, ["a"]),
    "create": ({"b": "1"}, {"a": "1"}, ["a"]),
    "delete": ({"a": "1", "b": "1"}, {"a": None}, ["a"]),
    "rename": ({"a": "1"}, {"a": None, "b": "1"}, ["a", "b"]),
    "swap contents": ({"a": "1", "b": "2"}, {"a": "2", "b": "1"}, ["a", "b"]),
    "into a folder": ({"m.rs": "1"}, {"m.rs": None, "m/mod.rs": "1"}, ["m.rs", "m/mod.rs"]),
    "file to folder": ({"m": "1"}, {"m": FOLDER, "m/x/y": "2"}, ["m", "m/x/y"]),
    "folder to file": ({"m/x/y": "1"}, {"m": "2"}, ["m", "m/x/y"]),
    "empty folders": ({"e": FOLDER}, {"e": None, "x/y/z": FOLDER}, ["e", "x/y/z"]),
    "whole tree": ({"d/a": "1", "d/e/b": "2", "c": "3"}, {"d": None}, ["d/a", "d/e/b"]),
    "new link": ({"a": "1"}, {"l": Link("a")}, ["l"]),
    "dangling link": ({"l": Link("nowhere")}, {"l": Link(NOT_UTF8)}, ["l"]),
    "link to file": ({"a": "1", "l": Link("a")}, {"l": "a"}, ["l"]),
    "folder to link": ({"d/a": "1", "e/a": "2"}, {"d": Link("e")}, ["d", "d/a"]),
    "odd names": (
        dict.fromkeys([*ODD_NAMES, "i", "d.tsx"], "1"),
        dict.fromkeys(ODD_NAMES, "2"),
        ODD_NAMES,
    ),
    "odd bytes": (ODD_BYTES, {k: v + b"\xff\r\n" for k, v in ODD_BYTES.items()}, [*ODD_BYTES]),
    "five megabytes": ({"big": os.urandom(5 << 20)}, {"big": None}, ["big"]),
}


@pytest.mark.parametrize("with_git", [False, True], ids=["plain", "git"])
@pytest.mark.parametrize(("before", "turn", "touched"), CASES.values(), ids=CASES)
def test_round_trip(project, before, turn, touched, with_git):
    if with_git:
        project.commit()
    project.write(before)
    start = project.exact()
    project.agent_writes(turn)
    end = project.exact()

    for _ in range(2):
        project.undo(*touched)
        assert project.exact() == start
        project.redo(*touched)
        assert project.exact() == end
    assert (project / ".git").exists() == with_git


def test_the_founding_report(project):
    project.commit({f"src/{n // 20}/file{n}.py": f"value = {n}\n" for n in range(400)})
    start = project.exact()
    three = ["src/0/file1.py", "src/7/file150.py", "src/19/file399.py"]
    project.agent_writes(dict.fromkeys(three, "changed\n"))
    end = project.exact()

    assert actions(project.undo(*three)) == dict.fromkeys(three, "modify")
    assert project.exact() == start
    assert actions(project.redo(*three)) == dict.fromkeys(three, "modify")
    assert project.exact() == end


def test_the_guard_notices_a_rewrite_with_the_same_bytes(project):
    project.write({"a": "1", "b": "1"})
    with pytest.raises(AssertionError), project.touching_only("a"):
        project.write({"a": "2", "b": "1"})


def test_a_written_file_gets_a_fresh_mtime(project):
    project.write({"a": "1"})
    os.utime(project / "a", (1, 1))
    project.agent_writes({"a": "2"})
    project.undo("a")
    assert (project / "a").stat().st_mtime > time.time() - 600


def test_an_edit_that_the_turn_put_back_is_not_written(project):
    project.write({"a": "1"})
    with project.turn():
        project.write({"a": "2"})
        project.call("status")
        project.write({"a": "1"})
    assert project.undo()["changed"] == []


def test_an_edit_that_keeps_size_and_mtime_is_seen(project):
    project.write({"a": "1"})
    times = (project / "a").stat()
    with project.turn():
        project.write({"a": "2"})
        os.utime(project / "a", ns=(times.st_atime_ns, times.st_mtime_ns))
    project.undo("a")
    assert project.tree() == {"a": "1"}


@pytest.mark.parametrize("mode", [0o600, 0o755, 0o444, 0o400, 0o2755], ids=oct)
@pytest.mark.parametrize("becomes", [None, "new"])
@pytest.mark.posix
def test_modes_come_back(project, mode, becomes):
    project.write({"a": "old"})
    (project / "a").chmod(mode)
    with project.turn():
        project.write({"a": None})
        project.write({"a": becomes})
    project.undo("a")
    assert (project.tree(), project.mode("a")) == ({"a": "old"}, mode)


@pytest.mark.posix
def test_a_change_of_mode_alone_does_not_rewrite_the_file(project):
    project.write({"d/a": "1"})
    with project.turn():
        (project / "d/a").chmod(0o755)
        (project / "d").chmod(0o700)
    before = (project / "d/a").stat()
    project.undo("d", "d/a")
    after = (project / "d/a").stat()
    assert (project.mode("d"), project.mode("d/a")) == (0o755, 0o644)
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_a_read_only_folder_comes_back_with_its_files(project):
    project.write({"d/e/a": "1"})
    for folder in ("d/e", "d"):
        (project / folder).chmod(0o555)
    start = project.exact()
    with project.turn():
        for folder in ("d/e", "d"):
            (project / folder).chmod(0o755)
        project.write({"d": None})
    project.undo("d/e/a")
    assert project.exact() == start
    project.redo("d/e/a")
    assert project.tree() == {}


@pytest.mark.posix
def test_a_private_file_is_never_wider_even_for_a_moment(inner_project, monkeypatch):
    project = inner_project
    project.write({"key": "secret"})
    (project / "key").chmod(0o600)
    project.agent_writes({"key": None})
    modes = set()

    def spying(call):
        def spy(*arguments, **options):
            outcome = call(*arguments, **options)
            modes.update(map(project.mode, os.listdir(project.root)))
            return outcome

        return spy

    with project.touching_only("key"), monkeypatch.context() as patch:
        for name in ("open", "chmod", "replace"):
            patch.setattr(os, name, spying(getattr(os, name)))
        project.call("undo")
    assert modes == {0o600}


@pytest.mark.posix
def test_extended_attributes_outlive_a_restore(project):
    project.write({"a": "1"})
    os.setxattr(project / "a", "user.tag", b"mine")
    project.agent_writes({"a": "2"})
    project.undo("a")
    assert os.getxattr(project / "a", "user.tag") == b"mine"


def test_hard_linked_files_are_both_restored(project):
    project.write({"a": "1"})
    os.link(project / "a", project / "b")
    project.agent_writes({"a": "2"})
    project.undo("a", "b")
    assert project.tree() == {"a": "1", "b": "1"}


def test_no_git_filter_or_line_ending_rule_applies(project):
    project.commit()
    project.git("config", "filter.lfs.clean", "echo pointer")
    project.git("config", "filter.lfs.smudge", "echo smudged")
    project.commit({".gitattributes": "* text=auto\n*.bin filter=lfs\n", "m.bin": "m", **ODD_BYTES})
    project.git("repack", "-adq")
    start = project.exact()
    project.agent_writes(dict.fromkeys(["m.bin", *ODD_BYTES], "x\r\n"))
    project.undo("m.bin", *ODD_BYTES)
    assert project.exact() == start


def test_nothing_is_written_or_deleted_through_a_link(project):
    project.write({"../elsewhere/a": "theirs", "d": Link("../elsewhere")})
    project.agent_writes({"d": FOLDER, "d/a": "ours"})
    project.undo("d", "d/a")
    assert project.tree() == {"d": Link("../elsewhere")}
    project.redo("d", "d/a")
    assert project.tree() == {"d/a": "ours"}


@pytest.mark.parametrize("turn", [{"d/a": "2"}, {"d/a": None}, {"d/new": "2"}], ids=str)
def test_a_folder_that_became_a_link_blocks_the_undo(project, turn):
    project.write({"d/a": "1"})
    project.agent_writes(turn)
    project.move("d", "../elsewhere")
    project.write({"d": Link("../elsewhere")})
    assert reasons(project.undo(fails="conflict")) == dict.fromkeys(turn, "blocked")


def test_a_folder_that_holds_other_files_stays(project):
    project.write({"m.rs": "1"})
    project.agent_writes({"m.rs": None, "m/mod.rs": "1"})
    project.write({"m/mine.rs": "mine"})
    assert project.undo("m.rs", "m/mod.rs")["kept"] == ["m"]
    assert project.tree() == {"m.rs": "1", "m/mine.rs": "mine"}


@pytest.mark.posix
def test_a_folder_that_the_user_removed_comes_back_with_its_mode(project):
    project.write({"d/a": "1"})
    (project / "d").chmod(0o700)
    project.agent_writes({"d/a": None})
    project.write({"d": None})
    project.undo("d/a")
    assert project.mode("d") == 0o700
    project.redo("d/a")
    assert project.tree() == {}


@pytest.mark.posix
def test_a_turn_that_deleted_the_whole_project(project):
    project.write({"a": "1", "d/b": "2"})
    project.call("begin")
    project.write({".": None})
    assert str(project.root) in project.call("end", fails="no-such-folder")["error"]["message"]
    project.root.mkdir()
    project.undo("a", "d/b")
    assert project.tree() == {"a": "1", "d/b": "2"}


def test_a_thousand_files_at_once(project):
    names = [f"d{n % 7}/f{n}" for n in range(1000)]
    project.write({name: f"{name} before" for name in names})
    start = project.exact()
    project.agent_writes({name: f"{name} after" for name in names})
    project.undo(*names)
    assert project.exact() == start
