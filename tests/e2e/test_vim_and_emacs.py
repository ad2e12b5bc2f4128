"""Real editors with no client, noticed by their swap files and locks."""

import contextlib
import json

import psutil
import pytest

from tests.support.agent import Agent
from tests.support.isolation import REPOSITORY, confined
from tests.support.project import numbered, reasons
from tests.support.sandbox import wait_until
from tests.support.screen import Screen

pytestmark = [pytest.mark.e2e, pytest.mark.usefixtures("offline")]

VI_KEYS = ("Gomine", "Escape"), (":w", "Enter")
EDITORS = {
    "vim": ("Vim", ["vim", "--clean"], *VI_KEYS),
    "neovim": ("Vim", [REPOSITORY / ".editors-under-test/newest/bin/nvim", "--clean"], *VI_KEYS),
    "emacs": (
        "Emacs",
        ["emacs", "-nw", "-Q", "--eval", "(setq make-backup-files nil)"],
        ("M->", "mine", "Enter"),
        ("C-x", "C-s"),
    ),
}
each_editor = pytest.mark.parametrize(
    ("name", "program", "type_", "save"), EDITORS.values(), ids=EDITORS
)


def conflicts(project):
    # Not under `touching_only`: the editor keeps writing its own files.
    return reasons(json.loads(project.cli("undo", "--json", status=3).stdout))


def unsaved(project):
    return [(e["path"], e["editor"]) for e in project.call("status")["editors"] if e["unsaved"]]


@each_editor
@pytest.mark.parametrize("path", ["src/café & co.txt", ".env"])
def test_unsaved_edits_block_until_they_are_saved(
    lone_project, own_home, name, program, type_, save, path
):
    project = lone_project
    project.write({path: numbered(9)})
    project.agent_writes({path: numbered(9, l2="agent")})
    with Screen(confined([*program, path], own_home, {}), project.root) as screen:
        screen.wait_for("line 9")
        project.cli("undo", "--dry-run")

        screen.keys(*type_)
        wait_until(lambda: unsaved(project) == [(path, name)])
        screen.wait_for("mine")
        assert conflicts(project) == {path: "unsaved"}

        screen.keys(*save)
        wait_until(lambda: not unsaved(project))
        project.cli("undo")
    assert (project / path).read_text() == numbered(9) + "mine\n"


@each_editor
def test_the_leftovers_of_a_killed_editor_never_block(
    lone_project, own_home, name, program, type_, save
):
    project = lone_project
    project.agent_writes({"a": "agent\n"})
    with Screen(confined([*program, "a"], own_home, {}), project.root) as screen:
        screen.wait_for("agent")
        screen.keys(*type_)
        wait_until(lambda: unsaved(project))
        for process in reversed(psutil.Process(screen.pid()).children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        wait_until(lambda: not unsaved(project))

    assert [*project.root.glob(".[#a]*"), *own_home.rglob("*.swp")]
    project.cli("undo")
    assert not (project / "a").exists()


@pytest.mark.parametrize("editor", ["vim", "emacs"])
def test_its_save_during_a_command_is_uncertain(lone_project, own_home, editor):
    project, (_, program, type_, save) = lone_project, EDITORS[editor]
    project.write({"a": "text\n", "b": "text\n"})
    agent = Agent(project)
    with Screen(confined([*program, "a"], own_home, {}), project.root) as screen, agent.turn():
        screen.wait_for("text")
        call = agent.start_shell()
        screen.keys(*type_)
        screen.wait_for("mine")
        wait_until(lambda: unsaved(project))
        screen.keys(*save)
        wait_until(lambda: not unsaved(project))
        project.write({"b": "agent\n"})
        agent.end(call)

    assert conflicts(project) == {"a": "uncertain"}
