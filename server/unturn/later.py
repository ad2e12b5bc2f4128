"""Small jobs that can wait until whoever asked has the answer."""

import contextlib
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_DELAY = 0.008
_worker = ThreadPoolExecutor(1)


def later(job: Callable[[], object]) -> None:
    """Jobs run in order. Those left when the daemon stops are dropped."""
    due = time.monotonic() + _DELAY

    def run() -> None:
        time.sleep(max(due - time.monotonic(), 0))
        try:
            job()
        except Exception:
            logging.getLogger(__name__).exception("A job that was left for later failed")

    with contextlib.suppress(RuntimeError):  # out of threads: it waits for the next one
        _worker.submit(run)
