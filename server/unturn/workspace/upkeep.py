"""`gc`, and the same work done unasked while the daemon is idle."""

import logging
from collections.abc import Callable

from unturn.errors import Result
from unturn.workspace import retention, stores
from unturn.workspace.locate import has_history, store_of
from unturn.workspace.slot import Slot
from unturn.workspace.workspace import no_progress
from unturn.worktree.reading import Progress

log = logging.getLogger(__name__)


def gc(root: str, slot_of: Callable[[str], Slot], progress: Progress) -> Result:
    result: Result = {"ok": True, "workspace": root, "store": None, "expired": [], "freed": 0}
    if stores.reclaim(root):
        result |= _tidy(slot_of(root), progress, asked=True) | {"store": str(store_of(root))}
    cleared = []
    for other in sorted(stores.known_roots()):
        try:
            cleared += [other] * slot_of(other).clear_if_lapsed()
        except Exception:
            log.exception("Clearing the store of %s failed", other)
    return result | {"cleared": cleared}


def while_idle(slot_of: Callable[[str], Slot]) -> None:
    """Tidy each store after use, and otherwise once a day."""
    for root in stores.known_roots():
        try:
            if (slot := slot_of(root)).tidy and not stores.due_daily(root):
                continue
            slot.tidy, was_open = True, bool(slot.workspace)
            if not slot.clear_if_lapsed() and not stores.is_gone(root):
                _tidy(slot, no_progress, asked=False)
            if has_history(root):
                stores.note_tidied(root)
            if slot.tidy and not was_open:
                slot.close(only_if_idle=True)
        except Exception:
            log.exception("Tidying the store of %s failed", root)


def _tidy(slot: Slot, progress: Progress, *, asked: bool) -> Result:
    with slot.tidying:
        return retention.tidy(lambda: slot.ready(progress), asked=asked)
