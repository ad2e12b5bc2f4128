"""Each real agent, after `unturn setup`, against a scripted model."""

import json

import pytest

from tests.real_agents.opencode import OpenCode1, OpenCode2
from tests.real_agents.terminal_agents import Claude, Codex, Gemini
from tests.support.project import statuses
from tests.support.sandbox import wait_until
from tests.support.screen import Screen

pytestmark = pytest.mark.e2e

TERMINAL = [Claude, Codex, Gemini]
EVERY = [*TERMINAL, OpenCode1, OpenCode2]
NOTICE = "[unturn] The user"


def newest_turn(project):
    return wait_until(lambda: [t for t in project.call("log")["turns"] if t["state"] != "open"])[0]


@pytest.mark.parametrize("kind", EVERY)
def test_a_turn_is_undone_and_redone_and_the_model_is_told(lone_project, launch, kind):
    project = lone_project
    project.commit({"old.txt": "old\n", "mine.txt": "mine\n"})
    agent = launch(kind)

    def think():
        project.write({"mine.txt": "saved while the model thinks\n"})
        return agent.shell("mv old.txt moved.txt")

    agent.prompt("tidy up", agent.write("src/new.txt", "new\n"), think, "Tidied.")

    turn = newest_turn(project)
    assert (turn["agent"], turn["prompt"], turn["reply"]) == (agent.name, "tidy up", "Tidied.")
    assert statuses(turn) == {"moved.txt": "added", "old.txt": "deleted", "src/new.txt": "added"}
    assert [tool["outcome"] for tool in turn["tools"]] == ["done", "done"]
    after = project.tree()
    touched = "old.txt", "moved.txt", "src", "src/new.txt"
    [details] = project.undo(*touched)["details"]
    assert project.tree() == {"old.txt": "old\n", "mine.txt": "saved while the model thinks\n"}
    assert (details["commands"], details["leftAlone"]) == (["mv old.txt moved.txt"], ["mine.txt"])
    project.redo(*touched)
    assert project.tree() == after
    project.undo(*touched)

    agent.prompt("what now?", "Nothing.")
    assert agent.model.requests[-1].count(NOTICE) == 1
    assert "src/new.txt" in agent.model.requests[-1].partition(NOTICE)[2]
    agent.prompt("and now?", "Still nothing.")
    assert agent.model.requests[-1].count(NOTICE) <= 1  # the first may be in the transcript
    assert len({turn["session"] for turn in project.call("log", all=True)["turns"]}) == 1
    [connected] = [
        a for a in json.loads(project.cli("doctor", "--json").stdout)["agents"] if a["connected"]
    ]
    assert (connected["name"], connected["problems"]) == (agent.name, [])
    assert connected["lastHeard"]


@pytest.mark.parametrize("kind", EVERY)
def test_an_interrupted_turn_is_undone_at_once(lone_project, launch, kind):
    project = lone_project
    project.commit({"a.txt": "a\n"})
    agent = launch(kind)
    endless = "echo partial > partial.txt; timeout 100 tail -f partial.txt"
    agent.start("go", agent.write("b.txt", "b\n"), agent.shell(endless))
    wait_until(lambda: (project / "partial.txt").exists() and project.tree()["partial.txt"], 120)

    assert "still at work" in project.undo(fails="busy")["error"]["message"]
    agent.interrupt()

    left_by_sandbox = {".aws", ".agents", ".codex"} & project.tree().keys()  # Codex's empty folders
    project.undo("b.txt", "partial.txt", *left_by_sandbox)
    assert project.tree() == {"a.txt": "a\n"}


@pytest.mark.parametrize("kind", TERMINAL)
def test_a_typed_undo_calls_no_model(lone_project, launch, kind):
    project = lone_project
    agent = launch(kind)
    agent.prompt("write", agent.write("a.txt", "a\n"), "Written.")
    asked = len(agent.model.requests)

    shown = agent.prompt("unturn undo")
    assert project.tree() == {}
    assert ("Blocked" if kind is Codex else "Undid turn 1") in shown
    agent.prompt("unturn redo")
    assert project.tree() == {"a.txt": "a\n"}
    assert len(agent.model.requests) == asked


def test_in_claude_codes_terminal_a_refused_command_and_escape_are_told_apart(lone_project, launch):
    project = lone_project
    project.commit({"mine.txt": "mine\n"})
    agent = launch(Claude)
    with Screen(agent.command(*agent.interactive()), project.root) as screen:
        screen.wait_for("for shortcuts")
        agent.model.script += [agent.shell("echo no > refused.txt")]
        screen.enter("try it")
        screen.wait_for("Do you want to proceed?")
        project.write({"mine.txt": "saved at the permission prompt\n"})
        screen.press("Escape", until=lambda: project.states() == {1: "applied"})
        assert project.undo()["details"][0]["leftAlone"] == ["mine.txt"]

        agent.model.script += [agent.shell("echo yes > allowed.txt; timeout 100 tail -f mine.txt")]
        screen.enter("try this")
        screen.wait_for("Do you want to proceed?")
        screen.press("Enter", until=(project / "allowed.txt").exists)
        screen.press("Escape", until=lambda: project.states()[2] == "applied")
        screen.enter("unturn undo")
        screen.wait_for("Undid turn 2", "allowed.txt")
    assert project.tree() == {"mine.txt": "saved at the permission prompt\n"}
