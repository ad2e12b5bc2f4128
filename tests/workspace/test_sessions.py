"""Listing, resuming, forking and dropping sessions."""

import json

import pytest

from tests.support.agent import Agent
from unturn.protocol import client


def listed(project):
    return {each["id"]: each for each in project.call("sessions")["sessions"]}


def logged(project, **options):
    return [turn["id"] for turn in project.call("log", **options)["turns"]]


@pytest.mark.posix
def test_sessions_are_listed_and_resumed_after_a_restart(lone_project):
    project = lone_project
    assert project.cli("sessions").stdout == "No sessions yet.\n"
    assert not project.store.exists()
    project.cli("run", "-m", "Add retries", "--", "sh", "-c", "echo 1 > a; echo 1 > b")
    assert project.cli("new", "Tidy up").stdout == 'Started session s2 "Tidy up".\n'
    project.agent_writes({"c": "1"}, "remove dead code")
    project.undo("c")
    client.stop_daemon()

    rows = [" ".join(line.split()) for line in project.cli("sessions").stdout.splitlines()[1:3]]
    assert rows == [
        "* s2 just now 1 turn (1 undone), 1 file Tidy up current",
        "s1 just now sh 1 turn, 2 files Add retries",
    ]
    with project.touching_only():
        project.cli("switch", "s1")
    client.stop_daemon()
    assert project.agent_writes({"a": "2"})["session"] == "s1"
    project.redo("c", session="s2")


def test_a_new_session_has_nothing_to_undo(project):
    assert project.call("new")["session"] == "s1"
    project.agent_writes({"a": "1"})
    project.call("new")
    project.undo(fails="nothing-to-undo")
    assert project.call("export")["turns"] == []


def test_ids_can_be_shortened(project):
    agent = Agent(project)
    with agent.turn():
        agent.edit("a", "1")
    for name in ("feature-x", "feature-y"):
        project.agent_writes({}, session=name)
    assert project.call("switch", session=agent.session[:8])["session"] == "s1"
    project.call("switch", session="feat", fails="ambiguous-session")
    project.call("drop", session="feature-y")
    assert logged(project, session="feat") == [2]
    project.call("switch", session="nothing", fails="unknown-session")


def test_a_dropped_id_never_comes_to_mean_another_session(project):
    for _ in range(10):
        project.call("new")
    project.call("drop", session="s1")
    project.call("drop", session="s1", fails="unknown-session")
    project.call("drop", session="s10")
    assert project.call("new")["session"] == "s11"


def test_searches_go_through_every_session(project):
    project.agent_writes({"src/a": "1"}, "Größe ändern, 100%")
    project.call("new")
    project.call("begin", prompt="other")
    project.write({"src/b": "1", "srcs": "1"})
    project.call("end", reply="the GRÖSSE is set")
    project.call("new")
    assert logged(project, grep="größe") == [2, 1]
    assert logged(project, grep="%") == [1]
    assert logged(project, paths=["src/a"]) == [1]
    assert logged(project, paths=["src"], session="s2") == [2]
    assert "2 turns in all sessions" in project.cli("log", "--path", "src").stdout


def test_approach_a_comes_back_after_b(project):
    project.write({"app": "start\n"})
    project.agent_writes({"app": "A\n", "only_a": "A"}, "try A")
    project.undo("app", "only_a")
    project.agent_writes({"app": "B\n"}, "try B")
    project.undo("app")
    assert "try A" not in project.call("export")["content"]
    project.redo("app", "only_a", turn=1)
    assert project.tree() == {"app": "A\n", "only_a": "A"}
    transcript = project.call("export")["content"]
    assert ("try A" in transcript, "try B" in transcript) == (True, False)


def three_turns(project):
    for number in (1, 2, 3):
        project.agent_writes({f"f{number}": "1"}, f"prompt {number}")


def test_a_fork_shares_history_and_leaves_the_original_whole(project):
    three_turns(project)
    project.undo("f3")
    original = project.call("log", session="s1")["turns"]
    with project.touching_only():
        assert json.loads(project.cli("fork", "--json").stdout)["session"] == "s2"
    assert logged(project) == [2, 1]
    project.redo(fails="nothing-to-redo")
    assert project.agent_writes({"g": "1"})["session"] == "s2"
    assert logged(project) == [4, 2, 1]
    after = project.call("log", session="s1")["turns"]
    assert [turn | {"sharedWith": []} for turn in after] == original
    project.redo("f3", session="s1")


def test_a_fork_at_an_earlier_turn_says_what_the_files_still_have(project):
    three_turns(project)
    assert project.cli("fork", "1").stdout.splitlines() == [
        'Started session s2 "prompt 1", a fork of s1 at turn 1. The files still have turns 2-3.',
        "`unturn undo --session s1 --to 1` takes those back.",
    ]
    project.undo("f1")
    project.undo(fails="nothing-to-undo")
    project.call("fork", turn=9, fails="unknown-turn")


def test_a_shared_turn_is_never_undone_or_redone_twice(project):
    project.write({"a": "x\n"})
    project.agent_writes({"a": "x\nx\n"})
    project.call("fork")
    project.undo("a", session="s2")
    project.undo(session="s1", fails="nothing-to-undo")
    project.undo(session="s1", turn=1, fails="nothing-to-undo")
    project.redo("a", session="s1", turn=1)
    project.redo(session="s2", fails="nothing-to-redo")
    assert project.tree() == {"a": "x\nx\n"}


def test_dropping_writes_no_file_and_keeps_what_a_fork_shares(project):
    three_turns(project)
    project.call("fork", turn=2)
    with project.touching_only():
        assert project.call("drop", session="s1", dryRun=True)["turns"] == [3]
        assert [*listed(project)] == ["s2", "s1"]
        assert project.call("drop", session="s1")["keptByForks"] == [1, 2]
    assert [*listed(project)] == ["s2"]
    assert "dropped" in project.undo(turn=3, fails="unknown-turn")["error"]["message"]
    project.call("gc")
    project.undo("f1", "f2", to=0)
    assert project.agent_writes({})["turn"] == 4


def test_the_trash_outlasts_the_last_session_and_a_command_that_does_not_start(project):
    project.write({"mine": "precious", "script": "#!/no/such/shell\n"})
    (project / "script").chmod(0o755)
    project.agent_writes({})
    project.write({"mine": None})
    project.call("drop", session="s1")
    project.cli("run", "--", "./script", status=1)
    project.restore("mine", path="mine")
    assert project.tree()["mine"] == "precious"


def test_a_session_at_work_is_not_dropped(project):
    begun, channel = client.call_and_hold("run", {}, str(project.root))
    project.call("drop", session=begun["session"], fails="busy")
    channel.close()


def test_an_agent_goes_on_after_its_session_was_dropped(project):
    agent = Agent(project)
    agent.prompt("first")
    agent.edit("a", "1")
    project.call("drop", session=agent.session)
    project.call("fork", fails="no-turns")
    agent.stop()
    with agent.turn("second"):
        agent.edit("a", "2")
    project.undo("a")
    assert project.tree() == {"a": "1"}
