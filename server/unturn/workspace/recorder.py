"""Write captures into the journal, and repair it where the watcher missed something."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from unturn.history.authorship import Hand
from unturn.history.model import ABSENT, Author, Turn
from unturn.history.work import net_steps
from unturn.workspace import editors, mending
from unturn.workspace.attribution import attribute
from unturn.workspace.lookup import relative_to
from unturn.workspace.workspace import Workspace
from unturn.worktree.files import CLOCK_TICK
from unturn.worktree.tracker import Capture, Depth

_MOST_IGNORED = 10
_MOST_PREPARED = 100


class _OwedAudit(Struct):
    turns: list[int]
    """The turns that were open until the boundary."""
    boundary: int | None
    """None if the boundary was itself a scan, which leaves nothing to repair."""


def record(
    workspace: Workspace,
    what: Depth | Collection[str],
    also: Collection[str] = (),
    hands: Mapping[str, Hand] = {},
) -> Capture:
    """Capture, and give what changed to those who were at work."""
    turns, tracker, first = workspace.at_work(), workspace.tracker, not workspace.captured
    if first and not isinstance(what, Depth):
        what = Depth.SCAN
    writing = [
        turn
        for turn in turns
        if not turn.hooked or workspace.calls.in_play(turn.id, tracker.last_look + 1)
    ]
    since = None if first else min((turn.started for turn in writing), default=None)
    with tracker.capture(what, since, workspace.progress, first, also) as capture:
        if capture.updates or capture.ignored or first:
            with workspace.db.transaction():
                _save(workspace, capture)
                hands = {**_unreported_hands(workspace, capture), **hands}
                attribute(workspace, capture.steps, turns, capture.dating.when, hands)
                for turn in writing if capture.ignored else ():
                    turn.ignored = sorted({*turn.ignored, *capture.ignored})[:_MOST_IGNORED]
                    workspace.journal.save_turn(turn)
                if first:
                    workspace.db.set_note("captured", True)
    workspace.captured = True
    return capture


def set_pins(workspace: Workspace, pins: set[str]) -> None:
    """Capture these although they are ignored. Coming into view, or leaving it, is no change."""
    tracker = workspace.tracker
    if not (differing := pins ^ tracker.pins):
        return
    workspace.journal.mark_private(pins - tracker.pins)
    workspace.db.set_note("pins", sorted(pins) or None)
    tracker.pins ^= differing
    with (
        tracker.capture(differing, None, workspace.progress, False) as capture,
        workspace.db.transaction(),
    ):
        _save(workspace, capture)
        attribute(workspace, capture.steps, [], None)


def prepare(workspace: Workspace) -> bool:
    """Do what must come before a turn's first write, if it is still owed. True if that scanned."""
    if workspace.db.note("pins", set[str]) and not any(
        workspace.calls.in_play(turn.id, 0) for turn in workspace.journal.open_turns()
    ):
        set_pins(workspace, set())
    if not workspace.prompted:
        return False
    workspace.read_settings(strict=True)
    if owed := workspace.tracker.last_scan < workspace.prompted:
        record(workspace, Depth.SCAN)
    mending.before_turn(workspace)
    workspace.prompted = 0
    return owed


def catch_up(workspace: Workspace) -> None:
    workspace.read_settings()
    record(workspace, Depth.WATCHED)


def _unreported_hands(workspace: Workspace, capture: Capture) -> dict[str, Hand]:
    """An editor that talks to us would have reported its save."""
    talking = editors.running() if capture.typed_in else ()
    covered = {relative_to(workspace.root, place) for each in talking for place in each.buffers}
    return dict.fromkeys(capture.typed_in - covered, Hand.MAYBE)


def _save(workspace: Workspace, capture: Capture) -> None:
    workspace.save_manifest(capture.updates)
    workspace.journal.append(capture.released, Author.USER, workspace.now())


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
        surely_before = boundary - (0 if capture.watched else CLOCK_TICK)
        missed, undated, later = [], [], []
        for step in capture.steps:
            date = capture.unreported.get(step.path)
            if date is None:
                later.append(step)
            elif date <= surely_before:
                missed.append(step)
            elif (capture.watched and step.after == ABSENT) or (
                capture.listening and date <= boundary
            ):
                undated.append(step)
            else:
                later.append(step)
        _save(workspace, capture)
        hands = _unreported_hands(workspace, capture)
        attribute(workspace, missed, earlier, capture.dating.when, hands)
        attribute(workspace, undated, earlier, None)
        attribute(workspace, later, workspace.at_work(), capture.dating.when, hands)
        workspace.db.set_note("audit", None)
