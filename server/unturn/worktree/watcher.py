"""The paths that may have changed. Fast, but it can miss some: only a scan is proof."""

import os
import sys
import threading
import time
from collections.abc import Collection

from msgspec import Struct, field

from unturn.history.model import When, name, within
from unturn.worktree.files import is_own_name
from unturn.worktree.markers import Typing, is_marker

if sys.platform == "linux":
    from unturn.worktree.inotify import Source
else:
    from unturn.worktree.observer import Source

_MOST_REMEMBERED = 50_000
_GRACE = 0.5


class Report(Struct):
    paths: set[str] = field(default_factory=set)
    heard: dict[str, When] = field(default_factory=dict)
    """When each path's first and last event came."""
    moves: list[tuple[str, str]] = field(default_factory=list)
    moved_folders: set[str] = field(default_factory=set)
    """Both ends."""
    lost: bool = False
    """Events were dropped."""
    late: bool = False
    """More events may be on their way."""


class Watcher:
    def __init__(self, root: str, private: str | None, typing: Typing) -> None:
        """Raises if the tree cannot be watched."""
        self._root = root
        self._typing = typing
        self._identity = self._root_identity()
        self._private = f"{private}/" if private else "/"
        self._lock = threading.Lock()
        self._report = Report()
        self.source = Source(root, self)

    def healthy(self) -> bool:
        return self.source.alive() and self._identity == self._root_identity()

    def forget_times(self, paths: Collection[str]) -> None:
        """These have just been captured, so their events so far say nothing of the next change."""
        self.source.flush(None)
        with self._lock:
            for path in paths:
                self._report.heard.pop(path, None)

    def silent(self) -> bool:
        return self._report == Report() and self.healthy()

    def drain(self, patience: float | None) -> Report:
        """Everything since the last call: up to this moment or, with no `patience`, so far."""
        late = not self.source.flush(patience)
        with self._lock:
            report, self._report = self._report, Report()
        report.late = late
        return report

    def unreported(self, paths: Collection[str], patience: float) -> list[str] | None:
        """Those of `paths` that the next `drain` would not cover; None if that cannot be told."""

        def left() -> list[str]:
            self.source.flush(None)
            with self._lock:
                return [path for path in paths if not within(path, self._report.paths)]

        # A scan can see a write whose event is still to come.
        deadline = time.monotonic() + _GRACE
        while left() and time.monotonic() < deadline:
            time.sleep(0.005)
        if left() and (not self.source.flush(patience) or self._report.lost):
            return None
        return left()

    def hear(self, path: str, destination: str = "", is_folder: bool = False) -> None:
        """Something has changed or, with a `destination`, moved."""
        if not (paths := [each for each in (path, destination) if self.matters(each)]):
            return
        if is_marker(name(paths[-1])):
            self._typing.note(os.path.join(self._root, paths[-1]))
        with self._lock:
            report = self._report
            if len(report.paths) + len(report.moves) > _MOST_REMEMBERED:
                report.lost = True
                return
            report.paths.update(paths)
            now = When(moment := time.time_ns(), moment)
            for each in paths:
                report.heard[each] = When(report.heard.get(each, now).first, moment)
            if destination and is_folder:
                report.moved_folders.update(paths)
            elif len(paths) == 2:
                report.moves.append((path, destination))

    def hear_of_loss(self) -> None:
        with self._lock:
            self._report.lost = True

    def matters(self, path: str) -> bool:
        """With a `/` at its end, whether anything in that folder does."""
        inside_git = "/.git/" in f"/{path}"
        ours = is_own_name(name(path)) or path.startswith(self._private)
        return bool(path) and not inside_git and not ours

    def _root_identity(self) -> tuple[int, int]:
        status = os.stat(self._root)
        return status.st_dev, status.st_ino
