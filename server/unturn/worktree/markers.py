"""Editors that do not talk to us, known by what they leave on disk."""

import contextlib
import functools
import os
import re
import threading
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from xml.etree import ElementTree

import psutil
from msgspec.structs import replace

from unturn.processes import is_running
from unturn.worktree import files

_MARKER = re.compile(r"\.#.+|\..+\.sw[a-p]", re.DOTALL)
_LOCK = re.compile(rb".+@.+\.(\d{1,9})(:-?\d+)?")
# In the first block of a swap file.
_PID, _FILE_NAME, _CHANGED = slice(24, 28), slice(108, 1006), 1007
_ENTRIES_PER_FILE = 1000
_abandoned: dict[str, bytes] = {}
"""Markers whose editor has gone, with their stamps. They pile up by the hundred."""


class OpenFile(NamedTuple):
    path: str
    """Absolute, with links resolved."""
    editor: str
    unsaved: bool


def is_marker(name: str) -> bool:
    """Whether this is the name of a Vim swap file or an Emacs lock."""
    return name[:1] == "." and bool(_MARKER.fullmatch(name))


def read_marker(place: str, *, beside: bool = True) -> OpenFile | None:
    """None if it is something else, or its editor has gone. It lies `beside` its file, or not."""
    folder, name = os.path.split(place)
    try:
        if _abandoned.get(place) == (stamp := files.stamp_at(place)):
            return None
        found = files.facts(stamp)
        data = files.read_bytes(place, replace(found, size=min(found.size, _CHANGED + 1)))
    except OSError:
        return None
    if name.startswith(".#") and (lock := _LOCK.fullmatch(data)):
        pid, editor, unsaved, path = int(lock[1]), "Emacs", True, os.path.join(folder, name[2:])
    elif data[:1] == b"b" and data[2:5] in (b"VIM", b"NVI") and len(data) > _CHANGED:
        pid, editor, unsaved = int.from_bytes(data[_PID], "little"), "Vim", data[_CHANGED] == 0x55
        path = os.fsdecode(data[_FILE_NAME].partition(b"\0")[0])
        if beside:
            path = os.path.join(folder, os.path.basename(path) or name[1:-4])
        else:
            path = re.sub(r"^~[^/\\]*", lambda _: os.path.expanduser("~"), path)
    else:
        return None
    if not is_running(pid, found.mtime / 1e9):
        _abandoned[place] = stamp
        return None
    return OpenFile(os.path.realpath(path), editor, unsaved) if os.path.isabs(path) else None


def beside(folder: str, names: Collection[str], entries: int) -> Iterator[OpenFile]:
    """For some files of a folder of about so many `entries`. A huge one is not listed."""
    if entries > _ENTRIES_PER_FILE * len(names):
        stems = [stem for name in names for stem in {f".{name}", f".{name.removeprefix('.')}"}]
        found = [f"{stem}.sw{letter}" for stem in stems for letter in "ponmlkjihgfedcba"]
        found += [f".#{name}" for name in names]
    else:
        found = [*filter(is_marker, _listed(folder))]
    return filter(None, (read_marker(os.path.join(folder, name)) for name in found))


def elsewhere() -> list[OpenFile]:
    """What is known from outside any project."""
    folders = _swap_folders(os.path.expanduser("~"))
    places = (os.path.join(folder, name) for folder in folders for name in _listed(folder))
    return [*filter(None, (read_marker(place, beside=False) for place in places)), *_notepad()]


def _listed(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


@functools.cache
def _swap_folders(home: str) -> list[str]:
    state = os.environ.get("XDG_STATE_HOME") or f"{home}/.local/state"
    windows = f"{os.environ.get('LOCALAPPDATA', home)}/nvim-data/swap"
    return [f"{state}/nvim/swap", f"{state}/vim/swap", f"{home}/.vim/swap", windows]


def _notepad() -> list[OpenFile]:
    """Only unsaved files: its session file is no live list of the others."""
    if "APPDATA" not in os.environ:
        return []
    try:
        session = ElementTree.parse(Path(os.environ["APPDATA"], "Notepad++", "session.xml"))
    except (OSError, ElementTree.ParseError, LookupError, ValueError):
        return []
    unsaved = [
        OpenFile(os.path.realpath(path), "Notepad++", True)
        for tab in session.iter("File")
        if os.path.isabs(path := tab.get("filename", ""))
        and os.path.isfile(tab.get("backupFilePath", ""))
    ]
    names = (each.info["name"] or "" for each in psutil.process_iter(["name"]))
    with contextlib.suppress(OSError):  # where processes cannot be listed, it may be running
        if unsaved and not any(PureWindowsPath(n).stem.lower() == "notepad++" for n in names):
            return []
    return unsaved


class Typing:
    """The files that such an editor has had unsaved lately. Their next change may be its save."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._paths: set[str] = set()

    def note(self, place: str) -> None:
        """The watcher has heard of a marker."""
        if (found := read_marker(place)) and found.unsaved:
            with self._lock:
                self._paths.add(found.path)

    def lately(self, markers: Iterable[str], *, forget: bool) -> set[str]:
        """Now, or since it last forgot. `markers` are the places of those in the project."""
        opened = [*filter(None, map(read_marker, markers)), *elsewhere()]
        now = {each.path for each in opened if each.unsaved}
        with self._lock:
            paths = self._paths | now
            self._paths = now if forget else paths.copy()
        return paths
