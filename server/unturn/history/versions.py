"""The states that one path has been in."""

from collections.abc import Iterable
from typing import NamedTuple

from unturn.history.model import ABSENT, Change, State


class Version(NamedTuple):
    state: State
    """Content, or absence."""
    change: Change | None
    """What made it; None if it was simply found."""


def versions(changes: Iterable[Change], now: State) -> list[Version]:
    """Oldest first. A version's place in this list, counted from 1, is its number."""
    found: list[Version] = []

    def note(state: State, change: Change | None) -> None:
        if (state.has_content or state == ABSENT) and not (found and found[-1].state == state):
            found.append(Version(state, change))

    for change in changes:
        note(change.before, None)
        note(change.after, change)
    note(now, None)
    return found if any(version.state.has_content for version in found) else []
