"""`unturn hook`: pass an agent's event to the daemon unread, and print the answer.

Whatever happens, this exits with 0, in bounded time. Only a failure may import anything slow.
"""

import _thread
import os
import sys
import time

from unturn.protocol.wire import HOOK, INSIDE_RUN, LARGEST_PAYLOAD, offer_by_shortcut

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from unturn.protocol.channel import Channel

    T = TypeVar("T")

# In seconds. Together they stay below the timeout that `setup` gives the agent.
_INPUT, _DELIVERY, _ANSWER = 5, 6, 50


def hook(agent: str, directory: str) -> None:
    """Does not return."""
    try:
        if agent == "opencode":
            # Our plugin keeps this process, and sends an event a line.
            for line in sys.stdin.buffer:
                _print(relay(agent, directory, line) if line.strip() else b"")
        else:
            _print(relay(agent, directory, None))
    finally:
        os._exit(0)


def relay(agent: str, directory: str, payload: bytes | None) -> bytes:
    """What to print. With no `payload`, it is read from standard input."""
    moment, inside = time.time_ns(), os.environ.get(INSIDE_RUN, "")
    try:
        directory = os.path.abspath(directory)
    except FileNotFoundError:
        directory = ""
    try:
        if payload is None:
            payload = _within(_INPUT, "The agent sent no event.", _read)
        head = os.fsencode(f"{agent}\0{moment}\0{directory}\0{inside}\0")
        request = HOOK + head + payload
        channel = _within(_DELIVERY, "The daemon does not answer.", lambda: _deliver(request))
        answer = _within(_ANSWER, "The daemon is taking too long.", channel.recv_bytes)
        channel.close()
    except Exception as error:
        from unturn.agents.unheard import stand_in

        return stand_in(agent, payload or b"", directory, moment, inside, error)
    return answer


def _read() -> bytes:
    """Past the limit the rest is read too, lest the agent's write fail, but it is not kept."""
    parts, size = [], 0
    while part := sys.stdin.buffer.read(1 << 16):
        parts.append(part)
        if (size := size + len(part)) > LARGEST_PAYLOAD:
            parts.clear()
    if size > LARGEST_PAYLOAD:
        from unturn.errors import Failure

        raise Failure("too-large", f"An event can have {LARGEST_PAYLOAD >> 20} MiB at most.")
    return b"".join(parts)


def _deliver(request: bytes) -> "Channel":
    if len(request) <= LARGEST_PAYLOAD and (channel := offer_by_shortcut(request)):
        return channel
    from unturn.protocol.client import deliver

    return deliver(request, LARGEST_PAYLOAD)


def _within(seconds: float, otherwise: str, work: "Callable[[], T]") -> "T":
    """A thread bounds any wait alike: for a pipe, for a socket, and on Windows."""
    results: list[T] = []
    errors: list[Exception] = [TimeoutError(otherwise)]

    def attempt() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)
        done.release()

    done = _thread.allocate_lock()
    done.acquire()
    _thread.start_new_thread(attempt, ())
    done.acquire(timeout=seconds)
    if not results:
        raise errors[-1]
    return results[0]


def _print(answer: bytes) -> None:
    try:
        if answer:
            sys.stdout.buffer.write(answer + b"\n")
            sys.stdout.buffer.flush()
    except OSError:
        pass  # the agent has gone, but the events that it sent before still count
