"""Offers each request as the workspace command `unturn.NAME`."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.protocol import default_converter
from pygls.uris import to_fs_path

from unturn import __version__
from unturn.errors import Failure, Result
from unturn.lsp.messages import message_for
from unturn.protocol import client
from unturn.protocol.requests import COMMANDS


class _Json(dict[str, Any]):
    """A result that is plain JSON already, which spares pygls a slow walk through it."""


def _converter() -> Any:
    converter = default_converter()  # type: ignore[no-untyped-call]
    converter.register_unstructure_hook(_Json, lambda result: result)
    return converter


def create_server(directory: str) -> LanguageServer:
    """`directory` serves where the editor names no folder."""
    # Incremental sync corrupts text that holds a form feed.
    server = LanguageServer(
        "unturn",
        __version__,
        text_document_sync_kind=types.TextDocumentSyncKind.Full,
        converter_factory=_converter,
    )
    in_order = asyncio.Lock()  # commands take effect in the order in which they were given
    for name in COMMANDS:
        server.command(f"unturn.{name}")(_handler(server, name, directory, in_order))
    return server


def _handler(
    server: LanguageServer, name: str, fallback: str, in_order: asyncio.Lock
) -> Callable[..., Coroutine[Any, Any, Result]]:
    async def handle(*arguments: Any) -> Result:
        options: Result = {}
        try:
            options = _options(arguments)
            directory = os.path.join(
                _folder(server, fallback), options.pop("directory", None) or ""
            )
            async with in_order:
                result = await asyncio.to_thread(client.call, name, options, directory)
        except Failure as failure:
            result = failure.result()
        server.window_show_message(message_for(name, options, result))
        return _Json(result)

    return handle


def _options(arguments: tuple[Any, ...]) -> Result:
    given = [argument for argument in arguments if argument is not None]
    if len(given) > 1 or not all(isinstance(argument, dict) for argument in given):
        raise Failure("usage", "A command takes no argument, or one object of options.")
    options: Result = dict(*given)
    if not isinstance(options.get("directory") or "", str):
        raise Failure("usage", "Wrong value for directory: it must be a path or a file URI.")
    for key in options.keys() & {"directory", "path", "paths"}:
        value = options[key]
        options[key] = [*map(_path, value)] if isinstance(value, list) else _path(value)
    return options


def _path(value: Any) -> Any:
    return to_fs_path(value) if isinstance(value, str) and value.startswith("file://") else value


def _folder(server: LanguageServer, fallback: str) -> str:
    folders = (to_fs_path(folder.uri) for folder in server.workspace.folders.values())
    return next(folders, None) or server.workspace.root_path or fallback
