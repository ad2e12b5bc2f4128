"""The daemon's socket, which only its owner can reach, and the file that says where it is."""

import contextlib
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from multiprocessing.connection import Listener
from pathlib import Path

from unturn import __version__
from unturn.home import daemon_file
from unturn.protocol.wire import Address, read_address

_LONGEST_SOCKET_PATH = 100


class Door:
    def __init__(self, listener: Listener, address: Address) -> None:
        self.accept = listener.accept
        self._address = address

    def reachable(self) -> bool:
        """False once somebody has deleted `UNTURN_HOME` or the socket."""
        there = sys.platform == "win32" or os.path.exists(self._address.socket)
        return there and bytes(read_address() or b"") == bytes(self._address)


@contextlib.contextmanager
def listening() -> Iterator[Door]:
    """Call this only while holding the daemon's lock."""
    with contextlib.ExitStack() as stack:
        if sys.platform == "win32":
            # A name that nobody can guess cannot be taken first by another user.
            path = rf"\\.\pipe\unturn-{secrets.token_hex(16)}"
        else:
            path = daemon_file("socket")
            if len(os.fsencode(path)) > _LONGEST_SOCKET_PATH:
                private = tempfile.TemporaryDirectory(prefix="unturn-", dir="/tmp")
                path = os.path.join(stack.enter_context(private), "socket")
            Path(path).unlink(missing_ok=True)
        address = Address(os.getpid(), __version__, path)
        door = Door(listener := Listener(path, backlog=128), address)
        Path(daemon_file("address")).write_bytes(bytes(address))
        yield door
        if door.reachable():  # or else these names may be a successor's by now
            os.unlink(daemon_file("address"))
            listener.close()
