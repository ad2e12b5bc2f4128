"""A turn's net work, and how much of it still stands."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from unturn.history.model import Author, Change, Kind, State, Step, TurnState, ancestors


class Work(Struct, gc=False):
    """An unbroken run of one turn's changes to one path."""

    id: int
    """The id of the run's last change."""
    path: str
    before: State
    after: State
    standing: State
    """`before` plus the hunks that are not undone: `after` when applied, `before` when undone."""
    uncertain: bool


def net_work(changes: Iterable[Change]) -> list[Work]:
    """Join a turn's changes, oldest first. Somebody else's change in between breaks a run."""
    runs: list[Work] = []
    latest: dict[str, Work] = {}
    for change in changes:
        standing = change.standing or change.after
        uncertain = change.author is Author.UNCERTAIN
        run = latest.get(change.path)
        if run and run.after == change.before and run.uncertain == uncertain:
            run.id, run.after, run.standing = change.id, change.after, standing
        else:
            run = Work(change.id, change.path, change.before, change.after, standing, uncertain)
            latest[change.path] = run
            runs.append(run)
    return [run for run in runs if run.before != run.after]


def net_steps(work: Iterable[Work]) -> list[Step]:
    """One step per path, from before its first run to after its last, by path."""
    steps: dict[str, Step] = {}
    for run in work:
        before = steps[run.path].before if run.path in steps else run.before
        steps[run.path] = Step(run.path, before, run.after)
    return [steps[path] for path in sorted(steps)]


def state_of(work: Sequence[Work]) -> TurnState:
    if all(run.standing == run.after for run in work):
        return TurnState.APPLIED
    if all(run.standing == run.before for run in work):
        return TurnState.UNDONE
    return TurnState.PARTIAL


def uncaptured(before: State, after: State) -> Kind | None:
    """Why a step cannot be made from stored content, if it cannot."""
    return next((state.kind for state in (before, after) if not state.captured), None)


def is_folder_step(before: State, after: State) -> bool:
    """Whether a folder appears or disappears, with nothing else in its place."""
    return {before.kind, after.kind} == {Kind.ABSENT, Kind.FOLDER}


def status_of(step: Step) -> str:
    if step.before.kind in (Kind.ABSENT, Kind.MOVED_IN):
        return "added"
    return "deleted" if step.after.kind is Kind.ABSENT else "modified"


def worth_listing(steps: Sequence[Step]) -> list[Step]:
    """Leave out the folders that only come or go with what is in them."""
    above = {folder for step in steps for folder in ancestors(step.path)}
    return [s for s in steps if s.path not in above or not is_folder_step(s.before, s.after)]
