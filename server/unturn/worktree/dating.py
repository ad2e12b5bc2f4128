"""When a change was made: by the file's own time, and by when the watcher heard of it."""

import contextlib
import sys
import time
from collections.abc import Collection, Mapping

from msgspec import Struct

from unturn.history.model import When, ancestors, within
from unturn.worktree import files


def let_file_clock_reach(moment: int) -> None:
    """File times come from a clock that lags by a tick. No new file may predate its turn."""
    if sys.platform == "linux":
        realtime_coarse = 5
        deadline = time.monotonic() + 0.05
        while time.clock_gettime_ns(realtime_coarse) < moment and time.monotonic() < deadline:
            time.sleep(0.0005)
    elif sys.platform == "win32":
        time.sleep(max(moment + 16_000_000 - time.time_ns(), 0) / 1e9)


class Dating(Struct):
    """Dates the changes of one capture."""

    root: str
    changed: Collection[str]
    heard: Mapping[str, When]
    moved_folders: Collection[str]
    last_look: int
    """When the capture before this one began."""
    last_scan: int
    now: int

    def when(self, path: str) -> When:
        heard = self.heard.get(path)
        earliest = 1 + (self.last_look if heard else self.last_scan)
        own = heard and not within(path, self.moved_folders)
        changed = self._last_change(path) if own else self.latest(path)
        changed += files.slack(changed)
        last = heard.last if heard else self.now
        if changed + files.CLOCK_TICK >= earliest:  # or else it was moved here, time and all
            last = min(last, changed)
        first = min(heard.first, last) if heard else last
        return When(*(min(max(moment, earliest), self.now) for moment in (first, last)))

    def latest(self, path: str) -> int:
        """The latest that it can have been: the path may have come along with its folder."""
        carriers = (above for above in ancestors(path) if above in self.changed)
        return max(map(self._last_change, [path, *carriers]))

    def _last_change(self, path: str) -> int:
        """For something that is gone, the last change of the nearest folder that is not."""
        for place in (path, *ancestors(path), ""):
            with contextlib.suppress(OSError):
                return files.facts(files.stamp_at(files.place(self.root, place))).changed
        return time.time_ns()
