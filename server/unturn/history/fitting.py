"""Fit turns from another copy of a project onto this one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import accumulate

from msgspec.structs import replace

from unturn.history.contents import Contents
from unturn.history.model import Kind, State, Step
from unturn.text.lines import compare

Turns = Sequence[Sequence[Step]]


def with_local_modes(turns: Turns, on_disk: Callable[[str], State]) -> list[list[Step]]:
    """Two copies made under different umasks differ in modes that no turn has set."""
    first: dict[tuple[str, Kind], int] = {}

    def fitted(path: str, state: State) -> State:
        now = on_disk(path)
        mode = state.mode & 0o777 if state.kind is not Kind.LINK else 0  # never setuid
        unset = first.setdefault((path, state.kind), state.mode) == state.mode
        if unset and now.kind is state.kind and now.mode & 0o100 == mode & 0o100:
            mode = now.mode & (0o777 if now.kind is Kind.FILE else 0o7777)
        return replace(state, mode=mode)

    return [
        [Step(s.path, fitted(s.path, s.before), fitted(s.path, s.after)) for s in steps]
        for steps in turns
    ]


def how_many_applied(turns: Turns, on_disk: Callable[[str], State], contents: Contents) -> int:
    """The number of turns after which the most paths are as on disk. In doubt, the largest."""
    timelines: defaultdict[str, list[tuple[int, Step]]] = defaultdict(list)
    for number, steps in enumerate(turns, 1):
        for step in steps:
            timelines[step.path].append((number, step))
    votes = [0] * (len(turns) + 2)
    for path, timeline in timelines.items():
        states = (state for _, step in timeline for state in (step.before, step.after))
        nearest = _nearest(states, on_disk(path), contents)
        starts = [0, *(number for number, _ in timeline), len(turns) + 1]
        # Between two steps a path is as the first left it, or as the second found it.
        for at in range(len(timeline) + 1):
            around = [s.after for _, s in timeline[max(at - 1, 0) : at]]
            if nearest.intersection(around + [s.before for _, s in timeline[at : at + 1]]):
                votes[starts[at]] += 1
                votes[starts[at + 1]] -= 1
    scores = [*accumulate(votes)][:-1]
    return max(range(len(scores)), key=lambda number: (scores[number], number))


def _nearest(states: Iterable[State], now: State, contents: Contents) -> set[State]:
    """The states that are most like `now`, which may have edits of its own."""
    if now in (candidates := {*states}) or now.kind is not Kind.FILE:
        return {now}

    @cache
    def distance(state: State) -> int:
        edits = compare(contents.read(state.key), contents.read(now.key))
        return sum(e.end - e.start + e.new_end - e.new_start for e in edits)

    files = [state for state in candidates if state.kind is Kind.FILE]
    least = min(map(distance, files), default=0)
    return {state for state in files if distance(state) == least}
