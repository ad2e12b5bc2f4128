"""Unsaved buffers, saves, and several editors and folders."""

import os
import signal

import pytest
from lsprotocol import types

from tests.support.agent import Agent
from tests.support.editor import Buffer, eventually, execute, greet
from tests.support.project import Project, numbered, reasons, statuses
from tests.support.sandbox import start_daemon, wait_until
from unturn.protocol import client
from unturn.protocol.editors import Editor, registered


def open_files(project):
    return [(e["path"], e["editor"], e["unsaved"]) for e in project.call("status")["editors"]]


async def test_an_unsaved_buffer_is_a_conflict_until_it_is_saved(editor, project):
    project.write({"a": numbered(20), "b": "b\n"})
    project.agent_writes({"a": numbered(20, l2="agent")})
    a, b = [await Buffer(editor, project / name).open() for name in "ab"]
    await b.change("unsaved, but not in the way\n")
    await a.change(numbered(20, l2="agent", l15="mine"))

    assert open_files(project) == [("a", "Helix", True), ("b", "Helix", True)]
    assert reasons(project.undo(fails="conflict")) == {"a": "unsaved"}
    assert reasons(project.undo(markers=True, fails="conflict")) == {"a": "unsaved"}
    assert reasons(project.restore(path="a", fails="conflict")) == {"a": "unsaved"}
    assert "a has unsaved edits in Helix" in project.cli("undo", "--dry-run", status=3).stderr
    assert "has unsaved edits" in Agent(project).prompt("unturn undo")["reason"]

    await a.save()
    project.undo("a")
    assert project.tree()["a"] == numbered(20, l15="mine")


async def test_force_writes_under_it_and_closing_discards_it(editor, project):
    project.agent_writes({"a": "agent\n"})
    a = await Buffer(editor, project / "a").open("unsaved before we were started")

    project.undo(fails="conflict")
    project.undo("a", force=True)
    project.redo(fails="conflict")
    await a.close()
    project.redo("a")


@pytest.mark.parametrize(
    ("disk", "shown"),
    [
        (b"\xef\xbb\xbfone\r\ntwo\r\n", "one\ntwo\n"),
        (b"one\r\ntwo\nthree", "one\r\ntwo\r\nthree\r\n"),
        (b"", "\n"),
        ("café\n".encode("latin-1"), "café\n"),
        ("café\n".encode("latin-1"), "caf\ufffd\n"),
        ("日本\n".encode("utf-16"), "日本\n"),
        (b"form\x0cfeed\n", "form\x0cfeed\n"),
        (b"new\n", "old\n"),
    ],
)
async def test_a_clean_or_stale_buffer_never_blocks(editor, project, disk, shown):
    project.write({"a": "old\n"})
    a = await Buffer(editor, project / "a").open()
    project.agent_writes({"a": disk})
    await a.change(shown)  # as a reload does

    project.undo("a")
    project.redo("a")
    await a.change(shown + "typed")
    project.undo(fails="conflict")


@pytest.mark.posix
async def test_a_buffer_opened_through_a_link(editor, project, tmp_path):
    project.agent_writes({"a": "agent\n"})
    (tmp_path / "link").symlink_to(project.root)
    await (await Buffer(editor, tmp_path / "link/a").open()).change("mine")

    assert reasons(project.undo(fails="conflict")) == {"a": "unsaved"}


async def test_our_own_clients_say_what_is_unsaved(stranger, project):
    await greet(stranger, project.root, name="Neovim", ownClient=True)
    project.agent_writes({"a": "a\n", "b": "b\n"})
    a = await Buffer(stranger, project / "a").open("stale beyond recognition")
    stranger.protocol.notify(
        "unturn/buffers", {"clean": [a.id.uri], "unsaved": [(project / "b").as_uri()]}
    )
    await eventually(lambda: len(open_files(project)) == 2)

    assert reasons(project.undo(fails="conflict")) == {"b": "unsaved"}


@pytest.mark.posix
async def test_a_new_daemon_knows_at_once_and_a_suspended_editor_does_not_hang_it(
    lone_project, stranger
):
    project = lone_project
    await greet(stranger, project.root)
    project.agent_writes({"a": "a\n", "b": "b\n"})
    await Buffer(stranger, project / "b").open()
    await (await Buffer(stranger, project / "a").open()).change("mine")
    client.stop_daemon()
    assert reasons(project.undo(fails="conflict")) == {"a": "unsaved"}

    [server] = registered()
    os.kill(server.pid, signal.SIGSTOP)
    try:
        assert reasons(project.undo(fails="conflict")) == {"a": "unsaved"}
    finally:
        os.kill(server.pid, signal.SIGCONT)


@pytest.mark.posix
def test_what_a_killed_editor_left_never_blocks(lone_project, own_home):
    project = lone_project
    project.agent_writes({"a": "a\n"})
    dead = project.cli("run", "--session", "x", "--", "sh", "-c", "echo $$").stdout
    Editor(int(dead), 0, "", "Helix", {str(project / "a"): "unsaved"}).register()

    project.undo("a", turn=1)
    wait_until(lambda: not [*registered()])


async def test_typing_asks_nothing_of_the_daemon(lone_project, stranger):
    await greet(stranger, lone_project.root)
    lone_project.agent_writes({"a": "a\n"})
    a = await Buffer(stranger, lone_project / "a").open()
    client.stop_daemon()

    for count in range(50):
        document = types.VersionedTextDocumentIdentifier(count, a.id.uri)
        change = types.TextDocumentContentChangeWholeDocument("x" * count)
        stranger.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
    await stranger.workspace_execute_command_async(types.ExecuteCommandParams("unturn.log", [1]))

    assert not client.daemon_status()["running"]


@pytest.mark.parametrize("overtaken", [False, True])
async def test_a_save_during_a_command_is_the_users(editor, project, overtaken):
    project.write({"a": numbered(30), "b": "b\n"})
    a, b = [await Buffer(editor, project / name).open() for name in "ab"]
    agent = Agent(project)
    with agent.turn():
        call = agent.start_shell()
        project.write({"a": numbered(30, l2="agent")})
        await a.change(numbered(30, l2="agent"))  # it reloads
        await a.change(numbered(30, l2="agent", l20="mine"))
        await b.change("mine\n")
        await a.save()
        project.write({"b": b.text})
        if overtaken:
            agent.end(call)
        await b.report_save()
        agent.end(call)

    with project.touching_only("a"):
        _, said = await execute(editor, "undo")
    assert said.message.endswith("as somebody else's: a, b. Other effects of 1 command remain.")
    assert project.tree() == {"a": numbered(30, l20="mine"), "b": "mine\n"}


async def test_a_save_during_a_turn_with_no_hooks_is_the_users(editor, project):
    with project.turn():
        project.write({"a": "agent\n"})
        await (await Buffer(editor, project / "b").open("mine\n")).save()
        await (await Buffer(editor, project / "a").open()).save()  # which changes nothing

    project.undo("a")
    assert project.tree() == {"b": "mine\n"}


@pytest.mark.parametrize("after_the_tool", [False, True])
async def test_an_agent_that_saves_through_the_editor_keeps_its_edit(
    editor, project, after_the_tool
):
    project.write({"a": "old\n"})
    a, agent = await Buffer(editor, project / "a").open(), Agent(project, "copilot")
    with agent.turn():
        agent.shell({})
        call = agent.start_edit("a", "new\n")
        await a.change("new\n")
        if after_the_tool:
            agent.end(call)
        await a.save()
        agent.end(call)

    assert statuses(project.call("log")["turns"][0]) == {"a": "modified"}


async def test_a_restore_from_elsewhere_is_announced(editor, project):
    project.write({"a": "old"})
    project.agent_writes({"a": "new"})
    project.restore("a", path="a")
    await eventually(lambda: editor.messages)
    assert editor.messages[-1].message == "Restored version 1 of a. Files: a."


async def test_an_undo_from_elsewhere_reaches_every_editor(editor, stranger, project):
    news = []

    @stranger.feature("unturn/changed")
    def changed(params):
        news.append(params)

    await greet(stranger, project.root, ownClient=True)
    project.agent_writes({"a": "a"}, "write a")

    project.undo("a")
    await eventually(lambda: editor.messages and any(each.uris for each in news))
    said = 'Undid turn 1 (session s1, just now): "write a". Files: a.'
    assert [each.message for each in editor.messages] == [said]
    assert [(each.uris, each.message) for each in news if each.uris] == [
        ([(project / "a").as_uri()], said)
    ]

    with project.touching_only("a"):
        await execute(editor, "redo")
    await eventually(lambda: sum(bool(each.uris) for each in news) == 2)
    project.undo("a")
    await eventually(lambda: len(editor.messages) > 1)
    assert [each.message[:5] for each in editor.messages] == ["Redid", "Undid"]


async def test_several_folders(stranger, project, tmp_path):
    other = Project(tmp_path / "elsewhere/other")
    await greet(stranger, project.root, other.root)
    project.agent_writes({"a": "a"})
    other.agent_writes({"b": "b"})

    with other.touching_only("b"):
        await execute(stranger, "undo")
    with project.touching_only("a"):
        await execute(stranger, "undo", {"paths": [(project / "a").as_uri()]})
    with other.touching_only("b"):
        await execute(stranger, "redo", {"directory": other.root.as_uri()})


async def test_long_work_reports_progress(lone_project, stranger):
    start_daemon(code="from unturn.daemon import progress; progress._SILENT_SECONDS = 0")
    lone_project.write({"a": "a"})
    await greet(stranger, lone_project.root)

    await execute(stranger, "begin")

    [reports] = await eventually(
        lambda: [r for r in stranger.progress_reports.values() if r[1:] and r[-1].kind == "end"]
    )
    assert reports[0].kind == "begin"
    assert reports[1].message == "Scanning 1 files"
