"""`--path`, `--line` and `--newest`."""

from collections.abc import Sequence

from msgspec.structs import replace

from unturn.errors import Failure
from unturn.history.model import TurnState
from unturn.history.selection import Delta, Group, only_hunk, only_paths
from unturn.protocol.requests import Travel, Undo
from unturn.workspace import choose, recorder
from unturn.workspace.lookup import find_session
from unturn.workspace.workspace import Workspace
from unturn.worktree.view import View


def newest_at(workspace: Workspace, request: Undo, places: list[str]) -> int:
    """The newest turn that has something to undo there."""
    if workspace.at_work():
        recorder.catch_up(workspace)
    session, view = request.session and find_session(workspace, request.session), workspace.view()
    for turn in workspace.journal.search(session or None, places):
        if turn.state is TurnState.UNDONE:
            continue
        [group] = choose.exactly(workspace, [turn.id], undoing=True)
        if _at(workspace, request, group, places, view):
            return turn.id
    raise _nothing_at(request, "any turn", places, None)


def _at(
    workspace: Workspace, request: Travel, group: Group, places: list[str], view: View
) -> list[Delta]:
    if request.line is None:
        return only_paths(group.deltas, places, workspace.blobs)
    return only_hunk(group.deltas, places[0], request.line, view.state, workspace.blobs)


def to_places(
    workspace: Workspace,
    request: Travel,
    session: str,
    groups: Sequence[Group],
    places: list[str],
    view: View,
) -> list[Group]:
    narrowed = []
    for group in groups:
        if deltas := _at(workspace, request, group, places, view):
            narrowed.append(replace(group, deltas=deltas))
            if request.line is not None:
                break
    if narrowed:
        return narrowed
    which = choose.named([*dict.fromkeys(group.turn for group in groups)])
    raise _nothing_at(request, which, places, session)


def _nothing_at(request: Travel, which: str, places: list[str], session: str | None) -> Failure:
    where = ", ".join(place or "." for place in places)
    hint = "`unturn log --path PATH` lists the turns that changed it."
    if request.line is not None:
        where = f"line {request.line} of {where}"
        hint = "`unturn blame PATH` shows which turn wrote each line."
    return choose.nothing(request, f"no such change of {which} at {where}", hint, session)
