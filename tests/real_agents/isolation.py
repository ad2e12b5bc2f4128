"""Install the agents' own npm packages, and run them with nothing real within reach."""

import contextlib
import ctypes
import os
import pwd
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil

REPOSITORY = Path(__file__).parents[2]
PACKAGES = {
    "@anthropic-ai/claude-code": "2.1.358",
    "@google/gemini-cli": "0.72.0",
    "@openai/codex": "0.177.4",
    "opencode-ai": "1.19.5",
    "@opencode/cli": "2.2.5",
}
_FOLDER = REPOSITORY / ".agents-under-test"
_NEW_NETWORK = 0x40000000


def installed(pattern):
    """The one file of the packages that matches `pattern`. Call this before `loopback_only`."""
    wanted = [f"{name}@{version}" for name, version in PACKAGES.items()]
    done = _FOLDER / "installed"
    if not done.exists() or done.read_text().split() != wanted:
        _FOLDER.mkdir(exist_ok=True)
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--no-save"]
        subprocess.run(["npm", "install", "--prefix", _FOLDER, *options, *wanted], check=True)
        done.write_text("\n".join(wanted))
    [program] = (_FOLDER / "node_modules").glob(pattern)
    return str(program)


@contextlib.contextmanager
def loopback_only():
    """Puts this thread, and what it starts, in a network of its own. Needs root."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as outside:
        assert libc.unshare(_NEW_NETWORK) == 0, os.strerror(ctypes.get_errno())
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(outside.fileno(), _NEW_NETWORK) == 0


def confined(command, home, variables):
    """`command`, with empty folders over the real homes and no variable but `variables`."""
    assert os.readlink("/proc/thread-self/ns/net") != os.readlink(f"/proc/{os.getppid()}/ns/net")
    node = Path(shutil.which("node")).resolve().parent
    hidden = {"/home", pwd.getpwuid(os.getuid()).pw_dir}
    needed = (sys.base_prefix, node.parent, REPOSITORY, sys.prefix, home.parent)
    mounts = [word for place in sorted(hidden) for word in ("--tmpfs", place)]
    for place in needed:
        if any(Path(place).is_relative_to(each) for each in hidden):
            mounts += ["--bind", place, place]
    variables = {
        "HOME": home,
        "UNTURN_HOME": home / "unturn",
        "PATH": f"{node}:/usr/bin:/bin",
        "SHELL": "/bin/bash",
        "TERM": "xterm-256color",
        "LANG": "C.UTF-8",
        **variables,
    }
    settings = [f"{name}={value}" for name, value in variables.items()]
    return ["bwrap", "--dev-bind", "/", "/", *mounts, "env", "-i", *settings, *command]


def end(process, number=signal.SIGKILL):
    """Signal a confined program as a terminal would, and wait for it. Returns its output."""
    if process.poll() is None:
        group = os.getpgid(process.pid)
        for child in psutil.Process(process.pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
                if os.getpgid(child.pid) == group:
                    child.send_signal(number)
    return process.communicate(timeout=120)[0]
