"""File events by watchdog's observer, which has one watch for a whole tree on Windows."""

import contextlib
import os
import secrets
import threading

from watchdog import events
from watchdog.observers import Observer

from unturn.history.model import name
from unturn.worktree.events import EventSource, Hearer
from unturn.worktree.files import cookie_name, is_cookie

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


class Source(EventSource, events.FileSystemEventHandler):
    def __init__(self, root: str, hearer: Hearer) -> None:
        self._root = root
        self._hearer = hearer
        self._offset = len(os.path.join(root, ""))
        self._token = secrets.token_hex(8)
        self._cookies = 0
        self._late_in_a_row = 0
        self._cookie = "/", threading.Event()
        self._sweep_cookies()
        self._observer = Observer()
        try:
            self._observer.schedule(self, root, recursive=True, event_filter=_EVENTS)
            self._observer.start()
        except Exception:
            self.stop()
            raise

    def stop(self) -> None:
        # On Windows, watchdog can cancel a read that has not yet begun, and then wait for it.
        threading.Thread(target=self._observer.stop, daemon=True).start()

    def alive(self) -> bool:
        # Some of watchdog's threads can die out of our sight. Then no cookie ever comes again.
        threads = [self._observer, *self._observer.emitters]
        return self._late_in_a_row < 2 and all(thread.is_alive() for thread in threads)

    def flush(self, patience: float | None) -> bool:
        """Events come in order, so once a new file's own has come, all earlier ones have."""
        if patience is None:
            return True
        self._cookies += 1
        cookie, arrived = self._cookie = cookie_name(self._token, self._cookies), threading.Event()
        path = os.path.join(self._cookie_folder(), cookie)
        try:
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            os.unlink(path)
        except OSError:
            self._sweep_cookies()
            return False
        self._late_in_a_row = 0 if arrived.wait(patience) else self._late_in_a_row + 1
        return not self._late_in_a_row

    def dispatch(self, event: events.FileSystemEvent) -> None:
        path, destination = self._relative(event.src_path), self._relative(event.dest_path)
        cookie, arrived = self._cookie
        if name(path) == cookie:
            arrived.set()
        elif isinstance(event, events.EventsLostEvent):
            self._hearer.hear_of_loss()
        else:
            self._hearer.hear(path, destination, event.is_directory)

    def _relative(self, path: str | bytes) -> str:
        return os.fsdecode(path)[self._offset :].replace(os.sep, "/")

    def _cookie_folder(self) -> str:
        git = os.path.join(self._root, ".git")
        return git if os.path.isdir(git) and not os.path.islink(git) else self._root

    def _sweep_cookies(self) -> None:
        """A crash can come between making a cookie and removing it."""
        with contextlib.suppress(OSError), os.scandir(self._cookie_folder()) as entries:
            for entry in entries:
                if is_cookie(entry.name):
                    os.unlink(entry)
