"""What every export is made from. As JSON, this is the format that `import` reads."""

import base64
import json
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from unturn.history.contents import Contents
from unturn.history.model import ABSENT, Kind, State, Step

FORMAT = "unturn-session"
VERSION = 1
LARGEST = 1 << 30
"""Bytes of JSON."""


class _Part(Struct, rename="camel"):
    pass


class Side(_Part, omit_defaults=True):
    kind: Literal["file", "link", "folder"]
    mode: Annotated[int, Meta(ge=0, le=0o7777)] = 0
    blob: str = ""


class Change(_Part, omit_defaults=True):
    """None stands for absence. A path comes twice if somebody else changed it in between."""

    path: str
    before: Side | None
    after: Side | None
    uncertain: bool = False

    @classmethod
    def of(cls, step: Step, uncertain: bool) -> "Change":
        return cls(step.path, _side(step.before), _side(step.after), uncertain)

    @property
    def step(self) -> Step:
        return Step(self.path, _state(self.before), _state(self.after))


def _side(state: State) -> Side | None:
    if state == ABSENT:
        return None
    return msgspec.convert({"kind": state.kind.value, "mode": state.mode, "blob": state.key}, Side)


def _state(side: Side | None) -> State:
    return State(Kind(side.kind), side.mode, side.blob) if side else ABSENT


class Tool(_Part):
    name: str
    paths: list[str]


class Omission(Struct, frozen=True, order=True):
    path: str
    reason: str


class Turn(_Part):
    id: int
    agent: str
    prompt: str
    reply: str
    state: Literal["open", "applied", "partial", "undone"]
    started: Annotated[datetime, Meta(tz=True)]
    tools: list[Tool]
    changes: list[Change]
    left_out: list[Omission]


class Session(_Part):
    id: str
    title: str
    project: str


class LeftOut(_Part):
    files: list[Omission] = field(default_factory=list)
    undone_turns: list[int] = field(default_factory=list)
    masked_values: int = 0
    always: str = "the inputs and outputs of tools, and the arguments of commands"


class Transcript(_Part):
    session: Session
    left_out: LeftOut
    turns: list[Turn]

    def blobs(self) -> list[str]:
        sides = (side for t in self.turns for c in t.changes for side in (c.before, c.after))
        return [*dict.fromkeys(side.blob for side in sides if side and side.blob)]


class Content(_Part, omit_defaults=True):
    text: str | None = None
    base64: bytes | None = None


def as_json(transcript: Transcript, contents: Contents) -> Iterator[str]:
    """In ASCII, and piece by piece: only one blob is in memory at a time."""
    head = {"format": FORMAT, "version": VERSION, **msgspec.to_builtins(transcript)}
    yield json.dumps(head, indent=1).removesuffix("\n}") + ',\n "blobs": {'
    for number, key in enumerate(transcript.blobs()):
        data = contents.read(key)
        try:
            content = {"text": data.decode()}
        except UnicodeDecodeError:
            content = {"base64": base64.b64encode(data).decode()}
        yield f'{"," * bool(number)}\n  "{key}": {json.dumps(content)}'
    yield "\n }\n}\n"
