"""The sessions that belong to agents."""

from msgspec import Struct, field

from unturn.store.database import Database, pack, pack_text, unpack, unpack_text


class Rewind(Struct):
    """How far an agent has rewound its own conversation."""

    prompt_id: str = ""
    """The first hidden prompt."""
    turns: list[int] = field(default_factory=list)
    """The turns that come back with the hidden prompts."""


class Session(Struct):
    id: str
    alias: str
    told: int = 0
    rewind: Rewind = field(default_factory=Rewind)


class Sessions:
    def __init__(self, db: Database) -> None:
        self._db = db

    def by_alias(self, alias: str) -> Session | None:
        query = "SELECT id, told, rewind FROM session WHERE alias = ?"
        row = self._db.execute(query, (pack_text(alias),)).fetchone()
        return row and Session(unpack_text(row[0]), alias, row[1], unpack(row[2], Rewind))

    def has(self, session: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM session WHERE id = ?", pack_text(session)))

    def __len__(self) -> int:
        return int(self._db.value("SELECT count(*) FROM session"))

    def save(self, session: Session) -> None:
        self._db.execute(
            "REPLACE INTO session VALUES (?, ?, ?, ?)",
            (pack_text(session.id), pack_text(session.alias), session.told, pack(session.rewind)),
        )
