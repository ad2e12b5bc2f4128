"""Restores that were made, and the redo stacks that follow from them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec

from unturn.history.model import Heads, Step
from unturn.history.selection import Mark, Piece
from unturn.store.database import (
    Database,
    pack,
    pack_state,
    pack_text,
    unpack,
    unpack_state,
    unpack_text,
)

_unpack_marks = msgspec.json.Decoder(list[Mark]).decode


class Undoing(NamedTuple):
    session: str | None
    """None if it has been dropped."""
    time: int


class Restores:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(
        self, verb: str, session: str | None, epoch: int, turns: list[int], heads: Heads, time: int
    ) -> int:
        return self._insert(self._db.next_id("restore"), verb, session, epoch, turns, heads, time)

    def add_supposed(self, session: str, epoch: int, turn: int, time: int) -> int:
        """An undo that stands for an imported turn being absent. It counts as older than all."""
        number = min(self._db.value("SELECT min(id) FROM restore") or 0, 0) - 1
        return self._insert(number, "undo", session, epoch, [turn], {}, time)

    def _insert(
        self,
        number: int,
        verb: str,
        session: str | None,
        epoch: int,
        turns: list[int],
        heads: Heads,
        time: int,
    ) -> int:
        values = number, verb, session and pack_text(session), epoch, pack(turns), pack(heads), time
        self._db.execute("INSERT INTO restore VALUES (?, ?, ?, ?, ?, ?, ?)", values)
        return number

    def verb(self, restore: int) -> str:
        return str(self._db.value("SELECT verb FROM restore WHERE id = ?", restore))

    def heads(self, restore: int) -> Heads:
        return unpack(self._db.value("SELECT heads FROM restore WHERE id = ?", restore), Heads)

    def after(self, restore: int) -> list[tuple[int, int]]:
        """The id and time of each later restore."""
        query = "SELECT id, time FROM restore WHERE id > ? ORDER BY id"
        return self._db.execute(query, (restore,)).fetchall()

    def last_undo(self, turn: int | None = None) -> Undoing | None:
        """The latest undo that has not been redone, of one turn or of any."""
        which = "" if turn is None else f"WHERE turn = {turn:d}"
        row = self._db.execute(
            f"SELECT session, time FROM restore WHERE id = (SELECT max(restore) FROM piece {which})"
        ).fetchone()
        return row and Undoing(row[0] and unpack_text(row[0]), row[1])

    def stack(self, session: str, epoch: int, most: int = -1) -> list[int]:
        """The undos that `redo` can reverse, newest first. `epoch` is the session's newest turn."""
        rows = self._db.execute(
            "SELECT id FROM restore WHERE session = ? AND epoch = ? AND verb = 'undo'"
            " AND EXISTS (SELECT 1 FROM piece WHERE restore = restore.id) ORDER BY id DESC LIMIT ?",
            (pack_text(session), epoch, most),
        )
        return [restore for (restore,) in rows]

    def turns_undone_by(self, restore: int) -> list[int]:
        query = "SELECT DISTINCT turn FROM piece WHERE restore = ? ORDER BY turn"
        return [turn for (turn,) in self._db.execute(query, (restore,))]

    def pieces(self, turn: int) -> list[Piece]:
        """Newest undo first."""
        query = "SELECT * FROM piece WHERE turn = ? ORDER BY restore DESC, id"
        return [*map(read_piece, self._db.execute(query, (turn,)))]

    def add_pieces(self, pieces: Iterable[Piece]) -> None:
        self._db.executemany(
            "INSERT INTO piece VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", map(_row, pieces)
        )

    def remove_pieces(self, pieces: Iterable[int]) -> None:
        self._db.executemany("DELETE FROM piece WHERE id = ?", ((piece,) for piece in pieces))


def _row(piece: Piece) -> tuple[object, ...]:
    step = pack_text(piece.step.path), pack_state(piece.step.before), pack_state(piece.step.after)
    return piece.restore, piece.turn, *step, piece.forced, msgspec.json.encode(piece.marks)


def read_piece(row: tuple[Any, ...]) -> Piece:
    number, restore, turn, path, before, after, forced, marks = row
    step = Step(unpack_text(path), unpack_state(before), unpack_state(after))
    return Piece(restore, turn, step, bool(forced), _unpack_marks(marks), number)
