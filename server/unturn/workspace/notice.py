"""Tell an agent, once, what undo and redo have done to its work."""

import json

from unturn.history.model import ABSENT, Step, TurnState
from unturn.history.work import worth_listing
from unturn.store.sessions import Session
from unturn.workspace.lookup import find_turn
from unturn.workspace.workspace import Workspace

_LONGEST = 8000
"""Agents pass on 10,000 characters at most."""
_MOST_TURNS = 10
_STATES = {
    TurnState.UNDONE: "undid",
    TurnState.PARTIAL: "undid part of",
    TurnState.APPLIED: "redid",
}


def take(workspace: Workspace, session: Session) -> str:
    """Empty if there is no news: an undo that was redone has left the files as they were."""
    if not (restores := workspace.restores.after(session.told)):
        return ""
    session.told = restores[-1][0]
    workspace.sessions.save(session)
    net: dict[str, Step] = {}
    turns: dict[int, set[str]] = {}
    for restore, time in restores:
        # A fork may have undone a turn that it shares with this session.
        found = map(workspace.journal.turn, workspace.journal.turns_of_restore(restore))
        own = [turn.id for turn in found if turn and turn.session == session.id]
        changes = workspace.journal.changes_at(time) if own else []
        for change in changes:
            before = net[change.path].before if change.path in net else change.before
            net[change.path] = Step(change.path, before, change.after)
        for number in own:
            turns.setdefault(number, set()).update(change.path for change in changes)
    if not (steps := worth_listing([net[p] for p in sorted(net) if net[p].before != net[p].after])):
        return ""
    changed = {step.path for step in steps}
    numbers = [number for number in sorted(turns) if turns[number] & changed]
    lines = [_headline(workspace, number) for number in numbers[-_MOST_TURNS:]]
    lines.append(f"These files in {_quoted(workspace.root)} are no longer as you last saw them:")
    room = _LONGEST - sum(map(len, lines))
    for listed, step in enumerate(steps):
        line = f"- {_quoted(step.path)}: {_fate(step)}"
        if (room := room - len(line) - 1) < 0:
            lines.append(f"- and {len(steps) - listed} more")
            break
        lines.append(line)
    lines.append(
        "Read them again before you rely on them. Do not build on a change that was undone,"
        " and do not make it again unless the user asks you to."
    )
    return "\n".join(lines)


def _headline(workspace: Workspace, number: int) -> str:
    turn = find_turn(workspace, number, None)
    verb = _STATES.get(turn.state, "redid")
    prompt = _quoted(turn.prompt[:80] + "…" * (len(turn.prompt) > 80))
    return f"[unturn] The user {verb} your file changes of turn {number}, for the prompt {prompt}."


def _fate(step: Step) -> str:
    if step.after == ABSENT:
        return "removed"
    return "brought back" if step.before == ABSENT else "changed back"


def _quoted(text: str) -> str:
    return json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False)
