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


def make_folder(name: str) -> str:
    for folder in (home(), os.path.join(home(), name)):
        os.makedirs(folder, 0o700, exist_ok=True)
    return folder


def write_private(folder: str, name: str, text: str) -> None:
    """Replace a file in one of our folders at one stroke. Its draft's name starts with a dot."""
    import tempfile

    place = make_folder(folder)
    with tempfile.NamedTemporaryFile("w", dir=place, prefix=".", delete=False) as file:
        file.write(text)
    os.replace(file.name, os.path.join(place, name))
