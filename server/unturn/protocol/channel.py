"""Messages over the daemon's socket: JSON objects, each after its length as 4 big-endian bytes."""

import json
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
