"""File events on Linux, through watchdog's binding of inotify.

Its observer would watch all of `node_modules` and `.git`, and hand each event through four threads,
which made a restore a third slower. Here, only captured folders are sure to be watched. And as the
kernel queues an event before the call that caused it returns, emptying that queue needs no cookie.
"""

import contextlib
import ctypes
import errno
import fcntl
import os
import select
import struct
import sys
import termios
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from watchdog.observers.inotify_c import InotifyConstants as In
from watchdog.observers.inotify_c import (
    WatchDescriptor,
    inotify_add_watch,
    inotify_init,
    inotify_rm_watch,
)

from unturn.history.model import child
from unturn.worktree.events import EventSource, Hearer

assert sys.platform == "linux"

_CHANGES = In.IN_MODIFY | In.IN_ATTRIB | In.IN_MOVE | In.IN_CREATE | In.IN_DELETE
_MASK = _CHANGES | In.IN_ONLYDIR | In.IN_DONT_FOLLOW | In.IN_EXCL_UNLINK
_HEAD = struct.Struct("iIII")
_MOST_UNCAPTURED = 256
"""Watches in each folder that is ignored, or too new to tell. They show what moves out of it."""
_REST = 0.003
"""Seconds between two reads, so that a burst of events does not keep taking the GIL."""


class _Event(NamedTuple):
    key: WatchDescriptor
    mask: int
    move: int
    """The same in both halves of a move."""
    entry: str


class _Allowance(Struct):
    left: int


class _Watch(Struct, gc=False):
    folder: str
    allowance: _Allowance | None
    """None for a captured folder."""


class Source(EventSource):
    follows_folders = True

    def __init__(self, root: str, hearer: Hearer) -> None:
        self._root = root
        self._hearer = hearer
        self._watches: dict[WatchDescriptor, _Watch] = {}
        self._lock = threading.Lock()
        if (descriptor := inotify_init()) < 0:
            raise OSError(ctypes.get_errno(), "inotify instance limit reached")
        self._stop = os.eventfd(0)
        os.set_inheritable(descriptor, False)
        self._descriptor = descriptor
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def alive(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        os.eventfd_write(self._stop, 1)
        self._thread.join()
        os.close(self._stop)
        os.close(self._descriptor)

    def flush(self, patience: float | None) -> bool:
        with self._lock:
            try:
                if events := self._read():
                    if events[-1].mask & In.IN_MOVED_FROM:
                        time.sleep(0.001)  # for the other half, unless it has left the tree
                        events += self._read()
                    self._deliver(events)
            except BaseException:
                self._hearer.hear_of_loss()
                raise
        return True

    def watch(self, folder: str, *, captured: bool) -> None:
        with self._lock:
            if captured:
                self._add(folder, None)
            else:
                self._add_tree(folder, None)

    def _listen(self) -> None:
        waiting = select.poll()
        for descriptor in (self._descriptor, self._stop):
            waiting.register(descriptor, select.POLLIN)
        while self._stop not in dict(waiting.poll()):
            self.flush(None)
            time.sleep(_REST)

    def _read(self) -> list[_Event]:
        queued = fcntl.ioctl(self._descriptor, termios.FIONREAD, bytes(4))
        size = int.from_bytes(queued, sys.byteorder)
        return [*_parsed(os.read(self._descriptor, size))] if size else []

    def _deliver(self, events: list[_Event]) -> None:
        arriving = {event.move for event in events if event.mask & In.IN_MOVED_TO}
        sources: dict[int, str] = {}
        for key, mask, move, entry in events:
            if mask & (In.IN_Q_OVERFLOW | In.IN_UNMOUNT):
                self._hearer.hear_of_loss()
            elif mask & In.IN_IGNORED:
                self._forget(key)
            elif entry and (watch := self._watches.get(key)):
                path = child(watch.folder, entry)
                if mask & In.IN_MOVED_FROM and move in arriving:
                    sources[move] = path
                    continue
                self._tell(source := sources.pop(move, ""), path, bool(mask & In.IN_ISDIR))
                if mask & In.IN_ISDIR and mask & In.IN_MOVED_FROM:
                    self._remove_tree(path)
                elif mask & In.IN_ISDIR and mask & (In.IN_CREATE | In.IN_MOVED_TO):
                    self._add_tree(path, watch.allowance, source)
        for source in sources.values():  # it went to a folder that has left the tree
            self._hearer.hear(source)
            self._remove_tree(source)

    def _tell(self, source: str, path: str, is_folder: bool) -> None:
        self._hearer.hear(source or path, path if source else "", is_folder)

    def _add(self, folder: str, allowance: _Allowance | None) -> bool:
        """Whether it is watched. One that was before gets its present name."""
        key = inotify_add_watch(self._descriptor, os.fsencode(f"{self._root}/{folder}"), _MASK)
        if key < 0:
            # Any other cause keeps the folder from being listed, too.
            if not allowance and ctypes.get_errno() in (errno.ENOSPC, errno.ENOMEM):
                self.refusal = "inotify watch limit reached"
            return False
        if not allowance:
            self._forget(key)
        elif key not in self._watches:
            if not allowance.left:
                inotify_rm_watch(self._descriptor, key)
                return False
            allowance.left -= 1
        self._watches.setdefault(key, _Watch(folder, allowance)).folder = folder
        return True

    def _add_tree(self, top: str, allowance: _Allowance | None, source: str | None = None) -> None:
        """Nearest first. Given where it came from, or "", what it holds is reported too."""
        pending, allowance = deque([top]), allowance or _Allowance(_MOST_UNCAPTURED)
        while pending and (allowance.left or source):
            folder = pending.popleft()
            if self._hearer.matters(f"{folder}/") and self._add(folder, allowance):
                with contextlib.suppress(OSError), os.scandir(f"{self._root}/{folder}") as entries:
                    for entry in entries:
                        path = f"{folder}/{entry.name}"
                        if is_folder := entry.is_dir(follow_symlinks=False):
                            pending.append(path)
                        if source is not None:
                            self._tell(source and source + path[len(top) :], path, is_folder)

    def _remove_tree(self, top: str) -> None:
        below = f"{top}/"
        for key, watch in [*self._watches.items()]:
            if watch.folder == top or watch.folder.startswith(below):
                inotify_rm_watch(self._descriptor, key)
                self._forget(key)

    def _forget(self, key: WatchDescriptor) -> None:
        if (watch := self._watches.pop(key, None)) and watch.allowance:
            watch.allowance.left += 1


def _parsed(data: bytes) -> Iterator[_Event]:
    end = 0
    while end < len(data):
        key, mask, move, length = _HEAD.unpack_from(data, end)
        start, end = end + _HEAD.size, end + _HEAD.size + length
        yield _Event(key, mask, move, os.fsdecode(data[start:end].rstrip(b"\0")))
