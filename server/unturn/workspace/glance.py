"""Which recent turn wrote a line. Editors ask this all the time, so it never waits for a writer."""

import contextlib
from itertools import islice

from unturn.errors import Result
from unturn.history.blame import blame
from unturn.history.model import Change, Kind, Turn, TurnState
from unturn.protocol.requests import Glance
from unturn.store.blobs import Blobs
from unturn.store.database import Database
from unturn.store.differences import Differences
from unturn.store.journal import Journal
from unturn.text.buffers import as_shown, from_editor, shows
from unturn.text.lines import carry, compare, is_binary, take_hunk
from unturn.workspace import describe
from unturn.workspace.locate import store_of
from unturn.workspace.lookup import relative_to
from unturn.worktree.files import read_if_file

RECENT_TURNS = 50
_MOST_CHANGES = 200
_LARGEST = 4 << 20


class _Recent(Journal):
    """A journal that begins with the recent turns."""

    def changes_of(self, path: str, most: int = _MOST_CHANGES, since: int = 0) -> list[Change]:
        newest = self.newest_turn()
        oldest = newest and self.turn(newest.id - RECENT_TURNS + 1)
        return super().changes_of(path, most, oldest.started if oldest else since)


def glance(root: str, request: Glance) -> Result:
    """`turn` has the line in one of its hunks, and `wrote` it or else removed lines beside it."""
    nothing = {"ok": True, "turn": None}
    if not (path := relative_to(root, request.path)):
        return nothing
    with contextlib.closing(Database(store_of(root) / "journal.sqlite", read_only=True)) as db:
        journal, blobs = _Recent(db), Blobs(store_of(root))
        changes = journal.changes_of(path)
        if not any(change.turn for change in changes):
            return nothing
        last = changes[-1].after
        if last.kind is not Kind.FILE or (blobs.size(last.key) or 0) > _LARGEST:
            return nothing
        if is_binary(stored := blobs.read(last.key)):
            return nothing
        disk = read_if_file(request.path) or b""
        text = as_shown(disk) if request.text is None else from_editor(request.text)
        owners = blame(path, last, journal, Differences(db, blobs), blobs)
        if not shows(text, stored):
            owners = carry(owners, compare(as_shown(stored), text), 0)
        owner = next(islice(owners, request.line - 1, None), 0)
        on_disk = shows(text, disk)
        turn = journal.turn(owner) if owner else None
        if not turn and on_disk and request.gaps:
            turn = _removed_beside(journal, blobs, changes, disk, request.line)
    if not turn:
        return nothing
    about = {"workspace": root, "path": path, "wrote": bool(owner), "onDisk": on_disk}
    return {"ok": True, "turn": describe.brief(turn), **about}


def _removed_beside(
    journal: Journal, blobs: Blobs, changes: list[Change], disk: bytes, line: int
) -> Turn | None:
    """Only the last turn to change the file is asked."""
    change = next(change for change in reversed(changes) if change.turn)
    turn = journal.turn(change.turn or 0)
    if not turn or turn.state is TurnState.UNDONE:
        return None
    if not change.before.kind is change.after.kind is Kind.FILE:
        return None
    after, before = blobs.read(change.after.key), blobs.read(change.before.key)
    return turn if take_hunk(after, before, disk, line) is not None else None
