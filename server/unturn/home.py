"""Where unturn keeps its stores, its log and the daemon's address."""

import os
import sys


def home() -> str:
    # Every command needs this path, and importing platformdirs would add a third to its time.
    if chosen := os.environ.get("UNTURN_HOME"):
        return os.path.abspath(chosen)
    if sys.platform == "win32":
        base = os.environ["LOCALAPPDATA"]
    elif sys.platform == "darwin":
        base = os.path.expanduser("~/Library/Application Support")
    else:
        base = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.join(base, "unturn")


def daemon_file(name: str) -> str:
    return os.path.join(home(), "daemon", name)


def make_daemon_folder() -> None:
    for folder in (home(), daemon_file("")):
        os.makedirs(folder, 0o700, exist_ok=True)
