"""From what a user names to sessions, turns and paths."""

import itertools
import os
from pathlib import Path

from unturn.errors import Failure
from unturn.history.model import Turn
from unturn.workspace.workspace import Workspace


def own_session(workspace: Workspace) -> str:
    """Where `run` and `begin` record unless told otherwise: never in an agent's session."""
    return next(s for n in itertools.count(1) if not workspace.sessions.has(s := f"s{n}"))


def new_session_id(workspace: Workspace) -> str:
    numbers = itertools.count(len(workspace.sessions) + 1)
    return next(s for n in numbers if is_free(workspace, s := f"s{n}"))


def is_free(workspace: Workspace, session: str) -> bool:
    return not workspace.journal.newest_number(session) and not workspace.sessions.has(session)


def known_as(workspace: Workspace, name: str) -> str:
    """The id of a session that may have been named by its agent's id for it."""
    aliased = is_free(workspace, name) and workspace.sessions.by_alias(name)
    return aliased.id if aliased else name


def find_session(workspace: Workspace, name: str | None) -> str:
    """The session called `name`, or else the one that was last active."""
    if name is not None:
        if not workspace.journal.newest_number(session := known_as(workspace, name)):
            raise unknown_session(name)
        return session
    turn, restore = workspace.journal.newest_turn(), workspace.restores.last_activity()
    if restore and (not turn or restore.time > turn.started):
        return restore.session
    return turn.session if turn else own_session(workspace)


def find_turn(workspace: Workspace, number: int, session: str | None) -> Turn:
    if not (turn := workspace.journal.turn(number)):
        raise unknown_turn(number)
    if session is not None and find_session(workspace, session) != turn.session:
        message = f"Turn {number} belongs to session {turn.session}, not to {session}."
        raise Failure("unknown-turn", message)
    return turn


def unknown_session(name: str) -> Failure:
    return Failure("unknown-session", f"There is no session {name}.", "See `unturn log --all`.")


def unknown_turn(number: int) -> Failure:
    return Failure("unknown-turn", f"There is no turn {number}.", "See `unturn log --all`.")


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
    return next(filter(workspace.journal.knows, inside[:2]), inside[:2][-1])
