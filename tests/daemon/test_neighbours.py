"""No client, and no workspace, holds up another."""

import contextlib
import random
import socket
import struct
import threading

import psutil
import pytest

from tests.support.agent import Agent
from tests.support.project import Project
from tests.support.sandbox import start_daemon, wait_until
from unturn.protocol import client
from unturn.protocol.channel import encode, read_address, receive
from unturn.protocol.wire import offer

pytestmark = pytest.mark.posix


def connected():
    (stray := socket.socket(socket.AF_UNIX)).connect(read_address().socket)
    return stray


def framed(data):
    return struct.pack("!i", len(data)) + data


def test_garbage(lone_project, own_home):
    daemon, chance = start_daemon(), random.Random(1)
    odd = [None, True, -1, 1e300, "", "\0", "\ud800", [], {}, {"turn": []}, {"paths": [1]}]
    messages = [b"", b"\0\0\0\3abc", framed(b"[]"), framed(b"[" * 100_000), b"\x7f\xff\xff\xff"]
    messages += [b"\xff" * 12, framed(b"hook\0"), framed(b"hook\0claude\0never\0\0\0{}")]
    messages += [chance.randbytes(chance.randrange(40)) for _ in range(50)]
    for _ in range(200):
        request = {"command": "status", "options": {}, "directory": str(lone_project.root)}
        messages.append(framed(encode(request | {chance.choice([*request]): chance.choice(odd)})))
    for message in messages:
        with connected() as stray, contextlib.suppress(ConnectionError):
            stray.sendall(message)
            stray.shutdown(socket.SHUT_WR)
            while stray.recv(4096):
                pass
    lone_project.agent_writes({"a": "1"})
    lone_project.undo("a")
    assert client.daemon_status()["pid"] == daemon.pid


def test_clients_that_say_nothing_are_dropped_when_they_use_up_the_descriptors(lone_project):
    daemon = start_daemon(
        code="""
import resource
from unturn.protocol import listening
listening._SILENT_SECONDS = 1
resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
"""
    )
    process = psutil.Process(daemon.pid)
    with contextlib.ExitStack() as stack:
        for number in range(150):
            stack.enter_context(connected()).sendall(b"\0\0\1\0 and no more"[: number % 9])
        wait_until(lambda: client.daemon_status()["running"] and process.num_fds() < 20)
        lone_project.agent_writes({"a": "1"})
    assert client.daemon_status()["pid"] == daemon.pid


def ask_and_stall(project, command):
    request = {"command": command, "options": {}, "directory": str(project.root), "progress": True}
    return contextlib.closing(offer(read_address().socket, encode(request)))


def test_a_client_that_does_not_read_holds_up_neither_the_workspace_nor_a_stop(lone_project):
    project = lone_project
    daemon = start_daemon(
        code="import unturn.daemon.progress as p; p._SILENT_SECONDS = p._INTERVAL = 0"
    )
    project.agent_writes({str(number): "text\n" * 200 for number in range(1500)})
    with ask_and_stall(project, "diff"), ask_and_stall(project, "undo") as suspended:
        wait_until(lambda: project.states() == {1: "undone"})
        while "result" not in (message := receive(suspended)):
            pass
        assert len(message["result"]["changed"]) == 1500
        client.stop_daemon()
        assert daemon.wait(60) == 0


def test_a_long_capture_holds_up_no_other_workspace(own_home, root, tmp_path):
    entered, leave = tmp_path / "entered", tmp_path / "leave"
    start_daemon(
        code=f"""
import os
from unturn.worktree import tracker
read = tracker.Reader.read
def busy(reader, *arguments):
    if reader._root.endswith("big"):
        open({str(entered)!r}, "w").close()
        while not os.path.exists({str(leave)!r}):
            sum(range(1000))
    read(reader, *arguments)
tracker.Reader.read = busy
"""
    )
    big, small = Project(root / "big"), Project(root / "small")
    waiting = Agent(big)
    waiting.prompt()
    wait_until(entered.exists)
    (typed := threading.Thread(target=waiting.prompt, args=["unturn undo"])).start()
    try:
        with (agent := Agent(small)).turn():
            agent.edit("a", "1")
        assert "Undid turn 1" in agent.prompt("unturn undo")["reason"]
        small.call("gc")
        assert typed.is_alive()
    finally:
        leave.touch()
        typed.join()


def test_only_so_many_workspaces_stay_open(own_home, root):
    daemon = start_daemon(code="from unturn.workspace import commands; commands._MOST_OPEN = 2")
    process, projects = psutil.Process(daemon.pid), [Project(root / str(n)) for n in range(8)]
    for project in projects:
        project.call("begin")
    wait_until(lambda: sum(each.path.endswith(".sqlite") for each in process.open_files()) == 2)
    for project in projects:
        project.write({"a": "1"})
        project.call("end")
    for project in projects:
        project.undo("a")
