"""One workspace, open or not, with one writer at a time, and the events that wait for it."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future

from unturn.errors import Failure
from unturn.protocol.events import Answer, Event
from unturn.workspace import agent_turns, editors, recorder, stores, writer
from unturn.workspace.locate import found, has_history
from unturn.workspace.workspace import Workspace, no_progress
from unturn.worktree.reading import Progress
from unturn.worktree.settings import load_settings, settings_files

_PATIENCE = {"prompt": 3.0, "stop": 1.0, "interrupt": 1.0, "session-end": 1.0}
"""Seconds that an event waits for a busy workspace, before it is left for later."""


class Slot:
    def __init__(self, root: str) -> None:
        self.root = root
        self.workspace: Workspace | None = None
        self.used = time.monotonic()
        self.settled = True
        self.tidy = True
        """Nobody has used it since it was last tidied."""
        self.tidying = threading.Lock()
        self._lock = threading.Lock()
        self._inbox: deque[tuple[Event, Future[Answer]]] = deque()

    @contextlib.contextmanager
    def ready(self, progress: Progress) -> Iterator[Workspace]:
        """The workspace, with every earlier event heard and no audit owed."""
        with self._lock, self._opened(progress) as workspace:
            self._catch_up(workspace)
            yield workspace

    def hear(self, event: Event) -> Answer:
        """Events take effect in order. Only those that bound a write are sure to wait."""
        answer: Future[Answer] = Future()
        self._inbox.append((event, answer))
        if self._lock.acquire(timeout=self._patience(event)):
            try:
                with self._opened(no_progress) as workspace:
                    self._hear_all(workspace)
            except Exception:
                self._inbox.clear()
                raise
            finally:
                self._lock.release()
        elif not answer.done():
            event.takes_notice, self.settled = False, False
            return Answer()
        return answer.result(0)

    def settle(self) -> None:
        """Do what is left for later: events, the scans that bound a turn, and syncing."""
        with self._lock:
            self.settled = True
            if (workspace := self.workspace) and has_history(self.root):
                if workspace.journal.stirred:
                    workspace.journal.stirred = False
                    editors.tell(self.root)
                try:
                    self._catch_up(workspace)
                    with contextlib.suppress(Failure):  # the first writing tool reports it
                        recorder.prepare(workspace)
                    workspace.blobs.sync()
                    workspace.db.sync()
                finally:
                    workspace.blobs.forget()

    def close(self, *, only_if_idle: bool = False) -> None:
        if self._lock.acquire(blocking=not only_if_idle):
            try:
                if not (only_if_idle and self.workspace and self.workspace.running):
                    self._close()
            finally:
                self._lock.release()

    def clear_if_lapsed(self) -> bool:
        """Delete its store if the workspace has been gone for long enough."""
        if not stores.is_gone(self.root):
            stores.note_seen(self.root)
            return False
        with self._lock:
            if not has_history(self.root) or (self.workspace and self.workspace.running):
                return False
            self._close()  # opening it again shows that it is back
            if lapsed := stores.has_lapsed(self.root):
                stores.clear(self.root)
            return lapsed

    def _close(self) -> None:
        if self.workspace:
            self.workspace.close()
            self.workspace = None

    def _patience(self, event: Event) -> float:
        if (event.writes and not event.late) or event.kind == "rewind":
            return -1
        if self.workspace and not self.workspace.captured:
            return 0
        return _PATIENCE.get("prompt" if event.takes_notice else event.kind, 0)

    @contextlib.contextmanager
    def _opened(self, progress: Progress) -> Iterator[Workspace]:
        if not has_history(self.root):
            self._close()  # its store may have been deleted
        if not self.workspace:
            stores.note_seen(self.root)
        workspace = self.workspace = self.workspace or Workspace(self.root)
        workspace.progress = progress
        try:
            yield workspace
        finally:
            workspace.progress = no_progress
            workspace.blobs.forget()
            self.used, self.settled = time.monotonic(), False

    def _catch_up(self, workspace: Workspace) -> None:
        self._hear_all(workspace)
        writer.recover(workspace)
        recorder.audit(workspace)

    def _hear_all(self, workspace: Workspace) -> None:
        while self._inbox:
            event, answer = self._inbox.popleft()
            try:
                found(self.root)
                if not event.late:
                    writer.recover(workspace)
                    if event.kind == "prompt":
                        load_settings(settings_files(self.root))
                answer.set_result(agent_turns.hear(workspace, event))
            except Exception as error:
                answer.set_exception(error)
                if not event.late:
                    event.late = True  # which records that it is unprotected
                    self._inbox.appendleft((event, Future()))
