"""Where unturn keeps its stores, its log and the daemon's address."""

import os
import stat
import sys
import time

_FOLDERS = ("daemon", "stores", "sessions", "editors", "missed", "heard")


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
    """One of our folders. If it was there already, it is made private, or refused."""
    for folder, too_open in ((home(), 0o022), (os.path.join(home(), name), 0o077)):
        os.makedirs(folder, 0o700, exist_ok=True)
        if sys.platform != "win32":
            status = os.stat(folder)
            if status.st_uid != os.geteuid() or status.st_mode & stat.S_ISVTX:
                cause = "This folder is not yours alone. Set UNTURN_HOME to one that is"
                raise PermissionError(0, cause, folder)
            if status.st_mode & too_open:
                os.chmod(folder, stat.S_IMODE(status.st_mode) & ~too_open)
    return folder


def secure_folders() -> None:
    """Before anything in them is believed."""
    for name in _FOLDERS:
        if name == "daemon" or os.path.lexists(os.path.join(home(), name)):
            make_folder(name)


def write_private(folder: str, name: str, text: str) -> None:
    """Replace a file in one of our folders at one stroke. Its draft's name starts with a dot."""
    import tempfile

    place = make_folder(folder)
    descriptor, draft = tempfile.mkstemp(dir=place, prefix=".")
    try:
        with open(descriptor, "w") as file:
            file.write(text)
        _replace(draft, os.path.join(place, name))
    except OSError:
        os.unlink(draft)
        raise


def _replace(draft: str, path: str) -> None:
    """Windows does not while somebody is reading it."""
    for _ in range(50 if sys.platform == "win32" else 0):
        try:
            return os.replace(draft, path)
        except PermissionError:
            time.sleep(0.01)
    return os.replace(draft, path)
