"""See that the store holds what the journal says, and store again what it has lost."""

import sqlite3
from collections.abc import Iterable

from unturn.history.contents import blob_id
from unturn.report.words import count
from unturn.store import rescue, salvage
from unturn.store.database import JOURNAL, unpack_text
from unturn.store.packs import held, indexes
from unturn.workspace import damage
from unturn.workspace.workspace import Workspace
from unturn.worktree import files

# With no sign of damage, only so much is read through before a turn.
_JOURNAL_BYTES = 4 << 20
_PACK_BYTES = 32 << 20


def before_turn(workspace: Workspace) -> None:
    """While the files are still there to be read again. Mostly this costs a stat for each blob."""
    health, blobs = workspace.health, workspace.blobs
    thorough = health.doubted or not blobs.lost <= health.lost
    if health.checked and not thorough and blobs.sealed():
        return
    if thorough:
        health.sound_packs.clear()
    if health.doubted or (workspace.store / JOURNAL).stat().st_size <= _JOURNAL_BYTES:
        check_journal(workspace)
    mend_packs(workspace, thorough=thorough)
    mend_current(workspace)


def check_journal(workspace: Workspace) -> None:
    if fault := salvage.fault_of(workspace.store / JOURNAL):
        raise sqlite3.DatabaseError(fault)


def mend_packs(workspace: Workspace, *, thorough: bool) -> list[str]:
    """Says what was done."""
    blobs, sound = workspace.blobs, workspace.health.sound_packs
    packs = [*indexes(blobs.own_packs), *indexes(blobs.linked_packs)]
    damaged, budget = [], _PACK_BYTES
    for index in (index for index in packs if index not in sound):
        budget -= index.with_suffix(".pack").stat().st_size
        if not rescue.is_sound(index, thorough=(whole := thorough or budget >= 0)):
            damaged.append(index)
        elif whole:
            sound.add(index)
    if not (unindexed := rescue.unindexed(blobs)) and not damaged:
        return []
    wanted = needed(workspace)
    for index in {*packs} - {*damaged}:
        wanted -= held(index, wanted)
    if any(not blobs.has(key) for key in wanted):
        damaged += unindexed
    repairs = []
    for index in damaged:
        aside = damage.set_aside(workspace.store, index, index.with_suffix(".pack"))
        saved = count(rescue.replace_pack(blobs, index, wanted), "content")
        repairs.append(f"A pack was damaged. Saved {saved} from it; the old is in {aside}.")
        workspace.health.checked = False
    return repairs


def mend_current(workspace: Workspace) -> list[str]:
    """Returns the paths that were stored again."""
    blobs, health, mended = workspace.blobs, workspace.health, []
    with blobs.resealing():
        current = workspace.erasure.current_blobs()
        lost = [(unpack_text(path), key) for path, key in current if not blobs.has(key)]
        if lost:
            workspace.read_settings()
        with blobs.batch():
            for path, key in lost:
                if (data := _on_disk(workspace, path)) is not None and blob_id(data) == key:
                    blobs.write(data)
                    mended.append(path)
    health.checked, health.doubted, health.lost = True, False, {*blobs.lost}
    return mended


def mend_from_repositories(workspace: Workspace, lost: Iterable[str]) -> int:
    """Returns how many were found."""
    missing = {*lost}
    wanted = len(missing)
    with workspace.blobs.batch():
        for objects in workspace.object_folders():
            for data in rescue.in_repository(objects, [*missing]):
                missing.discard(workspace.blobs.write(data))
    return wanted - len(missing)


def needed(workspace: Workspace) -> set[str]:
    return {key for keys in workspace.erasure.lineages() for key in keys}


def _on_disk(workspace: Workspace, path: str) -> bytes | None:
    place = files.place(workspace.root, path)
    try:
        found = files.facts(files.stamp_at(place))
        stored = files.kind_of(found, workspace.settings.max_file_size) in ("file", "link")
        allowed = stored and not workspace.tracker.rules.forbids_file(path)
        return files.read_bytes(place, found) if allowed else None
    except OSError:
        return None
