"""What a new file takes over from the one that it replaces, or from its folder."""

import contextlib
import os
import sys


def inherit_owner(path: str, own: os.stat_result, old: os.stat_result | None) -> None:
    """That of the `old` file, or else of the folder. Only root can give things away."""
    if sys.platform != "win32" and (old or os.geteuid() == 0):
        wanted = old or os.lstat(os.path.dirname(path))
        if (wanted.st_uid, wanted.st_gid) != (own.st_uid, own.st_gid):
            owner = wanted.st_uid if os.geteuid() == 0 else -1
            with contextlib.suppress(OSError):
                os.lchown(path, owner, wanted.st_gid)


def copy_attributes(source: str, destination: str) -> None:
    """Extended attributes, and with them access control lists, outlive the replacement."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            for key in os.listxattr(source, follow_symlinks=False):
                with contextlib.suppress(OSError):
                    os.setxattr(destination, key, os.getxattr(source, key))
