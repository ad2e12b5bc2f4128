"""Look at one path on disk, without following a link and without ever blocking."""

import ctypes
import functools
import os
import re
import stat
import struct
import sys
import unicodedata

from msgspec import Struct

from unturn import durable
from unturn.history.contents import Keeps
from unturn.history.model import ABSENT, Kind, State

if sys.platform == "win32":
    from unturn.worktree import windows

_STAMP = struct.Struct("<QQQQI")
_MASK = 2**64 - 1
_OWN_NAME = re.compile(r"\.unturn-[0-9a-f]{16}-(cookie-)?\d+\.tmp")
_READ = os.O_RDONLY | sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_ATTEMPTS = 5
_permissions = functools.cache(stat.S_IMODE)
"""So that all files of one mode share one number, in memory."""

CLOCK_TICK = 20_000_000
"""File times lag behind the clock by less than this."""
NAMES_KEEP_BIRTH = sys.platform == "win32"
"""NTFS gives a new file the creation time of one that had its name a moment ago."""
GONE = (FileNotFoundError, NotADirectoryError)


class Facts(Struct, gc=False):
    """What a stamp holds. A file is taken as unchanged only if all five are equal."""

    inode: int
    size: int
    mtime: int
    changed: int
    """The last change of any kind, which unlike `mtime` no program can set."""
    mode: int


def place(root: str, path: str) -> str:
    """How to name a workspace path to the system."""
    if sys.platform == "win32":
        return windows.literal(os.path.join(root, path))
    return path if path.startswith("/") else f"{root}/{path}"  # `join` would slow a capture


def stamp_at(path: str, folder: int | None = None) -> bytes:
    """`path` may be relative to the descriptor of a `folder`."""
    status = os.lstat(path, dir_fd=folder)
    mode, changed = status.st_mode, status.st_ctime_ns
    if sys.platform == "win32":
        changed = windows.change_time(path) or status.st_mtime_ns
        if status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
            mode = 0  # a junction looks like a folder, but may lead out of the workspace
    return _STAMP.pack(
        status.st_ino & _MASK, status.st_size, status.st_mtime_ns & _MASK, changed & _MASK, mode
    )


def facts(stamp: bytes) -> Facts:
    return Facts(*_STAMP.unpack_from(stamp))


def is_folder(stamp: bytes) -> bool:
    return stat.S_ISDIR(facts(stamp).mode)


def distrusted(stamp: bytes) -> bytes:
    """A stamp with the same facts that equals no fresh one, so that the file is read again."""
    return stamp + b"?"


def same_stamp(stored: bytes, fresh: bytes) -> bool:
    """Equality, whether or not they are trusted."""
    return stored[: _STAMP.size] == fresh[: _STAMP.size]


def is_racy(found: Facts, now: int) -> bool:
    """Whether the file could change again within the clock tick of its last change."""
    newest = found.mtime if found.mtime > found.changed else found.changed
    return newest + (slack(newest) or CLOCK_TICK) >= now


def slack(time: int) -> int:
    """How much later than it says a file time may be, on disks that keep only seconds."""
    return 2_000_000_000 if time % 10_000_000 == 0 else 0


def look(path: str) -> bytes | None:
    """The stamp of what has exactly this name, also where the disk ignores case or accents."""
    try:
        stamp = stamp_at(path)
    except GONE:
        return None
    folder, separator, name = path.rpartition(os.sep)
    spellings = {name.swapcase()}
    if not name.isascii():
        spellings.update(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))
    ambiguous = any(os.path.lexists(folder + separator + other) for other in spellings - {name})
    return None if ambiguous and name not in os.listdir(folder + separator) else stamp


def is_gone(path: str) -> bool:
    """Whether it is certain that nothing has this name."""
    try:
        return look(path) is None
    except OSError:
        return False


def kind_of(found: Facts, max_size: int) -> Kind:
    if stat.S_ISREG(found.mode):
        return Kind.FILE if found.size <= max_size else Kind.TOO_LARGE
    if stat.S_ISDIR(found.mode):
        return Kind.FOLDER
    return Kind.LINK if stat.S_ISLNK(found.mode) else Kind.SPECIAL


def describe(kind: Kind, found: Facts) -> State:
    """The state of something whose content is not stored."""
    mode = stat.S_IMODE(found.mode)
    if kind is Kind.FOLDER:
        return State(kind, mode)
    if kind in (Kind.TOO_LARGE, Kind.UNREADABLE, Kind.UNSTABLE):
        return State(kind, mode, f"{found.inode}:{found.size}:{found.mtime}")
    return State(kind, 0, str(found.inode))


def stored(kind: Kind, found: Facts, key: str) -> State:
    return State(kind, _permissions(found.mode) if kind is Kind.FILE else 0, key)


def is_same_thing(state: State, stamp: bytes) -> bool:
    """Whether `stamp` belongs to the uncaptured thing that `state` describes."""
    return state.key.partition(":")[0] == str(facts(stamp).inode)


def read_bytes(path: str, found: Facts) -> bytes:
    if stat.S_ISLNK(found.mode):
        return os.fsencode(os.readlink(path))
    descriptor = os.open(path, _READ)
    try:
        data = os.read(descriptor, found.size + 1)
        while len(data) < found.size and (more := os.read(descriptor, found.size)):
            data += more
        return data
    finally:
        os.close(descriptor)


def write_new(path: str, data: bytes, *, to_disk: bool) -> None:
    descriptor, left = os.open(path, _CREATE, 0o600), memoryview(data)
    try:
        while left:
            left = left[os.write(descriptor, left) :]
        if to_disk:
            durable.start_writing(descriptor)
    finally:
        os.close(descriptor)


def capture(path: str, stamp: bytes, max_size: int, contents: Keeps) -> tuple[State, bytes]:
    """Store the file or link that had `stamp`. Returns its state and its stamp by then."""
    for _ in range(_ATTEMPTS):
        found = facts(stamp)
        kind = kind_of(found, max_size)
        if kind is Kind.FOLDER:
            break
        if kind not in (Kind.FILE, Kind.LINK):
            return describe(kind, found), stamp
        try:
            data = read_bytes(path, found)
            before, stamp = stamp, stamp_at(path)
        except GONE:
            return ABSENT, b""
        except OSError:
            return describe(Kind.UNREADABLE, found), distrusted(stamp)
        if stamp == before:
            return stored(kind, found, contents.write(data)), stamp
    return describe(Kind.UNSTABLE, facts(stamp)), distrusted(stamp)


def read_if_file(path: str) -> bytes | None:
    """The bytes of a regular file; None for anything else, or if it cannot be read."""
    try:
        found = facts(stamp_at(path))
        return read_bytes(path, found) if stat.S_ISREG(found.mode) else None
    except OSError:
        return None


if sys.platform == "linux":
    _statx = getattr(ctypes.CDLL(None), "statx", None)
    _BIRTH, _IMMUTABLE_OR_APPEND_ONLY = 0x800, 0x30

    def _more_status(path: str) -> tuple[int, int, int, int]:
        """What is known, the attributes, and the seconds and nanoseconds of birth."""
        at_cwd, no_follow, buffer = -100, 0x100, ctypes.create_string_buffer(256)
        if _statx:
            _statx(at_cwd, os.fsencode(path), no_follow, _BIRTH, buffer)
        return struct.unpack_from("I4xQ64xqI", buffer)

    def _birth(path: str, status: os.stat_result) -> int | None:
        known, _, seconds, nanoseconds = _more_status(path)
        return seconds * 10**9 + nanoseconds if known & _BIRTH else None

    def is_locked(path: str) -> bool:
        return bool(_more_status(path)[1] & _IMMUTABLE_OR_APPEND_ONLY)

else:

    def _birth(path: str, status: os.stat_result) -> int | None:
        return int(getattr(status, "st_birthtime", status.st_ctime) * 1e9)

    def is_locked(path: str) -> bool:
        locks = stat.UF_IMMUTABLE | stat.UF_APPEND | stat.SF_IMMUTABLE | stat.SF_APPEND
        return bool(getattr(os.lstat(path), "st_flags", 0) & locks)


def existed_before(path: str, time: int) -> bool:
    """Whether this is the only name of something older than `time`."""
    try:
        status = os.lstat(path)
    except OSError:
        return False
    born = _birth(path, status) or status.st_mtime_ns
    return born + slack(born) < time and (status.st_nlink == 1 or stat.S_ISDIR(status.st_mode))


def own_name(token: str, number: int) -> str:
    """The name of a short-lived file of ours. `token` is 16 hex digits."""
    return f".unturn-{token}-{number}.tmp"


def cookie_name(token: str, number: int) -> str:
    """Unlike our other files, a cookie is never of any worth."""
    return f".unturn-{token}-cookie-{number}.tmp"


def is_cookie(name: str) -> bool:
    return is_own_name(name) and "cookie" in name


def is_own_name(name: str) -> bool:
    return name.endswith(".tmp") and bool(_OWN_NAME.fullmatch(name))
