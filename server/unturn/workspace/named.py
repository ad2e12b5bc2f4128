"""The paths that an edit tool names: each is captured, or else remarked as unprotected."""

import contextlib
import os
from collections.abc import Mapping

from unturn.history.calls import Call, Outcome
from unturn.history.model import Remark
from unturn.protocol.events import Event
from unturn.workspace import recorder
from unturn.workspace.lookup import relative_to
from unturn.workspace.workspace import Workspace
from unturn.worktree import files
from unturn.worktree.files import CLOCK_TICK


def in_workspace(workspace: Workspace, texts: Mapping[str, str]) -> dict[str, str]:
    """By workspace paths instead of absolute ones, as far as they lie inside."""
    found = {}
    for path, text in texts.items():
        # Some tools write through a link, and some replace it.
        link = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        for spelling in (link, os.path.realpath(path)):
            found[relative_to(workspace.root, spelling) or spelling] = text
    return found


def inside(call: Call) -> list[str]:
    return [path for path in call.paths if not os.path.isabs(path)]


def pin(workspace: Workspace, call: Call) -> bool:
    """Capture the ignored files that the call names, if there are any."""
    tracker = workspace.tracker
    allowed = [path for path in inside(call) if not tracker.rules.forbids_file(path)]
    if not (pins := {pin for path in allowed for pin in tracker.rules.in_the_way(path)}):
        return False
    recorder.set_pins(workspace, tracker.pins | pins)
    return True


def remark_uncaptured(workspace: Workspace, call: Call, event: Event) -> None:
    """What a call that was never announced has written with no earlier state on record."""
    missed = call.paths or ["."]
    if workspace.captured and not event.late:
        missed = [path for path in inside(call) if workspace.tracker.rules.in_the_way(path)]
    workspace.journal.remark(call.turn, Remark.NOT_CAPTURED, missed)


def remark_unprotected(workspace: Workspace, call: Call) -> None:
    for path in call.paths:
        outside = os.path.isabs(path)
        reason = Remark.OUTSIDE if outside else workspace.tracker.rules.forbids_file(path)
        if reason and (
            call.outcome is Outcome.DONE
            or last_change(workspace, path) + CLOCK_TICK >= call.started
        ):
            workspace.journal.remark(call.turn, Remark(reason), [path])


def last_change(workspace: Workspace, path: str) -> int:
    """0 for what is not there."""
    with contextlib.suppress(OSError):
        return files.facts(files.stamp_at(files.place(workspace.root, path))).changed
    return 0
