"""What the daemon is in the middle of, which decides when it may rest or stop."""

import threading
import time

_LAST_WORDS_SECONDS = 3.0
"""How long a daemon that is stopping waits for clients to read their answers."""


class Traffic:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        """Guards the rest. It is notified after each answer, and on stopping."""
        self.stopping = False
        self.working = 0
        self.runs = 0
        self.last_request = time.monotonic()
        self._answering = 0

    def stop(self) -> None:
        with self.changed:
            self.stopping = True
            self.changed.notify()

    def enter(self) -> bool:
        """Whether a request may begin. If so, `leave` and then `answered` must follow."""
        with self.changed:
            self.working += not self.stopping
            self._answering += not self.stopping
            return not self.stopping

    def leave(self) -> None:
        with self.changed:
            self.working -= 1
            self.last_request = time.monotonic()
            if self.stopping:
                self.changed.notify()

    def answered(self) -> None:
        with self.changed:
            self._answering -= 1
            self.changed.notify()

    def count_runs(self, more: int) -> None:
        with self.changed:
            self.runs += more

    def wait_until_over(self) -> None:
        with self.changed:
            self.changed.wait_for(lambda: not self.working)
            self.changed.wait_for(lambda: not self._answering, _LAST_WORDS_SECONDS)
