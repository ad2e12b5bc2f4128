"""Looking at turns: `log`, `diff`, `status`, and what editors show."""

from collections.abc import Iterator
from itertools import islice

from unturn.errors import Failure, Result
from unturn.history.model import Kind, State, Step, Turn, within
from unturn.history.renames import find_renames
from unturn.history.work import net_steps, uncaptured, worth_listing
from unturn.protocol.requests import Activity, Diff, Log, Sides, Status
from unturn.text.lines import is_binary
from unturn.text.patch import Side, file_patch
from unturn.workspace import describe, editors, recorder
from unturn.workspace.choose import redo_session, redo_stack
from unturn.workspace.lookup import find_path, find_session, find_turn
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
    stack = [] if request.all else redo_stack(workspace, session)
    redoable = {turn for undo in stack for turn in workspace.restores.turns_undone_by(undo)}
    text = (request.grep or "").casefold()

    def matches(turn: Turn) -> bool:
        if request.session is not None and turn.session != session:
            return False
        if text not in turn.prompt.casefold() and text not in turn.reply.casefold():
            return False
        return not places or any(within(w.path, places) for w in workspace.journal.work(turn.id))

    found = workspace.journal.search(None if request.all else session, redoable, places)
    matching = filter(matches, found)
    limit = _DEFAULT_LIMIT if request.limit is None and not request.all else request.limit
    turns = [describe.in_full(workspace, turn) for turn in islice(matching, limit or None)]
    for turn in () if request.brief else turns:
        turn["tools"] = describe.tools(workspace, turn["id"])
    about = {"ok": True, "workspace": workspace.root, "session": session}
    return about | {"turns": turns, "more": any(matching)}


def diff(workspace: Workspace, request: Diff, directory: str) -> Result:
    session = find_session(workspace, request.session)
    number = request.turn or workspace.journal.newest_number(session)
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
    listed = {step.path: step for step in worth_listing(steps) if step.path not in left_out}
    sources = {}
    for old, new in find_renames(listed.values(), workspace.blobs).items():
        listed[new] = Step(new, listed.pop(old).before, listed[new].after)
        sources[new] = old

    files = [
        describe.file_entry(step)
        | ({"status": "renamed", "from": sources[path]} if path in sources else {})
        for path, step in listed.items()
    ]
    result = {"ok": True, "session": turn.session, "turn": turn.id, "files": files}
    result["unprotected"] = describe.unprotected(left_out | describe.gaps(workspace, turn.id))
    if request.stat:
        return result | {"lines": describe.line_counts(workspace, listed.values(), thorough=True)}

    def side(path: str, state: State) -> Side | None:
        if not state.has_content:
            return None
        mode = 0o120000 if state.kind is Kind.LINK else 0o100755 if state.mode & 0o100 else 0o100644
        return Side(path, mode, state.key, workspace.blobs.read(state.key))

    def patches() -> Iterator[bytes]:
        for path, step in listed.items():
            yield file_patch(side(sources.get(path, path), step.before), side(path, step.after))

    return result | {"patch": b"".join(patches()).decode(errors="surrogateescape")}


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
    turn, restore = workspace.journal.newest_turn(), workspace.restores.last_activity()
    return {"ok": True, "time": max(turn.started if turn else 0, restore.time if restore else 0)}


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
        "session": session,
        "open": [describe.brief(turn) for turn in journal.open_turns()],
        "undo": undo,
        "redo": redo,
        "unprotected": describe.unprotected(unprotected),
        "editors": editors.listed(workspace.root, workspace),
        "watching": tracker.watching,
        "scanReason": tracker.scan_reason,
    }
