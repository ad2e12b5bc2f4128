"""A full-screen program, in a tmux of its own."""

import contextlib
import subprocess
import tempfile
import time

from tests.support.sandbox import wait_until


class Screen:
    def __init__(self, command, folder):
        self._folder = tempfile.TemporaryDirectory()
        size = "-x", "140", "-y", "50"
        self._tmux("new-session", "-d", *size, "-c", folder, *command)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with contextlib.suppress(subprocess.CalledProcessError):  # it goes with its program
            print(self.text())
            self._tmux("kill-server")
        self._folder.cleanup()

    def pid(self):
        return int(self._tmux("display-message", "-p", "#{pane_pid}"))

    def text(self):
        return self._tmux("capture-pane", "-p")

    def wait_for(self, *texts):
        wait_until(lambda: all(text in self.text() for text in texts), 90)

    def keys(self, *keys):
        self._tmux("send-keys", *keys)

    def enter(self, line):
        """Type into the emptied prompt box, and send it."""
        shown = self.text().count(line)
        self._tmux("send-keys", "C-u")
        self._tmux("send-keys", "-l", line)
        wait_until(lambda: self.text().count(line) > shown)
        self._settle()
        self._tmux("send-keys", "Enter")

    def press(self, key, until):
        """Again and again: a dialog ignores keys when it has only just appeared."""

        def pressed():
            self._tmux("send-keys", key)
            deadline = time.monotonic() + 3
            return wait_until(lambda: until() or time.monotonic() > deadline) and until()

        wait_until(pressed, 90)

    def _settle(self):
        """A completion list is drawn later than the text that it is for."""
        before = None
        while before != (before := self.text()):
            time.sleep(0.3)

    def _tmux(self, *arguments):
        command = ["tmux", "-u", "-S", f"{self._folder.name}/socket", "-f", "/dev/null", *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
