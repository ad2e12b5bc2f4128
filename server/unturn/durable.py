"""Make written files survive a power cut."""

import contextlib
import ctypes
import errno
import functools
import os
import sys
from collections.abc import Collection

_MANY = 64


def sync(paths: Collection[str]) -> None:
    """Flush files and folders. One that has gone, or that we may not open, is passed over."""
    # One flush of a whole file system is much cheaper than thousands of single ones.
    wholesale = sys.platform == "linux" and len(paths) > _MANY
    flushed = set()
    if sys.platform == "linux" and not wholesale:
        _start_writing(paths)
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


def _start_writing(paths: Collection[str]) -> None:
    """So that the disk works on all of them at once. `fsync` then waits, and reports errors."""
    everything, write = ctypes.c_int64(0), 2
    for path in paths if len(paths) > 1 else ():
        with contextlib.suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY)
            _libc().sync_file_range(descriptor, everything, everything, write)
            os.close(descriptor)


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
