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


class Activity(NamedTuple):
    time: int
    session: str


class Restores:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(
        self, verb: str, session: str | None, epoch: int, turns: list[int], heads: Heads, time: int
    ) -> int:
        values = verb, session and pack_text(session), epoch, pack(turns), pack(heads), time
        cursor = self._db.execute("INSERT INTO restore VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)
        assert cursor.lastrowid
        return cursor.lastrowid

    def verb(self, restore: int) -> str:
        return str(self._db.value("SELECT verb FROM restore WHERE id = ?", restore))

    def heads(self, restore: int) -> Heads:
        return unpack(self._db.value("SELECT heads FROM restore WHERE id = ?", restore), Heads)

    def last_activity(self) -> Activity | None:
        row = self._db.execute(
            "SELECT time, session FROM restore WHERE session IS NOT NULL ORDER BY id DESC LIMIT 1"
        ).fetchone()
        return row and Activity(row[0], unpack_text(row[1]))

    def after(self, session: str, restore: int) -> list[tuple[int, int]]:
        """The id and time of each later undo and redo of a session."""
        query = "SELECT id, time FROM restore WHERE session = ? AND id > ? ORDER BY id"
        return self._db.execute(query, (pack_text(session), restore)).fetchall()

    def last_undone_session(self) -> str | None:
        """The session of the latest undo that has not been redone."""
        session = self._db.value(
            "SELECT session FROM restore WHERE id = (SELECT max(restore) FROM piece)"
        )
        return None if session is None else unpack_text(session)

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
        return [*map(_piece, self._db.execute(query, (turn,)))]

    def add_pieces(self, pieces: Iterable[Piece]) -> None:
        self._db.executemany(
            "INSERT INTO piece VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", map(_row, pieces)
        )

    def remove_pieces(self, pieces: Iterable[int]) -> None:
        self._db.executemany("DELETE FROM piece WHERE id = ?", ((piece,) for piece in pieces))


def _row(piece: Piece) -> tuple[object, ...]:
    step = pack_text(piece.step.path), pack_state(piece.step.before), pack_state(piece.step.after)
    return piece.restore, piece.turn, *step, piece.forced, msgspec.json.encode(piece.marks)


def _piece(row: tuple[Any, ...]) -> Piece:
    number, restore, turn, path, before, after, forced, marks = row
    step = Step(unpack_text(path), unpack_state(before), unpack_state(after))
    return Piece(restore, turn, step, bool(forced), _unpack_marks(marks), number)
