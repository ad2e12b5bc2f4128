"""Which removals and creations are two halves of a rename."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache

from unturn.history.contents import Contents
from unturn.history.model import Kind, State, Step, name
from unturn.text.lines import is_binary, split

_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
_LEAST_SIMILARITY = 0.5
_MOST_COMPARISONS = 10_000


def find_renames(steps: Iterable[Step], contents: Contents | None) -> dict[str, str]:
    """New path by old path: equal states and, given `contents`, texts at least half alike."""
    gone: dict[str, State] = {}
    made: dict[str, State] = {}
    for step in steps:
        if _can_move(step.before) and step.after.kind in (Kind.ABSENT, Kind.FOLDER):
            gone[step.path] = step.before
        elif _can_move(step.after) and step.before.kind in (Kind.ABSENT, Kind.FOLDER):
            made[step.path] = step.after

    renames: dict[str, str] = {}

    def pair(old: str, new: str) -> None:
        if old in gone and new in made:
            renames[old] = new
            del gone[old], made[new]

    for by_name in (True, False):
        waiting = defaultdict(list)
        for new, state in sorted(made.items(), reverse=True):
            waiting[state.kind, state.key, name(new) if by_name else ""].append(new)
        for old, state in sorted(gone.items()):
            if equal := waiting[state.kind, state.key, name(old) if by_name else ""]:
                pair(old, equal.pop())
    if contents:
        for _, old, new in sorted(_similar(gone, made, contents), reverse=True):
            pair(old, new)
    return renames


def _can_move(state: State) -> bool:
    return state.key not in ("", _EMPTY_BLOB)


def _similar(
    gone: dict[str, State], made: dict[str, State], contents: Contents
) -> Iterable[tuple[float, str, str]]:
    @cache
    def lines(state: State) -> Counter[bytes]:
        data = contents.read(state.key) if state.kind is Kind.FILE else b""
        return Counter([] if is_binary(data) else split(data))

    def weight(counted: Counter[bytes]) -> int:
        return sum(len(line) * count for line, count in counted.items())

    # With too many candidates, only files that kept their name are compared.
    by_name = len(gone) * len(made) > _MOST_COMPARISONS
    candidates = defaultdict(list)
    for new in made:
        candidates[name(new) if by_name else ""].append(new)
    size = cache(lambda state: weight(lines(state)))
    for old, before in gone.items():
        for new in candidates[name(old) if by_name else ""][
            : max(_MOST_COMPARISONS // len(gone), 1)
        ]:
            smaller, larger = sorted((size(before), size(made[new])))
            if smaller and smaller / larger >= _LEAST_SIMILARITY:
                similarity = weight(lines(before) & lines(made[new])) / larger
                if similarity >= _LEAST_SIMILARITY:
                    yield similarity, old, new
