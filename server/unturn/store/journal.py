"""Turns and changes."""

import functools
import heapq
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from unturn.history.model import Author, Change, Heads, Remark, Step, Turn, TurnState
from unturn.history.work import Work, net_work
from unturn.store.database import (
    Database,
    pack,
    pack_state,
    pack_text,
    unpack,
    unpack_state,
    unpack_text,
)

_AT_OR_BELOW = "(path = ? OR path > ? AND path < ?)"
_NO_FOLDER = "NOT instr(CAST(before AS TEXT) || CAST(after AS TEXT), 'folder')"


class Tally(NamedTuple):
    turns: int
    undone: int
    files: int


def _at_or_below(path: str) -> tuple[bytes, bytes, bytes]:
    raw = pack_text(path)
    return (raw, raw + b"/", raw + b"0") if path else (b"", b"", b"\xff")


class Journal:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.stirred = False
        """A turn has been added or changed since this was last reset."""

    def add_turn(self, session: str, agent: str, prompt: str, started: int, heads: Heads) -> Turn:
        self.stirred = True
        number, texts = self._db.next_id("turn"), map(pack_text, (session, agent, prompt))
        self._db.execute(
            "INSERT INTO turn VALUES (?, ?, ?, ?, x'', 'open', ?, NULL, ?, x'', ?, NULL)",
            (number, *texts, started, pack(heads), pack([])),
        )
        return self._turns("id = ?", number)[0]

    def save_turn(self, turn: Turn) -> None:
        self.stirred = True
        self._db.execute(
            "UPDATE turn SET prompt = ?, reply = ?, state = ?, ended = ?, heads_before = ?,"
            " heads_after = ?, ignored = ?, prompt_id = ? WHERE id = ?",
            (
                *map(pack_text, (turn.prompt, turn.reply)),
                turn.state,
                turn.ended,
                pack(turn.heads_before),
                b"" if turn.heads_after == turn.heads_before else pack(turn.heads_after),
                pack(turn.ignored),
                None if turn.prompt_id is None else pack_text(turn.prompt_id),
                turn.id,
            ),
        )

    def discard_turn(self, turn: int) -> None:
        """Forget a turn that never got to run. What changed meanwhile was the user's."""
        self._db.execute("UPDATE change SET author = 'user', turn = NULL WHERE turn = ?", (turn,))
        self._db.execute("DELETE FROM remark WHERE turn = ?", (turn,))
        self._db.execute("DELETE FROM turn WHERE id = ?", (turn,))

    def turn(self, number: int) -> Turn | None:
        return next(iter(self._turns("id = ?", number)), None)

    def newest_turn(self, session: str | None = None) -> Turn | None:
        if session is None:
            return self.turn(self._db.value("SELECT max(id) FROM turn"))
        return self.turn(self.newest_number(session))

    def oldest_turn(self, session: str) -> Turn | None:
        query = (
            "SELECT min(n) FROM (SELECT min(id) AS n FROM turn WHERE session = ?1"
            " UNION ALL SELECT min(turn) FROM shared WHERE session = ?1)"
        )
        return self.turn(self._db.value(query, pack_text(session)))

    def newest_number(self, session: str) -> int:
        """0 for a session with no turn."""
        query = (
            "SELECT max(ifnull((SELECT max(id) FROM turn WHERE session = ?1), 0),"
            " ifnull((SELECT max(turn) FROM shared WHERE session = ?1), 0))"
        )
        return int(self._db.value(query, pack_text(session)))

    def turn_of_prompt(self, session: str, prompt_id: str) -> Turn | None:
        condition = "session = ? AND prompt_id = ? ORDER BY id DESC LIMIT 1"
        return next(iter(self._turns(condition, *map(pack_text, (session, prompt_id)))), None)

    def open_turns(self) -> list[Turn]:
        return self._turns("state = 'open' ORDER BY id")

    def standing_turns(self, session: str, *, after: int = 0, most: int = -1) -> list[Turn]:
        """The turns that are not wholly undone, newest first."""
        turns = self._of_session(session, "state != 'undone' AND {id} > ?", [after])
        return [*(turns if most < 0 else islice(turns, most))]

    def search(self, session: str | None, paths: Collection[str] = ()) -> Iterator[Turn]:
        """Newest first: the turns of one session or of all, with a change at one of `paths`."""
        places = " OR ".join([_AT_OR_BELOW] * len(paths))
        condition = f"id IN (SELECT turn FROM change WHERE {places})" if paths else "1"
        values = [bound for path in paths for bound in _at_or_below(path)]
        if session is not None:
            return self._of_session(session, condition, values)
        query = f"SELECT * FROM turn WHERE {condition} ORDER BY id DESC"
        return map(read_turn, self._db.execute(query, values))

    def mentioning(self, text: str) -> set[int]:
        """The turns whose prompt or reply holds `text`, whatever its case."""
        text, rows = text.casefold(), self._db.execute("SELECT id, prompt, reply FROM turn")
        return {n for n, *said in rows if any(text in unpack_text(s).casefold() for s in said)}

    def tally(self, session: str) -> Tally:
        numbers = (
            "SELECT id FROM turn WHERE session = ?1"
            " UNION SELECT turn FROM shared WHERE session = ?1"
        )
        query = (
            "SELECT count(*), ifnull(sum(state = 'undone'), 0),"
            f" (SELECT count(DISTINCT path) FROM change WHERE turn IN ({numbers}) AND {_NO_FOLDER})"
            f" FROM turn WHERE id IN ({numbers})"
        )
        return Tally(*self._db.execute(query, [pack_text(session)]).fetchone())

    def append(
        self,
        steps: Iterable[Step],
        author: Author,
        time: int,
        *,
        turn: int | None = None,
        restore: int | None = None,
    ) -> None:
        origin = author, turn, restore, time
        self._db.executemany(
            "INSERT INTO change VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL)",
            (
                (pack_text(s.path), pack_state(s.before), pack_state(s.after), *origin)
                for s in steps
            ),
        )

    def reassign(self, change: Change, author: Author | None) -> None:
        """With no author, the change is dropped: another row stands for the same step."""
        if author:
            turn = None if author is Author.USER else change.turn
            query = "UPDATE change SET author = ?, turn = ? WHERE id = ?"
            self._db.execute(query, (author, turn, change.id))
        else:
            self._db.execute("DELETE FROM change WHERE id = ?", (change.id,))

    def remark(self, turn: int, reason: Remark, paths: Iterable[str]) -> None:
        rows = ((turn, reason, pack_text(path)) for path in paths)
        self._db.executemany("REPLACE INTO remark VALUES (?, ?, ?)", rows)

    def remarks(self, turn: int) -> list[tuple[str, Remark]]:
        rows = self._db.execute("SELECT path, reason FROM remark WHERE turn = ?", (turn,))
        return [(unpack_text(path), Remark(reason)) for path, reason in rows]

    def mark_private(self, paths: Iterable[str]) -> None:
        self._db.executemany("REPLACE INTO private VALUES (?)", ((pack_text(p),) for p in paths))

    def private_paths(self) -> set[str]:
        return {unpack_text(path) for (path,) in self._db.execute("SELECT * FROM private")}

    def changed_paths(self) -> list[str]:
        rows = self._db.execute("SELECT DISTINCT path FROM change")
        return [unpack_text(path) for (path,) in rows]

    def last_change(self, turn: int) -> int | None:
        """When the newest change of a turn was recorded."""
        query = "SELECT time FROM change WHERE turn = ? ORDER BY id DESC LIMIT 1"
        time: int | None = self._db.value(query, turn)
        return time

    def work(self, turn: int) -> list[Work]:
        return net_work(self._changes("turn = ? ORDER BY id", turn))

    def save_standing(self, work: Iterable[Work]) -> None:
        self._db.executemany(
            "UPDATE change SET standing = ? WHERE id = ?",
            ((pack_state(run.standing), run.id) for run in work),
        )

    def changes_of(self, path: str, most: int = -1, since: int = 0) -> list[Change]:
        """Oldest first: the newest `most`, less those recorded before `since`."""
        condition = "path = ? ORDER BY id DESC LIMIT ?"
        changes = self._changes(condition, pack_text(path), most)
        return [change for change in reversed(changes) if change.time >= since]

    def changes_at(self, time: int) -> list[Change]:
        return self._changes("time = ? ORDER BY id", time)

    def knows(self, path: str) -> bool:
        return bool(
            self._db.value(f"SELECT 1 FROM change WHERE {_AT_OR_BELOW}", *_at_or_below(path))
        )

    def latest_changes(self, place: str) -> list[Change]:
        """The last change of each path at or below `place`, newest first."""
        return self._changes(
            f"id IN (SELECT max(id) FROM change WHERE {_AT_OR_BELOW} GROUP BY path)"
            " ORDER BY time DESC, path",
            *_at_or_below(place),
        )

    def turns_of_restore(self, restore: int) -> list[int]:
        return unpack(self._db.value("SELECT turns FROM restore WHERE id = ?", restore), list[int])

    def _of_session(self, session: str, condition: str, values: Sequence[object]) -> Iterator[Turn]:
        """Its own turns and the shared ones, each read from an index only as far as needed."""
        queries = (
            f"SELECT * FROM turn WHERE session = ? AND {condition.format(id='id')}"
            " ORDER BY id DESC",
            "SELECT turn.* FROM shared CROSS JOIN turn ON id = turn WHERE shared.session = ?"
            f" AND {condition.format(id='turn')} ORDER BY turn DESC",
        )
        rows = (self._db.execute(query, (pack_text(session), *values)) for query in queries)
        return map(read_turn, heapq.merge(*rows, key=lambda row: -row[0]))

    def _turns(self, condition: str, *values: object) -> list[Turn]:
        return [*map(read_turn, self._db.execute(f"SELECT * FROM turn WHERE {condition}", values))]

    def _changes(self, condition: str, *values: object) -> list[Change]:
        return [
            *map(read_change, self._db.execute(f"SELECT * FROM change WHERE {condition}", values))
        ]


@functools.lru_cache(64)
def _heads(data: bytes) -> Heads:
    """Most turns have the same as the one before."""
    return unpack(data, Heads)


def read_turn(row: tuple[Any, ...]) -> Turn:
    number, *texts, state, started, ended, heads_before, heads_after, ignored, prompt_id = row
    session, agent, prompt, reply = map(unpack_text, texts)
    return Turn(
        number,
        session,
        agent,
        prompt,
        reply,
        TurnState(state),
        started,
        ended,
        {**_heads(heads_before)},
        {**_heads(heads_after or heads_before)},
        [] if ignored == b"[]" else unpack(ignored, list[str]),
        None if prompt_id is None else unpack_text(prompt_id),
    )


def read_change(row: tuple[Any, ...]) -> Change:
    number, path, before, after, author, turn, restore, time, standing = row
    return Change(
        number,
        unpack_text(path),
        unpack_state(before),
        unpack_state(after),
        Author(author),
        turn,
        restore,
        time,
        standing and unpack_state(standing),
    )
