"""What `os` does not say or do on Windows."""

import _winapi
import ctypes
import sys
import time
from ctypes import wintypes

assert sys.platform == "win32"

_LITERAL = "\\\\?\\"
_READ_ATTRIBUTES, _DELETE = 0x80, 0x10000
_SHARE_ALL = 7
_FOLDERS_TOO_AND_NO_LINKS = 0x02200000
_ACCESS_DENIED, _SHARING_VIOLATION, _NOT_EMPTY = 5, 32, 145
_TICKS_BEFORE_1970 = 116_444_736_000_000_000
_SCANNER_SECONDS = 0.5
"""Virus scanners and indexers open every new file for a moment."""

_information = ctypes.WinDLL("kernel32").GetFileInformationByHandleEx
_information.argtypes = wintypes.HANDLE, ctypes.c_int, wintypes.LPVOID, wintypes.DWORD


def literal(path: str) -> str:
    """The spelling in which `aux.c` is no device, `a.` is not `a`, and no path is too long."""
    path = path.replace("/", "\\")
    if path.startswith(_LITERAL):
        return path
    return _LITERAL + ("UNC" + path[1:] if path.startswith("\\\\") else path)


def change_time(path: str) -> int | None:
    """What `st_ctime` is elsewhere: here that is the time of creation. FAT does not keep it."""
    try:
        handle = _open(path, _READ_ATTRIBUTES)
    except OSError:
        return None
    basic_information = (ctypes.c_int64 * 5)()
    _information(handle, 0, basic_information, ctypes.sizeof(basic_information))
    _winapi.CloseHandle(handle)
    ticks: int = basic_information[3]
    return (ticks - _TICKS_BEFORE_1970) * 100 if ticks else None


def is_held(path: str) -> bool:
    """Whether a program has it open, and keeps it so, in a way that forbids replacing it."""
    deadline = time.monotonic() + _SCANNER_SECONDS
    while time.monotonic() < deadline:
        try:
            _winapi.CloseHandle(_open(path, _DELETE))
        except OSError as error:
            if error.winerror == _SHARING_VIOLATION:
                time.sleep(0.02)
                continue
        return False
    return True


def is_passing(error: BaseException | None, since: float) -> bool:
    """Whether to try again. Even a look at a file opens it, as our own watcher's does."""
    busy = getattr(error, "winerror", 0) in (_ACCESS_DENIED, _SHARING_VIOLATION, _NOT_EMPTY)
    return busy and time.monotonic() < since + _SCANNER_SECONDS


def _open(path: str, access: int) -> int:
    flags = _FOLDERS_TOO_AND_NO_LINKS
    return _winapi.CreateFile(path, access, _SHARE_ALL, 0, _winapi.OPEN_EXISTING, flags, 0)
