"""As a user who is not root, and with such a user beside us."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.isolation import REPOSITORY
from tests.support.sandbox import UNTURN
from unturn.protocol import client
from unturn.protocol.channel import read_address

pytestmark = pytest.mark.faults

NOBODY = 65534


@pytest.fixture
def commons():
    """A folder that all may write to, as /tmp."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)
        yield Path(folder)


def as_nobody(*command, **variables):
    """Root's home is hidden, except for our Python and our code."""
    mounts = ["--tmpfs", "/root"]
    for place in (sys.base_prefix, REPOSITORY):
        for above in reversed(Path(place).parents[:-2]):
            mounts += ["--dir", above]
        mounts += ["--ro-bind", place, place]
    drop = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    settings = [f"{key}={value}" for key, value in {"PATH": "/usr/bin:/bin", **variables}.items()]
    line = ["bwrap", "--dev-bind", "/", "/", *mounts, *drop, "env", "-i", *settings, *command]
    return [*map(str, line)]


def python_as_nobody(code, *arguments):
    command = as_nobody(sys.executable, "-c", code, *arguments)
    return subprocess.run(command, capture_output=True, text=True, check=False, cwd="/")


def test_restores_and_their_refusals_hold_without_root(commons):
    files = [f"tests/workspace/test_{name}.py" for name in ("faults", "exact_restore", "limits")]
    command = [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", *files]
    command = as_nobody(*command, HOME=commons, TMPDIR=commons, LANG="C.UTF-8")
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout


@pytest.mark.parametrize("name", ["short", "long" * 40])
def test_another_user_reaches_nothing(lone_project, commons, monkeypatch, name):
    (home := commons / name).mkdir()
    (home / "daemon").mkdir()
    for folder in (home, home / "daemon"):
        folder.chmod(0o777)
    monkeypatch.setenv("UNTURN_HOME", str(home))
    lone_project.agent_writes({"a": "secret"})
    try:
        connect = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
        assert "PermissionError" in python_as_nobody(connect, read_address().socket).stderr
        for path in (home / "daemon/log", lone_project.blob_file(b"secret"), home / "new"):
            attempt = "import sys; open(sys.argv[1], 'r' if sys.argv[2] == 'True' else 'w')"
            assert "PermissionError" in python_as_nobody(attempt, path, path.exists()).stderr
    finally:
        client.stop_daemon()


@pytest.mark.parametrize("planted", [".", "daemon", "stores", "editors", "missed"])
def test_a_folder_of_another_users_is_refused(lone_project, commons, monkeypatch, planted):
    (folder := commons / "home" / planted).mkdir(parents=True)
    os.chown(folder, NOBODY, NOBODY)
    monkeypatch.setenv("UNTURN_HOME", str(commons / "home"))
    said = lone_project.cli("run", "touch", "a", status=1).stderr
    assert said.startswith(f"{folder}: This folder is not yours alone.")
    assert ([*folder.iterdir()], lone_project.tree()) == ([], {})


def test_a_shared_folder_is_refused_and_left_as_it_is(lone_project, commons, monkeypatch):
    monkeypatch.setenv("UNTURN_HOME", str(commons))
    assert "not yours alone" in lone_project.cli("status", status=1).stderr
    assert commons.stat().st_mode & 0o7777 == 0o1777


LISTENER = """
import os, socket, sys
os.mkdir(os.path.dirname(sys.argv[1]))
listener = socket.socket(socket.AF_UNIX)
listener.bind(sys.argv[1])
listener.listen()
print("listening", flush=True)
sys.stdin.read()
listener.setblocking(False)
try:
    listener.accept()
except BlockingIOError:
    print("nobody came")
"""


def test_nothing_is_sent_to_another_users_socket_at_a_stale_address(
    lone_project, own_home, monkeypatch
):
    monkeypatch.setenv("UNTURN_HOME", str(own_home / ("long" * 40)))
    lone_project.cli("daemon", "start")
    address = read_address()
    os.kill(address.pid, 9)
    shutil.rmtree(stale := os.path.dirname(address.socket))
    command = as_nobody(sys.executable, "-c", LISTENER, address.socket)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    try:
        with subprocess.Popen(command, cwd="/", **pipes) as other:
            assert other.stdout.readline() == "listening\n"
            subprocess.run([UNTURN, "hook", "claude"], input=b"{}", check=True)
            lone_project.agent_writes({"a": "1"}, "a private prompt")
            assert other.communicate()[0] == "nobody came\n"
    finally:
        client.stop_daemon()
        shutil.rmtree(stale)
