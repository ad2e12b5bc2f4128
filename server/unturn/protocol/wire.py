"""Reach the daemon. A hook imports little more than this, so even `typing` is too slow here."""

import _socket  # `socket` would add a tenth to the time of every command
import os
import sys

from unturn.home import daemon_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from unturn.protocol.channel import Channel

HOOK = b"hook\0"
"""Starts a hook's message, which is not JSON. NULs end the agent's name, the time, the directory
and the session of an enclosing `run`; the agent's payload follows as it came."""
LARGEST_PAYLOAD = 256 << 20
INSIDE_RUN = "UNTURN_RUN"
"""The variable in which `run` tells the hooks below it its session."""


class Address:
    def __init__(self, pid: int, version: str, socket: str) -> None:
        self.pid, self.version, self.socket = pid, version, socket

    def __bytes__(self) -> bytes:
        return os.fsencode(f"{self.pid}\n{self.version}\n{self.socket}")


def read_address() -> Address | None:
    """Where the daemon listens, or last did."""
    try:
        with open(daemon_file("address"), "rb", buffering=0) as file:
            pid, version, socket = os.fsdecode(file.read()).split("\n", 2)
        return Address(int(pid), version, socket)
    except (FileNotFoundError, ValueError):
        return None


def offer(address: Address, request: bytes) -> "Channel | None":
    """The daemon acknowledges a request before it acts, so None means that it is safe to retry."""
    if channel := _connect(address):
        try:
            channel.send_bytes(request)
            channel.recv_bytes()
        except (EOFError, OSError):
            channel.close()
            return None
    return channel


def _connect(address: Address) -> "Channel | None":
    try:
        if sys.platform == "win32":
            from multiprocessing.connection import Client

            return Client(address.socket)
        # The address may be stale, and its folder somebody else's by now.
        return _Socket(address.socket) if os.stat(address.socket).st_uid == os.geteuid() else None
    except (FileNotFoundError, ConnectionError):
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
