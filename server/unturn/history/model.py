"""The words that every other layer uses. Paths are relative to the workspace, with `/`."""

from collections.abc import Collection, Iterator
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct


class Kind(StrEnum):
    ABSENT = "absent"
    FILE = "file"
    LINK = "link"
    FOLDER = "folder"
    # Something is there, but it is not captured. The value is the reason that users see.
    TOO_LARGE = "too-large"
    UNREADABLE = "unreadable"
    UNSTABLE = "unstable"
    SPECIAL = "special"
    GIT = "git"
    IGNORED = "ignored"
    EXCLUDED = "excluded"
    MOVED_IN = "moved-in"


LEFT_ALONE = (Kind.IGNORED, Kind.EXCLUDED)
WITH_CONTENT = frozenset({Kind.FILE, Kind.LINK})
_CAPTURED = WITH_CONTENT | {Kind.ABSENT, Kind.FOLDER}


class State(Struct, frozen=True, gc=False, array_like=True):
    """What is at a path."""

    kind: Kind
    mode: int = 0
    key: str = ""
    """The blob of a file or link; for something not captured, `inode` or `inode:size:mtime`."""

    @property
    def captured(self) -> bool:
        return self.kind in _CAPTURED

    @property
    def has_content(self) -> bool:
        return self.kind in WITH_CONTENT


ABSENT = State(Kind.ABSENT)


class Author(StrEnum):
    TURN = "turn"
    UNCERTAIN = "uncertain"
    """Possibly the turn's."""
    USER = "user"
    RESTORE = "restore"


class Step(Struct, frozen=True, gc=False, array_like=True):
    """A path going from one state to another."""

    path: str
    before: State
    after: State

    def inverse(self) -> "Step":
        return Step(self.path, self.after, self.before)


class When(NamedTuple):
    """The first and the last write of a step, as far as can be told."""

    first: int
    last: int


class Change(Struct, frozen=True, gc=False):
    """A step that happened, as the journal has it."""

    id: int
    path: str
    before: State
    after: State
    author: Author
    turn: int | None
    restore: int | None
    time: int
    """Nanoseconds; the same for all changes that were recorded together."""
    standing: State | None
    """See `Work.standing`; None until part of it is undone."""


class TurnState(StrEnum):
    OPEN = "open"
    APPLIED = "applied"
    PARTIAL = "partial"
    UNDONE = "undone"


class Head(Struct, frozen=True, array_like=True):
    """Where a repository's HEAD is. A detached one has its commit as its branch."""

    branch: str
    commit: str


Heads = dict[str, Head]
"""By the folder of each repository in the workspace; "" is the root."""


class Turn(Struct):
    id: int
    session: str
    agent: str
    prompt: str
    reply: str
    state: TurnState
    started: int
    ended: int | None
    heads_before: Heads
    heads_after: Heads
    ignored: list[str]
    """Some of the ignored paths that it is known to have changed."""
    prompt_id: str | None = None
    """The agent's id for the prompt, or empty if it gave none. None if it has no hooks."""

    @property
    def hooked(self) -> bool:
        """Whether its tool calls are reported."""
        return self.prompt_id is not None


class Remark(StrEnum):
    """Why undo names a path of a turn but leaves it. Users see all but the first."""

    NOT_ITS_OWN = "not-its-own"
    OUTSIDE = "outside"
    NOT_CAPTURED = "not-captured"
    EXCLUDED = "excluded"
    GIT = "git"
    NOT_EXPORTED = "not-exported"


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def name(path: str) -> str:
    return path.rpartition("/")[2]


def child(folder: str, entry: str) -> str:
    return f"{folder}/{entry}" if folder else entry


def ancestors(path: str) -> Iterator[str]:
    """The folders above `path`, nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def within(path: str, places: Collection[str]) -> bool:
    """Whether `path` is one of `places` or lies below one."""
    return path in places or "" in places or any(above in places for above in ancestors(path))
