"""Line differences between two byte strings, in any byte-based encoding."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import pygit2
from pygit2.enums import DiffOption

T = TypeVar("T")

_BLOCK = 1 << 16
"""Equal ends are found in such steps. One is kept, for a hunk to slide in as it does in git."""


class Edit(NamedTuple):
    """Lines `start:end` of the old text became `new_start:new_end` of the new, counted from 0."""

    start: int
    end: int
    new_start: int
    new_end: int

    def inverse(self) -> "Edit":
        return Edit(self.new_start, self.new_end, self.start, self.end)


def is_binary(data: bytes) -> bool:
    """Whether lines mean nothing in `data`. UTF-16 counts as binary."""
    return b"\0" in data or data.startswith((b"\xff\xfe", b"\xfe\xff"))


def split(data: bytes) -> list[bytes]:
    """Lines with their endings. A lone CR ends a line only in a text that has no LF."""
    ending = b"\n" if b"\n" in data else b"\r"
    *whole, last = data.split(ending)
    return [line + ending for line in whole] + ([last] if last else [])


def compare(old: bytes, new: bytes) -> list[Edit]:
    old, new, skipped = _without_equal_ends(_with_line_feeds(old), _with_line_feeds(new))
    patch = pygit2.Patch.create_from(old, new, flag=DiffOption.FORCE_TEXT, context_lines=0)
    return [
        Edit(
            *_span(skipped + hunk.old_start, hunk.old_lines),
            *_span(skipped + hunk.new_start, hunk.new_lines),
        )
        for hunk in patch.hunks
    ]


def _without_equal_ends(old: bytes, new: bytes) -> tuple[bytes, bytes, int]:
    """libgit2 would hash every line of a large text. Also says how many lines were skipped."""
    shorter, start, end = min(len(old), len(new)), 0, 0
    while start + _BLOCK < shorter and new.startswith(old[start : start + _BLOCK], start):
        start += _BLOCK
    start = old.rfind(b"\n", 0, max(start - _BLOCK, 0)) + 1
    while start + end + _BLOCK < shorter and new.endswith(
        old[len(old) - end - _BLOCK : len(old) - end], 0, len(new) - end
    ):
        end += _BLOCK
    cut = old.find(b"\n", len(old) - max(end - _BLOCK, 0)) + 1 or len(old)
    return old[start:cut], new[start : cut + len(new) - len(old)], old.count(b"\n", 0, start)


def _with_line_feeds(data: bytes) -> bytes:
    # The marker keeps a change from CR to LF endings visible as a change.
    return data if b"\n" in data else data.replace(b"\r", b"\0\n")


def _span(first: int, count: int) -> tuple[int, int]:
    start = first - 1 if count else first
    return start, start + count


def carry(values: list[T], edits: Sequence[Edit], fill: T) -> list[T]:
    """One value per line of the old text, moved to the lines of the new; new lines get `fill`."""
    carried: list[T] = []
    position = 0
    for edit in edits:
        carried += values[position : edit.start]
        carried += [fill] * (edit.new_end - edit.new_start)
        position = edit.end
    return carried + values[position:]


def take_hunk(base: bytes, target: bytes, current: bytes, line: int) -> bytes | None:
    """`base` with just one hunk of the way to `target`: the one at `line` (from 1) of `current`."""
    if not 1 <= line <= max(len(split(current)), 1):
        return None
    start, end = _origin(compare(base, current), line - 1)
    hunks = compare(base, target)
    inside = [hunk for hunk in hunks if hunk.start < end and start < hunk.end]
    # A hunk that only adds lines has none of its own yet: its neighbours stand for it.
    beside = [hunk for hunk in hunks if hunk.start == hunk.end and start <= hunk.start <= end]
    if not inside and not beside:
        return None
    hunk = (inside or beside)[0]
    lines = split(base)
    lines[hunk.start : hunk.end] = split(target)[hunk.new_start : hunk.new_end]
    return b"".join(lines)


def _origin(edits: Sequence[Edit], line: int) -> tuple[int, int]:
    """The old lines that stand where `line` of the new text is."""
    shift = 0
    for edit in edits:
        if line < edit.new_start:
            break
        if line < edit.new_end:
            return edit.start, edit.end
        shift = edit.end - edit.new_end
    return line + shift, line + shift + 1
