"""Workspaces in, around and without git, which is never written to or relied on."""

import os
import shutil

import pytest

from tests.support.project import Project, numbered, reasons, statuses
from tests.support.trees import Link


def test_nested_repositories_and_submodules(project, tmp_path):
    library = Project(tmp_path / "library")
    library.commit({"lib.py": "1"})
    project.commit({".gitignore": "*.txt\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "sub")
    Project(project / "nested").commit({"notes.txt": "1", ".gitignore": "*.o\n"})
    project.agent_writes({"sub/lib.py": "2", "nested/notes.txt": "2", "nested/a.o": "2"})

    with project.touching_only("sub/lib.py", "nested/notes.txt"):
        project.cli("undo", cwd="nested")


def test_a_nested_repository_with_turns_of_its_own_is_its_own_workspace(project):
    project.commit()
    nested = Project(project / "nested")
    nested.commit()
    project.agent_writes({"a": "1"})
    nested.agent_writes({"b": "1"})
    nested.undo("b")
    project.undo("a")


def test_linked_worktrees_have_separate_histories(project):
    project.commit({"a": "1", ".gitignore": "*.o\n"})
    project.git("worktree", "add", "-q", "../other")
    other = Project(project / "../other")
    other.root = other.root.resolve()
    project.write({".git/info/exclude": "local\n"})
    assert statuses(other.agent_writes({"a": "2", "local": "2", "x.o": "2"})) == {"a": "modified"}
    project.undo(fails="nothing-to-undo")
    other.undo("a")


@pytest.mark.parametrize("with_git", [False, True])
def test_a_subfolder_and_a_link_lead_to_the_same_workspace(project, with_git):
    project.write({"src/a": "1", "../alias": Link("project")})
    if with_git:
        project.commit()
    project.agent_writes({"src/a": "2", "src/b": "2", "c": "2"})
    with project.touching_only("src/a"):
        project.cli("undo", "--path", "a", cwd="src")
    with project.touching_only("src/b"):
        project.cli("-C", "../alias/src", "undo", "--path", project / "../alias/src/b")


def test_a_commit_in_the_turn_stays_and_undo_says_so(project):
    project.commit({"a": "1", "b": "1"})
    project.write({"a": "staged"})
    project.git("add", "a")
    project.write({"a": "unstaged"})
    with project.turn():
        project.write({"b": "2"})
        project.git("commit", "-qm", "agent", "b")
    assert project.undo("b")["details"][0]["movedHeads"] == ["."]
    assert project.git("status", "--short") == b"MM a\n M b\n"
    project.agent_writes({"c": "1"})
    assert project.undo("c")["details"][0]["movedHeads"] == []


def test_no_merge_is_tried_across_branches(project):
    project.commit({"a": numbered(30), "b": "1"})
    project.agent_writes({"a": numbered(30, l2="agent"), "b": "2"})
    project.commit()
    project.git("switch", "-qc", "other")
    project.commit({"a": numbered(30, l2="agent", l20="other branch")})

    assert reasons(project.undo(fails="conflict")) == {"a": "edited"}
    project.undo("b", paths=["b"])
    project.git("switch", "-q", "main")
    project.commit({"a": numbered(30, l2="agent", l25="same branch")})
    project.undo("a")
    assert project.tree() == {"a": numbered(30, l25="same branch"), "b": "1"}


def test_the_first_capture_links_packs_and_outlives_the_repository(project):
    files = {f"f{n}": os.urandom(2000) for n in range(50)}
    project.commit(files)
    project.git("repack", "-adq")
    [pack] = (project / ".git/objects/pack").glob("*.pack")
    before = pack.stat().st_mtime_ns
    project.call("begin")
    assert (project.store / "linked/pack" / pack.name).samefile(pack)
    assert pack.stat().st_mtime_ns == before
    assert [path.name for path in (project.store / "objects").rglob("*")] == ["pack"]

    project.write(dict.fromkeys([".git", *files]))
    assert reasons(project.call("end"), "unprotected") == {".git": "git"}
    assert reasons(project.undo(*files), "unprotected") == {".git": "git"}
    assert project.tree() == files


def test_a_moved_git_folder_is_named_and_not_touched(project):
    Project(project / "old").commit({"a": "1"})
    with project.turn():
        project.move("old", "new")
    result = project.undo("old/a", "new/a")
    assert reasons(result, "unprotected") == {"old/.git": "git", "new/.git": "git"}


def test_tracked_files_are_captured_even_if_a_rule_ignores_them(project):
    project.commit({".gitignore": "*.log\nout/\n", "a.log": "1", "out/b": "1", "out/c": "1"})
    project.agent_writes({})
    project.git("add", "--force", "a.log", "out/b")
    project.agent_writes({"a.log": "2", "out/b": "2", "out/c": "2"})
    project.undo("a.log", "out/b")
    project.git("rm", "-q", "--cached", "a.log", "out/b")
    assert statuses(project.agent_writes({"a.log": "3", "out/b": "3"})) == {}


def test_no_program_named_in_git_config_is_run(project, tmp_path):
    project.commit({".gitignore": "*.log", "a.log": "1"})
    project.git("config", "core.fsmonitor", f"touch {tmp_path / 'ran'} #")
    project.agent_writes({"a": "1"})
    assert not (tmp_path / "ran").exists()
    project.git("status")
    assert (tmp_path / "ran").exists()


def test_the_users_global_ignore_file_counts(lone_project, own_home):
    project = lone_project
    project.commit()
    (own_home / "ignore").write_text("*.one\n")
    project.git("config", "--global", "core.excludesFile", "~/ignore")
    assert statuses(project.agent_writes({"a.one": "1", "a.two": "1"})) == {"a.two": "added"}
    (own_home / "ignore").write_text("*.two\n")
    assert statuses(project.agent_writes({"a.one": "2", "a.two": "2"})) == {"a.one": "modified"}


def test_without_ignore_rules_dependencies_and_caches_are_skipped(project):
    junk = ["node_modules/x/i.js", "env/pyvenv.cfg", "env/bin/p", "d/__pycache__/a", "d/.a.swp"]
    assert statuses(project.agent_writes(dict.fromkeys([*junk, "d/a"], "1"))) == {"d/a": "added"}


@pytest.mark.parametrize("with_git", [False, True])
def test_the_home_folder_is_refused(own_home, with_git):
    home = Project(own_home)
    if with_git:
        home.commit()
    assert "home folder" in home.call("begin", fails="refused-workspace")["error"]["message"]
    assert not (own_home / "unturn/stores").exists()
    assert Project(own_home / "notes").call("begin")["workspace"] == str(own_home / "notes")


def test_looking_at_a_folder_does_not_capture_it(project):
    project.write({"a": "1"})
    assert project.call("log")["turns"] == project.call("status")["undo"] == []
    project.undo(fails="nothing-to-undo")
    project.call("diff", fails="no-turns")
    assert not project.store.exists()


def test_a_store_inside_the_project_is_not_captured(lone_project, monkeypatch):
    project = lone_project
    monkeypatch.setenv("UNTURN_HOME", str(project / "state"))
    assert statuses(project.agent_writes({"a": "1"})) == {"a": "added"}
    assert statuses(project.agent_writes({})) == {}


@pytest.mark.posix
def test_a_deleted_store_is_founded_again(project):
    project.agent_writes({"a": "1"})
    shutil.move(project.store, project.store.with_suffix(".gone"))
    project.undo(fails="nothing-to-undo")
    project.agent_writes({"a": "2"})
    project.undo("a")
    assert project.tree() == {"a": "1"}
