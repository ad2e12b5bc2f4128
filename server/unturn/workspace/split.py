"""`run --split`: a turn ends after a quiet gap, and the next change opens another."""

from msgspec.structs import replace

from unturn.errors import Result
from unturn.history.model import Turn, TurnState
from unturn.protocol.requests import Pulse, Release
from unturn.workspace import recorder, turns
from unturn.workspace.lookup import find_turn
from unturn.workspace.workspace import LONGEST_PULSE, Split, Workspace
from unturn.worktree.files import CLOCK_TICK

_LOOKS_PER_GAP = 5


def pulse(workspace: Workspace, request: Pulse, directory: str) -> Result:
    """Answers with the seconds until the next pulse is due."""
    first = find_turn(workspace, request.turn, None)
    if not (split := workspace.splits.get(first.id)):
        split = workspace.splits[first.id] = Split(
            _next_after(workspace, first), _own(workspace, first)
        )
        workspace.running.update([split.turn] if split.turn else [])
    if not workspace.tracker.lookout.still():
        recorder.catch_up(workspace)
    wait = min(request.gap / _LOOKS_PER_GAP, LONGEST_PULSE)
    turn = find_turn(workspace, split.turn, None) if split.turn else None
    changed = turn and workspace.journal.last_change(turn.id)
    left = request.gap - (workspace.now() - changed) / 1e9 if changed else wait
    if turn and turn.state is TurnState.OPEN and left <= 0:
        turns.finish(workspace, turn.id, "")
    elif turn and turn.state is TurnState.OPEN:
        return {"ok": True, "wait": min(wait, left)}
    if turn:
        workspace.running.discard(turn.id)
        workspace.splits[first.id] = Split(_next_after(workspace, first), None, last=turn.id)
    return {"ok": True, "wait": wait}


def release(workspace: Workspace, request: Release, directory: str) -> Result:
    """End the last turn of a `run`, split or not."""
    if split := workspace.splits.get(request.turn):
        try:
            recorder.catch_up(workspace)
        finally:
            del workspace.splits[request.turn]
            workspace.running.discard(split.turn or 0)
        request.turn = split.turn or split.last or request.turn
    return turns.release(workspace, request, directory)


def _next_after(workspace: Workspace, first: Turn) -> Turn:
    # File times lag by up to a tick, and no new file may seem older than its turn.
    return replace(first, id=-first.id, started=workspace.now() - CLOCK_TICK, ignored=[])


def _own(workspace: Workspace, first: Turn) -> int | None:
    """The run's open turn. It is a later one than `first` if the daemon has restarted."""
    alike = (first.session, first.agent, None)
    own = (
        t.id for t in workspace.journal.open_turns() if (t.session, t.agent, t.prompt_id) == alike
    )
    return next((number for number in own if number >= first.id), None)
