"""The past of single files: `blame`, `versions`, `trash` and `restore`."""

from unturn.errors import Failure, Result
from unturn.history import blame as blaming
from unturn.history.model import ABSENT, Change, Kind, State, Step
from unturn.history.planner import plan
from unturn.history.resolve import OnConflict
from unturn.history.selection import Delta, Group
from unturn.history.versions import Version
from unturn.history.versions import versions as versions_from
from unturn.protocol.requests import Blame, Restore, Trash, Versions
from unturn.text.lines import is_binary, split
from unturn.workspace import describe, editors, recorder, writer
from unturn.workspace.describe import Json
from unturn.workspace.lookup import find_path, find_session, find_turn
from unturn.workspace.workspace import Workspace
from unturn.worktree import files
from unturn.worktree.view import View


def _locate(workspace: Workspace, directory: str, typed: str) -> str:
    """The path, with its history up to date."""
    path = find_path(workspace, directory, typed)
    if not path:
        raise Failure("not-a-file", f"{typed} is the whole workspace.", "Name a file in it.")
    workspace.read_settings()
    if kind := workspace.tracker.rules.forbids_file(path):
        raise Failure("not-captured", f"{path} is never captured ({kind}).")
    recorder.record(workspace, [path])
    return path


def _why_not(workspace: Workspace, path: str) -> Failure:
    manifest = workspace.tracker.manifest
    state = manifest.state(manifest.nearest(path))
    if not state.captured:
        return Failure("not-captured", f"{path} is not captured ({state.kind}).")
    if (kind := manifest.state(path).kind) is not Kind.ABSENT:
        return Failure("not-a-file", f"{path} is a {kind}, not a file.")
    hint = "`unturn trash` lists the deleted files that can be brought back."
    return Failure("unknown-path", f"There is no file {path}.", hint)


def blame(workspace: Workspace, request: Blame, directory: str) -> Result:
    path = _locate(workspace, directory, request.path)
    now = workspace.tracker.manifest.state(path)
    if now.kind is not Kind.FILE:
        raise _why_not(workspace, path)
    if is_binary(data := workspace.blobs.read(now.key)):
        hint = "`unturn versions PATH` shows which turns changed it."
        raise Failure("not-text", f"{path} is not text, so it has no lines.", hint)
    owners = blaming.blame(path, now, workspace.journal, workspace.differences, workspace.blobs)
    texts = (line.rstrip(b"\r\n").decode(errors="surrogateescape") for line in split(data))
    lines = [
        {"line": number, "turn": owner or None, "text": text}
        for number, (owner, text) in enumerate(zip(owners, texts, strict=True), 1)
    ]
    turns = [find_turn(workspace, number, None) for number in sorted({*owners}) if number]
    return {"ok": True, "path": path, "lines": lines, "turns": [*map(describe.brief, turns)]}


def _origin(workspace: Workspace, change: Change | None) -> Json:
    if not change:
        return {"by": None, "turn": None, "time": None}
    by = workspace.restores.verb(change.restore) if change.restore else change.author
    return {"by": by, "turn": change.turn, "time": describe.timestamp(change.time)}


def _versions(workspace: Workspace, path: str) -> list[Version]:
    manifest = workspace.tracker.manifest
    # Below an ignored folder, absence is not known.
    known = manifest.state(manifest.nearest(path))
    now = manifest.state(path) if known.captured else known
    return versions_from(workspace.journal.changes_of(path), now)


def versions(workspace: Workspace, request: Versions, directory: str) -> Result:
    path = _locate(workspace, directory, request.path)
    if not (found := _versions(workspace, path)):
        raise _why_not(workspace, path)
    now = workspace.view().state(path)
    listed = [
        {
            "id": number,
            "kind": state.kind,
            "blob": state.key or None,
            "size": workspace.blobs.size(state.key) if state.key else None,
            "mode": f"{state.mode:04o}" if state.kind is Kind.FILE else None,
            "current": number == len(found) and state == now,
        }
        | _origin(workspace, change)
        for number, (state, change) in enumerate(found, 1)
    ]
    return {"ok": True, "path": path, "versions": listed[::-1]}


def _deleted(workspace: Workspace, place: str) -> list[tuple[Change, State]]:
    """The change that removed each file at or below `place`, and what the file last was."""
    found = []
    for last in workspace.journal.latest_changes(place):
        if last.after.has_content or workspace.tracker.rules.forbids_file(last.path):
            continue
        # Asked of the disk, because the journal does not follow what is ignored.
        if last.after.kind is not Kind.FOLDER and not files.is_gone(
            files.place(workspace.root, last.path)
        ):
            continue
        changes = [last] if last.before.has_content else workspace.journal.changes_of(last.path)
        if stored := [change for change in changes if change.before.has_content]:
            found.append((stored[-1], stored[-1].before))
    return found


def trash(workspace: Workspace, request: Trash, directory: str) -> Result:
    recorder.catch_up(workspace)
    files = [
        {"path": change.path, "size": workspace.blobs.size(state.key)} | _origin(workspace, change)
        for change, state in _deleted(workspace, "")
    ]
    return {"ok": True, "files": files}


def restore(workspace: Workspace, request: Restore, directory: str) -> Result:
    path = _locate(workspace, directory, request.path)
    view = workspace.view()
    now = view.state(path)
    about: Result = {"session": find_session(workspace, None), "turns": [], "path": path}
    if known := [version.state for version in _versions(workspace, path)]:
        number = _pick(path, known, now, request.from_)
        wanted = {path: known[number - 1]}
        if known[-1] != now and (now.has_content or now == ABSENT):
            known.append(now)
        about |= {"version": number, "previous": len(known) if known[-1] == now else None}
    elif request.from_ is None and (steps := _last_deletion(workspace, path, view)):
        wanted = steps
    else:
        raise _why_not(workspace, path)

    # From what is there, so that nothing is merged: the version comes back whole.
    found = {place: view.state(place) for place in wanted}
    bases = {place: state if state.captured else ABSENT for place, state in found.items()}
    deltas = [Delta(Step(place, bases[place], state)) for place, state in wanted.items()]
    on_conflict = OnConflict.FORCE if request.force else OnConflict.REFUSE
    result = writer.carry_out(
        workspace,
        plan([Group(0, deltas, {})], view, workspace.blobs, on_conflict, request.name),
        view,
        doing=f"restore {path}",
        about=about,
        dry_run=request.dry_run,
        force=request.force,
        note=lambda time: workspace.restores.add(request.name, None, 0, [], {}, time),
    )
    if not request.dry_run:
        editors.tell(workspace.root, request.name, result)
    return result


def _pick(path: str, known: list[State], now: State, asked: int | None) -> int:
    hint = "`unturn versions PATH` lists them."
    if asked is not None:
        if asked > len(known):
            raise Failure("unknown-version", f"{path} has no version {asked}.", hint)
        return asked
    for number in range(len(known), 0, -1):
        if known[number - 1].has_content and known[number - 1] != now:
            return number
    message = f"Nothing to restore: no stored version of {path} differs from the disk."
    raise Failure("nothing-to-restore", message, hint)


def _last_deletion(workspace: Workspace, folder: str, view: View) -> dict[str, State]:
    """What was removed from `folder` the last time that anything was, and is still missing."""
    missing = [
        change
        for change in workspace.journal.latest_changes(folder)
        if change.after == ABSENT and change.before.captured
    ]
    return {
        change.path: change.before
        for change in missing
        if change.time == missing[0].time and view.state(change.path) == ABSENT
    }
