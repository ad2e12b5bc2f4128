"""Run real agents and editors with nothing real within reach."""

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
_NEW_NETWORK = 0x40000000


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
