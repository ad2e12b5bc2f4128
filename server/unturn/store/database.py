"""The SQLite file: its format version, its transactions, and how values are kept in it."""

import contextlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from unturn.errors import Failure
from unturn.history.model import State

FORMAT = 2
"""Each format is the one before it, plus its `format-N.sql`."""
JOURNAL = "journal.sqlite"

T = TypeVar("T")

pack_state = msgspec.json.Encoder().encode
unpack_state = msgspec.json.Decoder(State).decode


def pack_text(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def unpack_text(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


def pack(value: object) -> bytes:
    # Through `json`, which unlike msgspec takes names that are not UTF-8.
    return json.dumps(msgspec.to_builtins(value)).encode()


def unpack(data: bytes, shape: type[T]) -> T:
    return msgspec.convert(json.loads(data), shape)


class Database:
    def __init__(self, path: Path, *, read_only: bool = False, founded: bool = False) -> None:
        """A `read_only` one works beside the workspace's writer. A `founded` one must be there."""
        self.read_only = read_only
        self._synced = -1
        self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self.execute = self._db.execute
        self.executemany = self._db.executemany
        try:
            self._prepare(path, founded)
        except Exception:
            self.close()
            raise

    def _prepare(self, path: Path, founded: bool) -> None:
        version = self.value("PRAGMA user_version")
        if version > FORMAT:
            raise Failure(
                "newer-store",
                f"The store {path.parent} has format {version}; this unturn reads {FORMAT}.",
                "Upgrade unturn.",
            )
        if version < 0 or (founded and not version):
            raise sqlite3.DatabaseError("it is missing or empty")
        if self.read_only:
            self.execute("PRAGMA query_only = ON")
            return
        self.execute("PRAGMA journal_mode = WAL")
        self.execute("PRAGMA synchronous = NORMAL")
        self.execute("PRAGMA fullfsync = ON")  # on macOS, fsync stops at the drive's cache
        for step in range(version + 1, FORMAT + 1):
            schema = resources.files("unturn.store").joinpath(f"format-{step}.sql").read_text()
            self._db.executescript(f"BEGIN; {schema} PRAGMA user_version = {step}; COMMIT;")

    def close(self) -> None:
        self._db.close()

    def value(self, query: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(query, values).fetchone()
        return row and row[0]

    @contextlib.contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
        """Every commit survives a crash; a `durable` one also survives a power cut right after."""
        if durable:
            self.execute("PRAGMA synchronous = FULL")
        try:
            with self._db:
                self.execute("BEGIN")
                yield
        finally:
            if durable:
                self.execute("PRAGMA synchronous = NORMAL")

    def sync(self) -> None:
        if self._synced == self.revision():
            return
        [(_, logged, copied)] = self.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        if logged == copied:  # or else a reader was in the way
            # The next write flushes a new head of the log, for which no command should wait.
            self.set_note("synced", time.time_ns())
            self._synced = self.revision()

    def check(self) -> None:
        """Raise if its pages do not hold together."""
        if (verdict := self.value("PRAGMA quick_check(1)")) != "ok":
            raise sqlite3.DatabaseError(verdict)

    def revision(self) -> int:
        """Grows with every row that is written."""
        return self._db.total_changes

    def next_id(self, table: str) -> int:
        """One that no row has ever had."""
        last = self.value(f"SELECT max(id) FROM {table}") or 0
        return max(last, self.note(f"last {table}", int) or 0) + 1

    def retire_ids(self, table: str) -> None:
        """Call this before deleting rows."""
        self.set_note(f"last {table}", self.next_id(table) - 1)

    def shrink(self) -> None:
        """Give back free space, and leave no trace of deleted rows in any file."""
        self.execute("VACUUM")
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def note(self, name: str, shape: type[T]) -> T | None:
        data = self.value("SELECT value FROM note WHERE name = ?", name)
        return None if data is None else unpack(data, shape)

    def set_note(self, name: str, value: object) -> None:
        if value is None:
            self.execute("DELETE FROM note WHERE name = ?", (name,))
        else:
            self.execute("REPLACE INTO note VALUES (?, ?)", (name, pack(value)))

    def manifest(self) -> Iterator[tuple[str, State, bytes]]:
        """Each folder comes before what it holds."""
        for path, state, stamp in self.execute("SELECT * FROM manifest ORDER BY path"):
            yield unpack_text(path), unpack_state(state), stamp

    def update_manifest(
        self, entries: Iterable[tuple[str, State, bytes]], removed: Iterable[str]
    ) -> None:
        self.executemany("DELETE FROM manifest WHERE path = ?", ((pack_text(p),) for p in removed))
        self.executemany(
            "REPLACE INTO manifest VALUES (?, ?, ?)",
            ((pack_text(path), pack_state(state), stamp) for path, state, stamp in entries),
        )
