"""Whether a process that left its id somewhere is still there."""

import contextlib

import psutil

START_TIME_ERROR = 1.5
"""Seconds. Linux counts a process's start from a boot time that it keeps in whole seconds."""


def is_running(pid: int, seen: float = float("inf")) -> bool:
    """`seen` is a time at which it ran. One that started later has only been given the same id."""
    with contextlib.suppress(psutil.Error, ValueError, OverflowError):
        process = psutil.Process(pid)
        alive = pid > 0 and process.status() != psutil.STATUS_ZOMBIE
        return alive and process.create_time() <= seen + START_TIME_ERROR
    return False
