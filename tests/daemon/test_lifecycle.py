import contextlib
import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support import sandbox, trees
from tests.support.agent import Agent
from tests.support.project import numbered
from tests.support.sandbox import UNTURN, wait_until
from unturn.protocol import client
from unturn.protocol.channel import read_address


def daemon(project, action):
    return json.loads(project.cli("daemon", action, "--json").stdout)


def kill_daemon():
    psutil.Process(client.daemon_status()["pid"]).kill()
    wait_until(lambda: not client.daemon_status()["running"])


def test_start_status_stop(lone_project):
    assert daemon(lone_project, "status") == {"ok": True, "running": False, "pid": None}
    pid = daemon(lone_project, "start")["pid"]
    assert daemon(lone_project, "start")["pid"] == daemon(lone_project, "status")["pid"] == pid
    assert lone_project.cli("daemon", "status").stdout == f"The daemon is running (pid {pid}).\n"
    for action in ("stop", "status", "stop"):
        assert not daemon(lone_project, action)["running"]


@pytest.mark.parametrize("stop", [client.stop_daemon, kill_daemon])
def test_history_and_the_redo_stack_survive_a_restart(lone_project, stop):
    project = lone_project
    project.write({"a": numbered(9)})
    project.agent_writes({"a": numbered(9, l1="one")})
    project.agent_writes({"b": "2"})
    project.undo("b")
    project.undo("a")
    stop()
    project.write({"a": numbered(9, l9="mine"), "c": "mine"})
    project.redo("a")
    stop()
    project.redo("b")
    assert project.tree() == {"a": numbered(9, l1="one", l9="mine"), "b": "2", "c": "mine"}


def test_a_turn_that_was_open_when_the_daemon_died(lone_project):
    lone_project.write({"a": "1"})
    with lone_project.turn():
        lone_project.write({"a": "2"})
        kill_daemon()
        lone_project.write({"b": "2"})
    lone_project.undo("a", "b")


def daemons_in(home):
    def ours(process):
        with contextlib.suppress(psutil.Error):
            in_home = process.environ().get("UNTURN_HOME") == str(home / "unturn")
            return in_home and process.cmdline()[-1] == "unturn.daemon"
        return False

    return [process.pid for process in psutil.process_iter() if ours(process)]


def test_sixteen_clients_that_start_at_once_share_one_daemon(lone_project, own_home):
    command = [UNTURN, "daemon", "start", "--json"]
    clients = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(16)]
    [pid] = {json.loads(each.communicate()[0])["pid"] for each in clients}
    wait_until(lambda: daemons_in(own_home) == [pid])


def test_it_exits_when_idle(own_home):
    assert sandbox.start_daemon("--idle", "2").wait(60) == 0
    assert not client.daemon_status()["running"]


@pytest.mark.posix
def test_it_exits_when_its_home_is_deleted(own_home):
    process = sandbox.start_daemon()
    shutil.rmtree(own_home / "unturn")
    assert process.wait(60) == 0


def test_an_upgrade_in_the_middle_of_a_turn(lone_project, own_home):
    project, agent = lone_project, Agent(lone_project)
    old = sandbox.start_daemon(code="import unturn; unturn.__version__ = '0.0.1'")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(client, "__version__", "0.0.1")
        project.write({"a": "1"})
        agent.prompt()
        agent.edit("a", "2")
    assert old.poll() is None

    with ThreadPoolExecutor(8) as pool:
        logs = [*pool.map(lambda _: project.states(), range(8))]
    assert (logs, old.wait(60)) == ([{1: "open"}] * 8, 0)
    new = client.daemon_status()
    wait_until(lambda: daemons_in(own_home) == [new["pid"]])
    agent.edit("b", "2")
    agent.stop()
    project.undo("a", "b")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(client, "__version__", "0.0.1")
        project.call("status")
    assert client.daemon_status() == new
    assert [path.name for path in own_home.glob("unturn/daemon/for-*")] == [
        f"for-hooks-{new['version']}"
    ]


@pytest.mark.posix
@pytest.mark.parametrize("name", ["short", "long" * 50])
def test_socket_and_store_are_the_owners_alone(lone_project, own_home, monkeypatch, name):
    monkeypatch.setenv("UNTURN_HOME", str(own_home / name))
    lone_project.agent_writes({"a": "1"})
    path = Path(read_address().socket)
    modes = {key: status.st_mode for key, status in trees.walk(own_home / name).items()}
    modes |= {place: place.stat().st_mode for place in (own_home / name, path, path.parent)}
    assert not {key for key, mode in modes.items() if mode & 0o077}


def test_each_home_has_its_own_daemon(project, tmp_path):
    project.agent_writes({"a": "1"})
    other = {"env": os.environ | {"UNTURN_HOME": str(tmp_path / "other")}}
    project.cli("undo", status=4, **other)
    project.cli("daemon", "stop", **other)
    assert client.daemon_status()["running"]


@pytest.mark.posix
def test_a_home_that_cannot_be_used_is_named(project, tmp_path):
    (tmp_path / "file").touch()
    env = os.environ | {"UNTURN_HOME": str(tmp_path / "file/home")}
    assert str(tmp_path / "file") in project.cli("run", "touch", "a", env=env, status=1).stderr
    assert project.tree() == {}


def test_an_oversized_request_is_refused(project):
    project.call("begin", prompt="x" * (17 << 20), fails="too-large")
