"""A socket that only its owner can reach."""

import contextlib
import os
import secrets
import socket
import struct
import sys
import tempfile
from multiprocessing.connection import Listener
from pathlib import Path
from typing import Any

_LONGEST_SOCKET_PATH = 100
_SILENT_SECONDS = 10


class PrivateSocket:
    def __init__(self, path: str, cleanup: contextlib.ExitStack) -> None:
        """At `path`, in a private folder, where that is possible. `address` says where."""
        self._words: list[str] = []
        if sys.platform == "win32":
            # Anybody can list pipes, and take the name of one that has gone. So each side begins
            # with a word from the address, which only the owner can read.
            name, *self._words = (secrets.token_hex(16) for _ in range(3))
            path = rf"\\.\pipe\unturn-{name}"
        else:
            if len(os.fsencode(path)) > _LONGEST_SOCKET_PATH:
                private = tempfile.TemporaryDirectory(prefix="unturn-", dir="/tmp")
                path = os.path.join(cleanup.enter_context(private), "socket")
            Path(path).unlink(missing_ok=True)
        listener = Listener(path, backlog=128)
        self.accept, self.close = listener.accept, listener.close
        self.address = "|".join([path, *self._words])

    def first_message(self, connection: Any, limit: int | None = None) -> bytes:
        """Raises EOFError or OSError for a stranger, and for one who stops short."""
        if sys.platform == "win32":
            theirs, ours = (word.encode() for word in self._words)
            if not connection.poll(_SILENT_SECONDS):
                raise EOFError
            if not secrets.compare_digest(connection.recv_bytes(len(theirs)), theirs):
                raise EOFError
            connection.send_bytes(ours)
        else:
            raw = socket.socket(fileno=connection.fileno())
            try:
                raw.setsockopt(
                    socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", _SILENT_SECONDS, 0)
                )
            finally:
                raw.detach()
        message: bytes = connection.recv_bytes(limit)
        return message
