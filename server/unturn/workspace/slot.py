"""One workspace, open or not, with one writer at a time, and the events that wait for it."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future

from unturn.errors import Failure
from unturn.protocol.events import Answer, Event
from unturn.report.words import plain
from unturn.workspace import agent_turns, damage, editors, recorder, stores, writer
from unturn.workspace.keeper import Keeper
from unturn.workspace.locate import has_history
from unturn.workspace.workspace import Workspace, no_progress
from unturn.worktree.reading import Progress
from unturn.worktree.settings import load_settings, settings_files

_PATIENCE = {"prompt": 3.0, "stop": 1.0, "interrupt": 1.0, "session-end": 1.0}
"""Seconds that an event waits for a busy workspace, before it is left for later."""


class Slot:
    def __init__(self, root: str) -> None:
        self.root = root
        self._keeper = Keeper(root)
        self.used = time.monotonic()
        self.settled = True
        self.tidy = True
        """Nobody has used it since it was last tidied."""
        self.tidying = threading.Lock()
        self._lock = threading.Lock()
        self._inbox: deque[tuple[Event, Future[Answer]]] = deque()
        self._refusal: Failure | None = None
        """Why the workspace is past a limit. Finding that out again would slow every tool."""

    @property
    def workspace(self) -> Workspace | None:
        return self._keeper.workspace

    @contextlib.contextmanager
    def ready(self, progress: Progress) -> Iterator[Workspace]:
        """The workspace, with every earlier event heard and no audit owed."""
        asked = time.time_ns()
        with self._lock:
            self._hear_all(progress)
            self._refusal = None
            with self._used(progress) as workspace:
                workspace.asked = asked
                _catch_up(workspace)
                yield workspace

    def hear(self, event: Event) -> Answer:
        """Events take effect in order. Only those that bound a write are sure to wait."""
        answer: Future[Answer] = Future()
        self._inbox.append((event, answer))
        if self._lock.acquire(timeout=self._patience(event)):
            try:
                self._hear_all(no_progress)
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
            self._hear_all(no_progress)
            if self.workspace and has_history(self.root):
                with self._keeper.opened() as workspace:
                    if workspace.journal.stirred:
                        workspace.journal.stirred = False
                        editors.tell(self.root)
                    _catch_up(workspace)
                    # The first writing tool reports it.
                    with contextlib.suppress(Failure), self._minding_limits():
                        recorder.prepare(workspace)
                    workspace.blobs.sync()
                    workspace.db.sync()

    def salvage(self) -> list[str]:
        """Replace the journal if it is damaged. Says what came of that."""
        with self._lock:
            return self._keeper.salvage()

    def close(self, *, only_if_idle: bool = False) -> None:
        if self._lock.acquire(blocking=not only_if_idle):
            try:
                if not (only_if_idle and self.workspace and self.workspace.running):
                    self._keeper.close()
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
            self._keeper.close()  # opening it again shows that it is back
            if lapsed := stores.has_lapsed(self.root):
                stores.clear(self.root)
            return lapsed

    def _patience(self, event: Event) -> float:
        if (event.writes and not event.late) or event.kind == "rewind":
            return -1
        if self.workspace and not self.workspace.captured:
            return 0
        return _PATIENCE.get("prompt" if event.takes_notice else event.kind, 0)

    @contextlib.contextmanager
    def _used(self, progress: Progress) -> Iterator[Workspace]:
        with self._keeper.opened() as workspace:
            workspace.progress = progress
            try:
                yield workspace
            finally:
                workspace.progress = no_progress
                self.used, self.settled = time.monotonic(), False

    @contextlib.contextmanager
    def _minding_limits(self) -> Iterator[None]:
        if self._refusal:
            raise self._refusal.with_traceback(None)
        try:
            yield
        except Failure as failure:
            self._refusal = failure if failure.code in ("too-large", "no-space") else None
            raise

    def _hear_all(self, progress: Progress) -> None:
        while self._inbox:
            event, answer = self._inbox.popleft()
            try:
                answer.set_result(self._hear_mending(event, progress))
            except Exception as error:
                answer.set_exception(error)
                if not event.late:
                    event.late = True  # which records that it is unprotected
                    self._inbox.appendleft((event, Future()))

    def _hear_mending(self, event: Event, progress: Progress) -> Answer:
        try:
            return self._hear(event, progress)
        except damage.DamagedJournal:
            if event.kind == "rewind":
                raise
        told = self._keeper.salvage()
        answer = self._hear(event, progress)
        answer.message = " ".join(f"unturn: {plain(each)}" for each in told)
        return answer

    def _hear(self, event: Event, progress: Progress) -> Answer:
        if event.kind == "prompt":
            self._refusal = None
        capturing = event.kind == "tool-start" and event.writes and not event.late
        with (
            self._minding_limits() if capturing else contextlib.nullcontext(),
            self._used(progress) as workspace,
        ):
            workspace.found()
            if not event.late:
                writer.recover(workspace)
                if event.kind == "prompt":
                    load_settings(settings_files(self.root))
            return agent_turns.hear(workspace, event)


def _catch_up(workspace: Workspace) -> None:
    writer.recover(workspace)
    recorder.audit(workspace)
