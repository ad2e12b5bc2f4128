"""Later edits are kept, and a real overlap is a conflict."""

import pytest

from tests.support.project import actions, numbered, reasons
from tests.support.trees import FOLDER, Link


def test_a_later_edit_is_kept_in_both_directions(project):
    project.write({"a": numbered(50)})
    project.agent_writes({"a": numbered(50, l2="agent")})
    project.write({"a": numbered(50, l2="agent", l40="mine")})

    assert actions(project.undo("a")) == {"a": "merge"}
    assert project.tree() == {"a": numbered(50, l40="mine")}
    project.write({"a": numbered(50, l20=None, l40="mine")})
    assert actions(project.redo("a")) == {"a": "merge"}
    assert project.tree() == {"a": numbered(50, l2="agent", l20=None, l40="mine")}


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"], ids=repr)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "shift_jis"])
def test_a_merge_keeps_encoding_and_line_endings(project, encoding, ending):
    def text(**lines):
        return {"a": numbered(9, l5="§ ±", **lines).strip().replace("\n", ending).encode(encoding)}

    project.write(text())
    project.agent_writes(text(l1="agent °"))
    project.write(text(l1="agent °", l9="mine ¶"))
    project.undo("a")
    assert project.tree() == text(l9="mine ¶")


@pytest.mark.parametrize(
    "encode",
    [lambda text: text.encode("utf-16"), lambda text: text.encode() * 200 + b"\0\n"],
    ids=["utf-16", "late NUL"],
)
def test_a_later_edit_to_what_is_not_text_is_a_conflict(project, encode):
    project.write({"a": encode(numbered(9))})
    project.agent_writes({"a": encode(numbered(9, l1="agent"))})
    project.write({"a": encode(numbered(9, l1="agent", l9="mine"))})
    assert reasons(project.undo(fails="conflict")) == {"a": "edited"}
    assert reasons(project.undo(markers=True, fails="conflict")) == {"a": "edited"}


@pytest.mark.posix
def test_mode_and_content_merge_separately(project):
    project.write({"a": b"\0one", "b": "one"})
    with project.turn():
        (project / "a").chmod(0o755)
        project.write({"b": "two"})
    project.write({"a": b"\0mine"})
    (project / "b").chmod(0o600)
    project.undo("a", "b")
    assert project.tree() == {"a": b"\0mine", "b": "one"}
    assert (project.mode("a"), project.mode("b")) == (0o644, 0o600)


@pytest.mark.posix
def test_two_changes_of_mode_are_a_conflict(project):
    project.write({"a": "1"})
    with project.turn():
        (project / "a").chmod(0o600)
    (project / "a").chmod(0o400)
    assert reasons(project.undo(fails="conflict")) == {"a": "edited"}


@pytest.fixture
def overlap(project):
    project.write({"a": numbered(50), "b": "1"})
    project.agent_writes({"a": numbered(50, l2="agent", l20="agent"), "b": "2"})
    project.write({"a": "top\n" + numbered(50, l2="mine\nmine", l20="agent", l40="mine")})
    return project


def test_a_conflict_changes_nothing_and_gives_the_lines(overlap):
    result = overlap.undo(fails="conflict")
    assert [(c["path"], c["reason"], c["lines"]) for c in result["conflicts"]] == [
        ("a", "edited", [[3, 4]])
    ]
    assert overlap.states() == {1: "applied"}


@pytest.mark.parametrize("redo", [{}, {"turn": 1}], ids=str)
def test_force_wins_only_the_overlap_and_redo_returns_it(overlap, redo):
    mine = overlap.exact()
    overlap.undo("a", "b", force=True)
    assert overlap.tree() == {"a": "top\n" + numbered(50, l40="mine"), "b": "1"}
    overlap.redo("a", "b", **redo)
    assert overlap.exact() == mine


def test_markers_show_both_sides_and_redo_removes_them(overlap):
    mine = overlap.exact()
    assert overlap.undo("a", "b", markers=True)["marked"] == ["a"]
    both = "<<<<<<< current\nmine\nmine\n=======\nline 2\n>>>>>>> undo of turn 1"
    assert overlap.tree()["a"] == "top\n" + numbered(50, l2=both, l40="mine")
    overlap.redo("a", "b")
    assert overlap.exact() == mine


def test_what_a_forced_redo_overwrites_can_be_restored(project):
    project.agent_writes({"a": "agent"})
    project.undo("a")
    project.write({"a": "mine"})
    project.redo(fails="conflict")
    project.redo("a", force=True)
    project.restore("a", path="a")
    assert project.tree() == {"a": "mine"}


# name: (before, the turn, the user, the reason, what force touches)
CONFLICTS = {
    "added to a new file": ({}, {"n": "1\n"}, {"n": "1\n2\n"}, "edited", ["n"]),
    "deleted an edited file": ({"n": "1"}, {"n": "2"}, {"n": None}, "edited", ["n"]),
    "made a deleted file anew": ({"n": "1"}, {"n": None}, {"n": "2"}, "edited", ["n"]),
    "repointed a link": ({"n": Link("a")}, {"n": Link("b")}, {"n": Link("c")}, "edited", ["n"]),
    "put a link there": ({"n": "1"}, {"n": "2"}, {"n": Link("x")}, "blocked", ["n"]),
    "put a folder there": ({"n": "1"}, {"n": None}, {"n/x/y": "2"}, "blocked", ["n", "n/x/y"]),
    "filled the folder": ({"n": "1"}, {"n": FOLDER}, {"n/x": "2"}, "blocked", ["n", "n/x"]),
}


@pytest.mark.parametrize(
    ("before", "turn", "user", "reason", "forced"), CONFLICTS.values(), ids=CONFLICTS
)
def test_conflicts_of_whole_files(project, before, turn, user, reason, forced):
    project.write(before)
    project.agent_writes(turn)
    project.write(user)
    mine = project.exact()
    assert reasons(project.undo(fails="conflict")) == {"n": reason}
    project.undo(*forced, force=True)
    assert project.tree() == before
    project.redo(*forced)
    assert project.exact() == mine


def test_what_the_user_already_took_back_is_no_conflict(project):
    project.write({"a": "1"})
    project.agent_writes({"a": "2"})
    project.write({"a": "1"})
    project.undo()
    project.redo("a", turn=1)
    assert project.tree() == {"a": "2"}


@pytest.mark.parametrize("edit", [{}, {"l2": "agent"}], ids=["pure", "edited"])
def test_an_edit_after_a_rename_moves_with_the_file(project, edit):
    project.write({"old": numbered(20)})
    project.agent_writes({"old": None, "d/new": numbered(20, **edit)})
    project.write({"d/new": numbered(20, **edit, l10="mine")})

    project.undo("old", "d/new")
    assert project.tree() == {"old": numbered(20, l10="mine")}
    project.write({"old": numbered(20, l10="mine", l18="more")})
    project.redo("old", "d/new")
    assert project.tree() == {"d/new": numbered(20, **edit, l10="mine", l18="more")}


def test_an_overlapping_edit_after_a_rename_is_a_conflict(project):
    project.write({"old": numbered(20)})
    project.agent_writes({"old": None, "new": numbered(20, l2="agent")})
    project.write({"new": numbered(20, l2="mine")})
    assert reasons(project.undo(fails="conflict")) == {"new": "edited"}
    result = project.undo("old", "new", markers=True)
    assert (result["marked"], result["forced"]) == (["old"], [])
    project.redo("old", "new", turn=1)
    assert project.tree() == {"new": numbered(20, l2="mine")}


def test_an_older_turn_is_undone_alone(project):
    project.write({"a": numbered(30)})
    project.agent_writes({"a": numbered(30, l2="one"), "n": "1"})
    project.agent_writes({"a": numbered(30, l2="one", l20="two")})
    project.undo("a", "n", turn=1)
    assert project.tree() == {"a": numbered(30, l20="two")}
    project.undo("a")
    project.redo("a", "n", turn=1)
    assert project.tree() == {"a": numbered(30, l2="one"), "n": "1"}
    assert project.redo("a")["turns"] == [2]
    project.redo(fails="nothing-to-redo")


def test_an_older_turn_that_a_later_one_built_on_is_a_conflict(project):
    project.agent_writes({"a": "1\n"})
    project.agent_writes({"a": "2\n"})
    assert reasons(project.undo(turn=1, fails="conflict")) == {"a": "edited"}


def test_several_steps_keep_an_edit_made_between_the_turns(project):
    project.write({"a": numbered(30)})
    project.agent_writes({"a": numbered(30, l2="one")})
    project.write({"a": numbered(30, l2="one", l10="mine")})
    project.agent_writes({"a": numbered(30, l2="one", l10="mine", l20="two")})
    project.undo("a", steps=2)
    assert project.tree() == {"a": numbered(30, l10="mine")}
