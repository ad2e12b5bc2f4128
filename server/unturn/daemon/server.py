"""The daemon's life: start, do what is left for later, and stop."""

import contextlib
import gc
import logging
import signal
import threading
import time
from typing import TYPE_CHECKING

import filelock

from unturn.daemon.listener import Door, listening
from unturn.daemon.memory import Trimmer
from unturn.daemon.traffic import Traffic
from unturn.home import daemon_file, secure_folders

if TYPE_CHECKING:
    from unturn.workspace.commands import Workspaces

_QUIET_SECONDS = 0.03
"""Background work starts this long after a command, so that it does not slow the answer."""
_ROUND_SECONDS = 2.0
_TIDY_SECONDS = 20.0

log = logging.getLogger(__name__)


def serve(idle: float) -> None:
    """Returns when stopped or long idle, or at once if another daemon is running."""
    secure_folders()
    with contextlib.suppress(filelock.Timeout), filelock.FileLock(daemon_file("lock"), timeout=0):
        # Imported only by the daemon that got the lock: many may have been started at once.
        from unturn.daemon.connections import Connections
        from unturn.workspace.commands import Workspaces

        gc.freeze()
        gc.set_threshold(20_000)  # few of our objects are in cycles
        with listening() as door:
            workspaces, traffic = Workspaces(), Traffic()
            signal.signal(signal.SIGTERM, lambda *_: traffic.stop())
            Connections(workspaces, door, traffic).start()
            _Background(workspaces, door, traffic, idle).run()


class _Background:
    def __init__(self, workspaces: "Workspaces", door: Door, traffic: Traffic, idle: float) -> None:
        self._workspaces = workspaces
        self._door = door
        self._traffic = traffic
        self._idle = idle
        self._tidying: threading.Thread | None = None
        self._tidied_after = 0.0
        self._trimmer = Trimmer()

    def run(self) -> None:
        settling: dict[str, threading.Thread] = {}
        while self._wait_for_work():
            settling = {root: thread for root, thread in settling.items() if thread.is_alive()}
            for root, used in self._workspaces.unsettled().items():
                if time.monotonic() - used >= _QUIET_SECONDS and root not in settling:
                    settling[root] = threading.Thread(target=self._settle, args=[root], daemon=True)
                    settling[root].start()
            if not self._traffic.working:
                self._trimmer.after_heavy_work()
            self._tidy_if_idle()
            self._workspaces.close_unused(self._idle)
        self._traffic.wait_until_over()
        for root in self._workspaces.unsettled():
            self._settle(root)
        self._workspaces.close()

    def _wait_for_work(self) -> bool:
        traffic = self._traffic
        with traffic.changed:
            pause = _QUIET_SECONDS if self._workspaces.unsettled() else _ROUND_SECONDS
            if not traffic.stopping and traffic.changed.wait(min(pause, self._idle)):
                traffic.changed.wait_for(lambda: traffic.stopping, _QUIET_SECONDS)
            unused = not (traffic.working or traffic.runs)
            if unused and time.monotonic() - traffic.last_request > self._idle:
                traffic.stopping = True
            traffic.stopping |= not self._door.reachable()
            return not traffic.stopping

    def _tidy_if_idle(self) -> None:
        """Once for each pause between requests. The daemon may exit at any point of it."""
        last, running = self._traffic.last_request, self._tidying and self._tidying.is_alive()
        idle = not self._traffic.working and time.monotonic() - last > _TIDY_SECONDS
        if idle and not running and self._tidied_after != last:
            self._tidied_after = last
            self._tidying = threading.Thread(target=self._workspaces.tidy, daemon=True)
            self._tidying.start()

    def _settle(self, root: str) -> None:
        try:
            self._workspaces.settle(root)
        except Exception:
            # What is owed stays owed: the next command tries again, and reports the cause.
            log.exception("Background work in %s failed", root)
