"""Undo takes what the agent did, leaves what others did, and says so when it cannot tell."""

import time

import pytest

from tests.support.agent import Agent
from tests.support.project import Project, numbered, reasons, statuses
from tests.support.sandbox import start_daemon, wait_until
from unturn.history import authorship

DEAF = "from unturn.worktree import watcher\nwatcher.Watcher.matters = lambda *_: False"
UNWATCHED = """
from unturn.worktree import lookout
def refuse(*_): raise OSError("no watches left")
lookout.Watcher = refuse
"""


@pytest.fixture(params=["watched", "scanned"])
def project(request, root):
    if request.param == "watched":
        project = request.getfixturevalue("watched_project")
    else:
        request.getfixturevalue("own_home")
        start_daemon(code=UNWATCHED)
        project = Project(root)
    project.write({"a": "a\n", "b": "b\n"})
    return project


def a_person_takes(seconds):
    time.sleep(seconds)


def left_alone(result):
    return result["details"][0]["leftAlone"]


def test_a_save_between_tools_is_the_users(project):
    agent = Agent(project)
    with agent.turn():
        agent.edit("a", "edited\n")
        project.write({"b": "mine\n"})
        agent.shell({"c": "made\n"})
        project.write({"d": "mine too\n"})

    assert left_alone(project.undo("a", "c")) == ["b", "d"]
    assert project.tree() == {"a": "a\n", "b": "mine\n", "d": "mine too\n"}


def test_a_save_during_an_edit_of_another_file_is_the_users(project):
    agent = Agent(project)
    with agent.turn():
        call = agent.start_edit("new/deep/c", "made\n")
        project.write({"new/deep/c": "made\n", "b": "mine\n"})
        agent.end(call)

    project.undo("new", "new/deep", "new/deep/c")
    assert project.tree() == {"a": "a\n", "b": "mine\n"}


def test_a_turn_that_only_reads_changes_no_files(project):
    agent = Agent(project)
    with agent.turn():
        agent.edit("b", "first\n")
    with agent.turn():
        call = agent.start("Read", file_path=str(project / "a"))
        project.write({"a": "mine\n"})
        agent.end(call)

    shown = project.cli("undo").stdout
    assert "This turn changed no files." in shown
    assert "Left alone, as somebody else's, changes to 1 file: a." in shown
    assert project.tree() == {"a": "mine\n", "b": "first\n"}


def test_the_users_lines_between_two_edits_of_one_file_stay(project):
    project.write({"a": numbered(50)})
    agent = Agent(project)
    with agent.turn():
        agent.shell({"a": numbered(50, l2="agent")})
        project.write({"a": numbered(50, l2="agent", l20="mine")})
        agent.edit("a", numbered(50, l2="agent", l20="mine", l40="agent"))

    project.undo("a")
    assert project.tree()["a"] == numbered(50, l20="mine")


def test_a_formatter_is_part_of_the_edit_but_a_later_save_is_not(project):
    agent = Agent(project)
    with agent.turn():
        agent.edit("b", "x=1\n")
        a_person_takes(authorship.FORMATTER / 1e9 + 0.1)
        project.write({"b": "x=1\nmine\n"})
        agent.edit("a", "y=2\n")
        project.write({"a": "y = 2\n"})

    assert reasons(project.undo(fails="conflict")) == {"b": "edited"}
    project.undo("a", paths=["a"])
    assert project.tree()["a"] == "a\n"


def test_a_save_at_the_permission_prompt_is_the_users(project):
    project.write({"folder/f": "f\n", "gone": "g\n", "both": numbered(9)})
    agent = Agent(project)
    with agent.turn():
        call = agent.start_shell()
        project.write({"b": "mine\n"})
        assert project.call("status")["open"]  # somebody looks before the call has ended
        project.write({"c": "mine\n"})
        a_person_takes(1.2)
        approved = time.time()
        project.write({"a": "edited\n", "gone": None})
        project.move("folder", "moved")
        agent.end(call, since=approved)

    result = project.undo("a", "gone", "folder", "folder/f", "moved", "moved/f")
    assert left_alone(result) == ["b", "c"]


def test_one_file_saved_at_the_prompt_and_then_by_the_command_is_uncertain(watched_project):
    project, agent = watched_project, Agent(watched_project)
    with agent.turn():
        call = agent.start_shell()
        project.write({"a": "mine\n"})
        a_person_takes(1.5)
        approved = time.time()
        project.write({"a": "mine\nand the agent's\n"})
        agent.end(call, since=approved)

    assert reasons(project.undo(fails="conflict")) == {"a": "uncertain"}


@pytest.mark.parametrize("event", ["PostToolUse", "PostToolUseFailure"])
def test_a_file_saved_while_its_edit_waits_for_permission_is_uncertain(watched_project, event):
    project, agent = watched_project, Agent(watched_project)
    with agent.turn():
        call = agent.start_edit("a", "the agent's\n")
        agent.quietly("PermissionRequest", **call)
        project.write({"a": "mine\n"})
        if event == "PostToolUse":
            a_person_takes(1.5)
            project.write({"a": "mine\nthe agent's\n"})
        agent.end(call, event=event)

    assert reasons(project.undo(fails="conflict")) == {"a": "uncertain"}


def test_overlapping_sessions_are_undone_apart(project):
    one, two = Agent(project), Agent(project, "codex")
    with one.turn(), two.turn():
        running = one.start_shell()
        two.edit("b", "two's\n")
        project.write({"a": "one's\n"})
        two.edit("c", "two's\n")
        one.end(running)
        two.shell({"d": "two's\n"})

    project.undo("a", session=one.session)
    project.undo("b", "c", "d", session=two.session)
    assert project.tree() == {"a": "a\n", "b": "b\n"}


@pytest.mark.parametrize("settled_by", [{"force": True}, {"paths": ["a"]}])
def test_two_commands_at_once_make_a_change_uncertain(project, settled_by):
    one, two = Agent(project), Agent(project)
    with one.turn(), two.turn():
        calls = one.start_shell(), two.start_shell()
        project.write({"a": "whose?\n"})
        one.end(calls[0])
        project.write({"b": "two's\n"})
        two.end(calls[1])

    for agent in (one, two):
        assert reasons(project.undo(session=agent.session, fails="conflict")) == {"a": "uncertain"}
    project.undo("a", session=one.session, **settled_by)
    project.undo("b", session=two.session)


def test_a_rival_that_was_only_waiting_for_permission_is_cleared(project):
    one, two = Agent(project), Agent(project)
    two.prompt()
    waiting = two.start_shell()
    two.quietly("PermissionRequest", tool_name="Bash", tool_input=waiting["tool_input"])
    with one.turn():
        one.shell({"a": "one's\n"})
    assert reasons(project.undo(session=one.session, fails="conflict")) == {"a": "uncertain"}

    two.quietly("Interrupt", reason="permission_denied")

    project.undo("a", session=one.session)
    assert left_alone(project.undo(session=two.session)) == ["a"]


def test_a_command_is_uncertain_beside_a_turn_with_no_hooks_but_an_edit_is_not(project):
    agent = Agent(project)
    with project.turn(), agent.turn():
        agent.edit("a", "named\n")
        agent.shell({"b": "whose?\n"})
        project.write({"c": "no tool ran\n"})

    hooked, plain = project.call("log", all=True)["turns"]
    assert (statuses(hooked).keys(), hooked["uncertain"]) == ({"a", "b"}, ["b"])
    assert (statuses(plain).keys(), plain["uncertain"]) == ({"b", "c"}, ["b"])


def test_a_run_around_a_hooked_agent_is_no_rival(project, monkeypatch):
    agent = Agent(project)
    with project.turn():
        monkeypatch.setenv("UNTURN_RUN", "s1")
        with agent.turn():
            agent.shell({"a": "the agent's\n"})

    project.undo("a")


@pytest.mark.parametrize(
    ("arguments", "doubt"),
    [
        ({"command": "npm run dev", "run_in_background": True}, True),
        ({"command": "nohup ./serve > log 2>&1 &"}, True),
        ({"command": "make 2>&1 && echo 'a & b'"}, False),
        ({"command": "./one & ./two & wait"}, False),
    ],
)
def test_a_background_command_makes_later_changes_uncertain(project, arguments, doubt):
    agent = Agent(project)
    with agent.turn():
        agent.shell({}, **arguments)
        agent.edit("a", "named\n")
        project.write({"b": "whose?\n"})

    assert project.call("log")["turns"][0]["uncertain"] == ["b"] * doubt


def test_an_unknown_tool_counts_as_a_command(project):
    agent = Agent(project)
    with agent.turn():
        call = agent.start("mcp__files__rewrite", path="a")
        project.write({"b": "by the tool\n"})
        agent.end(call)

    project.undo("b")


def test_interrupted_between_tools_with_no_end_event(project):
    agent = Agent(project)
    agent.prompt()
    agent.edit("a", "edited\n")
    agent.shell({"c": "made\n"})
    project.write({"b": "mine\n"})

    project.undo("a", "c")
    assert project.states() == {1: "undone"}


@pytest.mark.parametrize("then", [None, "Stop", "UserPromptSubmit"])
def test_a_command_that_never_reports_its_end_is_uncertain(project, then):
    agent = Agent(project)
    agent.prompt()
    agent.edit("a", "edited\n")
    agent.start_shell()
    project.write({"b": "whose?\n"})
    if then:
        agent.quietly(then, prompt="next")

    assert reasons(project.undo(turn=1, fails="conflict")) == {"b": "uncertain"}
    project.undo("a", turn=1, paths=["a"])


@pytest.mark.parametrize(
    ("asked", "event", "fields", "author"),
    [
        (False, "Interrupt", {}, "agent"),
        (False, "SessionEnd", {}, "agent"),
        (True, "Interrupt", {"reason": "stop"}, "agent"),
        (True, "Interrupt", {"reason": "permission_denied"}, "user"),
        (True, "Interrupt", {}, "uncertain"),
        (True, "SessionEnd", {}, "uncertain"),
    ],
)
def test_an_interrupt_dates_the_command_that_it_cuts_short(project, asked, event, fields, author):
    agent = Agent(project)
    agent.prompt()
    call = agent.start_shell()
    if asked:
        agent.quietly("PermissionRequest", tool_name="Bash", tool_input=call["tool_input"])
    project.write({"a": "during\n"})
    agent.quietly(event, **fields)
    project.write({"b": "after\n"})

    [turn] = project.call("log")["turns"]
    found = "uncertain" if turn["uncertain"] else "agent" if turn["files"] else "user"
    assert found == author
    assert "b" not in statuses(turn)


@pytest.mark.parametrize(("written", "sure"), [("as announced\r\n", True), ("by hand\n", False)])
def test_an_edit_that_never_reports_its_end_is_known_by_its_text(project, written, sure):
    agent = Agent(project)
    with agent.turn():
        agent.start_edit("a", "as announced\n")
        project.write({"a": written})

    [turn] = project.call("log")["turns"]
    assert (statuses(turn), turn["uncertain"]) == ({"a": "modified"}, [] if sure else ["a"])


def test_what_the_watcher_misses_is_dated_into_the_right_call(lone_project):
    start_daemon(code=DEAF)
    project, agent = lone_project, Agent(lone_project)
    project.write({"a": "a\n", "b": "b\n", "c": "c\n"})
    with agent.turn():
        agent.edit("a", "named\n")
        call = agent.start_shell()
        project.write({"b": "by the command\n"})
        agent.end(call)
        a_person_takes(0.05)
        project.write({"c": "mine\n"})

    project.undo("a", "b")


def test_a_save_that_is_captured_before_its_editor_sets_the_mode(project):
    project.write({"a": "1", "b": "1"})
    with project.turn() as ended:
        project.write({"a": "mine", "b": "2"})
        project.call("status")
        captured = time.time_ns()
        wait_until(
            lambda: (project / "a").chmod(0o644) or (project / "a").stat().st_ctime_ns > captured
        )
        project.call("saved", path=str(project / "a"))
    assert statuses(ended) == {"b": "modified"}
