"""Looking at turns: `log`, `diff`, `status`, and what editors show."""

import functools
from itertools import islice

from unturn.errors import Failure, Result
from unturn.history.model import Kind, State, Turn, TurnState, within
from unturn.history.patches import file_changes
from unturn.history.work import net_steps, uncaptured, worth_listing
from unturn.protocol.requests import Activity, Diff, Log, Sides, Status
from unturn.text.lines import is_binary
from unturn.workspace import choose, describe, editors, recorder
from unturn.workspace.choose import redo_session, redo_stack
from unturn.workspace.lookup import find_path, find_session, find_turn, no_turns
from unturn.workspace.workspace import Workspace
from unturn.worktree.tracker import Depth

_DEFAULT_LIMIT = 100


def _update_open_turns(workspace: Workspace) -> None:
    if workspace.at_work():
        recorder.catch_up(workspace)


def log(workspace: Workspace, request: Log, directory: str) -> Result:
    session = find_session(workspace, request.session)
    places = [find_path(workspace, directory, path) for path in request.paths]
    _update_open_turns(workspace)
    # A search goes through every session, unless it is given one.
    everywhere = request.session is None and bool(request.all or request.grep or places)
    mentioning = workspace.journal.mentioning(request.grep) if request.grep else None
    redoable = functools.cache(lambda name: choose.redoable(workspace, name))

    def matches(turn: Turn) -> bool:
        if mentioning is not None and turn.id not in mentioning:
            return False
        if turn.state is TurnState.UNDONE and not request.all:
            name = turn.session if everywhere else session
            if turn.id not in redoable(name) and not _undone_elsewhere(workspace, turn, name):
                return False
        return not places or any(within(w.path, places) for w in workspace.journal.work(turn.id))

    matching = filter(matches, workspace.journal.search(None if everywhere else session, places))
    limit = _DEFAULT_LIMIT if request.limit is None and not request.all else request.limit
    turns = [describe.in_full(workspace, turn) for turn in islice(matching, limit or None)]
    for turn in () if request.brief else turns:
        turn["tools"] = describe.tools(workspace, turn["id"])
    about = {"ok": True, "workspace": workspace.root, "session": session, "everywhere": everywhere}
    return about | {"turns": turns, "more": any(matching)}


def _undone_elsewhere(workspace: Workspace, turn: Turn, name: str) -> bool:
    """Whether another session took back a turn that it shares with this one."""
    undo, session = workspace.restores.last_undo(turn.id), workspace.sessions.get(name)
    return bool(undo and session and undo.session != name and undo.time > session.created)


def diff(workspace: Workspace, request: Diff, directory: str) -> Result:
    session = find_session(workspace, request.session)
    if not (number := request.turn or workspace.journal.newest_number(session)):
        raise no_turns(session)
    turn = find_turn(workspace, number, request.session)
    _update_open_turns(workspace)
    workspace.read_settings()
    rules = workspace.tracker.rules
    steps = net_steps(workspace.journal.work(turn.id))
    left_out = {
        step.path: reason
        for step in steps
        if (reason := uncaptured(step.before, step.after) or rules.forbids_file(step.path))
    }
    listed = (step for step in worth_listing(steps) if step.path not in left_out)
    changes = file_changes(listed, workspace.blobs)
    files = [
        describe.file_entry(step) | ({"status": "renamed", "from": source} if source else {})
        for step, source in changes
    ]
    result = {"ok": True, "session": turn.session, "turn": turn.id, "files": files}
    result["unprotected"] = describe.unprotected(left_out | describe.gaps(workspace, turn.id))
    if request.stat:
        shown = (change.step for change in changes)
        with workspace.db.transaction():  # the differences are kept
            return result | {"lines": describe.line_counts(workspace, shown, thorough=True)}
    patch = b"".join(change.patch(workspace.blobs) for change in changes)
    return result | {"patch": patch.decode(errors="surrogateescape")}


def sides(workspace: Workspace, request: Sides, directory: str) -> Result:
    steps = net_steps(workspace.journal.work(find_turn(workspace, request.turn, None).id))
    step = next((step for step in steps if step.path == request.path), None)
    workspace.read_settings()
    if not step or workspace.tracker.rules.forbids_file(step.path):
        raise Failure("unknown-path", f"Turn {request.turn} has no change of {request.path}.")

    def text(state: State) -> str:
        if not state.has_content:
            return "" if state.captured else f"(not captured: {state.kind})"
        data = workspace.blobs.read(state.key)
        return (
            f"(binary, {len(data):,} bytes)"
            if is_binary(data)
            else data.decode("utf-8-sig", "replace")
        )

    return {"ok": True, "before": text(step.before), "after": text(step.after)}


def activity(workspace: Workspace, request: Activity, directory: str) -> Result:
    session = workspace.sessions.last_active()
    return {"ok": True, "time": session.active if session else 0}


def status(workspace: Workspace, request: Status, directory: str) -> Result:
    session = find_session(workspace, request.session)
    workspace.read_settings(strict=True)
    recorder.record(workspace, Depth.WATCHED)
    journal, tracker = workspace.journal, workspace.tracker
    undo = [describe.in_full(workspace, turn) for turn in journal.standing_turns(session, most=1)]
    redo = [
        describe.in_full(workspace, find_turn(workspace, number, None))
        for restore in redo_stack(
            workspace, session if request.session else redo_session(workspace), 1
        )
        for number in workspace.restores.turns_undone_by(restore)
    ]
    unprotected: dict[str, str] = {
        p: kind for p, kind in tracker.manifest.uncaptured.items() if kind is not Kind.GIT
    }
    unprotected |= {each["path"]: each["reason"] for turn in undo for each in turn["unprotected"]}
    return {
        "ok": True,
        "workspace": workspace.root,
        "store": str(workspace.store),
        **describe.footprint(workspace),
        "expired": [*map(describe.lapse, workspace.erasure.expiries(most=3))],
        "session": session,
        "open": [describe.brief(turn) for turn in journal.open_turns()],
        "undo": undo,
        "redo": redo,
        "unprotected": describe.unprotected(unprotected),
        "editors": editors.listed(workspace.root, workspace),
        "watching": tracker.lookout.able,
        "scanReason": tracker.lookout.scan_reason,
    }
