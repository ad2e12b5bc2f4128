"""Expire one workspace's old history, and give back the space that nothing needs."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from unturn.errors import Result
from unturn.history.retention import cutoff
from unturn.store.compaction import Compaction, stored_sizes
from unturn.store.erasure import Lapse
from unturn.store.packs import indexes
from unturn.workspace import choose, damage, describe, mending, recorder
from unturn.workspace.workspace import Workspace
from unturn.worktree.settings import Settings, own_limits

_DAY = 86400 * 10**9
_MOST_LOOSE_BYTES = 1 << 20
_FEW_VERSIONS = 5

Hold = Callable[[], contextlib.AbstractContextManager[Workspace]]
"""Gives the workspace to one writer. It is let go while packing, so that no agent waits."""


def tidy(hold: Hold, *, asked: bool) -> Result:
    """Unless the user has `asked`, only what saves much is done."""
    with hold() as workspace:
        workspace.read_settings(strict=True)
        if asked and workspace.captured:
            recorder.catch_up(workspace)
        before = describe.footprint(workspace)
        limits = _limits(workspace, asked)
        oldest = max(workspace.now() - limits.keep_days * _DAY, 0)
        lapses = _expire(workspace, oldest, "keep_days")
        dropped = workspace.db.note("dropped", int)
        damage.expire_set_aside(workspace.store, max(oldest, dropped or 0))
        thorough = bool(asked or dropped or _beyond(workspace, limits.max_store_size))
        much_loose = workspace.blobs.footprint().loose > _MOST_LOOSE_BYTES
        due = thorough or lapses or much_loose or _released(workspace)
    if due:
        _compact(hold, thorough=thorough)
    # Only now is it known how little room the history takes.
    with hold() as workspace:
        if too_old := _beyond(workspace, limits.max_store_size) if thorough else None:
            lapses += _expire(workspace, too_old, "max_store_size")
    if too_old:
        _compact(hold, thorough=True)
    with hold() as workspace:
        if dropped and dropped == workspace.db.note("dropped", int):
            workspace.db.set_note("dropped", None)
        sizes = describe.footprint(workspace)
    freed = max(before["storeSize"] - sizes["storeSize"], 0)
    return {"expired": [*map(describe.lapse, lapses)], **sizes, "freed": freed}


def _limits(workspace: Workspace, asked: bool) -> Settings:
    """A settings file that a turn deleted, or that another branch lacks, must cost no history."""
    settings = workspace.settings
    if own_limits(workspace.root) is not None:
        return settings
    past = workspace.db.note("own limits", dict[str, int]) or {}
    wider = {key: n for key, n in past.items() if n > getattr(settings, key) and not asked}
    workspace.db.set_note("own limits", wider or None)
    return replace(settings, **wider)


def _spared(workspace: Workspace) -> set[int]:
    """What `undo` and `redo` would take next, and all that is still open."""
    journal = workspace.journal
    turns = [journal.newest_turn(), *journal.open_turns()]
    if active := workspace.sessions.last_active():
        turns += [journal.newest_turn(active.id), *journal.standing_turns(active.id, most=1)]
    spared = {turn.id for turn in turns if turn}
    for session in workspace.sessions.all():
        if stack := choose.redoable(workspace, session.id):
            spared |= {*stack, journal.newest_number(session.id)}  # a stack hangs on that turn
    return spared


def _expire(workspace: Workspace, before: int, reason: str) -> list[Lapse]:
    sessions = workspace.sessions
    with workspace.db.transaction(durable=True):
        lapse = workspace.erasure.expire(before, _spared(workspace), reason, workspace.now())
        in_use = {sessions.current(), *(s.waiting.session for s in workspace.splits.values())}
        for session in sessions.all():
            unused = max(session.active, session.created) < before and session.id not in in_use
            if unused and not workspace.journal.newest_number(session.id):
                sessions.remove(session.id)
    workspace.journal.stirred |= bool(lapse)
    return [lapse] if lapse else []


def _beyond(workspace: Workspace, limit: int) -> int | None:
    """The time before which history must go, for the rest to fit into `limit` bytes."""
    if describe.footprint(workspace)["storeSize"] <= limit:
        return None
    sizes = stored_sizes(workspace.blobs)
    for _, key in workspace.erasure.current_blobs():
        sizes.pop(key, None)
    return cutoff(workspace.erasure.holders(), sizes, _spared(workspace), limit)


def _compact(hold: Hold, *, thorough: bool) -> None:
    with hold() as workspace:
        # A row that could not be read, or a false index, would have needed contents deleted.
        workspace.db.check()
        mending.mend_packs(workspace, thorough=False)
        if released := _released(workspace):
            for objects in workspace.object_folders():
                workspace.blobs.link(objects, worth=0)
        lineages = workspace.erasure.lineages()
        compaction = Compaction(workspace.blobs, lineages, released, thorough=thorough)
        seen = workspace.db, workspace.db.revision()
    compaction.pack()
    with hold() as workspace:
        if seen != (workspace.db, workspace.db.revision()):
            lineages = workspace.erasure.lineages()
        # After a power cut, the journal must not name a blob that has been deleted.
        with workspace.db.transaction(durable=True):
            # They are a cache. Those of a path's newest versions are what hover asks for.
            kept = (keys[: _FEW_VERSIONS if thorough else None] for keys in lineages)
            workspace.erasure.forget_differences({key for keys in kept for key in keys})
            workspace.db.set_note("compacted", workspace.now())  # an empty commit flushes nothing
        compaction.finish(workspace.blobs, lineages)
        if thorough:
            workspace.db.shrink()


def _released(workspace: Workspace) -> list[Path]:
    """The linked packs that the project's repositories no longer have."""
    if not (linked := indexes(workspace.blobs.linked_packs)):
        return []
    kept = {
        i.name for objects in workspace.object_folders() for i in indexes(Path(objects, "pack"))
    }
    return [index for index in linked if index.name not in kept]
