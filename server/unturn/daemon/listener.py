"""The daemon's socket, which only its owner can reach, and the file that says where it is."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from unturn import __version__
from unturn.home import daemon_file
from unturn.protocol.channel import Address, read_address
from unturn.protocol.listening import PrivateSocket
from unturn.protocol.wire import shortcut


class Door:
    def __init__(self, listener: PrivateSocket, address: Address) -> None:
        self.accept, self.first_message = listener.accept, listener.first_message
        self._address = address

    def reachable(self) -> bool:
        """False once somebody has deleted `UNTURN_HOME` or the socket."""
        there = sys.platform == "win32" or os.path.exists(self._address.socket)
        return there and read_address() == self._address


@contextlib.contextmanager
def listening() -> Iterator[Door]:
    """Call this only while holding the daemon's lock."""
    with contextlib.ExitStack() as stack:
        listener = PrivateSocket(daemon_file("socket"), stack)
        address = Address(path := listener.address, os.getpid(), __version__)
        door = Door(listener, address)
        Path(shortcut()).write_bytes(os.fsencode(path))
        Path(daemon_file("address")).write_text(json.dumps(address._asdict()))
        yield door
        if door.reachable():  # or else these names may be a successor's by now
            for file in (daemon_file("address"), shortcut()):
                with contextlib.suppress(OSError):  # on Windows, a client may be reading it
                    os.unlink(file)
            listener.close()
