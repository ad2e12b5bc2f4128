"""A socket that only its owner can reach."""

import contextlib
import os
import secrets
import sys
import tempfile
from multiprocessing.connection import Listener
from pathlib import Path

_LONGEST_SOCKET_PATH = 100


def listen(path: str, cleanup: contextlib.ExitStack) -> Listener:
    """At `path`, in a private folder, where that is possible. `Listener.address` says where."""
    if sys.platform == "win32":
        # A name that nobody can guess cannot be taken first by another user.
        return Listener(rf"\\.\pipe\unturn-{secrets.token_hex(16)}", backlog=128)
    if len(os.fsencode(path)) > _LONGEST_SOCKET_PATH:
        private = tempfile.TemporaryDirectory(prefix="unturn-", dir="/tmp")
        path = os.path.join(cleanup.enter_context(private), "socket")
    Path(path).unlink(missing_ok=True)
    return Listener(path, backlog=128)
