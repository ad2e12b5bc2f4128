"""From what a user names to sessions, turns and paths."""

import os
from pathlib import Path

from unturn.errors import Failure
from unturn.history.model import Turn
from unturn.store.sessions import OUR_ID, Session
from unturn.workspace.workspace import Workspace


def own_session(workspace: Workspace) -> str:
    """Where `run` and `begin` record: the current session, at first the oldest of theirs."""
    sessions = workspace.sessions
    if current := sessions.current():
        return current
    own = [s for s in sessions.all() if OUR_ID.fullmatch(s.id) and not (s.alias or s.imported)]
    return min(own, key=lambda each: int(each.id[1:])).id if own else sessions.free_id()


def exactly_named(workspace: Workspace, name: str) -> Session | None:
    return workspace.sessions.get(name) or workspace.sessions.by_alias(name)


def named_session(workspace: Workspace, name: str) -> Session:
    """By its id or its agent's id for it, or by the start of one of these."""
    if session := exactly_named(workspace, name):
        return session
    # Once s1 has been dropped, it must not come to mean s10.
    candidates = [] if OUR_ID.fullmatch(name) or name == "s" else workspace.sessions.all()
    found = [s for s in candidates if s.id.startswith(name) or (s.alias or "").startswith(name)]
    if len(found) > 1:
        message = f"{name} could be any of the sessions {', '.join(s.id for s in found[:10])}."
        raise Failure("ambiguous-session", message, "Give more of its id.")
    if not found:
        raise unknown_session(name)
    return found[0]


def find_session(workspace: Workspace, name: str | None) -> str:
    """The session called `name`, or else the one that was last active."""
    session = workspace.sessions.last_active() if name is None else named_session(workspace, name)
    return session.id if session else own_session(workspace)


def find_turn(workspace: Workspace, number: int, session: str | None) -> Turn:
    if not (turn := workspace.journal.turn(number)):
        raise unknown_turn(number, workspace.erasure.fate(number))
    if session is not None and not holds(workspace, find_session(workspace, session), turn):
        message = f"Turn {number} belongs to session {turn.session}, not to {session}."
        raise Failure("unknown-turn", message)
    return turn


def holds(workspace: Workspace, session: str, turn: Turn) -> bool:
    return turn.session == session or session in workspace.sessions.forks_sharing(turn.id)


def session_for(workspace: Workspace, number: int, name: str | None) -> str:
    """The session in which a command acts on a turn that may be shared."""
    turn, session = find_turn(workspace, number, name), find_session(workspace, name)
    return session if holds(workspace, session, turn) else turn.session


def no_turns(session: str) -> Failure:
    return Failure("no-turns", f"Session {session} has no turns.", "See `unturn sessions`.")


def unknown_session(name: str) -> Failure:
    return Failure("unknown-session", f"There is no session {name}.", "See `unturn sessions`.")


def unknown_turn(number: int, fate: str | None = None) -> Failure:
    fates = {"drop": "went with a dropped session", "damage": "was lost with a damaged journal"}
    why = fates.get(fate or "", f"has expired, by the setting {fate}")
    message = f"Turn {number} {why}." if fate else f"There is no turn {number}."
    return Failure("unknown-turn", message, "See `unturn log --all`.")


def relative_to(root: str, path: str | Path) -> str | None:
    """The workspace path of an absolute one, if it lies inside."""
    path = Path(path)
    return "/".join(path.relative_to(root).parts) if path.is_relative_to(root) else None


def find_path(workspace: Workspace, directory: str, typed: str) -> str:
    """The workspace path of what was typed in `directory`. Its last part may be a link."""
    literal = Path(os.path.abspath(os.path.join(os.path.realpath(directory), typed)))
    above = os.path.realpath(literal.parent)
    spellings = literal, Path(above, literal.name), Path(os.path.realpath(literal))
    relative = (relative_to(workspace.root, spelling) for spelling in spellings)
    inside = [path for path in relative if path is not None]
    if not inside:
        raise Failure("outside", f"{typed} is outside the workspace {workspace.root}.")
    # A folder on the way may be a link now, and yet have been a real one in history.
    inside = inside[:2] if os.path.islink(literal) else inside  # the last has Windows' own case
    return next(filter(workspace.journal.knows, inside), inside[:2][-1])
