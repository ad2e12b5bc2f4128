"""Turns and steps as they appear in results."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from unturn.history.calls import Call, Outcome
from unturn.history.model import Kind, Remark, Step, Turn
from unturn.history.renames import find_renames
from unturn.history.work import net_steps, status_of, uncaptured, worth_listing
from unturn.store.database import JOURNAL
from unturn.store.erasure import Lapse
from unturn.workspace.workspace import Workspace

Json = dict[str, Any]


def timestamp(nanoseconds: int) -> str:
    return datetime.fromtimestamp(nanoseconds // 10**9, UTC).isoformat()


def brief(turn: Turn) -> Json:
    return {
        "id": turn.id,
        "session": turn.session,
        "agent": turn.agent,
        "prompt": turn.prompt,
        "state": turn.state,
        "started": timestamp(turn.started),
    }


def lasting_effects(workspace: Workspace, turn: Turn) -> Json:
    """What the turn is known to have done that undo leaves as it is."""
    before, after = turn.heads_before, turn.heads_after
    moved = [
        folder or "." for folder in before if after.get(folder, before[folder]) != before[folder]
    ]
    calls = workspace.calls.writing(turn.id)
    ran = (call.command for call in calls if call.command and call.outcome is not Outcome.DENIED)
    remarks = workspace.journal.remarks(turn.id)
    return {
        "ignored": turn.ignored,
        "movedHeads": moved,
        "commands": [*dict.fromkeys(ran)],
        "leftAlone": [path for path, reason in remarks if reason is Remark.NOT_ITS_OWN],
    }


def gaps(workspace: Workspace, turn: int) -> dict[str, str]:
    """What a turn's tools wrote that was not captured, with the reasons."""
    remarks = workspace.journal.remarks(turn)
    return {path: reason for path, reason in remarks if reason is not Remark.NOT_ITS_OWN}


def in_full(workspace: Workspace, turn: Turn) -> Json:
    steps = net_steps(work := workspace.journal.work(turn.id))
    return brief(turn) | {
        "reply": turn.reply,
        "sharedWith": workspace.sessions.forks_sharing(turn.id),
        "files": [file_entry(step) for step in worth_listing(steps)],
        "uncertain": sorted({run.path for run in work if run.uncertain}),
        "unprotected": unprotected(_unprotected_in(steps) | gaps(workspace, turn.id)),
    }


def footprint(workspace: Workspace) -> Json:
    """Bytes: the disk that the store takes, and the packs that it shares with the project."""
    loose, packed, linked = workspace.blobs.footprint()
    journal = sum(path.stat().st_size for path in workspace.store.glob(f"{JOURNAL}*"))
    return {"storeSize": loose + packed + journal, "linkedSize": linked}


def lapse(gone: Lapse) -> Json:
    return {"turns": gone.turns, "reason": gone.reason, "time": timestamp(gone.time)}


def tools(workspace: Workspace, turn: int) -> list[Json]:
    return [*map(_call_entry, workspace.calls.of(turn))]


def _call_entry(call: Call) -> Json:
    subject = {"command": call.command} if call.command else {"paths": call.paths}
    return {"name": call.tool, "outcome": call.outcome, **subject}


def file_entry(step: Step) -> Json:
    return {"path": step.path, "status": status_of(step)} | folder_flag(step)


def folder_flag(step: Step) -> Json:
    """Marks an entry that is about a folder and nothing else."""
    only_folders = {step.before.kind, step.after.kind} <= {Kind.FOLDER, Kind.ABSENT}
    return {"folder": True} if only_folders else {}


def _unprotected_in(steps: Sequence[Step]) -> dict[str, Kind]:
    reasons = {s.path: reason for s in steps if (reason := uncaptured(s.before, s.after))}
    renames = find_renames((s for s in steps if s.path in reasons), None) if reasons else {}
    for old, new in renames.items():
        if reasons[old] is not Kind.GIT:  # anything else that was only moved can be moved back
            del reasons[old], reasons[new]
    return reasons


def unprotected(reasons: Mapping[str, str]) -> list[Json]:
    return [{"path": path, "reason": reasons[path]} for path in sorted(reasons)]


def line_counts(
    workspace: Workspace, steps: Iterable[Step], *, thorough: bool = False
) -> dict[str, Json]:
    counts = ((step.path, workspace.differences.count(step, thorough=thorough)) for step in steps)
    return {path: {"added": count[0], "removed": count[1]} for path, count in counts if count}
