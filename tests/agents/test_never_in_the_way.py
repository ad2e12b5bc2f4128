"""A hook exits 0 in bounded time, and owns up when it could not protect a turn."""

import json
import os
import signal
import subprocess
import threading

import pytest

from tests.support.agent import Agent
from tests.support.project import reasons
from tests.support.sandbox import UNTURN, imported_by, start_daemon, wait_until
from unturn.cli import hook
from unturn.protocol import client

UNPROTECTED = "unturn: this turn is unprotected. "


def prompt_in(directory):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": str(directory), "prompt": "go"}
    return json.dumps(event | {"cwd": str(directory)})


def doctor(project):
    return json.loads(project.cli("doctor", "--json").stdout)["agents"][0]["problems"]


@pytest.mark.parametrize(
    ("arguments", "payload", "cause"),
    [
        (["claude"], "", "it is not JSON"),
        (["claude"], '{"session_id": "', "it is not JSON"),
        (["claude"], "[" * 100_000, "it is not JSON"),
        (["codex"], "[]", "it names no event"),
        (["gemini"], '{"hook_event_name": "BeforeAgent", "session_id": 7}', "it names no session"),
        (["claude"], prompt_in("/nowhere"), "/nowhere does not exist"),
        (["claude"], prompt_in("/a\0b"), "holds a NUL"),
        (["claude"], prompt_in("/"), "the root of the file system"),
        (["eliza"], "{}", "There is no agent eliza"),
        (["claude", "--json"], "{}", "There is no agent claude --json"),
        ([], "{}", "There is no agent"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input(project, arguments, payload, cause):
    done = project.cli("hook", *arguments, input=payload)

    message = json.loads(done.stdout)["systemMessage"]
    assert message.startswith(UNPROTECTED)
    assert cause in message
    assert not project.store.exists()


def test_a_payload_with_a_byte_order_mark_or_of_great_size(project):
    assert (
        project.cli("-C", ".", "hook", "claude", input="\ufeff" + prompt_in(project.root)).stdout
        == ""
    )
    agent = Agent(project)
    with agent.turn("half a pair: \ud83d"):
        agent.edit("big", "x" * (20 << 20))

    project.undo("big")


def test_the_home_folder_is_refused_once_a_turn(lone_project, own_home):
    agent = Agent(lone_project)
    agent.directory = own_home

    assert "is your home folder" in agent.prompt()["systemMessage"]
    agent.shell({})
    agent.stop()

    assert not (own_home / "unturn/stores").exists()
    assert "is your home folder" in doctor(lone_project)[0]


def test_broken_settings_leave_the_turn_unprotected_and_recorded_so(project):
    agent = Agent(project)
    with agent.turn():
        agent.edit(".unturn.toml", "exclude = [")

    assert ".unturn.toml" in agent.prompt()["systemMessage"]
    call = {"tool_name": "Write", "tool_input": {"file_path": "a"}, "tool_use_id": "x"}
    assert agent.send("PreToolUse", **call)["systemMessage"].startswith(UNPROTECTED)
    project.write({"a": "a"})
    agent.end(call)
    agent.stop()

    assert reasons(project.undo(), "unprotected") == {".": "not-captured", "a": "not-captured"}
    project.undo(".unturn.toml")


def test_a_daemon_that_cannot_start(lone_project, own_home):
    project, agent = lone_project, Agent(lone_project)
    (obstacle := own_home / "unturn/daemon/lock").mkdir(parents=True)

    assert agent.prompt("lost")["systemMessage"].startswith(UNPROTECTED + "The daemon does not")
    call = {"tool_name": "Bash", "tool_input": {"command": "./script"}, "tool_use_id": "x"}
    assert "systemMessage" in agent.send("PreToolUse", **call)
    project.write({"a": "a"})
    agent.end(call)
    agent.stop()
    assert agent.prompt("unturn undo")["decision"] == "block"
    assert "The daemon does not start" in doctor(project)[0]
    obstacle.rmdir()

    shown = project.cli("undo", status=5).stdout
    assert '"lost"' in shown
    assert "unturn could not capture before the agent wrote" in shown
    assert "changed no files" not in shown
    assert project.tree() == {"a": "a"}
    with agent.turn():
        agent.edit("b", "b")
    assert project.undo("b")["unprotected"] == doctor(project) == []


def test_a_daemon_that_hangs_and_an_agent_that_sends_nothing(lone_project):
    daemon = start_daemon()
    daemon.send_signal(signal.SIGSTOP)
    try:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([UNTURN, "hook", "claude"], **pipes) as starved:
            done = lone_project.cli("hook", "claude", input=prompt_in(lone_project.root))
            assert starved.wait(60) == 0
            assert b"The agent sent no event" in starved.stdout.read()
    finally:
        daemon.send_signal(signal.SIGCONT)

    assert "The daemon does not answer" in done.stdout
    [turn] = lone_project.call("log")["turns"]
    assert reasons(turn, "unprotected") == {".": "not-captured"}


def test_a_daemon_that_was_killed_is_replaced(lone_project):
    agent = Agent(lone_project)
    with agent.turn():
        agent.edit("a", "a")
        os.kill(client.daemon_status()["pid"], signal.SIGKILL)
        wait_until(lambda: not client.daemon_status()["running"])
        agent.shell({"b": "b"})

    assert lone_project.undo("a", "b")["unprotected"] == []


@pytest.fixture
def slow_capture(lone_project, tmp_path):
    """Captures wait from when `entered` appears until `leave` does."""
    entered, leave = tmp_path / "entered", tmp_path / "leave"
    start_daemon(
        code=f"""
import os, time
from unturn.worktree import tracker
read = tracker.Reader.read
def wait(*arguments):
    open({str(entered)!r}, "w").close()
    while not os.path.exists({str(leave)!r}):
        time.sleep(0.01)
    read(*arguments)
tracker.Reader.read = wait
"""
    )
    lone_project.write({"a": "a\n"})
    yield entered, leave
    leave.touch()


def test_only_the_first_writing_tool_waits_for_the_first_capture(lone_project, slow_capture):
    (entered, leave), agent = slow_capture, Agent(lone_project)
    assert agent.prompt() == {}
    wait_until(entered.exists)
    agent.end(agent.start("Read", file_path="a"))
    with Agent(lone_project).turn():
        pass

    (writing := threading.Thread(target=agent.edit, args=["a", "edited\n"])).start()
    writing.join(0.3)
    assert writing.is_alive()
    leave.touch()
    writing.join()
    agent.stop()

    assert lone_project.states() == {1: "applied", 2: "applied"}
    lone_project.undo("a", turn=1)
    assert [tool["name"] for tool in lone_project.call("log")["turns"][0]["tools"]] == [
        "Read",
        "Write",
    ]


def test_a_first_capture_that_takes_too_long(lone_project, slow_capture, monkeypatch):
    (_, leave), agent = slow_capture, Agent(lone_project)
    agent.prompt()
    call = {"tool_name": "Write", "tool_input": {"file_path": "a"}, "tool_use_id": "x"}
    with monkeypatch.context() as patch:
        patch.setattr(hook, "_ANSWER", 0.2)
        assert "taking too long" in agent.send("PreToolUse", **call)["systemMessage"]
    lone_project.write({"a": "edited\n"})
    leave.touch()
    agent.end(call)

    assert reasons(lone_project.undo(), "unprotected") == {"a": "not-captured"}


def test_the_hook_imports_nothing_slow(project):
    assert imported_by("hook", "claude", input=prompt_in(project.root)) == {"_socket"}
    assert project.states() == {1: "open"}
