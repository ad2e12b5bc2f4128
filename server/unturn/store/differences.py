"""Line differences between blobs, each worked out once."""

import contextlib
from collections.abc import Iterable

import msgspec

from unturn.errors import Failure
from unturn.history.model import Kind, Step
from unturn.store.blobs import Blobs
from unturn.store.database import Database
from unturn.text.lines import Edit, compare, is_binary

_LARGEST_COUNTED = 1 << 20
_decode = msgspec.json.Decoder(list[Edit]).decode
_MOST_UNSAVED = 1000
_unsaved: dict[tuple[str, str], list[Edit]] = {}
"""What readers have worked out. A blob id means the same in every store."""


class Differences:
    def __init__(self, db: Database, blobs: Blobs) -> None:
        self._db = db
        self._blobs = blobs

    def edits(self, old: str, new: str) -> list[Edit]:
        """The edits between two blobs; "" is the empty one."""
        edits = self._known(old, new)
        if edits is None:
            edits = compare(self._read(old), self._read(new))
            if self._db.read_only:
                if len(_unsaved) > _MOST_UNSAVED:
                    _unsaved.clear()
                _unsaved[old, new] = edits
            else:
                row = old, new, msgspec.json.encode(edits)
                self._db.execute("INSERT INTO difference VALUES (?, ?, ?)", row)
        return edits

    def count(self, step: Step, *, thorough: bool = False) -> tuple[int, int] | None:
        """Lines added and removed; None for what is not text or, unless `thorough`, is large."""
        states = step.before, step.after
        old, new = (state.key if state.kind is Kind.FILE else "" for state in states)
        if not (old or new) or not all(state.captured for state in states):
            return None
        if (edits := self._known(old, new)) is None:
            for key in (old, new):
                if key and not thorough and (self._blobs.size(key) or 0) > _LARGEST_COUNTED:
                    return None
                if is_binary(self._read(key)):
                    return None
            edits = self.edits(old, new)
        return (
            sum(edit.new_end - edit.new_start for edit in edits),
            sum(edit.end - edit.start for edit in edits),
        )

    def prepare(self, steps: Iterable[Step]) -> None:
        """Work out now what `blame` and the summary of an undo will ask for."""
        # Damage is reported by whatever needs the content.
        with self._db.transaction(), contextlib.suppress(Failure):
            for step in steps:
                self.count(step)

    def _known(self, old: str, new: str) -> list[Edit] | None:
        if old == new:
            return []
        if (edits := _unsaved.get((old, new))) is not None:
            return edits
        query = "SELECT edits FROM difference WHERE old = ? AND new = ?"
        if (data := self._db.value(query, old, new)) is not None:
            return _decode(data)
        if (data := self._db.value(query, new, old)) is not None:
            return [edit.inverse() for edit in _decode(data)]
        return None

    def _read(self, key: str) -> bytes:
        return self._blobs.read(key) if key else b""
