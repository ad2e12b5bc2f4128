"""Reach the daemon. A hook imports little more than this, so even `typing` is too slow here."""

import _socket  # `socket` would add a tenth to the time of every command
import os
import sys

from unturn import __version__
from unturn.home import daemon_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from unturn.protocol.channel import Channel

HOOK = b"hook\0"
"""Starts a hook's message, which is not JSON. NULs end the agent's name, the time, the directory
and the session of an enclosing `run`; the agent's payload follows as it came."""
COMMAND_LINE = b"line\0"
"""Starts a command line as it was typed. NULs part the directory, a description of the screen, and
the words. The answers are any progress, then the exit status, the output and the errors. An empty
status says that the line was not understood."""
RELAYED = (
    *("undo", "redo", "begin", "end", "log", "diff", "status", "blame", "versions", "trash"),
    *("restore", "sessions", "new", "switch", "fork", "drop", "gc"),
)
"""The commands that can be sent so. The others name files or programs of the client's own."""
LARGEST_PAYLOAD = 256 << 20
FAILED_START = 100
"""A daemon that cannot start exits with this plus the system's error number."""
INSIDE_RUN = "UNTURN_RUN"
"""The variable in which `run` tells the hooks below it its session."""


def shortcut() -> str:
    """A file with nothing but the name of the socket, written by a daemon of this version."""
    return daemon_file(f"for-hooks-{__version__}")


def offer_by_shortcut(request: bytes) -> "Channel | None":
    try:
        with open(shortcut(), "rb", buffering=0) as file:
            socket = os.fsdecode(file.read())
    except (FileNotFoundError, NotADirectoryError):
        return None
    return offer(socket, request)


def offer(socket: str, request: bytes) -> "Channel | None":
    """The daemon acknowledges a request before it acts, so None means that it is safe to retry."""
    if channel := _connect(socket):
        try:
            channel.send_bytes(request)
            channel.recv_bytes()
        except (EOFError, OSError):
            channel.close()
            return None
    return channel


def _connect(address: str) -> "Channel | None":
    """The address may be stale, and somebody else's by now."""
    try:
        if sys.platform == "win32":
            from multiprocessing.connection import Client

            name, *words = address.split("|")
            pipe = Client(name)
            if words:
                pipe.send_bytes(words[0].encode())
            return pipe if not words or pipe.recv_bytes() == words[1].encode() else None
        owners = {os.lstat(os.path.dirname(address)).st_uid, os.stat(address).st_uid}
        return _Socket(address) if owners == {os.geteuid()} else None
    except (FileNotFoundError, PermissionError, ConnectionError, EOFError, ValueError):
        return None
    except OSError:
        if sys.platform != "win32":  # which has many words for a pipe that is closing
            raise
        return None


class _Socket:
    """Speaks as `multiprocessing.connection` does, which takes longer to import than we to run."""

    def __init__(self, path: str) -> None:
        self._socket = _socket.socket(getattr(_socket, "AF_UNIX"))  # noqa: B009
        try:
            self._socket.connect(path)
        except OSError:
            self.close()
            raise

    def send_bytes(self, buf: bytes, /) -> None:
        self._socket.sendall(len(buf).to_bytes(4) + buf)

    def recv_bytes(self) -> bytes:
        return self._exactly(int.from_bytes(self._exactly(4)))

    def close(self) -> None:
        self._socket.close()

    def _exactly(self, count: int) -> bytes:
        data = bytearray()
        while len(data) < count:
            if not (more := self._socket.recv(min(count - len(data), 1 << 20))):
                raise EOFError
            data += more
        return bytes(data)
