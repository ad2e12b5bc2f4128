"""Undoing and redoing one path, or one hunk."""

import pytest

from tests.support.project import numbered


def test_a_partly_undone_turn_can_be_finished_and_redone(project):
    project.write({"a": "1", "src/b": "1", "src2/c": "1"})
    project.agent_writes({"a": "2", "src/b": "2", "src2/c": "2"})
    project.undo("src/b", paths=["src"])
    assert project.states() == {1: "partial"}
    project.undo(paths=["src"], fails="nothing-to-undo")
    project.undo("a", "src2/c")
    assert project.states() == {1: "undone"}
    project.redo("a", paths=["a"])
    project.redo("src2/c")
    assert project.states() == {1: "partial"}
    project.redo("src/b")
    assert project.states() == {1: "applied"}
    project.redo(fails="nothing-to-redo")


def test_a_path_is_never_a_glob(project):
    project.agent_writes({"[a]": "1", "a": "2", "*": "3"})
    project.undo("[a]", paths=["[a]"])
    project.undo("*", paths=["*"])


def test_a_path_gets_round_a_conflict_elsewhere(project):
    project.agent_writes({"a": "1", "b": "2"})
    project.write({"a": "mine"})
    project.undo("b", paths=["b"])


def test_a_path_does_not_fall_through_to_an_older_turn(project):
    project.agent_writes({"a": "1"})
    project.agent_writes({"b": "1"})
    project.undo(paths=["a"], fails="nothing-to-undo")
    project.undo(paths=["../a"], fails="outside")


def test_a_new_folder_goes_with_its_last_file(project):
    project.agent_writes({"d/e/a": "1", "d/e/b": "2"})
    project.undo("d/e/a", paths=["d/e/a"])
    project.undo("d/e/b", paths=["d/e/b"])
    assert (project.tree(), project.states()) == ({}, {1: "undone"})


def test_the_new_name_of_a_rename_takes_the_old_one_along(project):
    project.write({"old": "text"})
    project.agent_writes({"old": None, "new": "text", "other": "1"})
    project.undo("old", "new", paths=["new"])
    assert project.tree() == {"old": "text", "other": "1"}


@pytest.fixture
def three_hunks(project):
    project.write({"a": numbered(40)})
    project.agent_writes({"a": numbered(40, l5="x\ny", l20=None, l30="z")})
    project.write({"a": "new\n" * 100 + numbered(40, l5="x\ny", l20=None, l30="z")})
    return project


@pytest.mark.parametrize(
    ("line", "left"),
    [
        (105, {"l20": None, "l30": "z"}),
        (106, {"l20": None, "l30": "z"}),
        (120, {"l5": "x\ny", "l30": "z"}),
        (121, {"l5": "x\ny", "l30": "z"}),
        (130, {"l5": "x\ny", "l20": None}),
    ],
)
def test_one_hunk_after_lines_have_moved(three_hunks, line, left):
    project = three_hunks
    before = project.exact()
    project.undo("a", paths=["a"], line=line)
    assert project.tree() == {"a": "new\n" * 100 + numbered(40, **left)}
    assert project.states() == {1: "partial"}
    project.redo("a")
    assert (project.exact(), project.states()) == (before, {1: "applied"})


@pytest.mark.parametrize("line", [1, 104, 107, 122, 999])
def test_a_line_that_the_turn_did_not_change(three_hunks, line):
    three_hunks.undo(paths=["a"], line=line, fails="nothing-to-undo")


def test_hunk_by_hunk_to_undone_and_back_in_another_order(three_hunks):
    project = three_hunks
    before = project.exact()
    for line in (130, 120, 105):
        project.undo("a", paths=["a"], line=line)
    assert project.states() == {1: "undone"}
    project.redo("a", turn=1, paths=["a"], line=120)
    assert project.tree() == {"a": "new\n" * 100 + numbered(40, l20=None)}
    project.redo("a")
    assert project.tree() == {"a": "new\n" * 100 + numbered(40, l5="x\ny", l20=None)}
    project.redo("a", turn=1)
    assert (project.exact(), project.states()) == (before, {1: "applied"})
    project.redo(fails="nothing-to-redo")


def test_a_hunk_that_the_user_edited_is_a_conflict(three_hunks):
    three_hunks.write({"a": numbered(40, l5="x\nmine", l20=None, l30="z")})
    three_hunks.undo(paths=["a"], line=6, fails="conflict")


def test_a_hunk_of_a_renamed_file_leaves_the_rename(project):
    project.write({"old": numbered(20)})
    project.agent_writes({"old": None, "new": numbered(20, l2="x", l10="y")})
    project.undo("new", paths=["new"], line=2)
    assert project.tree() == {"new": numbered(20, l10="y")}
    project.undo("old", "new")
    assert project.tree() == {"old": numbered(20)}


def test_a_new_file_is_one_hunk(project):
    project.agent_writes({"a": "1\n2\n", "b": b"\0"})
    project.undo("a", paths=["a"], line=2)
    project.undo(paths=["b"], line=1, fails="not-text")
