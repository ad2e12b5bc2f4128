"""Messages over the daemon's socket: JSON objects, each after its length as 4 big-endian bytes."""

import _socket  # `socket` would add a tenth to the time of every command
import json
import os
import sys
from typing import Any, NamedTuple, Protocol

from unturn.home import daemon_file

Message = dict[str, Any]

LARGEST_REQUEST = 16 << 20


class Channel(Protocol):
    """What `multiprocessing.connection` offers, for a Unix socket and a named pipe alike."""

    def send_bytes(self, buf: bytes, /) -> None: ...

    def recv_bytes(self) -> bytes: ...

    def close(self) -> None: ...


def encode(message: Message) -> bytes:
    return json.dumps(message).encode()


def send(channel: Channel, message: Message) -> None:
    channel.send_bytes(encode(message))


def receive(channel: Channel) -> Message:
    """Raises EOFError or OSError if the other side has gone."""
    message: Message = json.loads(channel.recv_bytes())
    return message


class Address(NamedTuple):
    socket: str
    pid: int
    version: str


def read_address() -> Address | None:
    """Where the daemon listens, or last did."""
    try:
        with open(daemon_file("address"), "rb") as file:
            return Address(**json.load(file))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def connect(address: Address) -> Channel | None:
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
