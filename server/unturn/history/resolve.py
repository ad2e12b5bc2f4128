"""Three-way merge of one path: its kind, its mode and its content."""

from enum import Enum, auto
from typing import NamedTuple

from unturn.history.contents import Contents
from unturn.history.model import Kind, State
from unturn.text.lines import is_binary
from unturn.text.merge import LineRange, merge


class OnConflict(Enum):
    REFUSE = auto()
    FORCE = auto()
    MARK = auto()


class Clash(NamedTuple):
    """Why a change does not fit onto what is there."""

    reason: str
    """`edited`, `blocked`, `unsaved` or `uncertain`."""
    detail: str
    """The rest of a sentence that starts with the path."""
    lines: tuple[LineRange, ...] = ()


class Resolution(NamedTuple):
    state: State
    """The result; after a clash, the one in which the target wins or markers stand."""
    clash: Clash | None = None
    marked: bool = False


def resolve(
    base: State, target: State, now: State, contents: Contents, label: str | None = None
) -> Resolution:
    """Make in `now` the change from `base` to `target`. With a `label`, overlaps get markers."""
    if now in (base, target):
        return Resolution(target)
    if base == target:
        return Resolution(now)
    if Kind.FOLDER in (base.kind, target.kind) and (settled := _folder(base, target, now)):
        return settled
    if now.kind is Kind.FILE and target.kind is Kind.FILE and base.kind is Kind.FILE:
        return _file(base, target, now, contents, label)
    if now.kind is Kind.ABSENT:
        clash = Clash("edited", "was deleted or moved afterwards")
    elif now.kind not in (base.kind, target.kind):
        clash = Clash("blocked", f"is now a {now.kind}")
    elif base.kind is Kind.ABSENT:
        clash = Clash("edited", "was created again afterwards")
    elif now.key == base.key:
        clash = Clash("edited", "had its mode changed afterwards")
    else:
        clash = Clash("edited", "was edited afterwards")
    return Resolution(target, clash)


def _folder(base: State, target: State, now: State) -> Resolution | None:
    if now.kind is Kind.FOLDER and base.kind is not target.kind:
        # Whether it can go depends on what it holds, which the planner checks.
        return Resolution(now if target.kind is Kind.FOLDER else target)
    if now.kind is Kind.ABSENT and base.kind is Kind.FOLDER:
        return Resolution(now if target.kind is Kind.FOLDER else target)
    return None


def _file(
    base: State, target: State, now: State, contents: Contents, label: str | None
) -> Resolution:
    mode = now.mode if target.mode == base.mode else target.mode
    key, clash, marked = now.key, None, False
    if now.key in (base.key, target.key):
        key = target.key
    elif target.key != base.key:
        texts = [contents.read(state.key) for state in (base, now, target)]
        if any(map(is_binary, texts)):
            key, clash = target.key, Clash("edited", "was edited afterwards, and is not text")
        else:
            data, overlaps = merge(texts[0], texts[1], texts[2], label)
            key = contents.write(data)
            if overlaps:
                clash = Clash("edited", "was edited afterwards, on the same lines", (*overlaps,))
                marked = label is not None
    if len({base.mode, now.mode, target.mode}) == 3:
        clash, marked = Clash("edited", "had its mode changed afterwards"), False
    return Resolution(State(Kind.FILE, mode, key), clash, marked)
