"""A scratch home, and a daemon that lives in it."""

import ctypes
import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

from tests.support.trees import needs_posix
from unturn.protocol import client

UNTURN = str(Path(sys.executable).with_name("unturn"))
if sys.platform == "win32":
    UNTURN = str(Path(sysconfig.get_path("scripts"), "unturn.exe"))
SOAK = os.environ.get("HYPOTHESIS_PROFILE") == "soak"


def environment(home):
    """The variables that keep unturn, its `setup` and git away from the real user's files."""
    home.mkdir(parents=True, exist_ok=True)
    identity = {"NAME": "unturn tests", "EMAIL": "tests@unturn.invalid"}
    return {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "XDG_CONFIG_HOME": str(home / ".config"),
        "XDG_DATA_HOME": str(home / ".local/share"),
        "XDG_STATE_HOME": str(home / ".local/state"),
        "XDG_CACHE_HOME": str(home / ".cache"),
        "LOCALAPPDATA": str(home / "AppData/Local"),
        "APPDATA": str(home / "AppData"),
        "CLAUDE_CONFIG_DIR": str(home / ".claude"),
        "CODEX_HOME": str(home / ".codex"),
        "GEMINI_CLI_HOME": str(home),
        "UNTURN_HOME": str(home / "unturn"),
        "GIT_CONFIG_GLOBAL": str(home / ".gitconfig"),
        "GIT_CONFIG_NOSYSTEM": "1",
        **{f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in identity.items()},
    }


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return outcome


def _obey_permissions():
    """Even as root: tests of unreadable and read-only files must mean something."""
    if sys.platform == "linux" and os.geteuid() == 0:
        drop_capability, override_permissions, read_anything = 24, 1, 2
        for capability in (override_permissions, read_anything):
            assert ctypes.CDLL(None).prctl(drop_capability, capability, 0, 0, 0) == 0


def start_daemon(*arguments, code=None):
    """Start the daemon as a child, optionally after running `code` in it."""
    launch = f"{code or ''}\nimport unturn.daemon.__main__"
    process = subprocess.Popen(
        [sys.executable, "-X", "utf8", "-c", launch, *arguments],
        preexec_fn=None if sys.platform == "win32" else _obey_permissions,  # noqa: PLW1509
    )
    wait_until(lambda: client.daemon_status()["pid"] == process.pid)
    return process


def imported_by(*arguments, **options):
    """The modules, other than its own, that the command adds to those of a bare Python."""

    def imported(code):
        command = [sys.executable, "-X", "importtime", "-c", code, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=True, **options)
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    extra = imported("from unturn.__main__ import main; main()") - imported("pass")
    return {name for name in extra if not name.startswith("unturn")}


def git(folder, *arguments, **options):
    needs_posix()
    command = ["git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", *arguments]
    options = {"check": True, "stdout": subprocess.PIPE} | options
    return subprocess.run(command, cwd=folder, **options).stdout  # noqa: PLW1510
