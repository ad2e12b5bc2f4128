"""Hover and code actions."""

import pytest
from lsprotocol import types

from tests.support.editor import Buffer, execute, greet
from tests.support.project import Project, numbered
from tests.support.sandbox import start_daemon, wait_until
from unturn.workspace.glance import RECENT_TURNS


@pytest.fixture
async def buffer(editor, project):
    project.write({"a": numbered(40), "b": "b\n"})
    project.agent_writes({"a": numbered(40, l2="one", l20="one"), "b": "one\n"}, "*first* [x](y)")
    project.agent_writes({"a": numbered(40, l2="one", l10="two", l20="one", l30=None)}, "second")
    return await Buffer(editor, project / "a").open()


async def test_hover_names_the_turn_of_a_line(buffer):
    assert await buffer.hover(2) == 'Written by turn 1 (session s1, just now): "*first* [x](y)"'
    assert "turn 2" in await buffer.hover(10)
    assert [await buffer.hover(line) for line in (1, 3, 30, 4000)] == [None] * 4


async def test_hover_follows_typing_and_restores(buffer, project):
    await buffer.change("typed\r\n" + buffer.text.replace("two", "mine").replace("\n", "\r\n"))
    assert [bool(await buffer.hover(line)) for line in (1, 2, 3, 11)] == [False, False, True, False]

    await buffer.close()
    project.undo("a", "b", turn=1)
    assert [bool(await buffer.hover(line)) for line in (2, 10)] == [False, True]
    project.redo("a", "b")
    assert "turn 1" in await buffer.hover(2)


async def test_hover_keeps_to_recent_turns(buffer, project):
    for _ in range(RECENT_TURNS - 1):
        project.agent_writes({})

    assert await buffer.hover(2) is None
    assert "turn 2" in await buffer.hover(10)


async def test_each_can_be_turned_off(buffer, editor, stranger, project):
    await greet(stranger, project.root, hover=False)
    assert await Buffer(stranger, project / "a").hover(2) is None

    settings = {"unturn": {"codeActions": False}}
    editor.workspace_did_change_configuration(types.DidChangeConfigurationParams(settings))
    assert await buffer.actions(2) == {}
    assert await buffer.hover(2)


@pytest.mark.parametrize(
    ("line", "title", "touched", "a"),
    [
        (2, "Undo this hunk of turn 1", ["a"], {"l10": "two", "l20": "one", "l30": None}),
        (2, "Undo turn 1 in this file", ["a"], {"l10": "two", "l30": None}),
        (2, 'Undo all of turn 1: "*first* [x](y)"', ["a", "b"], {"l10": "two", "l30": None}),
        (29, "Undo this hunk of turn 2", ["a"], {"l2": "one", "l10": "two", "l20": "one"}),
    ],
)
async def test_code_actions(buffer, editor, project, line, title, touched, a):
    command = (await buffer.actions(line))[title]

    with project.touching_only(*touched):
        await execute(editor, command.command.removeprefix("unturn."), *command.arguments)
    assert project.tree()["a"] == numbered(40, **a)


async def test_where_there_is_no_action(buffer, editor, tmp_path):
    assert await buffer.actions(5) == await buffer.actions(2, only=["quickfix"]) == {}
    assert len(await buffer.actions(2, only=["refactor"])) == 3
    await buffer.change("typed\n" + buffer.text)
    assert "Undo this hunk of turn 1" not in await buffer.actions(3)

    elsewhere = await Buffer(editor, tmp_path / "nowhere/x").open("text")
    assert (await elsewhere.hover(1), await elsewhere.actions(1)) == (None, {})


def test_undo_finds_the_newest_turn_at_a_place(project):
    project.write({"a": numbered(20)})
    project.agent_writes({"a": numbered(20, l2="one")})
    project.agent_writes({"a": numbered(20, l2="one", l12="two")}, session="other")
    project.agent_writes({"b": "b"})

    assert project.undo("a", paths=["a"], line=2, newest=True)["turns"] == [1]
    assert project.undo("a", paths=["a"], newest=True)["turns"] == [2]
    project.undo(paths=["a"], newest=True, fails="nothing-to-undo")
    project.undo(newest=True, fails="usage")


@pytest.mark.posix
def test_hover_does_not_wait_for_the_audit(lone_project, tmp_path):
    entered, leave = tmp_path / "entered", tmp_path / "leave"
    start_daemon(
        code=f"""
import os, time
from unturn.workspace import recorder
def wait(*arguments):
    open({str(entered)!r}, "w").close()
    while not os.path.exists({str(leave)!r}):
        time.sleep(0.01)
recorder._repair = wait
"""
    )
    project = Project(lone_project.root)
    project.agent_writes({"a": "a\n"})
    wait_until(entered.exists)
    try:
        assert project.call("glance", path=str(project / "a"), line=1)["turn"]["id"] == 1
    finally:
        leave.touch()
