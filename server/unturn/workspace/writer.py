"""Carry out a plan: nothing is lost, and all of it happens or none."""

import secrets
from collections.abc import Callable, Sequence

from msgspec import Struct

from unturn.errors import Failure, Result, io_failure
from unturn.history.model import ABSENT, Author, Kind, Step
from unturn.history.planner import Plan
from unturn.history.resolve import Clash
from unturn.history.work import worth_listing
from unturn.workspace import describe, editors, recorder
from unturn.workspace.workspace import Workspace
from unturn.worktree import files
from unturn.worktree.applier import Applier, loses_content, needs_content
from unturn.worktree.view import View

_MOST_COUNTED = 100
_MOST_WATCHED = 1000
"""Hearing of more writes than this costs more than the scan that replaces it."""


class _Intent(Struct):
    """The write-ahead record. While it exists, the files may be anywhere between its states.

    The note `staged` goes with it: 0 until the first of them may change.
    """

    token: str
    steps: list[Step]


def carry_out(
    workspace: Workspace,
    plan: Plan,
    view: View,
    *,
    doing: str,
    about: Result,
    dry_run: bool,
    force: bool,
    note: Callable[[int], int],
) -> Result:
    """Write `plan`, which was made on `view`, or raise with nothing changed.

    `note` is called with the time, in the transaction that records the restore, and returns the
    restore's id. `doing` completes "Cannot …", and `about` goes into the result.
    """
    about = {"workspace": workspace.root, **about}
    written = () if force else {*plan.conflicts, *(step.path for step in plan.steps)}
    for path, editor in editors.unsaved(workspace, written).items():
        plan.conflicts[path] = Clash("unsaved", f"has unsaved edits in {editor}")
    if plan.conflicts:
        raise _conflict(plan, doing, about)
    intent = _Intent(secrets.token_hex(8), plan.steps)
    applier = Applier(workspace.root, plan.steps, intent.token, workspace.blobs)
    applier.check()
    _secure(workspace, plan.steps, view)
    result = {"ok": True, **about, **_outcome(workspace, plan)}
    if dry_run:
        return result

    _record_found(workspace, plan.steps, view)
    if plan.steps:
        workspace.blobs.sync(step.before.key for step in plan.steps if loses_content(step))
        with workspace.db.transaction(durable=True):
            workspace.db.set_note("intent", intent)
            workspace.db.set_note("staged", 0)
    if len(plan.steps) > _MOST_WATCHED:
        workspace.tracker.lookout.stop()
    try:
        if plan.steps:
            staged = applier.stage(view, workspace.progress)
            with workspace.db.transaction(durable=True):
                workspace.db.set_note("staged", staged)
            applier.finish(view)
        updates = workspace.tracker.manifest.updates_after(plan.steps)
        with workspace.db.transaction():
            now = workspace.now()
            workspace.journal.append(plan.steps, Author.RESTORE, now, restore=note(now))
            workspace.save_manifest(updates)
            workspace.db.set_note("intent", None)
    except Exception:
        recover(workspace)
        raise
    workspace.tracker.manifest.update(updates)
    return result


def recover(workspace: Workspace) -> None:
    """Roll back a restore that failed, or that a crash cut short."""
    if not (intent := workspace.db.note("intent", _Intent)):
        return
    applier = Applier(workspace.root, intent.steps, intent.token, workspace.blobs)
    staged = workspace.db.note("staged", int)
    try:
        applier.roll_back(workspace.view(), 2**64 if staged is None else staged, workspace.progress)
    except (Failure, OSError) as error:
        failure = error if isinstance(error, Failure) else io_failure(error)
        raise Failure(
            "unfinished",
            f"A restore was cut short, and rolling it back has failed: {failure.message}",
            "Remove that cause. The next command then finishes the roll-back.",
        ) from error
    with workspace.db.transaction(durable=True):
        workspace.db.set_note("intent", None)


def _secure(workspace: Workspace, steps: Sequence[Step], view: View) -> None:
    """Read back from the store all that will be written, and all that will be overwritten."""
    blobs = workspace.blobs
    for done, step in enumerate(steps):
        workspace.progress("Checking", done, len(steps))
        if needs_content(step) and not blobs.intact(step.after.key):
            message = f"The store has lost the content that {step.path} should get."
            hint = "`unturn doctor` may find it. Or leave that file out with --path."
            raise Failure("damaged", message, hint, path=step.path)
        if loses_content(step) and not blobs.intact(step.before.key):
            place = files.place(workspace.root, step.path)
            blobs.repair(files.read_bytes(place, files.facts(view.stamps[step.path])))
            if not blobs.intact(step.before.key):
                message = f"Cannot store {step.path}, so it is not overwritten."
                raise Failure("damaged", message, path=step.path)


def _record_found(workspace: Workspace, steps: Sequence[Step], view: View) -> None:
    """Journal the edits that the plan came across, so that each has its place in history."""
    manifest = workspace.tracker.manifest
    paths = {path for path, state in view.states.items() if state != manifest.state(path)}
    paths.update(step.path for step in steps if step.before.kind is Kind.FOLDER != step.after.kind)
    if paths:
        recorder.record(workspace, paths)


def _outcome(workspace: Workspace, plan: Plan) -> Result:
    steps = worth_listing(plan.steps)
    changed = []
    for step in steps:
        action = "merge" if step.path in plan.merged else "modify"
        if ABSENT in (step.before, step.after):
            action = "create" if step.before == ABSENT else "delete"
        changed.append({"path": step.path, "action": action} | describe.folder_flag(step))
    return {
        "changed": changed,
        "conflicts": [],
        "unprotected": describe.unprotected(plan.unprotected),
        "lines": describe.line_counts(workspace, steps if len(steps) <= _MOST_COUNTED else ()),
        "forced": sorted(plan.forced - plan.marked.keys()),
        "marked": sorted(plan.marked),
        "kept": sorted(plan.kept),
    }


def _conflict(plan: Plan, doing: str, about: Result) -> Failure:
    conflicts = []
    for path, (reason, detail, lines) in sorted(plan.conflicts.items()):
        spans = ", ".join(f"{a}-{b}" if a != b else str(a) for a, b in lines)
        where = f" ({spans})" if spans else ""
        conflicts.append(
            {"path": path, "reason": reason, "lines": [*map(list, lines)], "detail": detail + where}
        )
    what = f"{conflicts[0]['path']} {conflicts[0]['detail']}"
    if len(conflicts) > 1:
        what = f"{len(conflicts)} paths are in conflict"
    markable = all(clash.lines for clash in plan.conflicts.values())
    hint = "Move it out of the way, or use --force."
    if turns := about["turns"]:
        choices = f"{'--markers, ' if markable else ''}--force, --path"
        hint = f"See it with `unturn diff {turns[0]}`, or pick: {choices}."
    if any(clash.reason == "unsaved" for clash in plan.conflicts.values()):
        hint = "Save or discard those edits, then try again. --force writes under them."
    return Failure(
        "conflict",
        f"Cannot {doing}: {what}. Nothing was changed.",
        hint,
        **about,
        changed=[],
        conflicts=conflicts,
        unprotected=describe.unprotected(plan.unprotected),
    )
