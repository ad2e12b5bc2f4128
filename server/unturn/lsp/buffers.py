"""The editor's buffers, kept where the daemon can find them."""

import contextlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterable

from unturn.home import make_folder
from unturn.protocol.channel import Message, send
from unturn.protocol.editors import Buffer, Editor, place_for
from unturn.protocol.listening import PrivateSocket


class Buffers:
    """Paths are absolute, with links resolved."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self._guessed: dict[str, Buffer] = {}
        self._reported: dict[str, Buffer] = {}
        self._stamps: dict[str, object] = {}
        self._editor: Editor | None = None

    def publish(
        self, name: str, on_news: Callable[[Message], None], cleanup: contextlib.ExitStack
    ) -> None:
        """`on_news` is called on another thread."""
        make_folder("editors")
        listener = PrivateSocket(place_for(os.getpid()), cleanup)
        cleanup.callback(listener.close)
        self._editor = Editor(os.getpid(), time.time(), listener.address, name, {})
        cleanup.callback(lambda: os.unlink(f"{place_for(os.getpid())}.json"))
        self._editor.register()
        threading.Thread(target=self._serve, args=[listener, on_news], daemon=True).start()

    def changed(self, path: str, text: str, state: Buffer) -> bool:
        """True if the file on disk is not the one that the text last changed over."""
        self.texts[path], self._guessed[path] = text, state
        self._update()
        stamp: object = None
        with contextlib.suppress(OSError):
            status = os.stat(path)
            stamp = status.st_ino, status.st_size, status.st_mtime_ns
        before, self._stamps[path] = self._stamps.get(path), stamp
        return stamp != before

    def closed(self, path: str) -> None:
        for known in (self.texts, self._guessed, self._stamps):
            known.pop(path, None)
        self._update()

    def report(self, clean: Iterable[str], unsaved: Iterable[str]) -> None:
        """What one of our own clients knows for sure."""
        self._reported = dict.fromkeys(clean, "clean")
        self._reported |= dict.fromkeys(unsaved, "unsaved")
        self._update()

    def _update(self) -> None:
        buffers = self._guessed | self._reported
        if self._editor and buffers != self._editor.buffers:
            (editor := self._editor._replace(buffers=buffers)).register()
            self._editor = editor

    def _serve(self, listener: PrivateSocket, on_news: Callable[[Message], None]) -> None:
        while True:
            try:
                connection = listener.accept()
            except OSError:
                return
            with connection, contextlib.suppress(EOFError, OSError, ValueError):
                message = json.loads(listener.first_message(connection))
                send(connection, {})
                texts = self.texts.copy()
                send(connection, {p: texts[p] for p in message.get("texts", ()) if p in texts})
                if "workspace" in message:
                    on_news(message)
