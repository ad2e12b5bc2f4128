"""What is not captured is never guessed at, and what cannot be put back is named."""

import os
import shutil
import socket
import subprocess

import pytest

from tests.support.project import reasons, statuses

SMALL_LIMIT = {".unturn.toml": 'max_file_size = "1KiB"\n'}
BIG = "x" * 2000


def unprotected(result):
    return reasons(result, "unprotected")


@pytest.mark.parametrize(
    ("before", "after"),
    [(BIG, BIG + "y"), (BIG, None), (None, BIG), ("small", BIG), (BIG, "small")],
    ids=["edited", "deleted", "created", "grew", "shrank"],
)
def test_a_file_over_the_limit_is_left_and_named(project, before, after):
    project.write({**SMALL_LIMIT, "a": "1", "big": before})
    ended = project.agent_writes({"a": "2", "big": after})
    named = {"big": "too-large"}
    assert unprotected(ended) == unprotected(project.call("status")) == named
    assert unprotected(project.undo("a")) == named
    assert project.states() == {1: "undone"}
    assert unprotected(project.redo("a")) == {}


def test_an_untouched_large_file_is_only_named_in_status(project):
    project.write({**SMALL_LIMIT, "big": BIG})
    assert unprotected(project.agent_writes({"a": "1"})) == unprotected(project.undo("a")) == {}
    assert unprotected(project.call("status")) == {"big": "too-large"}


def test_a_large_file_that_was_only_renamed_is_renamed_back(project):
    project.write({**SMALL_LIMIT, "d/big": BIG})
    with project.turn() as ended:
        project.move("d", "e")
    assert unprotected(ended) == unprotected(project.undo("d/big", "e/big")) == {}
    assert project.tree() == {**SMALL_LIMIT, "d/big": BIG}
    project.redo("d/big", "e/big")


def test_force_does_not_overwrite_what_it_cannot_store(project):
    project.write({**SMALL_LIMIT, "a": "1"})
    project.agent_writes({"a": "2"})
    project.write({"a": BIG})
    assert reasons(project.undo(force=True, fails="conflict")) == {"a": "blocked"}
    assert reasons(project.restore(path="a", force=True, fails="conflict")) == {"a": "blocked"}


def test_a_raised_limit_does_not_make_an_old_file_new(project):
    project.write({**SMALL_LIMIT, "big": BIG})
    assert statuses(project.agent_writes({".unturn.toml": ""})) == {".unturn.toml": "modified"}
    assert unprotected(project.undo(".unturn.toml")) == {}


@pytest.mark.posix
def test_special_and_unreadable_files_do_not_get_in_the_way(project, monkeypatch):
    project.write({"a": "1", "secret": "s", "closed/x": "x"})
    os.mkfifo(project / "fifo")
    os.mkfifo(project / ".gitignore")
    monkeypatch.chdir(project.root)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    for name in ("secret", "closed"):
        (project / name).chmod(0)
    project.agent_writes({"a": "2"})
    assert unprotected(project.undo("a")) == {}
    assert unprotected(project.call("status")) == {
        **dict.fromkeys(("fifo", "socket", ".gitignore"), "special"),
        **dict.fromkeys(("secret", "closed"), "unreadable"),
    }
    with project.turn():
        for name in ("secret", "closed"):
            (project / name).chmod(0o700)
        os.mkfifo(project / "new")
    named = {"new": "special", "secret": "unreadable", "closed": "unreadable"}
    assert unprotected(project.undo()) == named


@pytest.mark.posix
def test_a_folder_that_became_unreadable_is_not_deleted(project):
    project.write({"d/a": "1"})
    with project.turn() as ended:
        (project / "d").chmod(0)
    assert (statuses(ended), unprotected(ended)) == ({"d": "modified"}, {"d": "unreadable"})
    assert project.call("trash")["files"] == []
    (project / "d").chmod(0o755)


def test_env_files_are_protected_although_ignored(project):
    project.commit({".gitignore": ".env*\n", ".env": "KEY=1", "api/.env.local": "KEY=2"})
    (project / ".env").chmod(0o600)
    start = project.exact()
    project.agent_writes({".env": None, "api/.env.local": ""})
    project.undo(".env", "api/.env.local")
    assert project.exact() == start


def test_a_virtual_environment_called_env_is_not_included(project):
    project.commit({".gitignore": ".env\n"})
    assert statuses(project.agent_writes({".env/pyvenv.cfg": "", ".env/lib/a.py": ""})) == {}


@pytest.mark.parametrize("pattern", ["out/keep/a.db", "out/keep/", "out/**/*.db", "/out/keep/*"])
def test_include_reaches_into_an_ignored_folder(project, pattern):
    project.commit({".gitignore": "out/\n", ".unturn.toml": f'include = ["{pattern}"]'})
    project.write({"out/keep/a.db": "1", "out/other": "1"})
    project.agent_writes({"out/keep/a.db": "2", "out/other": "2"})
    project.undo("out/keep/a.db")


@pytest.mark.posix
def test_exclude_wins_over_everything_and_is_never_read(project):
    project.commit({".unturn.toml": 'exclude = [".env", "keys/"]', ".env": "k1", "keys/a": "k2"})
    project.agent_writes({".env": "k3", "keys/a": "k4", "a": "stored"})
    assert project.undo("a")["details"][0]["ignored"] == [".env", "keys"]
    project.restore(path="keys/a", fails="not-captured")
    assert project.stores(b"stored")
    assert not any(project.stores(secret) for secret in (b"k1", b"k2", b"k3", b"k4"))


def test_a_path_that_was_excluded_afterwards_is_left_and_named(project):
    project.agent_writes({"a": "1", "keys/b": "secret"})
    project.write({".unturn.toml": 'exclude = ["keys"]', "keys/b": "never read"})
    assert "secret" not in project.call("diff")["patch"]
    assert unprotected(project.undo("a"))["keys/b"] == "excluded"
    assert not project.stores(b"never read")


@pytest.mark.posix
def test_ignored_files_stay_and_undo_says_so(project):
    project.commit({".gitignore": "build/\n*.log\n", "build/deep/out": "1", "quiet.log": "1"})
    project.agent_writes({"a": "1", "build/deep/out": "2", "new.log": "2"})
    result = project.undo("a")
    assert (result["details"][0]["ignored"], unprotected(result)) == (["build", "new.log"], {})
    project.write({"build/deep/out": "mine"})
    project.agent_writes({"a": "1"})
    assert project.undo("a")["details"][0]["ignored"] == []


def test_newly_visible_is_not_newly_created(project):
    project.commit({".gitignore": "data/\n*.log\n", "data/d/old": "1", "old.log": "1"})
    assert statuses(project.agent_writes({".gitignore": ""})) == {".gitignore": "modified"}
    assert unprotected(project.undo(".gitignore")) == {}


def test_newly_visible_and_changed_is_left_and_named(project):
    project.commit({".gitignore": "data/\n*.log\n", "data/old": "1", "old.log": "1"})
    project.agent_writes({".gitignore": None, "data/old": "2", "old.log": "2", "new.log": "2"})
    result = project.undo(".gitignore", "new.log")
    assert unprotected(result) == {"data/old": "ignored", "old.log": "ignored"}


def test_newly_hidden_is_not_deleted_and_is_still_undone(project):
    project.write({"same.log": "1", "edited.log": "1", "d/a": "1", "d/b": "1"})
    project.agent_writes({".gitignore": "*.log\nd/\n", "edited.log": "2", "d/a": None})
    project.agent_writes({"same.log": "now ignored", "d/b": "now ignored"})
    project.undo()
    assert unprotected(project.undo(".gitignore", "edited.log", "d/a")) == {}
    assert [file["path"] for file in project.call("trash")["files"]] == [".gitignore"]


@pytest.fixture
def with_data(project):
    project.commit({".gitignore": "data/\n*.log\n", "data/r.csv": "rows", "x.log": "log", "a": "1"})
    return project


@pytest.mark.parametrize(
    ("old", "new", "touched"),
    [
        ("data/r.csv", "r.csv", ["data/r.csv", "r.csv"]),
        ("data/r.csv", "a", ["data/r.csv", "a"]),
        ("x.log", "x.txt", ["x.log", "x.txt"]),
        ("data", "public", ["data/r.csv", "public/r.csv"]),
    ],
)
@pytest.mark.posix
def test_a_file_moved_out_of_an_ignored_place_is_moved_back(with_data, old, new, touched):
    start = with_data.exact()
    with with_data.turn():
        with_data.move(old, new)
    end = with_data.exact()
    assert unprotected(with_data.undo(*touched)) == {}
    assert with_data.exact() == start
    with_data.redo(*touched)
    assert with_data.tree().keys() - {"data"} == {k for k, v in end.items() if v[1]}


@pytest.mark.parametrize(
    "command",
    [
        "mv ../outside r.csv",
        "mv data/r.csv . && echo more >> r.csv",
        "mv data/r.csv . && sed -i s/rows/cols/ r.csv",
    ],
)
@pytest.mark.posix
def test_a_file_that_cannot_be_moved_back_is_kept_and_named(with_data, command):
    with_data.write({"../outside": "rows"})
    with with_data.turn():
        subprocess.run(command, shell=True, cwd=with_data.root, check=True)
    assert unprotected(with_data.undo()) == {"r.csv": "moved-in"}


def test_a_file_moved_in_over_another_is_kept_and_the_other_can_be_restored(with_data):
    with_data.write({"../outside": "rows"})
    with with_data.turn():
        with_data.move("../outside", "a")
    assert unprotected(with_data.undo()) == {"a": "moved-in"}
    with_data.restore("a", path="a")
    assert with_data.tree()["a"] == "1"


@pytest.mark.posix
def test_a_copy_with_old_times_is_new_all_the_same(with_data):
    os.utime(with_data / "data/r.csv", (1, 1))
    with with_data.turn():
        shutil.copy2(with_data / "data/r.csv", with_data / "copy.csv")
        with_data.write({"data/made": "new"})
        with_data.move("data/made", "made")
    assert unprotected(with_data.undo("copy.csv", "made")) == {}


def test_ignored_files_that_a_folder_carried_along_move_back(project):
    project.commit(
        {".gitignore": "cache/\n*.o\n", "pkg/a": "1", "pkg/a.o": "2", "pkg/cache/c": "3"}
    )
    start = project.exact()
    with project.turn():
        project.move("pkg", "lib")
    touched = [f"{top}/{name}" for top in ("pkg", "lib") for name in ("a", "a.o", "cache/c")]
    assert unprotected(project.undo(*touched)) == {}
    assert project.exact() == start
    project.redo(*touched)
    assert not (project / "pkg").exists()
