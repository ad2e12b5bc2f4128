"""Sessions, and the turns that forks share."""

import itertools
import re
from typing import Any

from msgspec import Struct, field, structs

from unturn.store.database import Database, pack, pack_text, unpack, unpack_text

OUR_ID = re.compile(r"s[0-9]{1,9}")


class Rewind(Struct):
    """How far an agent has rewound its own conversation."""

    prompt_id: str = ""
    """The first hidden prompt."""
    turns: list[int] = field(default_factory=list)
    """The turns that come back with the hidden prompts."""


class Session(Struct, kw_only=True, omit_defaults=True):
    id: str = ""
    alias: str | None = None
    active: int = 0
    created: int
    title: str = ""
    forked_from: str | None = None
    imported: bool = False
    told: int = 0
    """The newest restore that its agent has been told of."""
    rewind: Rewind = field(default_factory=Rewind)


class Sessions:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, session: str) -> Session | None:
        return next(iter(self._select("WHERE id = ?", pack_text(session))), None)

    def by_alias(self, alias: str) -> Session | None:
        return next(iter(self._select("WHERE alias = ?", pack_text(alias))), None)

    def all(self) -> list[Session]:
        """The last active first."""
        return self._select("ORDER BY active DESC")

    def last_active(self) -> Session | None:
        return next(iter(self._select("ORDER BY active DESC LIMIT 1")), None)

    def free_id(self) -> str:
        """Never that of a session which has been removed."""
        numbers = itertools.count((self._db.note("last session", int) or 0) + 1)
        return next(name for number in numbers if not self.get(name := f"s{number}"))

    def add(self, session: Session) -> Session:
        if not session.id:
            session.id = self.free_id()
            self._db.set_note("last session", int(session.id[1:]))
        session.told = self._db.next_id("restore") - 1
        self._db.execute("INSERT INTO session VALUES (?, ?, ?, ?)", _row(session))
        return session

    def save(self, session: Session) -> None:
        """All but its time of activity, which only `touch` changes."""
        name, _, _, details = _row(session)
        self._db.execute("UPDATE session SET details = ? WHERE id = ?", (details, name))

    def touch(self, session: str, time: int) -> None:
        query = "UPDATE session SET active = max(active, ?) WHERE id = ?"
        self._db.execute(query, (time, pack_text(session)))

    def remove(self, session: str, *, ever_used: bool = True) -> None:
        """Each turn that a fork shares passes to the oldest such fork."""
        name = pack_text(session)
        self._db.execute("DELETE FROM shared WHERE session = ?", (name,))
        for heir in sorted(self.all(), key=lambda each: each.created):
            taken = self._db.execute(
                "UPDATE turn SET session = ?1 WHERE session = ?2"
                " AND id IN (SELECT turn FROM shared WHERE session = ?1) RETURNING session, id",
                (pack_text(heir.id), name),
            ).fetchall()
            self._db.executemany("DELETE FROM shared WHERE session = ? AND turn = ?", taken)
        self._db.execute("DELETE FROM session WHERE id = ?", (name,))
        if self.current() == session:
            self.set_current(None)
        if ever_used and OUR_ID.fullmatch(session):
            last = self._db.note("last session", int) or 0
            self._db.set_note("last session", max(last, int(session[1:])))

    def current(self) -> str | None:
        return self._db.note("current", str)

    def set_current(self, session: str | None) -> None:
        self._db.set_note("current", session)

    def share(self, session: str, turns: list[int]) -> None:
        rows = ((pack_text(session), turn) for turn in turns)
        self._db.executemany("INSERT INTO shared VALUES (?, ?)", rows)

    def forks_sharing(self, turn: int) -> list[str]:
        rows = self._db.execute("SELECT session FROM shared WHERE turn = ?", (turn,))
        return [unpack_text(session) for (session,) in rows]

    def _select(self, clause: str, *values: object) -> list[Session]:
        return [*map(read_session, self._db.execute(f"SELECT * FROM session {clause}", values))]


def _row(session: Session) -> tuple[bytes, bytes | None, int, bytes]:
    details = pack(structs.replace(session, id="", alias=None, active=0))
    alias = None if session.alias is None else pack_text(session.alias)
    return pack_text(session.id), alias, session.active, details


def read_session(row: tuple[Any, ...]) -> Session:
    name, alias, active, details = row
    return structs.replace(
        unpack(details, Session),
        id=unpack_text(name),
        alias=None if alias is None else unpack_text(alias),
        active=active,
    )
