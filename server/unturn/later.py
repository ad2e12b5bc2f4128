"""Small jobs that can wait until whoever asked has the answer."""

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
        job()

    _worker.submit(run)
