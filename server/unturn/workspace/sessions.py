"""`sessions`, `new`, `switch`, `fork` and `drop`. None of them writes a file of the project."""

from unturn.errors import Failure, Result
from unturn.history.model import TurnState
from unturn.protocol.requests import Drop, Fork, New, Sessions, Switch
from unturn.store.sessions import Session
from unturn.workspace import describe, liveness, recorder
from unturn.workspace.describe import Json
from unturn.workspace.lookup import find_session, find_turn, named_session, no_turns, session_for
from unturn.workspace.workspace import Workspace

LONGEST_TITLE = 200


def listing(workspace: Workspace, request: Sessions, directory: str) -> Result:
    return {
        "ok": True,
        "workspace": workspace.root,
        "session": find_session(workspace, None),
        "current": workspace.sessions.current(),
        "sessions": [_entry(workspace, session) for session in workspace.sessions.all()],
    }


def _entry(workspace: Workspace, session: Session) -> Json:
    tally = workspace.journal.tally(session.id)
    last = workspace.journal.newest_turn(session.id)
    return {
        "id": session.id,
        "title": _title(workspace, session),
        "agent": last.agent if last else "",
        "agentSession": session.alias,
        "forkedFrom": session.forked_from,
        "imported": session.imported,
        "created": describe.timestamp(session.created),
        "active": describe.timestamp(session.active or session.created),
        "turns": tally.turns,
        "undone": tally.undone,
        "files": tally.files,
    }


def _title(workspace: Workspace, session: Session) -> str:
    first = None if session.title else workspace.journal.oldest_turn(session.id)
    return first.prompt[:LONGEST_TITLE] if first else session.title


def new(workspace: Workspace, request: New, directory: str) -> Result:
    workspace.found()
    with workspace.db.transaction(durable=True):
        session = workspace.sessions.add(Session(created=workspace.now(), title=request.title))
        return _make_current(workspace, session)


def switch(workspace: Workspace, request: Switch, directory: str) -> Result:
    with workspace.db.transaction(durable=True):
        return _make_current(workspace, named_session(workspace, request.session))


def fork(workspace: Workspace, request: Fork, directory: str) -> Result:
    if request.turn:
        source = session_for(workspace, request.turn, request.session)
        if find_turn(workspace, request.turn, None).state is TurnState.OPEN:
            hint = "Fork at an earlier turn, or wait for it to end."
            raise Failure("busy", f"Turn {request.turn} is still open.", hint)
    else:
        source = find_session(workspace, request.session)
    if not workspace.sessions.get(source):
        raise no_turns(source)
    turns = [turn for turn in workspace.journal.search(source) if turn.state is not TurnState.OPEN]
    standing = [turn.id for turn in turns if turn.state is not TurnState.UNDONE]
    start = request.turn or max(standing, default=0)
    with workspace.db.transaction(durable=True):
        session = workspace.sessions.add(
            Session(created=workspace.now(), title=request.title, forked_from=source)
        )
        workspace.sessions.share(session.id, [turn.id for turn in turns if turn.id <= start])
        later = sorted(number for number in standing if number > start)
        about = {"from": source, "turn": start or None, "stillApplied": later}
        return _make_current(workspace, session) | about


def _make_current(workspace: Workspace, session: Session) -> Result:
    workspace.sessions.set_current(session.id)
    workspace.sessions.touch(session.id, workspace.now())
    workspace.journal.stirred = True
    return {"ok": True, "session": session.id, "title": _title(workspace, session)}


def drop(workspace: Workspace, request: Drop, directory: str) -> Result:
    session = named_session(workspace, request.session)
    own = [turn for turn in workspace.journal.search(session.id) if turn.session == session.id]
    if any(split.waiting.session == session.id for split in workspace.splits.values()):
        message = f"The command of session {session.id} is still running."
        raise Failure("busy", message, "Let it finish, or stop it.")
    for turn in own:
        if turn.state is TurnState.OPEN:
            liveness.refuse_if_at_work(workspace, turn)
    shared = {turn.id for turn in own if workspace.sessions.forks_sharing(turn.id)}
    gone = sorted(turn.id for turn in own if turn.id not in shared)
    title = _title(workspace, session)
    if not request.dry_run:
        if gone and workspace.captured:
            recorder.catch_up(workspace)  # or what has since left the disk would stay in the store
        with workspace.db.transaction(durable=True):
            workspace.sessions.remove(session.id)
            workspace.erasure.drop(session.id, gone, workspace.now())
        for number in gone:
            workspace.agents.pop(number, None)
        workspace.journal.stirred = True
    about = {"session": session.id, "title": title}
    return {"ok": True, **about, "turns": gone, "keptByForks": sorted(shared)}
