"""Tool calls, and the changes that wait for one to end."""

from collections.abc import Iterable

from unturn.history.calls import Call, Role
from unturn.history.model import When
from unturn.store.database import Database, pack, pack_text, unpack, unpack_text

_FOREVER = 2**63 - 1
_OF_TURN = (
    "EXISTS (SELECT 1 FROM change INDEXED BY change_by_path"
    " WHERE change.path = doubt.path AND change.time = doubt.time AND turn = ?)"
)


class Calls:
    def __init__(self, db: Database) -> None:
        self._db = db

    def save(self, call: Call) -> None:
        reach = _FOREVER if call.ended is None or call.background else call.ended
        cursor = self._db.execute(
            "REPLACE INTO call VALUES (?, ?, ?, ?, ?)",
            (
                call.id or None,
                call.turn,
                pack_text(call.key),
                0 if call.role is Role.READ else reach,
                pack(call),
            ),
        )
        call.id = cursor.lastrowid or call.id

    def of(self, turn: int) -> list[Call]:
        return self._calls("turn = ? ORDER BY id", turn)

    def writing(self, turn: int, since: int = 1) -> list[Call]:
        """The calls that can have written at `since` or later."""
        return self._calls("turn = ? AND reach >= ? ORDER BY id", turn, since)

    def unended(self, turn: int) -> list[Call]:
        return [call for call in self.writing(turn, _FOREVER) if call.ended is None]

    def in_play(self, turn: int, moment: int) -> bool:
        query = "SELECT 1 FROM call WHERE turn = ? AND reach >= ?"
        return bool(self._db.value(query, turn, max(moment, 1)))

    def find(self, turn: int, key: str) -> Call | None:
        found = self._calls("key = ? AND +turn = ? ORDER BY id DESC LIMIT 1", pack_text(key), turn)
        return next(iter(found), None)

    def add_doubts(self, time: int, dates: Iterable[tuple[str, When]]) -> None:
        self._db.executemany(
            "REPLACE INTO doubt VALUES (?, ?, ?, ?)",
            ((time, pack_text(path), *when) for path, when in dates),
        )

    def drop_doubt(self, time: int, path: str) -> None:
        self._db.execute("DELETE FROM doubt WHERE time = ? AND path = ?", (time, pack_text(path)))

    def take_doubts(self, turn: int, since: int = 0) -> list[tuple[int, str, When]]:
        """Remove and return those that concern `turn`, each with the time of its changes."""
        where = f"FROM doubt WHERE time >= ? AND {_OF_TURN}"
        rows = self._db.execute(f"SELECT * {where}", (since, turn)).fetchall()
        if rows:
            self._db.execute(f"DELETE {where}", (since, turn))
        return [(time, unpack_text(path), When(*when)) for time, path, *when in rows]

    def _calls(self, condition: str, *values: object) -> list[Call]:
        calls = []
        for number, details in self._db.execute(
            f"SELECT id, details FROM call WHERE {condition}", values
        ):
            calls.append(call := unpack(details, Call))
            call.id = number
        return calls
