"""Which turn a command means, and what is left to undo and redo."""

import pytest

from tests.support.project import reasons, statuses


@pytest.fixture
def three_turns(project):
    project.write({"a": "0"})
    for number in "123":
        project.agent_writes({"a": number, f"f{number}": f"file {number}"}, f"prompt {number}")
    return project


def test_undo_and_redo_walk_the_turns(three_turns):
    project = three_turns
    for number in (3, 2, 1):
        assert project.undo("a", f"f{number}")["turns"] == [number]
    assert project.tree() == {"a": "0"}
    project.undo(fails="nothing-to-undo")
    for number in (1, 2, 3):
        assert project.redo("a", f"f{number}")["turns"] == [number]
    project.redo(fails="nothing-to-redo")
    assert project.states() == dict.fromkeys((1, 2, 3), "applied")


@pytest.mark.parametrize("how", [{"steps": 2}, {"to": 1}], ids=str)
def test_several_steps_are_one_restore_and_one_redo_reverses_it(three_turns, how):
    project = three_turns
    end = project.exact()
    assert project.undo("a", "f2", "f3", **how)["turns"] == [3, 2]
    assert project.tree() == {"a": "1", "f1": "file 1"}
    assert [v["by"] for v in project.call("versions", path="a")["versions"]].count("undo") == 1
    assert project.redo("a", "f2", "f3")["turns"] == [2, 3]
    assert project.exact() == end


def test_several_steps_skip_a_file_that_ends_as_it_is(project):
    project.write({"a": "0"})
    project.agent_writes({"a": "1", "b": "1"})
    project.agent_writes({"a": "0"})
    project.undo("b", steps=2)


def test_more_steps_than_turns_takes_them_all(three_turns):
    assert three_turns.undo("a", "f1", "f2", "f3", steps=9)["turns"] == [3, 2, 1]


def test_redo_takes_several_steps_too(three_turns):
    project = three_turns
    for number in "321":
        project.undo("a", f"f{number}")
    assert project.redo("a", "f1", "f2", steps=2)["turns"] == [1, 2]
    assert project.states() == {1: "applied", 2: "applied", 3: "undone"}


def test_redo_to_stops_inside_an_undo_of_several_turns(three_turns):
    project = three_turns
    project.undo("a", "f1", "f2", "f3", to=0)
    assert project.redo("a", "f1", "f2", to=2)["turns"] == [1, 2]
    assert project.redo("a", "f3")["turns"] == [3]


def test_a_turn_that_changed_nothing_is_undone_without_falling_through(project):
    project.agent_writes({"a": "1"})
    project.agent_writes({})
    project.write({"a": "mine"})
    assert (project.undo()["turns"], project.states()) == ([2], {1: "applied", 2: "undone"})
    assert project.redo()["turns"] == [2]
    assert project.tree() == {"a": "mine"}


def test_what_the_user_does_between_undo_and_redo_survives(project):
    project.write({"a": "1", "b": "1"})
    project.agent_writes({"a": "2"})
    project.undo("a")
    project.write({"b": "mine", "c": "new"})
    project.redo("a")
    assert project.tree() == {"a": "2", "b": "mine", "c": "new"}


def test_what_the_user_did_before_the_turn_is_not_the_turns(project):
    project.agent_writes({"a": "1"})
    project.write({"a": "mine", "b": "mine"})
    project.agent_writes({"a": "2"})
    project.undo("a")
    assert project.tree() == {"a": "mine", "b": "mine"}


def test_a_new_turn_drops_the_redo_stack_but_not_the_turn(project):
    project.agent_writes({"a": "A"}, "approach A")
    project.undo("a")
    project.agent_writes({"a": "B"}, "approach B")
    project.redo(fails="nothing-to-redo")
    assert [turn["id"] for turn in project.call("log")["turns"]] == [2]
    project.undo("a")
    project.redo("a", turn=1)
    assert (project.tree(), project.states()) == ({"a": "A"}, {1: "applied", 2: "undone"})


def test_a_dry_run_gives_the_same_result_and_changes_nothing(three_turns):
    project = three_turns
    dry = project.undo(dryRun=True)
    assert project.states()[3] == "applied"
    assert project.undo("a", "f3") == dry
    project.write({"a": "mine"})
    assert project.redo(dryRun=True, fails="conflict") == project.redo(fails="conflict")


def test_wrong_turns_and_sessions_are_named(three_turns):
    project = three_turns
    assert "no turn 9" in project.undo(turn=9, fails="unknown-turn")["error"]["message"]
    assert "no turn 9" in project.undo(to=9, fails="unknown-turn")["error"]["message"]
    assert "no session x" in project.undo(session="x", fails="unknown-session")["error"]["message"]
    project.redo(turn=3, fails="nothing-to-redo")
    project.undo(to=3, fails="nothing-to-undo")
    project.undo("a", "f3")
    project.undo(turn=3, fails="nothing-to-undo")
    project.call("end", fails="no-open-turn")


def test_begin_closes_the_open_turn(project):
    project.call("begin")
    project.write({"a": "1"})
    project.agent_writes({"b": "1"})
    assert [statuses(turn) for turn in project.call("log")["turns"]] == [
        {"b": "added"},
        {"a": "added"},
    ]


def test_undo_closes_the_open_turn_but_a_dry_run_does_not(project):
    project.call("begin")
    project.write({"a": "1"})
    dry = project.undo(dryRun=True)
    assert project.states() == {1: "open"}
    assert project.undo("a") == dry
    assert project.states() == {1: "undone"}


def test_sessions_have_their_own_stacks(project):
    project.agent_writes({"a": "1"}, session="A")
    project.agent_writes({"b": "1"}, session="B")
    assert project.undo("a", session="A")["session"] == "A"
    project.agent_writes({"c": "1"}, session="B")
    assert project.redo("a")["session"] == "A"
    assert project.undo("a")["session"] == "A"
    assert project.undo("c", turn=3)["session"] == "B"
    project.undo(turn=2, session="A", fails="unknown-turn")


def test_a_change_that_two_sessions_could_have_made_is_uncertain(project):
    project.call("begin", session="A")
    project.write({"early": "A's"})
    project.call("begin", session="B")
    project.write({"a": "A's", "b": "B's"})
    assert project.call("end", session="A")["uncertain"] == ["a", "b"]
    project.write({"late": "B's"})
    project.call("end", session="B")

    conflict = project.undo(session="A", fails="conflict")
    assert reasons(conflict) == {"a": "uncertain", "b": "uncertain"}
    project.undo("a", "early", session="A", paths=["a", "early"])
    project.undo("b", "late", session="B", force=True)
    assert project.tree() == {}


def test_a_restore_during_another_sessions_turn_is_not_that_turns(project):
    project.agent_writes({"a": "1"}, session="A")
    with project.turn(session="B") as ended:
        project.write({"b": "1"})
        project.undo("a", session="A")
    assert statuses(ended) == {"b": "added"}


def test_log_filters(three_turns):
    def found(**options):
        return [turn["id"] for turn in three_turns.call("log", **options)["turns"]]

    three_turns.call("begin", session="other")
    three_turns.call("end", reply="All DONE")
    assert found(session="s1") == [3, 2, 1]
    assert found(all=True, paths=["f2"]) == [2]
    assert found(all=True, grep="done") == [4]
    assert found(all=True, grep="%") == []
    assert found(all=True, limit=2) == [4, 3]
    assert three_turns.call("log", all=True, limit=2)["more"]


def test_status_says_what_comes_next(three_turns):
    three_turns.undo("a", "f3")
    status = three_turns.call("status")
    assert [[turn["id"] for turn in status[key]] for key in ("undo", "redo")] == [[2], [3]]
