"""Make written files survive a power cut."""

import contextlib
import ctypes
import errno
import functools
import os
import sys
from collections.abc import Collection

MANY = 64


def sync(paths: Collection[str], *, begun: bool = False) -> None:
    """Flush files and folders. One that has gone, or that we may not open, is passed over.

    Their writing has `begun` if each was given to `start_writing`, or there is none to do.
    """
    # One flush of a whole file system is much cheaper than thousands of single ones.
    wholesale = sys.platform == "linux" and len(paths) > MANY
    flushed = set()
    if sys.platform == "linux" and len(paths) > 1 and not (wholesale or begun):
        for path in paths:
            with contextlib.suppress(OSError):
                start_writing(descriptor := os.open(path, os.O_RDONLY))
                os.close(descriptor)
    for path in paths:
        # Windows cannot open folders, and NTFS journals their entries by itself.
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            if wholesale and os.lstat(path).st_dev in flushed:
                continue
            descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
            try:
                # Its error comes once and names no file, so after one each file is asked.
                if wholesale := wholesale and _libc().syncfs(descriptor) == 0:
                    flushed.add(os.fstat(descriptor).st_dev)
                else:
                    os.fsync(descriptor)
            except OSError as error:
                if error.errno != errno.EINVAL:  # some network disks cannot flush a folder
                    error.filename = path
                    raise
            finally:
                os.close(descriptor)


def start_writing(descriptor: int) -> None:
    """So that the disk works meanwhile. `sync` then waits, and reports errors."""
    if sys.platform == "linux":
        everything, write = ctypes.c_int64(0), 2
        _libc().sync_file_range(descriptor, everything, everything, write)


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
