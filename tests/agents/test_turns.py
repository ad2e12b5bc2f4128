"""Turns and sessions, whatever events go missing or come twice."""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from tests.support.agent import Agent
from tests.support.project import Project, reasons, statuses
from unturn.protocol import client


def turns(project):
    return project.call("log", all=True)["turns"][::-1]


def replay(project, agent, scenario, session):
    """Send recorded payloads to real hook processes, and do what their tools did."""
    answers = []
    for line in Path(__file__).with_name("payloads").joinpath(f"{agent}-{scenario}.jsonl").open():
        payload = json.loads(line.replace("$PROJECT", str(project.root))) | {"session_id": session}
        payload.pop("duration_ms", None)  # of the recorded run, not of this one
        answers.append(project.cli("hook", agent, input=json.dumps(payload)).stdout)
        if payload["hook_event_name"] in ("PreToolUse", "BeforeTool"):
            text = json.dumps(payload["tool_input"])
            effects = {"w.txt": "w\n", "b.txt": "b\n", "f.txt": "f\n", "partial.txt": "p\n"}
            project.write({name: data for name, data in effects.items() if name in text})
            project.write({"a.txt": "two\n"} if "two" in text else {})
    return [json.loads(answer) for answer in answers if answer]


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_recorded_payloads(project, agent):
    project.write({"a.txt": "one\n"})
    session = str(uuid.uuid4())

    assert replay(project, agent, "turn", session) == []
    [turn] = turns(project)
    assert (turn["agent"], turn["prompt"], turn["reply"]) == (agent, "go", "done")
    assert statuses(turn).keys() == {"a.txt", "w.txt", "b.txt", "f.txt"}
    assert turn["tools"][-1]["command"] == "echo f > f.txt; exit 3"

    assert replay(project, agent, "interrupted", session) == []
    project.undo("partial.txt", session=session)

    with project.touching_only("a.txt", "w.txt", "b.txt", "f.txt"):
        [answer] = replay(project, agent, "blocked-prompt", str(uuid.uuid4()))
    assert answer["decision"] == "block"
    assert answer["reason"].startswith(f'Undid turn 1 ({agent} in s1, just now): "go"')
    assert project.tree() == {"a.txt": "one\n"}


def test_doubled_events_count_once(project):
    agent = Agent(project, copies=2)
    for name in "ab":
        with agent.turn():
            agent.edit(name, name)
            agent.start("Read", file_path=name)
            agent.shell({f"{name}2": name})

    assert [[tool["name"] for tool in turn["tools"]] for turn in turns(project)] == [
        ["Write", "Read", "Bash"]
    ] * 2
    with project.touching_only("b", "b2"):
        assert agent.prompt("unturn undo")["decision"] == "block"
    assert "b2" in agent.notice()


def test_events_with_no_ids_count_once_too(project):
    agent = Agent(project, "gemini", copies=2)
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "./again"}}
    for name in "ab":
        agent.quietly("BeforeAgent", prompt="continue")
        for number in "12":
            agent.quietly("BeforeTool", **call)
            project.write({name + number: ""})
            agent.quietly("AfterTool", **call)
        agent.quietly("AfterAgent", prompt="continue", prompt_response=name)

    assert [
        (t["reply"], [*statuses(t)], len(t["tools"]), t["uncertain"]) for t in turns(project)
    ] == [
        ("a", ["a1", "a2"], 2, []),
        ("b", ["b1", "b2"], 2, []),
    ]


def test_a_missing_prompt_or_stop_still_parts_the_turns(project):
    agent = Agent(project)
    agent.prompt("first")
    agent.edit("a", "a")
    agent.prompt_id = "one whose prompt went missing"
    agent.edit("b", "b")
    agent.prompt("third")
    agent.edit("c", "c")

    assert [(t["prompt"], [*statuses(t)]) for t in turns(project)] == [
        ("first", ["a"]),
        ("", ["b"]),
        ("third", ["c"]),
    ]


def test_an_end_with_no_start(project):
    project.write({"a": "a\n", "b": "b\n"})
    agent = Agent(project)
    with agent.turn():
        agent.shell({})
        project.write({"a": "edited\n"})
        agent.end({"tool_name": "Edit", "tool_input": {"file_path": "a"}, "tool_use_id": "x"})
        project.write({"b": "whose?\n"})
        agent.end({"tool_name": "Bash", "tool_input": {"command": "./b"}, "tool_use_id": "y"})

    assert reasons(project.undo(fails="conflict")) == {"b": "uncertain"}
    project.undo("a", "b", force=True)


def test_a_prompt_in_the_middle_of_a_command(project):
    agent = Agent(project)
    agent.prompt("build")
    call = agent.start_shell()
    project.write({"early": ""})
    agent.quietly("UserPromptSubmit", prompt="and be quick", agent_pid=os.getpid())
    project.write({"late": ""})
    project.call("status")
    agent.end(call)
    agent.stop()

    project.undo("late")
    project.undo("early")


def test_work_after_the_stop_goes_to_the_same_turn(project):
    agent = Agent(project)
    with agent.turn("the only prompt"):
        agent.edit("a", "a")
    project.write({"mine": "mine"})
    agent.edit("sent back by another hook", "b")
    agent.stop()
    assert agent.prompt("<task-notification>\n<status>completed</status>") == {}
    agent.shell({"after a background task": "c"})
    agent.stop("all done")

    [turn] = turns(project)
    assert (turn["prompt"], turn["reply"], turn["state"]) == (
        "the only prompt",
        "all done",
        "applied",
    )
    project.undo("a", "sent back by another hook", "after a background task")


def test_a_file_made_in_the_first_instant_of_a_turn_is_new(project):
    agent = Agent(project)
    for number in range(60):
        agent.prompt_id = f"unheard prompt {number}"
        agent.edit(f"f{number}", "new")
        agent.stop()
    assert [turn["unprotected"] for turn in turns(project)] == [[]] * 60


def test_an_agent_that_goes_on_after_an_undo_gets_a_new_turn(project):
    agent = Agent(project)
    agent.prompt("slow work")
    agent.edit("a", "a")
    project.undo("a")

    agent.edit("b", "b")
    agent.stop()

    assert [(t["prompt"], t["state"]) for t in turns(project)] == [
        ("slow work", "undone"),
        ("slow work", "applied"),
    ]
    project.undo("b")


def test_undo_refuses_while_the_agents_command_runs(project):
    agent = Agent(project)
    agent.prompt()
    code = f"input('{uuid.uuid4()}')"
    agent.start_shell(f'python -c "{code}"')
    command = [sys.executable.rstrip("0123456789."), "-c", code]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as running:
        error = project.undo(fails="busy")["error"]
        assert "claude is still at work on turn 1: `python -c" in error["message"]
        assert f"(pid {running.pid})" in error["message"]
        running.communicate(b"\n")

    project.undo()


def test_a_session_survives_compaction_resumption_and_a_restart(lone_project):
    project, agent = lone_project, Agent(lone_project)
    with agent.turn():
        agent.edit("a", "a")
        agent.quietly("SessionStart", source="compact")
        call = agent.start_shell()
        client.stop_daemon()
        project.write({"b": "b"})
        agent.end(call)
    agent.quietly("SessionEnd")
    client.stop_daemon()
    agent.quietly("SessionStart", source="resume")
    with agent.turn():
        agent.edit("c", "c")

    assert [turn["session"] for turn in turns(project)] == ["s1", "s1"]
    project.undo("a", "b", "c", steps=2, session=agent.session)


def test_a_session_stays_where_it_began(project, tmp_path):
    Project(project / "nested").commit({"n": "n\n"})
    agent = Agent(project)
    with agent.turn():
        agent.directory = project / "nested"
        call = agent.start("Edit", file_path="n")
        project.write({"nested/n": "edited\n"})
        agent.end(call)
        agent.directory = tmp_path
        agent.shell({"top": "made\n"})

    project.undo("nested/n", "top")
    assert f"protects {project.root}, where it began" in agent.prompt()["systemMessage"]


def test_agents_and_the_command_line_keep_to_their_own_sessions(project):
    agent = Agent(project)
    agent.prompt()
    project.call("end", fails="no-open-turn")
    assert project.agent_writes({})["session"] == "s2"
    with (other := Agent(project)).turn():
        other.edit("a", "a")

    assert [(t["session"], t["state"]) for t in turns(project)] == [
        ("s1", "open"),
        ("s2", "applied"),
        ("s3", "applied"),
    ]
    assert [turn["id"] for turn in project.call("log", session=other.session)["turns"]] == [3]
    assert project.call("diff", session=other.session)["turn"] == 3


def test_undo_points_out_commands_that_may_have_done_more(project):
    agent = Agent(project)
    with agent.turn():
        for command in ("ls -l | head", "npm install left-pad", "echo \x1b[31m > x", "git status"):
            agent.shell({}, command)

    assert project.cli("undo").stdout.splitlines()[2:5] == [
        "Other effects of these commands remain:",
        "  $ npm install left-pad",
        "  $ echo \\x1b[31m > x",
    ]
