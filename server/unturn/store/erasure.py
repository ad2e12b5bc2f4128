"""Take history out of the journal, and say which contents the rest still needs."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import NamedTuple

from unturn.history.model import parent
from unturn.history.retention import Holder
from unturn.store.database import Database, pack_text, unpack_state, unpack_text

_MOST_LAPSES = 1000
_GIVEN = "(SELECT value FROM json_each(?))"
_ROW_BYTES = 250
"""About what a turn or a change takes in its table and its indexes, apart from free text."""


class Lapse(NamedTuple):
    time: int
    reason: str
    """`drop`, `damage`, or the name of a setting."""
    turns: list[int]


def _key(column: str) -> str:
    """A state's blob. What is not stored has a key too, but none that is a blob's."""
    return f"json_extract(CAST({column} AS TEXT), '$[2]')"


def _is_blob(key: str) -> bool:
    return len(key) == 40 and ":" not in key


class Erasure:
    """Call what deletes in a transaction."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def drop(self, session: str, turns: list[int], now: int) -> None:
        self._cut_from_neighbours(turns)
        self._delete_turns(turns, "drop", now)
        own, name = "SELECT id FROM restore WHERE session = ?", (pack_text(session),)
        self._db.execute(f"DELETE FROM change WHERE restore IN ({own})", name)
        self._db.execute(
            "DELETE FROM restore WHERE session = ? AND id NOT IN (SELECT restore FROM piece)", name
        )
        self._db.execute("UPDATE restore SET session = NULL WHERE session = ?", name)
        self._db.set_note("dropped", now)

    def expire(self, before: int, spared: Collection[int], reason: str, now: int) -> Lapse | None:
        """Delete all that is older than `before`, except for the `spared` turns."""
        old = self._db.execute("SELECT id FROM turn WHERE ended < ? ORDER BY id", (before,))
        turns = [number for (number,) in old if number not in spared]
        self._delete_turns(turns, reason, now)
        self._db.execute("DELETE FROM change WHERE time < ? AND turn IS NULL", (before,))
        self._db.execute(
            "DELETE FROM restore WHERE time < ? AND id NOT IN (SELECT restore FROM piece)"
            " AND id NOT IN (SELECT restore FROM change WHERE restore IS NOT NULL)",
            (before,),
        )
        self._db.execute("DELETE FROM doubt WHERE time NOT IN (SELECT time FROM change)")
        return Lapse(now, reason, turns) if turns else None

    def expiries(self, most: int) -> list[Lapse]:
        """Newest first."""
        query = "SELECT time, reason, turns FROM lapse WHERE reason != 'drop' ORDER BY id DESC"
        rows = self._db.execute(f"{query} LIMIT ?", (most,))
        return [Lapse(time, reason, json.loads(turns)) for time, reason, turns in rows]

    def fate(self, turn: int) -> str | None:
        """The reason why a turn was removed, if it was."""
        query = "SELECT reason FROM lapse, json_each(turns) WHERE value = ?"
        reason: str | None = self._db.value(query, turn)
        return reason

    def current_blobs(self) -> Iterator[tuple[bytes, str]]:
        query = f"SELECT path, {_key('state')} AS key FROM manifest WHERE key != ''"
        return (row for row in self._db.execute(query) if _is_blob(row[1]))

    def repositories(self) -> list[str]:
        """The folders that held a `.git` when they were last seen."""
        query = "SELECT path FROM manifest WHERE CAST(state AS TEXT) LIKE '[\"git\",%'"
        return [parent(unpack_text(path)) for (path,) in self._db.execute(query)]

    def lineages(self) -> list[list[str]]:
        """Every blob that is needed, with the other versions of its path, newest first."""
        versions: defaultdict[bytes, dict[str, None]] = defaultdict(dict)
        for path, key in self.current_blobs():
            versions[path][key] = None
        for path, _, _, keys in self._references():
            versions[path].update(dict.fromkeys(keys))
        return [[*filter(_is_blob, versions[path])] for path in sorted(versions)]

    def uses(self, keys: Collection[str]) -> dict[str, set[int]]:
        """The paths that had these blobs, each with the turns that need one."""
        found: dict[str, set[int]] = {}
        for path, turn, _, named in self._references():
            if any(key in keys for key in named):
                found.setdefault(unpack_text(path), set()).update([turn] if turn else [])
        return found

    def holders(self) -> list[Holder]:
        """An open turn is not among them."""
        turns = {
            number: Holder(ended, number, set(), size + _ROW_BYTES)
            for number, ended, size in self._db.execute(
                "SELECT id, ended, length(prompt) + length(reply) + ifnull("
                "(SELECT sum(length(details)) FROM call WHERE turn = turn.id), 0)"
                " FROM turn WHERE ended IS NOT NULL"
            )
        }
        blobs: defaultdict[tuple[int, int | None], set[str]] = defaultdict(set)
        sizes = {(turn.time, turn.turn): turn.journal_bytes for turn in turns.values()}
        for _, number, time, keys in self._references():
            if number is None or number in turns:
                holder = (turns[number].time if number else time), number
                blobs[holder].update(keys)
                sizes[holder] = sizes.get(holder, 0) + _ROW_BYTES
        return [Holder(*holder, blobs[holder], size) for holder, size in sizes.items()]

    def forget_differences(self, needed: Collection[str]) -> None:
        pairs = self._db.execute("SELECT old, new FROM difference").fetchall()
        stale = (pair for pair in pairs if any(key and key not in needed for key in pair))
        self._db.executemany("DELETE FROM difference WHERE old = ? AND new = ?", stale)

    def _references(self) -> Iterator[tuple[bytes, int | None, int, list[str]]]:
        """The path, turn, time and blobs of each row that names some, newest first."""
        after, before, standing = map(_key, ("after", "before", "standing"))
        query = (
            f"SELECT path, turn, time, {after}, {standing}, {before} FROM change ORDER BY id DESC"
        )
        for path, turn, time, *keys in self._db.execute(query):
            yield path, turn, time, [*filter(None, keys)]
        query = f"SELECT path, turn, marks, {after}, {before} FROM piece"
        for path, turn, marks, *keys in self._db.execute(query):
            keys += [state[2] for _, *states in json.loads(marks) for state in states]
            yield path, turn, 0, [*filter(None, keys)]

    def _delete_turns(self, turns: list[int], reason: str, now: int) -> None:
        for table in ("turn", "restore"):
            self._db.retire_ids(table)
        if not turns:
            return
        given = json.dumps(turns, separators=(",", ":"))
        for table in ("change", "piece", "call", "remark", "shared"):
            self._db.execute(f"DELETE FROM {table} WHERE turn IN {_GIVEN}", (given,))
        self._db.execute(f"DELETE FROM turn WHERE id IN {_GIVEN}", (given,))
        added = self._db.execute("INSERT INTO lapse VALUES (NULL, ?, ?, ?)", (now, reason, given))
        self._db.execute("DELETE FROM lapse WHERE id <= ? - ?", (added.lastrowid, _MOST_LAPSES))

    def _cut_from_neighbours(self, turns: list[int]) -> None:
        """A change outside any turn, made over what these turns wrote, would still hold that."""
        rows = self._db.execute(
            f"SELECT time, {_key('before')}, {_key('after')}, {_key('standing')} FROM change"
            f" WHERE turn IN {_GIVEN} ORDER BY id",
            (json.dumps(turns),),
        )
        written: set[str] = set()
        met: set[str] = {""}
        for _, batch in groupby(rows, lambda row: row[0]):
            together = [*batch]
            met |= {before for _, before, _, _ in together} - written
            written |= {key for _, _, *keys in together for key in keys if key}
        neighbours = self._db.execute(
            f"SELECT id, after FROM change WHERE turn IS NULL AND {_key('before')} IN {_GIVEN}",
            (json.dumps([*written - met]),),
        )
        for number, after in neighbours.fetchall():
            if unpack_state(after).has_content:
                self._db.execute("UPDATE change SET before = after WHERE id = ?", (number,))
            else:
                self._db.execute("DELETE FROM change WHERE id = ?", (number,))
