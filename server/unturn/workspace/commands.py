"""Every open workspace, and the function that answers each request."""

import os
import time
from collections.abc import Callable
from typing import Any

from unturn.errors import Failure, Result
from unturn.protocol import requests
from unturn.protocol.events import Answer, Event
from unturn.protocol.requests import Request
from unturn.workspace import (
    archive,
    checkup,
    choose,
    editors,
    exporting,
    importing,
    overview,
    rewind,
    saves,
    sessions,
    split,
    stores,
    travel,
    turns,
    upkeep,
)
from unturn.workspace.damage import DamagedJournal
from unturn.workspace.glance import glance
from unturn.workspace.locate import has_history, locate
from unturn.workspace.lookup import unknown_session, unknown_turn
from unturn.workspace.slot import Slot
from unturn.workspace.workspace import Workspace, no_progress
from unturn.worktree.reading import Progress
from unturn.worktree.settings import load_settings, settings_files

_MOST_OPEN = 32
"""Each takes descriptors, threads and one of the system's few inotify instances."""
_WINDING_DOWN = 1.0
"""Seconds that an agent gets to stop, before it counts as still at work."""

Handler = Callable[[Workspace, Any, str], Result]
HANDLERS: dict[type[Request], Handler] = {
    requests.Begin: turns.begin,
    requests.Run: turns.begin,
    requests.End: turns.end,
    requests.Release: split.release,
    requests.Pulse: split.pulse,
    requests.Undo: travel.travel,
    requests.Redo: travel.travel,
    requests.Log: overview.log,
    requests.Diff: overview.diff,
    requests.Status: overview.status,
    requests.Blame: archive.blame,
    requests.Versions: archive.versions,
    requests.Trash: archive.trash,
    requests.Restore: archive.restore,
    requests.Sessions: sessions.listing,
    requests.New: sessions.new,
    requests.Switch: sessions.switch,
    requests.Fork: sessions.fork,
    requests.Drop: sessions.drop,
    requests.Export: exporting.export,
    requests.Share: exporting.export,
    requests.Editing: saves.editing,
    requests.Saved: saves.saved,
    requests.Sides: overview.sides,
    requests.Activity: overview.activity,
    requests.Check: checkup.check,
}


class Workspaces:
    def __init__(self) -> None:
        self._slots: dict[str, Slot] = {}

    def execute(self, request: Request, directory: str, progress: Progress = no_progress) -> Result:
        beginning = isinstance(request, requests.Begin | requests.New | requests.Import)
        root = directory
        if isinstance(request, requests.Release):
            self._release(root, request.turn)
        elif not isinstance(request, requests.Pulse):
            root = locate(directory, beginning=beginning)
        if isinstance(request, requests.Gc):
            return upkeep.gc(root, self._slot, progress)
        handler = HANDLERS.get(type(request))
        if isinstance(request, requests.Import):
            handler = importing.checked(root, os.path.join(directory, request.file))
        if not stores.reclaim(root):
            if beginning or isinstance(request, requests.Status | requests.Check):
                load_settings(settings_files(root))  # broken ones must not leave a store behind
            if not beginning:
                return _without_history(request, root)
        if isinstance(request, requests.Glance):
            return glance(root, request)
        assert handler
        slot = self._in_use(root)
        try:
            return _when_free(slot, handler, request, directory, progress)
        except DamagedJournal:
            if not isinstance(request, requests.Begin | requests.Check):
                raise
        repaired = slot.salvage()
        result = _when_free(slot, handler, request, directory, progress)
        return result | {"repaired": repaired + result.get("repaired", [])}

    def hear(self, event: Event, root: str) -> Answer:
        if event.kind == "session-start":
            return Answer()
        if not has_history(root):
            if event.kind != "prompt" and not event.writes:
                return rewind.unrecorded(event)
            load_settings(settings_files(root))
        return self._in_use(root).hear(event)

    def session_of(self, event: Event, root: str) -> str | None:
        """None if the agent's session has no turn."""
        if not has_history(root):
            return None
        with self._slot(root).ready(no_progress) as workspace:
            session = workspace.sessions.by_alias(event.session)
            return session.id if session else None

    def unsettled(self) -> dict[str, float]:
        """The workspaces that have background work left, and when each was last used."""
        return {root: slot.used for root, slot in self._slots.copy().items() if not slot.settled}

    def settle(self, root: str) -> None:
        self._slots[root].settle()

    def tidy(self) -> None:
        upkeep.while_idle(self._slot)
        stores.clear_unused(self._slots.copy())

    def close(self) -> None:
        for slot in self._slots.copy().values():
            slot.close()

    def close_unused(self, seconds: float) -> None:
        opened = [slot for slot in self._slots.copy().values() if slot.workspace]
        for rank, slot in enumerate(sorted(opened, key=lambda slot: -slot.used)):
            if time.monotonic() - slot.used > seconds or (rank >= _MOST_OPEN and slot.settled):
                slot.close(only_if_idle=True)

    def _slot(self, root: str) -> Slot:
        return self._slots.get(root) or self._slots.setdefault(root, Slot(root))

    def _in_use(self, root: str) -> Slot:
        (slot := self._slot(root)).tidy = False
        return slot

    def _release(self, root: str, turn: int) -> None:
        """Whatever becomes of the request, the turn's command is no longer running."""
        if (slot := self._slots.get(root)) and (workspace := slot.workspace):
            workspace.running.discard(turn)


def _when_free(
    slot: Slot, handler: Handler, request: Request, directory: str, progress: Progress
) -> Result:
    deadline = time.monotonic() + _WINDING_DOWN
    while True:
        try:
            with slot.ready(progress) as workspace:
                return handler(workspace, request, directory)
        except Failure as failure:
            if failure.code != "busy" or time.monotonic() > deadline:
                raise
        time.sleep(_WINDING_DOWN / 10)


def _without_history(request: Request, root: str) -> Result:
    """Answer without creating a store: looking at a folder must not capture it."""
    if session := getattr(request, "session", None):
        raise unknown_session(session)
    if number := getattr(request, "turn", None) or getattr(request, "to", None):
        raise unknown_turn(number)
    hint = "`unturn setup AGENT` connects an agent; `unturn run -- COMMAND` records one now."
    nothing = {"ok": True, "workspace": root, "session": None}
    match request:
        case requests.Travel():
            raise choose.nothing(request, f"no turn has been recorded in {root}", hint)
        case requests.End():
            raise turns.no_open_turn()
        case requests.Log():
            return {**nothing, "everywhere": request.all, "turns": [], "more": False}
        case requests.Sessions():
            return {**nothing, "current": None, "sessions": []}
        case requests.Check():
            return {"ok": True, "store": None, "repaired": [], "problems": []}
        case requests.Trash():
            return {"ok": True, "files": []}
        case requests.Status():
            lists: Result = {key: [] for key in ("open", "undo", "redo", "unprotected", "expired")}
            lists["editors"] = editors.listed(root, None)
            store = {"store": None, "storeSize": 0, "linkedSize": 0}
            return {**nothing, **lists, **store, "watching": False, "scanReason": None}
    raise Failure("no-turns", f"No turn has been recorded in {root}.", hint)
