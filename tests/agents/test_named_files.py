"""What an edit tool names is protected, or else named as unprotected."""

import pytest

from tests.support.agent import Agent
from tests.support.project import reasons, statuses
from tests.support.trees import Link
from unturn.protocol import client


@pytest.fixture
def project(watched_project):
    project = watched_project
    project.commit({".gitignore": "*.local\nbuild/\nout/\n"})
    project.write({"my.local": "secret\n", "build/deep/x": "x\n", "build/other": "other\n"})
    return project


def test_ignored_files_come_back(project):
    before, agent = project.tree(), Agent(project)
    with agent.turn():
        for path in ("my.local", "new.local", "build/deep/x", "out/new/y"):
            agent.edit(path, "edited\n")
        agent.shell({"my.local": "and again\n"})
    after = project.tree()
    with agent.turn():
        agent.shell({})  # by now they are ignored again

    touched = "my.local", "new.local", "build/deep/x", "out", "out/new", "out/new/y"
    assert project.undo(*touched, turn=1)["unprotected"] == []
    assert project.tree() == before
    project.redo(*touched)
    assert project.tree() == after


def test_their_neighbours_and_later_builds_stay_ignored(project):
    agent = Agent(project)
    with agent.turn():
        agent.edit("build/deep/x", "edited\n")
        agent.shell({"build/other": "rebuilt\n", "build/deep/new": "built\n"})
    with agent.turn():
        agent.shell({"build/deep/x": "rebuilt\n"})

    assert [[*statuses(turn)] for turn in project.call("log")["turns"]] == [[], ["build/deep/x"]]
    assert not project.stores(b"other\n")


def test_a_restart_in_the_middle_of_the_edit(lone_project):
    project, agent = lone_project, Agent(lone_project)
    project.commit({".gitignore": "*.local\n"})
    with agent.turn():
        call = agent.start_edit("new.local", "new\n")
        client.stop_daemon()
        project.write({"new.local": "new\n"})
        agent.end(call)

    project.undo("new.local")


def test_an_edit_through_a_link_is_an_edit_of_its_target(project):
    project.write({"link": Link("my.local")})
    agent = Agent(project)
    with agent.turn():
        call = agent.start_edit("link", "edited\n")
        (project / "link").write_text("edited\n")
        agent.end(call)

    project.undo("my.local")


def test_what_cannot_be_protected_is_named(project, tmp_path):
    project.write({".unturn.toml": 'exclude = ["keys"]', "keys/id": "private\n"})
    agent, outside = Agent(project), str(tmp_path / "outside.txt")
    with agent.turn():
        for path in (outside, "keys/id", ".git/description", "a"):
            call = agent.start_edit(path, "written\n")
            (project / path).write_text("written\n")
            agent.end(call)
        agent.start_edit(tmp_path / "refused.txt", "never written\n")

    assert "outside the workspace" in project.cli("undo", "--dry-run", status=5).stdout
    assert reasons(project.undo("a"), "unprotected") == {
        outside: "outside",
        "keys/id": "excluded",
        ".git/description": "git",
    }
    assert not project.stores(b"private\n")
