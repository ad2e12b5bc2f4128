"""Which turn wrote each line of a file."""

from collections.abc import Sequence
from typing import Protocol

from unturn.history.contents import Contents
from unturn.history.model import Author, Change, Kind, State, Step
from unturn.history.renames import find_renames
from unturn.text.lines import Edit, carry

_NOBODY = 0
_NEW = -1


class Record(Protocol):
    def changes_of(self, path: str) -> list[Change]: ...

    def changes_at(self, time: int) -> list[Change]: ...

    def turns_of_restore(self, restore: int) -> list[int]: ...


class Differences(Protocol):
    def edits(self, old: str, new: str) -> Sequence[Edit]:
        """The edits between two blobs; "" is the empty one."""


def blame(
    path: str, now: State, record: Record, differences: Differences, contents: Contents
) -> list[int]:
    """A turn for each line of `now`, or 0 where no turn wrote it."""
    changes, sources = _lineage(path, record, contents)
    replay = _Replay(changes, record, differences)
    for change in changes:
        replay.apply(change, sources.get(change.id))
    return replay.owners_at(path, _blob(now))


def _blob(state: State) -> str:
    return state.key if state.kind is Kind.FILE else ""


def _lineage(path: str, record: Record, contents: Contents) -> tuple[list[Change], dict[int, Step]]:
    """The changes of `path` and its earlier names, and for each rename the step that left."""
    changes: list[Change] = []
    sources: dict[int, Step] = {}
    names = [path]
    for known in names:
        for change in record.changes_of(known):
            changes.append(change)
            if _blob(change.before) or not _blob(change.after):
                continue
            steps = {
                c.path: Step(c.path, c.before, c.after) for c in record.changes_at(change.time)
            }
            for old, new in find_renames(steps.values(), contents).items():
                if new == known:
                    sources[change.id] = steps[old]
                    names += [] if old in names else [old]
    return sorted(changes, key=lambda change: change.id), sources


class _Replay:
    """Carries the owner of each line through a file's changes."""

    def __init__(self, changes: list[Change], record: Record, differences: Differences) -> None:
        self._edits = differences.edits
        self._latest: dict[str, tuple[str, list[int]]] = {}
        self._donors = _donors(changes, record)
        self._wanted = {blob for blobs in self._donors.values() for blob in blobs}
        self._seen: dict[str, list[int]] = {}

    def owners_at(self, path: str, blob: str) -> list[int]:
        known, owners = self._latest.get(path, ("", []))
        return owners if blob == known else carry(owners, self._edits(known, blob), _NOBODY)

    def apply(self, change: Change, source: Step | None) -> None:
        old, new = _blob((source or change).before), _blob(change.after)
        owners = self.owners_at((source or change).path, old) if old else []
        self._remember(change.path, old, owners)
        if not new:
            return
        if change.author is Author.RESTORE:
            owners = self._restored(carry(owners, self._edits(old, new), _NEW), change)
        else:
            turn = change.turn if change.author is Author.TURN else None
            owners = carry(owners, self._edits(old, new), turn or _NOBODY)
        self._remember(change.path, new, owners)

    def _remember(self, path: str, blob: str, owners: list[int]) -> None:
        if blob:
            self._latest[path] = blob, owners
        if blob in self._wanted:
            self._seen[blob] = owners

    def _restored(self, owners: list[int], change: Change) -> list[int]:
        """Lines that a restore brought back belong to whoever first wrote them."""
        for donor in self._donors[change.id]:
            if donor in self._seen and _NEW in owners:
                theirs = carry(self._seen[donor], self._edits(donor, change.after.key), _NEW)
                owners = [b if a == _NEW else a for a, b in zip(owners, theirs, strict=True)]
        return [max(owner, _NOBODY) for owner in owners]


def _donors(changes: list[Change], record: Record) -> dict[int, list[str]]:
    """For each change made by a restore, the versions that its new lines can have come from."""
    versions: dict[int, list[str]] = {}
    donors = {}
    for change in changes:
        if change.turn:
            versions.setdefault(change.turn, []).extend(map(_blob, (change.after, change.before)))
        elif change.restore:
            turns = record.turns_of_restore(change.restore)
            blobs = [_blob(change.after), *(blob for t in turns for blob in versions.get(t, []))]
            donors[change.id] = [blob for blob in blobs if blob]
    return donors
