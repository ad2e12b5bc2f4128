"""Follow what the editor opens, changes and saves, and tell it what happened elsewhere."""

import asyncio
import os
from pathlib import Path
from typing import Any

from lsprotocol import types

from unturn.errors import Result, io_failure
from unturn.lsp.messages import message_for, restore_in
from unturn.lsp.session import LONGEST_TEXT, Json, Session, path_of
from unturn.protocol.channel import Message
from unturn.protocol.editors import Buffer
from unturn.protocol.requests import Editing, Saved


def register(session: Session) -> None:
    async def tell(command: str, options: Result) -> None:
        async with session.in_order:
            await session.ask(command, options, os.path.dirname(options["path"]))

    def changed(uri: str, text: str, state: Buffer) -> None:
        if (path := path_of(uri)) and session.buffers.changed(path, text, state):
            session.later(tell(Editing.name, {"path": path}))

    @session.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        session.configure(params.initialization_options)
        loop, name = asyncio.get_running_loop(), params.client_info and params.client_info.name

        def on_news(news: Message) -> None:
            loop.call_soon_threadsafe(lambda: session.later(_pass_on(session, news)))

        try:
            session.buffers.publish(name or "an editor", on_news, session.cleanup)
        except OSError as error:
            text = f"unturn will not see unsaved buffers. {io_failure(error).message}"
            session.window_show_message(types.ShowMessageParams(types.MessageType.Error, text))

    @session.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def configure(params: types.DidChangeConfigurationParams) -> None:
        session.configure(params.settings)

    @session.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def did_open(params: types.DidOpenTextDocumentParams) -> None:
        changed(params.text_document.uri, params.text_document.text, "untouched")

    @session.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def did_change(params: types.DidChangeTextDocumentParams) -> None:
        if params.content_changes and path_of(params.text_document.uri) in session.buffers.texts:
            changed(params.text_document.uri, params.content_changes[-1].text, "touched")

    @session.feature(types.TEXT_DOCUMENT_DID_SAVE, types.SaveOptions(include_text=True))
    def did_save(params: types.DidSaveTextDocumentParams) -> None:
        if path := path_of(params.text_document.uri):
            if (text := session.buffers.texts.get(path)) is not None:
                session.buffers.changed(
                    path, text if params.text is None else params.text, "untouched"
                )
            saved = params.text if len(params.text or "") <= LONGEST_TEXT else None
            session.later(tell(Saved.name, {"path": path, "text": saved}))

    @session.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def did_close(params: types.DidCloseTextDocumentParams) -> None:
        session.buffers.closed(path_of(params.text_document.uri) or "")

    @session.feature(types.SHUTDOWN)
    @session.feature("unturn/flush")
    async def flush(*params: object) -> None:
        """A save may be the editor's last act."""
        async with session.in_order:
            pass

    @session.feature("unturn/buffers")
    def buffers(params: Any) -> None:
        clean, unsaved = (
            [*filter(None, map(path_of, uris))] for uris in (params.clean, params.unsaved)
        )
        session.buffers.report(clean, unsaved)


async def _pass_on(session: Session, news: Message) -> None:
    root, command, result = Path(news["workspace"]), news["command"], news["result"]
    async with session.in_order:
        if own := bool(command) and restore_in(command, result) in session.own_restores:
            session.own_restores.remove(restore_in(command, result))
    places = [Path(os.path.realpath(each)) for each in (*session.folders(), *session.buffers.texts)]
    message = message_for(command, {}, result) if command and not own else None
    if not any(place.is_relative_to(root) or root.is_relative_to(place) for place in places):
        message = None
    if session.settings["ownClient"]:
        uris = [(root / each["path"]).as_uri() for each in result["changed"]] if command else []
        changed = Json(uris=uris, message=message and message.message)
        session.protocol.notify("unturn/changed", changed)
    elif message:
        session.window_show_message(message)
