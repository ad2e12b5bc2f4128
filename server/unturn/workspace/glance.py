"""Which recent turn wrote a line. Editors ask this all the time, so it never waits for a writer."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from unturn.errors import Result
from unturn.history.blame import blame
from unturn.history.model import Change, Kind
from unturn.protocol.requests import Glance
from unturn.store.blobs import Blobs
from unturn.store.database import JOURNAL, Database
from unturn.store.differences import Differences
from unturn.store.journal import Journal
from unturn.text.buffers import as_shown, from_editor, shows
from unturn.text.lines import carry, compare, is_binary, split
from unturn.workspace import describe
from unturn.workspace.locate import store_of
from unturn.workspace.lookup import relative_to
from unturn.worktree.files import read_if_file

RECENT_TURNS = 50
_MOST_CHANGES = 200
_MOST_REMEMBERED = 16
_LARGEST = 4 << 20


class _Recent(Journal):
    """A journal that begins with the recent turns."""

    def changes_of(self, path: str, most: int = _MOST_CHANGES, since: int = 0) -> list[Change]:
        newest = self.newest_turn()
        oldest = newest and self.turn(newest.id - RECENT_TURNS + 1)
        return super().changes_of(path, most, oldest.started if oldest else since)


class _Lines(NamedTuple):
    text: bytes
    turns: list[int]
    """For each line, the turn that wrote it; negated, one that removed lines beside it; or 0."""


_remembered: dict[tuple[str, tuple[Change, ...]], _Lines] = {}


def glance(root: str, request: Glance) -> Result:
    nothing = {"ok": True, "turn": None}
    if not (path := relative_to(root, request.path)):
        return nothing
    with contextlib.closing(Database(store_of(root) / JOURNAL, read_only=True)) as db:
        journal = _Recent(db)
        changes = tuple(journal.changes_of(path))
        if not any(change.turn for change in changes):
            return nothing
        if not (lines := _remembered.get((root, changes))):
            if len(_remembered) >= _MOST_REMEMBERED:
                _remembered.clear()
            lines = _remembered[root, changes] = _lines(db, journal, Blobs(store_of(root)), changes)
        if not any(lines.turns):
            return nothing
        disk = read_if_file(request.path) or b""
        text = as_shown(disk) if request.text is None else from_editor(request.text)
        turns = lines.turns
        if not shows(text, lines.text):
            turns = carry(turns, compare(lines.text, text), 0)
        number = turns[request.line - 1] if request.line <= len(turns) else 0
        turn = journal.turn(abs(number)) if number > 0 or request.gaps else None
    if not turn:
        return nothing
    about = {"workspace": root, "path": path, "onDisk": shows(text, disk)}
    return {"ok": True, "turn": describe.brief(turn), **about}


def _lines(db: Database, journal: Journal, blobs: Blobs, changes: Sequence[Change]) -> _Lines:
    """The file as it was last captured."""
    path, last, differences = changes[-1].path, changes[-1].after, Differences(db, blobs)
    if last.kind is not Kind.FILE or (blobs.size(last.key) or 0) > _LARGEST:
        return _Lines(b"", [])
    if is_binary(stored := blobs.read(last.key)):
        return _Lines(b"", [])
    owners = blame(path, last, journal, differences, blobs)
    # Of the turns that only removed lines, the last to change the file is enough.
    change = next(change for change in reversed(changes) if change.turn)
    if change.turn and change.before.kind is change.after.kind is Kind.FILE:
        beside = [0] * len(split(blobs.read(change.after.key)))
        for edit in differences.edits(change.before.key, change.after.key):
            if edit.new_start == edit.new_end:
                for line in range(max(edit.new_start - 1, 0), min(edit.new_start + 1, len(beside))):
                    beside[line] = -change.turn
        beside = carry(beside, differences.edits(change.after.key, last.key), 0)
        owners = [owner or gap for owner, gap in zip(owners, beside, strict=True)]
    return _Lines(as_shown(stored), owners)
