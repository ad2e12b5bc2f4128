"""What is particular to Windows."""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from multiprocessing.connection import Client, Listener
from types import SimpleNamespace
from xml.etree import ElementTree

import pygit2
import pytest

from tests.support import trees
from tests.support.agent import Agent
from tests.support.damage import damage, zero_table
from tests.support.notepad import FILE, check_run_menu
from tests.support.project import Project, actions, statuses
from tests.support.sandbox import UNTURN, start_daemon, wait_until
from unturn.protocol import client
from unturn.protocol.channel import encode, read_address
from unturn.worktree.applier import Applier
from unturn.worktree.files import facts, is_racy, stamp_at

if sys.platform == "win32":
    import _winapi

pytestmark = pytest.mark.windows


def test_the_pipe_answers_only_those_who_can_read_its_address(lone_project):
    lone_project.cli("daemon", "start")
    name = read_address().socket.partition("|")[0]
    assert name.startswith("\\\\.\\pipe\\unturn-")
    for first in (encode({"command": "stop"}), b"0" * 32):
        with Client(name) as stranger, pytest.raises((EOFError, OSError)):
            stranger.send_bytes(first)
            stranger.recv_bytes()
    assert client.daemon_status()["running"]


def test_nothing_is_told_to_a_pipe_that_took_a_dead_daemons_name(lone_project):
    daemon, heard = start_daemon(), []
    daemon.kill()
    daemon.wait()
    listener = Listener(read_address().socket.partition("|")[0])

    def pose():
        while True:
            with listener.accept() as connection, contextlib.suppress(EOFError, OSError):
                heard.append(connection.recv_bytes())
                connection.send_bytes(b"{}")
                heard.append(connection.recv_bytes())

    threading.Thread(target=pose, daemon=True).start()
    lone_project.agent_writes({"a": "1"}, "a private prompt")
    assert {*map(len, heard)} == {32}


def test_the_daemon_starts_detached_and_with_no_window(lone_project):
    probe = """
import ctypes, sys
from unturn.protocol import client
kernel = ctypes.windll.kernel32
def members():
    ids = (ctypes.c_uint32 * 16)()
    return ids[: kernel.GetConsoleProcessList(ids, 16)]
assert client.call("ping", {}, "")["ok"]
pid = client.daemon_status()["pid"]
assert members() and pid not in members(), "it would die with our console"
kernel.FreeConsole()
assert kernel.AttachConsole(pid), "each git that it runs would open a window"
assert not kernel.GetConsoleWindow()
"""
    # The pipes close although the daemon lives on, as an agent needs them to.
    done = subprocess.run(
        [sys.executable, "-c", probe],
        capture_output=True,
        creationflags=subprocess.CREATE_NEW_CONSOLE,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert client.daemon_status()["running"]


@pytest.mark.parametrize(("old", "new"), [("Data.py", "data.py"), ("Src/a.py", "src/a.py")])
def test_a_rename_that_changes_only_case(project, old, new):
    project.write({old: "text"})
    with project.turn():
        project.move(old.partition("/")[0], "between")  # or else Wine does nothing
        project.move("between", new.partition("/")[0])
    assert project.tree() == {new: "text"}
    assert actions(project.undo(old, new)) == {old: "create", new: "delete"}
    assert project.tree() == {old: "text"}
    project.redo(old, new)
    assert project.tree() == {new: "text"}


@pytest.mark.parametrize("held", ["b", "new"])
def test_a_file_that_is_held_open_stops_all(project, held):
    project.write({"a": "1", "b": "1", "z": "1"})
    project.agent_writes({"a": "2", "b": "2", "new": "2", "z": "2"})
    with open(project / held):
        for options in ({"dryRun": True}, {}):
            message = project.undo(fails="io", **options)["error"]["message"]
            assert message == f"Cannot write {held}: another program has it open."
    project.undo("a", "b", "new", "z")


def test_a_file_that_is_opened_in_the_middle_of_a_restore(inner_project, monkeypatch):
    project, opened, stage = inner_project, [], Applier.stage
    project.write({"a": "1", "z": "1"})
    project.agent_writes({"a": "2", "z": "2"})
    monkeypatch.setattr(
        Applier, "stage", lambda *a: opened.append((project / "a").open()) or stage(*a)
    )
    assert project.undo("z", fails="io")["path"] == "a"
    opened[0].close()
    assert project.tree() == {"a": "2", "z": "2"}


def test_a_file_that_nobody_else_may_read_is_named(project):
    project.write({"a": "1", "db": "1"})
    with contextlib.ExitStack() as stack, project.turn() as ended:
        project.write({"a": "2", "db": "2"})
        read, unshared, existing = 0x80000000, 0, 3
        handle = _winapi.CreateFile(str(project / "db"), read, unshared, 0, existing, 0, 0)
        stack.callback(_winapi.CloseHandle, handle)
    assert ended["unprotected"] == [{"path": "db", "reason": "unreadable"}]
    project.undo("a")


RESERVED = ["nul", "aux.c", "CON", "com1/x.txt", "dot.", "space "]


def test_reserved_names_are_files_like_any_other(project):
    start = dict.fromkeys([*RESERVED, "dot", "space"], "1")
    project.write(start)
    ended = project.agent_writes(dict.fromkeys(RESERVED, "2") | {"prn": "new", "CON": None})
    assert statuses(ended).keys() == {*RESERVED, "prn"}
    project.undo(*RESERVED, "prn")
    assert project.tree() == start


@pytest.mark.parametrize("path", ["link\\outside", "a:stream", "C:a", "nul", "git~1/x", ".git./x"])
def test_an_import_cannot_name_what_windows_reads_otherwise(project, path):
    project.agent_writes({"placeholder": "1"})
    text = project.call("export", format="json")["content"]
    (file := project / "../x.json").write_text(text.replace('"placeholder"', json.dumps(path)))
    project.call("import", file=str(file), fails="bad-import")


def test_an_edit_that_keeps_size_mtime_and_creation_time_is_seen_by_a_scan(lone_project):
    project = lone_project
    project.write({"a": "1"})
    os.utime(project / "a", (1e9, 1e9))
    before = (project / "a").stat()
    wait_until(lambda: not is_racy(facts(stamp_at(str(project / "a"))), time.time_ns()))
    with project.turn() as ended:
        client.stop_daemon()
        project.write({"a": "2"})
        os.utime(project / "a", (1e9, 1e9))
        assert (project / "a").stat().st_ctime_ns == before.st_ctime_ns
    assert statuses(ended) == {"a": "modified"}
    project.undo("a")


def test_paths_in_any_spelling(project):
    agent = Agent(project)
    project.write({"Src/a.py": "1", "b": "1"})
    with agent.turn():
        call = agent.start("Write", file_path=str(project / "src/A.PY").lower(), content="2")
        project.write({"Src/a.py": "2"})
        agent.end(call)
        agent.edit("b", "2")
    with project.touching_only("Src/a.py"):
        project.cli("-C", str(project.root).upper(), "undo", "--path", "src\\A.py")


def test_the_run_menu_of_notepad(lone_project, own_home):
    """Each line goes to Windows as Notepad++ would hand it over: unsplit, and with no shell."""
    project = Project(lone_project / "R&D café 100%")
    (settings := own_home / "AppData/Notepad++").mkdir(parents=True)
    project.cli("setup", "notepad++")
    lines = {
        e.get("name"): e.text for e in ElementTree.parse(settings / "shortcuts.xml").iter("Command")
    }

    def pick(name):
        line = lines[f"unturn: {name}"].replace("$(CURRENT_DIRECTORY)", f"{project.root}\\")
        line = line.replace("$(FULL_CURRENT_PATH)", str(project / FILE))
        assert line.lower().startswith(f'"{UNTURN}"'.lower())
        done = subprocess.run(line, input=b"", capture_output=True, check=False)
        return (done.stdout + done.stderr).decode("cp1252")

    check_run_menu(project, pick)


def test_an_unsaved_tab_in_notepad_blocks(inner_project, own_home, monkeypatch):
    """Wine does not tell the names of processes."""
    running = SimpleNamespace(info={"name": "notepad++.exe"})
    monkeypatch.setattr("psutil.process_iter", lambda _: [running])
    project, backup = inner_project, own_home / "backup"
    project.agent_writes({"d/R&D é": "1"})
    tab = ElementTree.Element("File", filename=str(project / "D/r&d É"), backupFilePath=str(backup))
    trees.write(
        own_home, {"AppData/Notepad++/session.xml": ElementTree.tostring(tab), "backup": ""}
    )
    assert "has unsaved edits in Notepad++" in project.undo(fails="conflict")["error"]["message"]
    backup.unlink()
    project.undo("d/R&D é")


def test_run_a_hook_and_doctor(lone_project):
    project = lone_project
    project.cli("run", "--", "cmd", "/c", "echo 1 > a & exit 7", status=7)
    project.undo("a")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "x", "prompt": "é"}
    assert project.cli("hook", "claude", input=json.dumps(event)).stdout == ""
    assert project.call("log")["turns"][0]["prompt"] == "é"
    assert "is sound" in project.cli("doctor").stdout


def test_packs_are_copied_and_a_damaged_store_is_mended(lone_project):
    project = lone_project
    project.commit({"a": "1", "noise": os.urandom(5000)})
    pygit2.Repository(str(project.root)).pack()
    project.write({"ballast": bytes(10_000)})
    project.agent_writes({"a": "2"})
    [pack] = project.store.glob("linked/pack/*.pack")
    assert pack.stat().st_nlink == 1
    project.call("gc")
    client.stop_daemon()
    damage("halved", project.store.glob("*/pack/*.idx"))
    zero_table(project, "manifest")
    assert len(project.call("check")["repaired"]) == 3
    project.undo("a")
