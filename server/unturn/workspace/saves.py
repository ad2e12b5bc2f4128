"""A save that an editor reports is the user's change."""

import os
import time

from unturn.errors import Result
from unturn.history.authorship import Hand
from unturn.history.model import TurnState
from unturn.protocol.requests import Editing, Saved
from unturn.text.buffers import from_editor, shows
from unturn.workspace import attribution, recorder
from unturn.workspace.lookup import find_turn, relative_to
from unturn.workspace.workspace import Workspace
from unturn.worktree import files

_LATEST_REPORT = 30 * 10**9


def editing(workspace: Workspace, request: Editing, directory: str) -> Result:
    """The user builds on what is on disk now, so that is kept apart from their save."""
    if path := _captured(workspace, request.path):
        recorder.record(workspace, [path])
    return {"ok": True}


def saved(workspace: Workspace, request: Saved, directory: str) -> Result:
    if not (path := _captured(workspace, request.path)):
        return {"ok": True}
    place = files.place(workspace.root, path)
    stamp, data = files.look(place), files.read_if_file(place)
    if not stamp or data is None:
        return {"ok": True}
    if request.text is not None and not shows(from_editor(request.text), data):
        # Somebody has written it again, so the next change holds both hands' work.
        recorder.record(workspace, [path], hands={path: Hand.MAYBE})
    elif not recorder.record(workspace, [path], hands={path: Hand.SAVED}).steps:
        _reclaim(workspace, path, files.facts(stamp))
    return {"ok": True}


def _captured(workspace: Workspace, place: str) -> str | None:
    if not workspace.captured or not (path := relative_to(workspace.root, os.path.realpath(place))):
        return None
    workspace.read_settings()
    return None if workspace.tracker.rules.forbids_file(path) else path


def _reclaim(workspace: Workspace, path: str, found: files.Facts) -> None:
    """A capture may have come between the save and its report."""
    last = workspace.journal.changes_of(path, most=1)
    # If the file was written after that capture, the save changed nothing. Its change time would
    # not do: an editor may set the mode after writing.
    if (
        not last
        or not last[0].turn
        or not time.time_ns() - _LATEST_REPORT < found.mtime <= last[0].time
    ):
        return
    changes = [each for each in workspace.journal.changes_at(last[0].time) if each.path == path]
    turns = [find_turn(workspace, change.turn, None) for change in changes if change.turn]
    if all(turn.state in (TurnState.OPEN, TurnState.APPLIED) for turn in turns):
        with workspace.db.transaction():
            attribution.reclaim(workspace, changes, turns, found.mtime)
