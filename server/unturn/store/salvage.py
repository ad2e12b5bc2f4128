"""Tell whether a journal is damaged, and build a sound one from what is left of it.

SQLite keeps no checksums: a changed byte that leaves a row well-formed and its indexes in
agreement goes unnoticed.
"""

import contextlib
import json
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from unturn import durable
from unturn.history.calls import Call
from unturn.history.model import Author, Heads, Kind, Remark, parent
from unturn.store.database import Database, unpack, unpack_state, unpack_text
from unturn.store.journal import Journal, read_change, read_turn
from unturn.store.restores import read_piece
from unturn.store.sessions import read_session

Row = tuple[Any, ...]

_HISTORY: dict[str, Callable[[Row], object]] = {
    "turn": read_turn,
    "change": read_change,
    "piece": read_piece,
    "session": read_session,
    "restore": lambda row: (unpack(row[4], list[int]), unpack(row[5], Heads)),
    "call": lambda row: unpack(row[4], Call),
    "remark": lambda row: (Remark(row[1]), unpack_text(row[2])),
    "private": lambda row: unpack_text(row[0]),
    "doubt": lambda row: unpack_text(row[1]),
    "shared": lambda row: unpack_text(row[0]),
}
"""These stand or fall together: a turn with a row missing would be undone in part, unnoticed."""
_READERS: dict[str, Callable[[Row], object]] = _HISTORY | {
    "note": lambda row: json.loads(row[1]),
    "lapse": lambda row: json.loads(row[3]),
    "difference": lambda row: json.loads(row[2]),
    "manifest": lambda row: (unpack_text(row[0]), unpack_state(row[1]), bytes(row[2])),
}
_NOT_A_ROW = (ValueError, TypeError, LookupError, AttributeError)
_SURROUNDINGS = {
    getattr(sqlite3, f"SQLITE_{name}")
    for name in ("FULL", "IOERR", "CANTOPEN", "READONLY", "PERM", "BUSY", "NOMEM", "PROTOCOL")
}


class Salvaged(NamedTuple):
    whole: bool
    """All turns have been kept."""
    lost_turns: list[int]
    """As far as their numbers are known."""


def is_about_surroundings(error: BaseException) -> bool:
    """Whether SQLite complains of the disk, and not of what it found there."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _SURROUNDINGS


def fault_of(path: Path) -> str | None:
    """Reads all of the journal."""
    with (
        _Attempt() as attempt,
        contextlib.closing(Database(path, read_only=True, founded=True)) as db,
    ):
        _check(db, "")
        for table in _READERS:
            for _ in _rows(db, table):
                pass
    return attempt.fault


def rebuild(damaged: Path, path: Path, now: int) -> Salvaged:
    """Make a new journal at `path`. Nothing may have `damaged` open."""
    for file in path.parent.glob(f"{path.name}*"):
        file.unlink()
    with (
        contextlib.closing(sqlite3.connect(damaged)) as source,
        contextlib.closing(Database(path)) as db,
    ):
        with _Attempt():
            source.execute("PRAGMA writable_schema = ON")  # lets a file that is cut short be read
        whole, has_manifest = _copy(source, db, *_HISTORY), _copy(source, db, "manifest")
        _copy(source, db, "lapse")
        with db.transaction(durable=True):
            db.executemany("REPLACE INTO note VALUES (?, ?)", _both_ends(source, "note", "name"))
            lost = [] if whole else _keep_versions(source, db, now)
            if not has_manifest:
                db.set_note("captured", None)
                for turn in (journal := Journal(db)).open_turns():
                    journal.remark(turn.id, Remark.NOT_CAPTURED, ["."])
            if not (whole and has_manifest):
                db.set_note("audit", None)
        # Closing would not tell if it failed to move its log into the file.
        db.execute("PRAGMA journal_mode = DELETE").fetchall()
    durable.sync([str(path)])
    return Salvaged(whole, lost)


class _Attempt:
    """Ends its block at the first sign of damage."""

    fault: str | None = None

    def __enter__(self) -> "_Attempt":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if isinstance(error, (sqlite3.Error, *_NOT_A_ROW)) and not is_about_surroundings(error):
            self.fault = str(error).strip().rpartition("\n")[2][:200] or "a row is garbled"
        return bool(self.fault)


def _check(db: Database | sqlite3.Connection, table: str) -> None:
    if (verdict := db.execute(f"PRAGMA integrity_check({table or 1})").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(verdict)


def _rows(db: Database | sqlite3.Connection, table: str) -> Iterator[Row]:
    folders = {""}
    for row in db.execute(f"SELECT * FROM {table} NOT INDEXED"):
        read: Any = _READERS[table](row)
        if table == "manifest":
            if parent(read[0]) not in folders:
                raise sqlite3.DatabaseError("an entry has no folder")
            if read[1].kind is Kind.FOLDER:
                folders.add(read[0])
        yield row


def _copy(source: sqlite3.Connection, db: Database, *tables: str) -> bool:
    """All of these tables, or none."""
    with _Attempt() as attempt, db.transaction():
        for table in tables:
            if not _has_unreadable_index(source, table):
                _check(source, table)
            places = ", ".join("?" * len(db.execute(f"SELECT * FROM {table}").description))
            db.executemany(f"INSERT INTO {table} VALUES ({places})", _rows(source, table))
    return not attempt.fault


def _has_unreadable_index(source: sqlite3.Connection, table: str) -> bool:
    """That costs nothing. An index that only disagrees with its table may be in the right."""
    query = "SELECT name, ifnull(sql, '') FROM sqlite_schema WHERE type = 'index' AND tbl_name = ?"
    for index, definition in source.execute(query, (table,)).fetchall():
        covered = definition.partition(" WHERE ")[2] or "1"
        with _Attempt() as attempt:
            source.execute(f"SELECT count(1) FROM {table} INDEXED BY {index} WHERE {covered}")
        if attempt.fault:
            return True
    return False


def _both_ends(source: sqlite3.Connection, table: str, key: str) -> list[Row]:
    """The sound rows before the first bad page, and after the last."""
    rows = {}
    for order in ("ASC", "DESC"):
        with _Attempt():
            for row in source.execute(f"SELECT * FROM {table} ORDER BY {key} {order}"):
                with _Attempt():
                    _READERS[table](row)
                    rows[row[0]] = row
    return [*rows.values()]


def _keep_versions(source: sqlite3.Connection, db: Database, now: int) -> list[int]:
    """Changes with no author still serve `versions`, `trash` and `restore`."""
    changes = _both_ends(source, "change", "id")
    for row in changes:
        with _Attempt():
            query = "INSERT INTO change VALUES (?, ?, ?, ?, ?, NULL, NULL, ?, NULL)"
            db.execute(query, (*row[:4], Author.USER, row[7]))
    db.executemany("REPLACE INTO private VALUES (?)", _both_ends(source, "private", "path"))
    numbers = {row[0] for row in _both_ends(source, "turn", "id")} | {row[5] for row in changes}
    turns = sorted(number for number in numbers if type(number) is int and 0 < number < 2**31)
    db.set_note("last turn", max([db.next_id("turn") - 1, *turns]))
    db.set_note("current", None)
    if turns:
        db.execute("INSERT INTO lapse VALUES (NULL, ?, 'damage', ?)", (now, json.dumps(turns)))
    return turns
