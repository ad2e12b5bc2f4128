"""One editor's language server, and its way to the daemon."""

import asyncio
import contextlib
import os
import uuid
from collections import deque
from collections.abc import Coroutine
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.protocol import default_converter
from pygls.uris import to_fs_path

from unturn import __version__
from unturn.errors import Result
from unturn.lsp.buffers import Buffers
from unturn.protocol import client
from unturn.protocol.channel import Message

LONGEST_TEXT = 1 << 20
"""Characters. A longer buffer is not sent to the daemon with a request."""


class Json(dict[str, Any]):
    """A result that is plain JSON already, which spares pygls a slow walk through it."""


def _converter() -> Any:
    converter = default_converter()  # type: ignore[no-untyped-call]
    converter.register_unstructure_hook(Json, lambda result: result)
    return converter


def path_of(uri: str) -> str | None:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return os.path.realpath(path) if path and "\0" not in path else None


class Session(LanguageServer):
    def __init__(self, directory: str) -> None:
        """`directory` serves where the editor names no folder."""
        # Incremental sync corrupts text that holds a form feed.
        super().__init__(
            "unturn",
            __version__,
            text_document_sync_kind=types.TextDocumentSyncKind.Full,
            converter_factory=_converter,
        )
        self.directory = directory
        self.buffers = Buffers()
        self.settings = {"hover": True, "codeActions": True, "ownClient": False}
        self.cleanup = contextlib.ExitStack()
        self.in_order = asyncio.Lock()
        """Saves and commands take effect in the order in which they came."""
        self.own_restores: deque[object] = deque(maxlen=16)
        """Those of which the daemon's news is still to come."""
        self._tasks: set[asyncio.Task[Any]] = set()

    def folders(self) -> list[str]:
        named = (to_fs_path(folder.uri) for folder in self.workspace.folders.values())
        return [*filter(None, named)] or [self.workspace.root_path or self.directory]

    def configure(self, settings: object) -> None:
        if isinstance(settings, dict):
            settings = settings.get("unturn", settings)
        if isinstance(settings, dict):
            known = self.settings.keys() & settings.keys()
            self.settings |= {key: settings[key] for key in known if type(settings[key]) is bool}

    def later(self, work: Coroutine[Any, Any, object]) -> None:
        self._tasks.add(task := asyncio.ensure_future(work))
        task.add_done_callback(self._tasks.discard)

    async def ask(self, command: str, options: Result, directory: str) -> Result:
        return await asyncio.to_thread(client.call, command, options, directory)

    async def ask_with_progress(self, command: str, options: Result, directory: str) -> Result:
        window = self.client_capabilities.window
        if not (window and window.work_done_progress):
            return await self.ask(command, options, directory)
        loop, reports = asyncio.get_running_loop(), asyncio.Queue[Message | None]()

        def on_progress(message: Message) -> None:
            if not showing:
                showing.append(asyncio.run_coroutine_threadsafe(self._show(reports), loop))
            loop.call_soon_threadsafe(reports.put_nowait, message)

        showing: list[object] = []
        try:
            return await asyncio.to_thread(client.call, command, options, directory, on_progress)
        finally:
            reports.put_nowait(None)

    async def _show(self, reports: "asyncio.Queue[Message | None]") -> None:
        progress, token = self.work_done_progress, str(uuid.uuid4())
        await progress.create_async(token)
        progress.begin(token, types.WorkDoneProgressBegin("unturn"))
        while report := await reports.get():
            done, total = report["done"], report["total"]
            text = f"{report['doing']} {done:,}{f' of {total:,}' if total else ''} files"
            share = 100 * done // total if total else None
            progress.report(token, types.WorkDoneProgressReport(message=text, percentage=share))
        progress.end(token, types.WorkDoneProgressEnd())
        progress.tokens.pop(token, None)
