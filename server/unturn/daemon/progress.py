"""Tell a client how long work is going, without ever waiting for it."""

import contextlib
import threading
import time

from unturn.protocol.channel import Channel, Message, send

_SILENT_SECONDS = 0.4
"""Work that is quicker than this reports no progress."""
_INTERVAL = 0.1


class Progress:
    def __init__(self, connection: Channel | None) -> None:
        self._connection = connection
        self._next = time.monotonic() + _SILENT_SECONDS
        self._sending: threading.Thread | None = None

    def __call__(self, doing: str, done: int, total: int | None) -> None:
        if self._connection and time.monotonic() >= self._next:
            self._next = time.monotonic() + _INTERVAL
            if not (self._sending and self._sending.is_alive()):
                report = self._connection, {"doing": doing, "done": done, "total": total}
                self._sending = threading.Thread(target=_send, args=report, daemon=True)
                self._sending.start()

    def finish(self) -> None:
        """Returns once the connection is free for the answer."""
        if self._sending:
            self._sending.join()


def _send(connection: Channel, message: Message) -> None:
    with contextlib.suppress(OSError):  # the work goes on without its audience
        send(connection, message)
