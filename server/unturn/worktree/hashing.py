"""Hash many new files in other processes, while the survey is still finding more.

In a git checkout, the id is all that the store needs of most files. Threads cannot share that work:
for small files they mostly wait for each other's GIL. Run as a module, this is such a process.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from unturn.history.contents import blob_id
from unturn.worktree import files

BATCH = 2000
"""Files. Fewer are not worth starting a process for."""
_MOST_PROCESSES = 4


class Hashers:
    """Stop them after use."""

    def __init__(self, max_size: int) -> None:
        self._max_size = max_size
        self._pool: ThreadPoolExecutor | None = None
        self._processes: dict[int, subprocess.Popen[bytes]] = {}

    def submit(self, batch: Sequence[tuple[str, bytes]]) -> Future[list[str]]:
        """For each place, its blob id if it still has its stamp. Empty if the process failed."""
        self._pool = self._pool or ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_PROCESSES))
        return self._pool.submit(self._ask, batch)

    def stop(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
            for process in [*self._processes.values()]:
                process.kill()
            self._pool.shutdown()
        for process in self._processes.values():
            with contextlib.suppress(OSError), process:
                process.kill()

    def _ask(self, batch: Sequence[tuple[str, bytes]]) -> list[str]:
        keys: list[str] = []
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            if not (process := self._processes.get(threading.get_ident())):
                process = self._processes[threading.get_ident()] = subprocess.Popen(
                    [sys.executable, "-X", f"utf8={sys.flags.utf8_mode}", "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                )
            assert process.stdin and process.stdout
            process.stdin.write(pickle.dumps((batch, self._max_size)))
            process.stdin.flush()
            keys = pickle.load(process.stdout)
        return keys


class _Naming:
    write = staticmethod(blob_id)


def _keys(batch: Sequence[tuple[str, bytes]], max_size: int) -> Iterator[str]:
    for place, stamp in batch:
        state, now = files.capture(place, stamp, max_size, _Naming)
        yield state.key if now == stamp and state.has_content else ""


if __name__ == "__main__":
    with contextlib.suppress(EOFError, BrokenPipeError):  # the daemon has gone
        while True:
            sys.stdout.buffer.write(pickle.dumps([*_keys(*pickle.load(sys.stdin.buffer))]))
            sys.stdout.buffer.flush()
