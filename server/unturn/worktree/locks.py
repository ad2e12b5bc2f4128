"""What keeps a file from being replaced, and what can be waited out or lifted."""

import contextlib
import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Collection, Iterator
from typing import TypeVar, TypeVarTuple

from unturn.errors import Failure
from unturn.later import later
from unturn.worktree import files

if sys.platform == "win32":
    from unturn.worktree import windows

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

_MOST_HELD = 64


def refuse_if_closed(folder: str) -> None:
    if sys.platform != "win32" and os.statvfs(folder).f_flag & os.ST_RDONLY:
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))
    if not os.access(folder, os.W_OK | os.X_OK) or files.is_locked(folder):
        raise PermissionError(errno.EACCES, "its folder is not writable")


def refuse_if_locked(place: str) -> None:
    if sys.platform == "win32" and windows.is_held(place):
        raise PermissionError(errno.EACCES, "another program has it open")
    if files.is_locked(place):
        raise PermissionError(errno.EPERM, "it is locked")


@contextlib.contextmanager
def released(place: str) -> Iterator[None]:
    """Windows neither replaces nor deletes a file that is read-only, or open."""
    read_only = False
    if sys.platform == "win32" and os.path.lexists(place):
        refuse_if_locked(place)
        if read_only := not os.lstat(place).st_mode & stat.S_IWRITE:
            os.chmod(place, stat.S_IWRITE)
    try:
        yield
    except OSError:
        if read_only:
            os.chmod(place, stat.S_IREAD)
        raise


@contextlib.contextmanager
def freeing_later(places: Collection[str]) -> Iterator[None]:
    """The block replaces these files. Giving back their space can cost ten times the rename."""
    held: list[int] = []
    if sys.platform == "linux" and len(places) <= _MOST_HELD:
        for place in places:
            with contextlib.suppress(OSError):
                # A network disk, which has no device, would keep the old file under another name.
                if os.major(os.lstat(place).st_dev):
                    held.append(os.open(place, os.O_PATH | os.O_NOFOLLOW))
    try:
        yield
    finally:
        if held:
            later(lambda: [*map(os.close, held)])


def unlink(place: str) -> None:
    with released(place):
        os.unlink(place)


def patiently(action: Callable[[*Ts], T], *arguments: *Ts) -> T:
    """`action` must check anew each time that its path is unchanged."""
    began = time.monotonic()
    while True:
        try:
            return action(*arguments)
        except Failure as failure:
            if sys.platform != "win32" or not windows.is_passing(failure.__cause__, began):
                raise
        time.sleep(0.01)
