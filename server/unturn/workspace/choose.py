"""Which changes an undo or a redo is about."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from unturn.errors import Failure
from unturn.history.model import Turn, TurnState
from unturn.history.selection import Group, Piece, backwards, forwards, reversing
from unturn.protocol.requests import Travel
from unturn.workspace.lookup import find_session, find_turn, session_for
from unturn.workspace.workspace import Workspace


def session_of(workspace: Workspace, request: Travel) -> str:
    if number := request.turn or request.to:
        return session_for(workspace, number, request.session)
    if request.name == "redo" and request.session is None:
        return redo_session(workspace)
    return find_session(workspace, request.session)


def redo_session(workspace: Workspace) -> str:
    """That of the latest undo, unless a fork was made since: that starts with nothing to redo."""
    undo, active = workspace.restores.last_undo(), workspace.sessions.last_active()
    if undo and undo.session and not (active and active.forked_from and active.created > undo.time):
        return undo.session
    return find_session(workspace, None)


def nothing(request: Travel, why: str, hint: str = "", session: str | None = None) -> Failure:
    return Failure(
        f"nothing-to-{request.name}",
        f"Nothing to {request.name}: {why}.",
        hint,
        session=session,
        turns=[],
        changed=[],
        conflicts=[],
        unprotected=[],
    )


def to_undo(workspace: Workspace, request: Travel, session: str) -> list[Group]:
    journal = workspace.journal
    if request.turn:
        turns = [find_turn(workspace, request.turn, session)]
        if turns[0].state is TurnState.UNDONE:
            hint = f"`unturn redo {request.turn}` applies it again."
            raise nothing(request, f"turn {request.turn} is already undone", hint, session)
    elif request.to is not None:
        if not (turns := journal.standing_turns(session, after=request.to)):
            why = f"session {session} has no applied turn after turn {request.to}"
            raise nothing(request, why, "", session)
    elif not (turns := journal.standing_turns(session, most=request.steps or 1)):
        why = f"every turn of session {session} is undone"
        if not journal.newest_number(session):
            why = f"session {session} has no turns"
        raise nothing(request, why, "", session)
    return [_backwards(workspace, turn) for turn in turns]


def exactly(workspace: Workspace, numbers: Sequence[int], *, undoing: bool) -> list[Group]:
    """These turns. A redo reverses what their undos did."""
    if undoing:
        return [_backwards(workspace, find_turn(workspace, number, None)) for number in numbers]
    return [g for n in numbers for g in _reversals(workspace, workspace.restores.pieces(n))]


def to_redo(workspace: Workspace, request: Travel, session: str) -> list[Group]:
    if request.turn:
        turn = find_turn(workspace, request.turn, session)
        if turn.state in (TurnState.APPLIED, TurnState.OPEN):
            raise nothing(request, f"turn {turn.id} is not undone", "", session)
        pieces = workspace.restores.pieces(turn.id)
        # An undo that overwrote something is reversed exactly, which brings that back as well.
        if request.line is None and any(piece.forced for piece in pieces):
            return _reversals(workspace, pieces)
        return [_forwards(workspace, turn)]

    most = -1 if request.to is not None else request.steps or 1
    groups: list[Group] = []
    for undo in redo_stack(workspace, session, most):
        turns = workspace.restores.turns_undone_by(undo)
        for number in turns:
            if request.to is not None and number > request.to:
                continue
            if request.line is None:
                pieces = workspace.restores.pieces(number)
                groups += _reversals(workspace, (each for each in pieces if each.restore == undo))
            else:
                groups.append(_forwards(workspace, find_turn(workspace, number, None)))
    if not groups:
        why = f"session {session} has no undo to reverse"
        if request.to is not None:
            why += f" up to turn {request.to}"
        hint = "`unturn redo TURN` applies any undone turn again; see `unturn log --all`."
        raise nothing(request, why, hint, session)
    return groups


def redo_stack(workspace: Workspace, session: str, most: int = -1) -> list[int]:
    return workspace.restores.stack(session, workspace.journal.newest_number(session), most)


def redoable(workspace: Workspace, session: str) -> set[int]:
    stack = redo_stack(workspace, session)
    return {turn for undo in stack for turn in workspace.restores.turns_undone_by(undo)}


def _backwards(workspace: Workspace, turn: Turn) -> Group:
    return Group(turn.id, backwards(workspace.journal.work(turn.id)), turn.heads_after)


def _forwards(workspace: Workspace, turn: Turn) -> Group:
    return Group(turn.id, forwards(workspace.journal.work(turn.id)), turn.heads_after)


def _reversals(workspace: Workspace, pieces: Iterable[Piece]) -> list[Group]:
    return [
        Group(turn, reversing(share), workspace.restores.heads(undo))
        for (undo, turn), share in groupby(pieces, lambda piece: (piece.restore, piece.turn))
    ]


def named(numbers: Sequence[int]) -> str:
    return f"turn {numbers[0]}" if len(numbers) == 1 else f"{len(numbers)} turns"
