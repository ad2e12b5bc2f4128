"""`unturn` on a real pseudo-terminal."""

import contextlib
import os
import select
import subprocess
import sys

from tests.support.sandbox import UNTURN
from tests.support.trees import needs_posix

if sys.platform != "win32":
    import fcntl
    import pty
    import termios


class Terminal:
    def __init__(self, project, *arguments):
        needs_posix()
        self._screen, device = pty.openpty()
        self._shown = b""
        self.process = subprocess.Popen(
            [UNTURN, *arguments],
            cwd=project.root,
            stdin=device,
            stdout=device,
            stderr=device,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),  # noqa: PLW1509
        )
        os.close(device)

    def wait_for(self, text):
        while text.encode() not in self._shown:
            self._shown += self._read()

    def _read(self):
        assert select.select([self._screen], [], [], 60)[0], f"stuck after {self._shown}"
        return os.read(self._screen, 4096)

    def type(self, keys):
        os.write(self._screen, keys.encode())

    def finish(self):
        """Everything that was shown, once the program has ended."""
        with contextlib.suppress(OSError):
            while more := self._read():
                self._shown += more
        self.process.wait(60)
        os.close(self._screen)
        return self._shown.decode()
