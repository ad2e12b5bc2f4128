"""Declare a tree, read one back, and see exactly what was touched in it."""

import contextlib
import os
import shutil
import stat
import sys
import threading
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

import pytest
from watchdog import events
from watchdog.observers import Observer

from unturn.worktree.files import is_cookie, is_own_name, place

FOLDER = "<folder>"


class Link(NamedTuple):
    target: str


def needs_posix():
    if sys.platform == "win32":
        pytest.skip("needs what Wine lacks")


def at(root, name):
    """On Windows, in the spelling that lets any name be a file's."""
    while sys.platform == "win32" and name.startswith("../"):
        root, name = root.parent, name.removeprefix("../")
    return Path(place(str(root), name)) if sys.platform == "win32" else root / name


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write(root, files):
    """Values are text, bytes, a `Link`, `FOLDER`, or None to delete."""
    for name, value in files.items():
        path = at(root, name)
        if isinstance(value, Link) or not name.isprintable() or {*name} & {*'*?"<>|'}:
            needs_posix()
        in_place = isinstance(value, str | bytes) and value != FOLDER
        if not (in_place and path.is_file() and not path.is_symlink()):
            remove(path)
        if value is None:
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(value, Link):
            path.symlink_to(value.target)
        elif value == FOLDER:
            path.mkdir()
        else:
            path.write_bytes(value.encode() if isinstance(value, str) else value)


def walk(root):
    """The status of everything below `root`, by relative path."""
    found, root = {}, at(root.parent, root.name)
    for folder, folders, names in os.walk(root):
        prefix = "" if folder == str(root) else Path(folder).relative_to(root).as_posix() + "/"
        for name in filterfalse(is_cookie, folders + names):  # which comes and goes at any time
            found[prefix + name] = os.lstat(os.path.join(folder, name))
    return found


def exact(root):
    """Kind, mode and content of everything outside `.git`."""
    found = {}
    for name, status in walk(root).items():
        if ".git" in name.split("/"):
            continue
        content = None
        if stat.S_ISLNK(status.st_mode):
            content = Link(os.readlink(root / name))
        elif stat.S_ISREG(status.st_mode):
            content = at(root, name).read_bytes()
        found[name] = status.st_mode, content
    return found


def read(root):
    """The tree as `write` takes it: folders appear only if they are empty."""
    entries = exact(root)
    parents = {name.rpartition("/")[0] for name in entries}
    tree = {}
    for name, (mode, content) in entries.items():
        if isinstance(content, bytes):
            tree[name] = content.decode() if content.isascii() and b"\0" not in content else content
        elif name not in parents:
            tree[name] = FOLDER if stat.S_ISDIR(mode) else content
    return tree


def identities(root):
    """What an editor or a build tool would notice. A folder's times follow its entries."""
    return {
        name: (s.st_ino, s.st_mode)
        + (() if stat.S_ISDIR(s.st_mode) else (s.st_size, s.st_mtime_ns, s.st_ctime_ns))
        for name, s in walk(root).items()
    }


def differing(before, after):
    return {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}


class _Events(events.FileSystemEventHandler):
    def __init__(self, sentinel):
        self.paths = set()
        self.sentinel = str(sentinel)
        self.drained = threading.Event()

    def dispatch(self, event):
        if event.src_path == self.sentinel:
            self.drained.set()
        elif event.event_type not in ("opened", "closed_no_write") and not (
            event.is_directory and event.event_type == "modified"
        ):
            self.paths.update(path for path in (event.src_path, event.dest_path) if path)


@contextlib.contextmanager
def touching_only(root, paths):
    """Exactly `paths` change, and perhaps the folders above them.

    Everything else in and beside `root`, every `.git` included, keeps its inode, mtime and ctime,
    and a watcher sees no event for it.
    """
    around = root.parent
    expected = {f"{root.name}/{path}" for path in paths}
    folders = {above.as_posix() for path in expected for above in Path(path).parents}
    seen = _Events(around / "sentinel")
    with Observer() as observer:
        if listening := sys.platform != "win32":  # Wine's events cannot be relied on
            observer.schedule(seen, str(around), recursive=True)
        before = identities(around)
        yield
        touched = differing(before, identities(around))
        if listening:
            Path(seen.sentinel).touch()
            assert seen.drained.wait(30)
            os.unlink(seen.sentinel)
    assert touched - (folders - expected) == expected
    reported = {Path(path).relative_to(around) for path in seen.paths}
    assert {
        p.as_posix() for p in reported if not any(map(is_own_name, p.parts))
    } <= expected | folders
