"""What `doctor` finds in one workspace, and repairs."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from unturn.errors import Failure, Result
from unturn.history.model import child
from unturn.protocol.requests import Check
from unturn.report.words import count, numbers, some
from unturn.workspace import mending, recorder
from unturn.workspace.locate import mark, marker_of
from unturn.workspace.workspace import Workspace
from unturn.worktree import files
from unturn.worktree.tracker import Depth

_MOST_NAMED = 20


def check(workspace: Workspace, request: Check, directory: str) -> Result:
    blobs, repaired = workspace.blobs, []
    mending.check_journal(workspace)
    if Path(marker_of(workspace.root)).read_bytes() != os.fsencode(workspace.root):
        mark(workspace.root)
        repaired.append("The store had lost the name of its workspace.")
    workspace.health.sound_packs.clear()
    repaired += mending.mend_packs(workspace, thorough=True)
    if again := mending.mend_current(workspace):
        repaired.append(f"Stored {count(len(again), 'file')} again: {some(again)}.")
    lost = [key for key in mending.needed(workspace) if not blobs.has(key)]
    if found := mending.mend_from_repositories(workspace, lost):
        repaired.append(f"Found {count(found, 'lost version')} in git.")
    blobs.sync()
    problems = [*_losses(workspace, {key for key in lost if not blobs.has(key)})]
    try:
        workspace.read_settings(strict=True)
        recorder.record(workspace, Depth.SCAN)
    except Failure as failure:
        problems.append(f"New turns are unprotected. {failure.message} {failure.hint}".strip())
    for stray in _strays(workspace):
        problems.append(f"{stray} is left over from a restore. See what it is, then remove it.")
    return {"ok": True, "store": str(workspace.store), "repaired": repaired, "problems": problems}


def _losses(workspace: Workspace, lost: set[str]) -> Iterator[str]:
    uses = sorted(workspace.erasure.uses(lost).items()) if lost else []
    for path, turns in uses[:_MOST_NAMED]:
        needing = f", which {numbers(sorted(turns))} may need" if turns else ""
        yield f"The store has lost a version of {path}{needing}."
    if more := uses[_MOST_NAMED:]:
        yield f"It has lost versions of {count(len(more), 'more file')}."


def _strays(workspace: Workspace) -> Iterator[str]:
    """Their record went with a damaged journal. One may be the only copy of an ignored file."""
    for folder in workspace.tracker.manifest.folders:
        with contextlib.suppress(OSError):
            names = os.listdir(files.place(workspace.root, folder))
            yield from (child(folder, name) for name in names if files.is_own_name(name))
