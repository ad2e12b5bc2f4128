"""Write captures into the journal, and decide who made each change."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from unturn.history.model import ABSENT, Author, Step, Turn
from unturn.history.work import net_steps
from unturn.workspace.workspace import Workspace
from unturn.worktree.tracker import Capture, Depth

_MOST_IGNORED = 10
_MOST_PREPARED = 100
_CLOCK_TICK = 20_000_000


class _OwedAudit(Struct):
    turns: list[int]
    """The turns that were open until the boundary."""
    boundary: int | None
    """None if the boundary was itself a scan, which leaves nothing to repair."""


def record(workspace: Workspace, what: Depth | Collection[str]) -> Capture:
    """Capture. What changed belongs to the open turn, or to the user if there is none."""
    turns = workspace.journal.open_turns()
    since = min((turn.started for turn in turns), default=None)
    first = not workspace.db.note("captured", bool)
    with workspace.tracker.capture(what, since, workspace.progress, first) as capture:
        if capture.updates or capture.ignored or first:
            with workspace.db.transaction():
                _save(workspace, capture)
                _attribute(workspace, capture.steps, turns)
                for turn in turns if capture.ignored else ():
                    turn.ignored = sorted({*turn.ignored, *capture.ignored})[:_MOST_IGNORED]
                    workspace.journal.save_turn(turn)
                if first:
                    workspace.db.set_note("captured", True)
    return capture


def catch_up(workspace: Workspace) -> None:
    workspace.read_settings()
    record(workspace, Depth.WATCHED)


def _save(workspace: Workspace, capture: Capture) -> None:
    workspace.save_manifest(capture.updates)
    workspace.journal.append(capture.released, Author.USER, workspace.now())


def _attribute(
    workspace: Workspace, steps: Sequence[Step], turns: Sequence[Turn], *, certain: bool = True
) -> None:
    now = workspace.now()
    if not turns:
        workspace.journal.append(steps, Author.USER, now)
    author = Author.TURN if certain and len(turns) == 1 else Author.UNCERTAIN
    for turn in turns:
        workspace.journal.append(steps, author, now, turn=turn.id)


def owe_audit(workspace: Workspace, turns: Sequence[Turn], capture: Capture) -> None:
    """Note that `capture` was a boundary of `turns`."""
    boundary = None if capture.scanned else workspace.now()
    workspace.db.set_note("audit", _OwedAudit([turn.id for turn in turns], boundary))


def audit(workspace: Workspace) -> None:
    """Do what the last boundary left for later, if anything."""
    if not (owed := workspace.db.note("audit", _OwedAudit)):
        return
    earlier = [turn for turn in map(workspace.journal.turn, owed.turns) if turn]
    if owed.boundary is None:
        workspace.db.set_note("audit", None)
    else:
        workspace.read_settings()
        _repair(workspace, earlier, owed.boundary)
    for turn in earlier:
        steps = net_steps(workspace.journal.work(turn.id))
        workspace.differences.prepare(steps if len(steps) <= _MOST_PREPARED else ())


def _repair(workspace: Workspace, earlier: Sequence[Turn], boundary: int) -> None:
    """Scan, and give what the watcher missed before `boundary` to the turns open until then."""
    since = min(turn.started for turn in earlier)
    with (
        workspace.tracker.capture(Depth.AUDIT, since, workspace.progress, False) as capture,
        workspace.db.transaction(),
    ):
        # File times lag by up to a tick. Only events can tell the two sides of the boundary apart.
        boundary -= 0 if capture.watched else _CLOCK_TICK
        missed, undated, later = [], [], []
        for step in capture.steps:
            date = capture.unreported.get(step.path)
            if date is not None and date <= boundary:
                missed.append(step)
            elif date is not None and capture.watched and step.after == ABSENT:
                undated.append(step)
            else:
                later.append(step)
        _save(workspace, capture)
        _attribute(workspace, missed, earlier)
        _attribute(workspace, undated, earlier, certain=False)
        _attribute(workspace, later, workspace.journal.open_turns())
        workspace.db.set_note("audit", None)
