"""Running language servers. Each keeps a file that lists its editor's buffers, and listens.

So a daemon finds them whenever it starts, and hears nothing of what is typed.
"""

import contextlib
import json
import os
import threading
from collections.abc import Iterator
from typing import Literal, NamedTuple

from unturn.home import home, write_private
from unturn.protocol.channel import Message, encode, receive
from unturn.protocol.wire import offer

Buffer = Literal["clean", "unsaved", "untouched", "touched"]
"""Our own clients report the first two. Of others we know only whether the text has changed since
it was opened or saved, which a reload does too."""

_FOLDER = "editors"
_MOST_UNANSWERED = 20
_unanswered: dict[str, list[threading.Thread]] = {}


class Editor(NamedTuple):
    pid: int
    since: float
    socket: str
    name: str
    buffers: dict[str, Buffer]
    """By absolute path, with links resolved."""

    def register(self) -> None:
        write_private(_FOLDER, f"{self.pid}.json", json.dumps(self))

    def unregister(self) -> None:
        for place in (f"{place_for(self.pid)}.json", place_for(self.pid)):
            with contextlib.suppress(OSError):
                os.unlink(place)

    def send(self, message: Message, patience: float = 0) -> Message | None:
        """Its answer, if that comes in time. It may be suspended along with its editor."""
        answers: list[Message] = []

        def talk() -> None:
            with contextlib.suppress(EOFError, OSError, ValueError):
                if channel := offer(self.socket, encode(message)):
                    with contextlib.closing(channel):
                        answers.append(receive(channel))

        waiting = [each for each in _unanswered.pop(self.socket, ()) if each.is_alive()]
        if len(waiting) < _MOST_UNANSWERED:
            waiting.append(thread := threading.Thread(target=talk, daemon=True))
            thread.start()
            thread.join(patience)
        _unanswered[self.socket] = waiting
        return answers[0] if answers else None


def place_for(pid: int) -> str:
    return os.path.join(home(), _FOLDER, str(pid))


def registered() -> Iterator[Editor]:
    """Some may have been killed since."""
    folder = os.path.join(home(), _FOLDER)
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        if name.endswith(".json"):
            try:
                with open(os.path.join(folder, name), "rb") as file:
                    editor = Editor(*json.load(file))
            except (OSError, ValueError, TypeError):
                continue
            yield editor
