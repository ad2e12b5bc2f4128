"""Opening and closing turns."""

import os

from unturn.errors import Failure, Result
from unturn.history.model import Turn, TurnState
from unturn.protocol.requests import Begin, End, Release, Run
from unturn.store.sessions import Session
from unturn.workspace import describe, liveness, mending, recorder
from unturn.workspace.locate import marker_of
from unturn.workspace.lookup import exactly_named, find_session, own_session
from unturn.workspace.workspace import Workspace
from unturn.worktree.dating import let_file_clock_reach
from unturn.worktree.tracker import Depth


def begin(workspace: Workspace, request: Begin, directory: str) -> Result:
    known = exactly_named(workspace, session := request.session or own_session(workspace))
    session = known.id if known else session
    workspace.read_settings(strict=True)
    started = workspace.now()
    # The last turn's audit may have been made just now, for this request.
    scanned = workspace.tracker.scanned_since(workspace.asked)
    recorder.record(workspace, Depth.WATCHED if scanned else Depth.SCAN)
    mending.before_turn(workspace)
    # From here on the store may hold the only copy of a file.
    workspace.blobs.sync()
    heads = workspace.tracker.heads()
    is_run = isinstance(request, Run)
    workspace.found()
    with workspace.db.transaction(durable=True):
        for turn in workspace.journal.open_turns():
            # Two commands that run side by side both stay open: either may make the next change.
            if turn.session == session and not (is_run and turn.id in workspace.running):
                close(workspace, turn)
        if not known:
            workspace.sessions.add(Session(id=session, created=started))
        if not request.session:
            workspace.sessions.set_current(session)
        workspace.sessions.touch(session, started)
        turn = workspace.journal.add_turn(session, request.agent, request.prompt, started, heads)
        if isinstance(request, Run):
            liveness.note_run(workspace, turn, request.pid)
    if is_run:
        workspace.running.add(turn.id)
    let_file_clock_reach(started)
    return {"ok": True, "session": session, "turn": turn.id, "workspace": workspace.root}


def end(workspace: Workspace, request: End, directory: str) -> Result:
    session = find_session(workspace, request.session)
    # A turn that hooks opened is ended here only if its session is named.
    everywhere = [t for t in workspace.journal.open_turns() if request.session or not t.hooked]
    turns = [turn for turn in everywhere if turn.session == session]
    if not turns and request.session is None:
        turns = everywhere
    if not turns:
        raise no_open_turn()
    return finish(workspace, turns[-1].id, request.reply)


def no_open_turn() -> Failure:
    return Failure("no-open-turn", "No turn is open.", "`unturn begin` opens one.")


def release(workspace: Workspace, request: Release, directory: str) -> Result:
    turn = workspace.journal.turn(request.turn)
    if not turn:
        raise no_open_turn()
    if turn.state is not TurnState.OPEN:
        return _summary(workspace, turn)
    if not request.discard:
        return finish(workspace, turn.id, "")
    with workspace.db.transaction():
        workspace.journal.discard_turn(turn.id)
        session = workspace.sessions.get(turn.session)
        if session and session.created == turn.started:
            workspace.sessions.remove(session.id, ever_used=False)
    # Once its sessions have been dropped, a store still has the trash and the versions.
    if not workspace.sessions.last_active() and not workspace.journal.knows(""):
        os.unlink(marker_of(workspace.root))
    return {"ok": True}


def finish(workspace: Workspace, number: int, reply: str) -> Result:
    workspace.read_settings()
    capture = recorder.record(workspace, Depth.WATCHED)
    turns = workspace.journal.open_turns()
    turn = next(turn for turn in turns if turn.id == number)
    turn.reply = reply
    with workspace.db.transaction():
        close(workspace, turn)
        recorder.owe_audit(workspace, turns, capture)
    return _summary(workspace, turn)


def close(workspace: Workspace, turn: Turn) -> None:
    """Call this in a transaction, just after a capture."""
    turn.state, turn.ended = TurnState.APPLIED, workspace.now()
    if not turn.hooked:  # or else its last call has set them
        turn.heads_after = workspace.tracker.heads()
    workspace.journal.save_turn(turn)
    workspace.agents.pop(turn.id, None)


def _summary(workspace: Workspace, turn: Turn) -> Result:
    details = describe.in_full(workspace, turn)
    listed = {key: details[key] for key in ("files", "uncertain", "unprotected")}
    return {"ok": True, "session": turn.session, "turn": turn.id, **listed}
