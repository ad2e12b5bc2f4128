"""Select changes. Undo, redo, one file and one hunk differ only in what is selected here."""

from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from unturn.errors import Failure
from unturn.history.contents import Contents
from unturn.history.model import ABSENT, Heads, Kind, State, Step, ancestors, within
from unturn.history.renames import find_renames
from unturn.history.resolve import resolve
from unturn.history.work import Work, is_folder_step
from unturn.text.lines import is_binary, take_hunk


class Mark(Struct, frozen=True, gc=False, array_like=True):
    """A move of one `Work.standing`."""

    work: int
    before: State
    after: State


class Piece(Struct, frozen=True, gc=False):
    """What an undo did to one path for one turn. Redo reverses it."""

    restore: int
    turn: int
    step: Step
    """For a turn that changed nothing, a step with no path."""
    forced: bool
    marks: list[Mark]
    id: int = 0


class Delta(Struct, frozen=True, gc=False):
    """A change to merge onto the disk, and its effect on the record."""

    step: Step
    marks: list[Mark] = field(default_factory=list)
    uncertain: bool = False
    piece: int | None = None
    """The piece that this reverses."""


class Group(Struct, frozen=True):
    """The deltas of one turn, in the order to apply them."""

    turn: int
    deltas: list[Delta]
    heads: Heads
    """Where git was when the deltas' `before` states were on disk."""


def backwards(work: Sequence[Work]) -> list[Delta]:
    return [_towards(run, run.before) for run in reversed(work) if run.standing != run.before]


def forwards(work: Sequence[Work]) -> list[Delta]:
    return [_towards(run, run.after) for run in work if run.standing != run.after]


def _towards(run: Work, target: State) -> Delta:
    step = Step(run.path, run.standing, target)
    return Delta(step, [Mark(run.id, run.standing, target)], run.uncertain)


def reversing(pieces: Iterable[Piece]) -> list[Delta]:
    return [
        Delta(
            piece.step.inverse(),
            [Mark(mark.work, mark.after, mark.before) for mark in piece.marks],
            piece=piece.id,
        )
        for piece in pieces
        if piece.step.path
    ]


def move_marks(work: Iterable[Work], deltas: Iterable[Delta], contents: Contents) -> list[Work]:
    """Record in `work` that `deltas` were applied, and return the runs that this moved."""
    runs = {run.id: run for run in work}
    moved = []
    for delta in deltas:
        for mark in delta.marks:
            run = runs[mark.work]
            # A merge, because a single hunk may have been redone since the mark was made.
            run.standing = resolve(mark.before, mark.after, run.standing, contents).state
            moved.append(run)
    return moved


def only_paths(deltas: Sequence[Delta], places: Collection[str], contents: Contents) -> list[Delta]:
    """The deltas at or below `places`, with what they cannot do without.

    Naming a path also settles any doubt about who changed it.
    """
    steps = [delta.step for delta in deltas]
    chosen = {step.path for step in steps if within(step.path, places)}
    # Half a rename would make the file vanish.
    if any(step.path in chosen and step.after.key == "" for step in steps):
        chosen |= {new for old, new in find_renames(steps, contents).items() if old in chosen}

    above = {folder for path in chosen for folder in ancestors(path)}
    occupied: set[str] = set()
    for step in sorted(steps, key=lambda step: step.path, reverse=True):
        needed = step.after != ABSENT or step.path not in occupied
        if step.path in above and needed and is_folder_step(step.before, step.after):
            chosen.add(step.path)
        if step.path not in chosen:
            occupied.update(ancestors(step.path))
    return [replace(delta, uncertain=False) for delta in deltas if delta.step.path in chosen]


def only_hunk(
    deltas: Sequence[Delta],
    path: str,
    line: int,
    on_disk: Callable[[str], State],
    contents: Contents,
) -> list[Delta]:
    """The one hunk of `deltas` at `line` of the file as it is now."""
    now = on_disk(path)
    if now.kind is not Kind.FILE or is_binary(current := contents.read(now.key)):
        raise Failure("not-text", f"{path} is not a text file, so it has no line {line}.")
    for delta in deltas:
        base, target = delta.step.before, delta.step.after
        if delta.step.path != path or base.kind is not Kind.FILE:
            continue
        if target.kind is not Kind.FILE:
            # In a renamed file the hunks are those against its other name.
            other = find_renames((each.step for each in deltas), contents).get(path)
            target = next((each.step.after for each in deltas if each.step.path == other), target)
        if target.kind is not Kind.FILE:
            if take_hunk(contents.read(base.key), b"", current, line) is None:
                continue
            return only_paths(deltas, {path}, contents)
        texts = contents.read(base.key), contents.read(target.key)
        if (
            not any(map(is_binary, texts))
            and (data := take_hunk(*texts, current, line)) is not None
        ):
            wanted = replace(base, key=contents.write(data))
            marks = [replace(mark, after=wanted) for mark in delta.marks]
            return [Delta(Step(path, base, wanted), marks)]
    return []
