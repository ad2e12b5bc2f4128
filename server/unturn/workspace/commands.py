"""Every open workspace, and the function that answers each request."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from unturn.errors import Failure, Result
from unturn.protocol import requests
from unturn.protocol.requests import Request
from unturn.workspace import archive, choose, overview, recorder, travel, turns, writer
from unturn.workspace.locate import has_history, locate
from unturn.workspace.lookup import unknown_session, unknown_turn
from unturn.workspace.workspace import Workspace, no_progress
from unturn.worktree.reading import Progress
from unturn.worktree.settings import load_settings, settings_files

HANDLERS: dict[type[Request], Callable[[Workspace, Any, str], Result]] = {
    requests.Begin: turns.begin,
    requests.Run: turns.begin,
    requests.End: turns.end,
    requests.Release: turns.release,
    requests.Undo: travel.travel,
    requests.Redo: travel.travel,
    requests.Log: overview.log,
    requests.Diff: overview.diff,
    requests.Status: overview.status,
    requests.Blame: archive.blame,
    requests.Versions: archive.versions,
    requests.Trash: archive.trash,
    requests.Restore: archive.restore,
}


class _Slot:
    """One workspace, open or not, and the lock that makes one command at a time its writer."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.workspace: Workspace | None = None
        self.used = time.monotonic()
        self.settled = True

    def close(self) -> None:
        if self.workspace:
            self.workspace.close()
            self.workspace = None


class Workspaces:
    def __init__(self) -> None:
        self._slots: dict[str, _Slot] = {}

    def execute(self, request: Request, directory: str, progress: Progress = no_progress) -> Result:
        beginning = isinstance(request, requests.Begin)
        if isinstance(request, requests.Release):
            root = directory
            self._release(root, request.turn)
        else:
            root = locate(directory, beginning=beginning)
        if not has_history(root):
            if beginning or isinstance(request, requests.Status):
                load_settings(settings_files(root))  # broken ones must not leave a store behind
            if not beginning:
                return _without_history(request, root)
        with self._ready(root, progress) as workspace:
            return HANDLERS[type(request)](workspace, request, directory)

    def unsettled(self) -> dict[str, float]:
        """The workspaces that have background work left, and when each was last used."""
        return {root: slot.used for root, slot in self._slots.copy().items() if not slot.settled}

    def settle(self, root: str) -> None:
        """Do what commands leave for later: the closing audit, and making their records durable."""
        slot = self._slots[root]
        with slot.lock:
            slot.settled = True
            if slot.workspace and has_history(root):
                try:
                    _catch_up(slot.workspace)
                    slot.workspace.blobs.sync()
                    slot.workspace.db.sync()
                finally:
                    slot.workspace.blobs.forget()

    def close(self) -> None:
        for slot in self._slots.copy().values():
            with slot.lock:
                slot.close()

    def close_unused(self, seconds: float) -> None:
        for slot in self._slots.copy().values():
            if time.monotonic() - slot.used > seconds and slot.lock.acquire(blocking=False):
                try:
                    if slot.workspace and not slot.workspace.running:
                        slot.close()
                finally:
                    slot.lock.release()

    def _release(self, root: str, turn: int) -> None:
        """Whatever becomes of the request, the turn's command is no longer running."""
        if (slot := self._slots.get(root)) and (workspace := slot.workspace):
            workspace.running.discard(turn)

    @contextlib.contextmanager
    def _ready(self, root: str, progress: Progress) -> Iterator[Workspace]:
        slot = self._slots.setdefault(root, _Slot())
        with slot.lock:
            if slot.workspace and not has_history(root):
                slot.close()  # its store may have been deleted
            workspace = slot.workspace = slot.workspace or Workspace(root)
            workspace.progress = progress
            try:
                _catch_up(workspace)
                yield workspace
            finally:
                workspace.progress = no_progress
                workspace.blobs.forget()
                slot.used, slot.settled = time.monotonic(), False


def _catch_up(workspace: Workspace) -> None:
    writer.recover(workspace)
    recorder.audit(workspace)


def _without_history(request: Request, root: str) -> Result:
    """Answer without creating a store: looking at a folder must not capture it."""
    if session := getattr(request, "session", None):
        raise unknown_session(session)
    if number := getattr(request, "turn", None) or getattr(request, "to", None):
        raise unknown_turn(number)
    hint = "`unturn run -- COMMAND` records one."
    match request:
        case requests.Travel():
            raise choose.nothing(request, f"no turn has been recorded in {root}", hint)
        case requests.End():
            raise turns.no_open_turn()
        case requests.Log():
            return {"ok": True, "session": None, "turns": [], "more": False}
        case requests.Trash():
            return {"ok": True, "files": []}
        case requests.Status():
            lists: Result = {key: [] for key in ("open", "undo", "redo", "unprotected")}
            unset = dict.fromkeys(("store", "session", "scanReason"))
            return {"ok": True, "workspace": root, "watching": False, **lists, **unset}
    raise Failure("no-turns", f"No turn has been recorded in {root}.", hint)
