"""The paths that may have changed. Fast, but it can miss some: only a scan is proof."""

import contextlib
import os
import secrets
import sys
import threading
import time
from collections.abc import Collection

from msgspec import Struct, field
from watchdog import events
from watchdog.observers import Observer

from unturn.history.model import When, name, within
from unturn.worktree.files import cookie_name, is_cookie, is_own_name
from unturn.worktree.markers import Typing, is_marker

_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirAttribEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
_MOST_REMEMBERED = 50_000
_GRACE = 0.5
_STOP_SECONDS = 1.0 if sys.platform == "linux" else 0
"""Only Linux has a limit on watches, which the next watcher may need."""

if sys.platform == "linux":
    from watchdog.observers.inotify_move_event_grouper import InotifyMoveEventGrouper

    # Any rename can make watchdog hold back all later events for this long, by default half a
    # second, in case its other half is still to come. A split rename is a deletion and a creation.
    InotifyMoveEventGrouper.delay = 0.025


class Report(Struct):
    paths: set[str] = field(default_factory=set)
    heard: dict[str, When] = field(default_factory=dict)
    """When each path's first and last event came."""
    moves: list[tuple[str, str]] = field(default_factory=list)
    moved_folders: set[str] = field(default_factory=set)
    """Both ends. watchdog may silently stop watching below them."""
    lost: bool = False
    """Events were dropped."""
    late: bool = False
    """The cookie did not come in time, so more events may be on their way."""


def _cookie_folder(root: str) -> str:
    git = os.path.join(root, ".git")
    return git if os.path.isdir(git) and not os.path.islink(git) else root


def sweep_cookies(root: str) -> None:
    """A crash can come between making a cookie and removing it."""
    with contextlib.suppress(OSError), os.scandir(_cookie_folder(root)) as entries:
        for entry in entries:
            if is_cookie(entry.name):
                os.unlink(entry)


class Watcher(events.FileSystemEventHandler):
    def __init__(self, root: str, private: str | None, typing: Typing) -> None:
        """Raises if the tree cannot be watched: OSError at the watch limit, for one."""
        self._root = root
        self._typing = typing
        self._offset = len(os.path.join(root, ""))
        self._identity = self._root_identity()
        self._private = f"{private}/" if private else "/"
        self._token = secrets.token_hex(8)
        self._cookies = 0
        self._late_in_a_row = 0
        self._cookie = "/", threading.Event()
        self._lock = threading.Lock()
        self._report = Report()
        self._observer = Observer()
        try:
            self._observer.schedule(self, root, recursive=True, event_filter=_EVENTS)
            self._observer.start()
        except Exception:
            self.stop()
            raise

    def stop(self) -> None:
        # On Windows, watchdog can cancel a read that has not yet begun, and then wait for it.
        (stopping := threading.Thread(target=self._observer.stop, daemon=True)).start()
        stopping.join(_STOP_SECONDS)

    def healthy(self) -> bool:
        # Some of watchdog's threads can die out of our sight. Then no cookie ever comes again.
        threads = [self._observer, *self._observer.emitters]
        alive = self._late_in_a_row < 2 and all(thread.is_alive() for thread in threads)
        return alive and self._identity == self._root_identity()

    def forget_times(self, paths: Collection[str]) -> None:
        """These have just been captured, so their events so far say nothing of the next change."""
        with self._lock:
            for path in paths:
                self._report.heard.pop(path, None)

    def silent(self) -> bool:
        return self._report == Report() and self.healthy()

    def drain(self, patience: float | None) -> Report:
        """Everything since the last call: up to this moment or, with no `patience`, so far."""
        late = patience is not None and not self._barrier(patience)
        with self._lock:
            report, self._report = self._report, Report()
        report.late = late
        return report

    def unreported(self, paths: Collection[str], patience: float) -> list[str] | None:
        """Those of `paths` that the next `drain` would not cover; None if that cannot be told."""

        def left() -> list[str]:
            with self._lock:
                return [path for path in paths if not within(path, self._report.paths)]

        # Mostly their events are on the way. Waiting spares the project a cookie at an odd moment.
        deadline = time.monotonic() + _GRACE
        while left() and time.monotonic() < deadline:
            time.sleep(0.005)
        if left() and (not self._barrier(patience) or self._report.lost):
            return None
        return left()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        source, destination = self._relative(event.src_path), self._relative(event.dest_path)
        cookie, arrived = self._cookie
        if name(source) == cookie:
            arrived.set()
            return
        paths = [path for path in (source, destination) if self._matters(path)]
        if paths and is_marker(name(paths[-1])):
            self._typing.note(os.path.join(self._root, paths[-1]))
        with self._lock:
            report = self._report
            full = len(report.paths) + len(report.moves) > _MOST_REMEMBERED
            if full or isinstance(event, events.EventsLostEvent):
                report.lost = True
                return
            report.paths.update(paths)
            now = When(moment := time.time_ns(), moment)
            for path in paths:
                report.heard[path] = When(report.heard.get(path, now).first, moment)
            if destination and event.is_directory:
                report.moved_folders.update(paths)
            elif len(paths) == 2:
                report.moves.append((source, destination))

    def _barrier(self, patience: float) -> bool:
        """Events come in order, so once a new file's own has come, all earlier ones have."""
        self._cookies += 1
        cookie, arrived = self._cookie = cookie_name(self._token, self._cookies), threading.Event()
        path = os.path.join(_cookie_folder(self._root), cookie)
        try:
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            os.unlink(path)
        except OSError:
            sweep_cookies(self._root)
            return False
        self._late_in_a_row = 0 if arrived.wait(patience) else self._late_in_a_row + 1
        return not self._late_in_a_row

    def _relative(self, path: str | bytes) -> str:
        return os.fsdecode(path)[self._offset :].replace(os.sep, "/")

    def _matters(self, path: str) -> bool:
        inside_git = "/.git/" in f"/{path}"
        ours = is_own_name(name(path)) or path.startswith(self._private)
        return bool(path) and not inside_git and not ours

    def _root_identity(self) -> tuple[int, int]:
        status = os.stat(self._root)
        return status.st_dev, status.st_ino
