"""Make glibc give back what the daemon no longer needs. Other allocators are left as they are."""

import ctypes
import sys
import time

_MOST_ARENAS, _MAPPED_FROM = -8, -3
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


def tune() -> None:
    if mallopt := getattr(_libc, "mallopt", None):
        mallopt(_MOST_ARENAS, 1)  # or else each thread has a heap, with its own spare room
        mallopt(_MAPPED_FROM, 1 << 20)  # so that a large file's buffer is given back at once


class Trimmer:
    def __init__(self) -> None:
        self._worked = time.process_time()

    def after_heavy_work(self) -> None:
        if time.process_time() - self._worked > 1 and (trim := getattr(_libc, "malloc_trim", None)):
            trim(0)
            self._worked = time.process_time()
