"""Three-way merge of lines. As in git, edits that overlap or touch are a conflict."""

from collections.abc import Iterator
from typing import NamedTuple

from unturn.text.lines import Edit, compare, split

LineRange = tuple[int, int]
"""First and last line, counted from 1."""


class Merged(NamedTuple):
    data: bytes
    conflicts: list[LineRange]
    """Where the sides overlap, as lines of `current`."""


def merge(base: bytes, current: bytes, target: bytes, label: str | None = None) -> Merged:
    """Make in `current` the edits that lead from `base` to `target`.

    Where both changed the same lines `target` wins or, given a `label` for its side, both stand
    between conflict markers.
    """
    ours, theirs = split(current), split(target)
    merged: list[bytes] = []
    conflicts: list[LineRange] = []
    position = 0
    for here, there, both in _regions(compare(base, current), compare(base, target)):
        merged += ours[position : here.start]
        position = here.stop
        if both and ours[here] != theirs[there]:
            first = max(min(here.start + 1, len(ours)), 1)
            conflicts.append((first, max(here.stop, first)))
            if label is not None:
                merged += _marked(ours[here], theirs[there], label, _ending(ours or theirs))
                continue
        merged += theirs[there]
    return Merged(b"".join(merged + ours[position:]), conflicts)


def _regions(ours: list[Edit], theirs: list[Edit]) -> Iterator[tuple[slice, slice, bool]]:
    """Each stretch that they changed: our lines, their lines, and whether we changed it too."""
    edits = sorted([(edit, 0) for edit in ours] + [(edit, 1) for edit in theirs])
    shifts = [0, 0]
    index = 0
    while index < len(edits):
        start = end = edits[index][0].start
        starts = [start + shift for shift in shifts]
        sides = set()
        while index < len(edits) and edits[index][0].start <= end:
            edit, side = edits[index]
            end = max(end, edit.end)
            shifts[side] = edit.new_end - edit.end
            sides.add(side)
            index += 1
        if 1 in sides:
            yield slice(starts[0], end + shifts[0]), slice(starts[1], end + shifts[1]), 0 in sides


def _ending(lines: list[bytes]) -> bytes:
    first = lines[0]
    return first[len(first.rstrip(b"\r\n")) :][-2:] or b"\n"


def _marked(ours: list[bytes], theirs: list[bytes], label: str, ending: bytes) -> list[bytes]:
    lines = [b"<<<<<<< current", *ours, b"=======", *theirs, b">>>>>>> " + label.encode()]
    return [line if line.endswith(ending[-1:]) else line + ending for line in lines]
