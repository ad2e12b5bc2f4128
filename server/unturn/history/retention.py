"""How much history must go for the rest to fit."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple


class Holder(NamedTuple):
    """A turn, or changes outside any turn that were recorded together."""

    time: int
    turn: int | None
    blobs: set[str]
    journal_bytes: int


def cutoff(
    holders: Sequence[Holder], sizes: Mapping[str, int], spared: Collection[int], limit: int
) -> int | None:
    """The time before which all must expire, if any must."""
    counted: set[str] = set()
    total = 0
    for holder in sorted(holders, key=lambda each: (each.turn not in spared, -each.time)):
        total += holder.journal_bytes + sum(sizes.get(key, 0) for key in holder.blobs - counted)
        counted |= holder.blobs
        if total > limit and holder.turn not in spared:
            return holder.time + 1
    return None
