"""From what a user names to sessions, turns and paths."""

import os
from pathlib import Path

from unturn.errors import Failure
from unturn.history.model import Turn
from unturn.workspace.workspace import Workspace

DEFAULT_SESSION = "s1"


def find_session(workspace: Workspace, name: str | None) -> str:
    """The session called `name`, or else the one that was last active."""
    if name is not None:
        if not workspace.journal.newest_number(name):
            raise unknown_session(name)
        return name
    turn, restore = workspace.journal.newest_turn(), workspace.restores.last_activity()
    if restore and (not turn or restore.time > turn.started):
        return restore.session
    return turn.session if turn else DEFAULT_SESSION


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


def find_path(workspace: Workspace, directory: str, typed: str) -> str:
    """The workspace path of what was typed in `directory`. Its last part may be a link."""
    literal = Path(os.path.abspath(os.path.join(os.path.realpath(directory), typed)))
    above = os.path.realpath(literal.parent)
    spellings = literal, Path(above, literal.name), Path(os.path.realpath(literal))
    inside = [
        "/".join(spelling.relative_to(workspace.root).parts)
        for spelling in spellings
        if spelling.is_relative_to(workspace.root)
    ]
    if not inside:
        raise Failure("outside", f"{typed} is outside the workspace {workspace.root}.")
    # A folder on the way may be a link now, and yet have been a real one in history.
    return next(filter(workspace.journal.knows, inside[:2]), inside[:2][-1])
