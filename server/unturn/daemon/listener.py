"""The daemon's socket, which only its owner can reach, and the file that says where it is."""

import contextlib
import json
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from multiprocessing.connection import Listener
from pathlib import Path

from unturn import __version__
from unturn.home import daemon_file
from unturn.protocol.channel import Address

_LONGEST_SOCKET_PATH = 100


class Door:
    def __init__(self, listener: Listener, address_file: Path, address: Address) -> None:
        self.accept = listener.accept
        self._paths = [str(address_file), *([] if sys.platform == "win32" else [address.socket])]

    def reachable(self) -> bool:
        """False once somebody has deleted `UNTURN_HOME` or the socket."""
        return all(map(os.path.exists, self._paths))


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
        listener = Listener(path, backlog=128)
        stack.enter_context(contextlib.suppress(FileNotFoundError))
        stack.callback(listener.close)
        address = Address(path, os.getpid(), __version__)
        address_file = Path(daemon_file("address"))
        address_file.write_text(json.dumps(address._asdict()))
        stack.callback(address_file.unlink, missing_ok=True)
        yield Door(listener, address_file, address)
