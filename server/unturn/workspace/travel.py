"""Undo and redo: one path through choosing, narrowing, planning, writing and noting."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from unturn.errors import Result
from unturn.history.model import ABSENT, Step, Turn, TurnState, within
from unturn.history.planner import Plan, plan
from unturn.history.resolve import OnConflict
from unturn.history.selection import Group, Mark, Piece, move_marks
from unturn.history.work import Work, state_of
from unturn.protocol.requests import Travel, Undo
from unturn.workspace import (
    choose,
    describe,
    editors,
    liveness,
    narrow,
    recorder,
    tool_calls,
    turns,
    writer,
)
from unturn.workspace.lookup import find_path, find_turn
from unturn.workspace.workspace import Workspace
from unturn.worktree.tracker import Depth


def travel(
    workspace: Workspace, request: Travel, directory: str, only: Sequence[int] = ()
) -> Result:
    """`only` has the turns, in the order to take them, if the request does not choose them."""
    undoing = isinstance(request, Undo)
    places = [find_path(workspace, directory, path) for path in request.paths]
    workspace.read_settings()
    if isinstance(request, Undo) and request.newest:
        request.turn = narrow.newest_at(workspace, request, places)
    session = choose.session_of(workspace, request)
    still_open = _catch_up(workspace, session)

    view = workspace.view()
    if only:
        groups = choose.exactly(workspace, only, undoing=undoing)
    else:
        groups = (choose.to_undo if undoing else choose.to_redo)(workspace, request, session)
    opened = {turn.id for turn in still_open if not turn.hooked}
    groups = [replace(g, heads=view.heads()) if g.turn in opened else g for g in groups]
    if places:
        groups = narrow.to_places(workspace, request, session, groups, places, view)
    on_conflict = OnConflict.FORCE if request.force else OnConflict.REFUSE
    if request.markers:
        on_conflict = OnConflict.MARK
    planned = plan(groups, view, workspace.blobs, on_conflict, request.name)

    chosen = {group.turn: find_turn(workspace, group.turn, None) for group in groups}
    for number in chosen:
        gaps = describe.gaps(workspace, number).items()
        planned.unprotected |= {p: why for p, why in gaps if not places or within(p, places)}
    work = {number: workspace.journal.work(number) for number in chosen}
    moved = [run for g in groups for run in move_marks(work[g.turn], g.deltas, workspace.blobs)]
    whole = TurnState.UNDONE if undoing else TurnState.APPLIED
    states = {number: state_of(runs) if runs else whole for number, runs in work.items()}

    def note(time: int) -> int:
        for turn in still_open:
            for call in tool_calls.cut_short(workspace, turn, None):
                workspace.calls.save(call)
            turns.close(workspace, turn)
        for number, state in states.items():
            workspace.calls.take_doubts(number)  # marks refer to its changes as they are now
            workspace.journal.save_turn(replace(find_turn(workspace, number, None), state=state))
        workspace.journal.save_standing(moved)
        workspace.sessions.touch(session, time)
        epoch = workspace.journal.newest_number(session)
        restore = workspace.restores.add(
            request.name, session, epoch, [*chosen], view.heads(), time
        )
        if undoing:
            workspace.restores.add_pieces(_pieces(restore, groups, planned))
        else:
            workspace.restores.remove_pieces([*_spent(workspace, groups, work)])
        return restore

    result = writer.carry_out(
        workspace,
        planned,
        view,
        doing=f"{request.name} {choose.named([*chosen])}",
        about={"session": session, "turns": [*chosen]},
        dry_run=request.dry_run,
        force=request.force,
        note=note,
    )
    result["details"] = [
        describe.brief(turn)
        | describe.lasting_effects(
            workspace, replace(turn, heads_after=view.heads()) if n in opened else turn
        )
        | {"state": states[n], "empty": not work[n]}
        for n, turn in chosen.items()
    ]
    if not request.dry_run:
        editors.tell(workspace.root, request.name, result)
    return result


def _catch_up(workspace: Workspace, session: str) -> list[Turn]:
    """Capture the session's open turns, which the restore will close."""
    if workspace.splits:
        recorder.catch_up(workspace)
    still_open = [turn for turn in workspace.journal.open_turns() if turn.session == session]
    for turn in still_open:
        liveness.refuse_if_at_work(workspace, turn)
    if not still_open:
        return []
    recorder.record(workspace, Depth.SCAN)
    for turn in still_open:
        tool_calls.give_up_on_stale(workspace, turn)
    return [find_turn(workspace, turn.id, None) for turn in still_open]


def _pieces(restore: int, groups: Sequence[Group], planned: Plan) -> Iterator[Piece]:
    for group, effects in zip(groups, planned.effects, strict=True):
        steps = {step.path: step for step in effects}
        marks: defaultdict[str, list[Mark]] = defaultdict(list)
        for delta in group.deltas:
            marks[delta.step.path] += delta.marks
        for path in sorted({*steps, *marks}) or [""]:
            step = steps.get(path) or Step(path, ABSENT, ABSENT)
            yield Piece(restore, group.turn, step, path in planned.forced, marks[path])


def _spent(
    workspace: Workspace, groups: Sequence[Group], work: dict[int, list[Work]]
) -> Iterator[int]:
    """The pieces that a redo has reversed, or has left with nothing to reverse."""
    yield from (delta.piece for group in groups for delta in group.deltas if delta.piece)
    for number, runs in work.items():
        paths = {run.path for run in runs}
        undone = {run.path for run in runs if run.standing != run.after}
        for piece in workspace.restores.pieces(number):
            if not undone or (piece.step.path in paths and piece.step.path not in undone):
                yield piece.id
