"""What any editor says to the real `unturn lsp`."""

import asyncio

import pytest_lsp
from lsprotocol import types

from tests.support.sandbox import UNTURN

SERVER = pytest_lsp.ClientServerConfig(server_command=[UNTURN, "lsp"])


async def greet(client, *roots, name="Helix", **options):
    folders = [types.WorkspaceFolder(root.as_uri(), root.name) for root in roots]
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    started = await client.initialize_session(
        types.InitializeParams(
            capabilities,
            client_info=types.ClientInfo(name),
            workspace_folders=folders,
            initialization_options=options,
        )
    )
    client.offered = started.capabilities.execute_command_provider.commands


async def execute(editor, name, *arguments):
    """The result, and the one message that the user was shown."""
    editor.messages.clear()
    params = types.ExecuteCommandParams(f"unturn.{name}", [*arguments] or None)
    result = await editor.workspace_execute_command_async(params)
    [message] = editor.messages
    assert "\n" not in message.message
    return result, message


async def eventually(condition):
    async with asyncio.timeout(30):
        while not (outcome := condition()):
            await asyncio.sleep(0.01)
    return outcome


class Buffer:
    """Each step returns once the server has taken it in."""

    def __init__(self, editor, path):
        self.editor, self.path = editor, path
        self.id = types.TextDocumentIdentifier(path.as_uri())

    async def open(self, text=None):
        self.text = self.path.read_text() if text is None else text
        document = types.TextDocumentItem(self.id.uri, "plaintext", 1, self.text)
        self.editor.text_document_did_open(types.DidOpenTextDocumentParams(document))
        return await self._taken_in()

    async def change(self, text):
        self.text = text
        document = types.VersionedTextDocumentIdentifier(2, self.id.uri)
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.editor.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        await self._taken_in()

    async def save(self):
        self.path.write_bytes(self.text.encode())
        await self.report_save()

    async def report_save(self):
        self.editor.text_document_did_save(types.DidSaveTextDocumentParams(self.id, self.text))
        await self._taken_in()

    async def close(self):
        self.editor.text_document_did_close(types.DidCloseTextDocumentParams(self.id))
        await self._taken_in()

    async def hover(self, line):
        params = types.HoverParams(self.id, types.Position(line - 1, 0))
        found = await self.editor.text_document_hover_async(params)
        return found and found.contents.value

    async def actions(self, line, only=None):
        at = types.Range(*[types.Position(line - 1, 0)] * 2)
        params = types.CodeActionParams(self.id, at, types.CodeActionContext([], only))
        found = await self.editor.text_document_code_action_async(params)
        return {action.title: action for action in found}

    async def _taken_in(self):
        # Commands wait for all that came before them. This one is refused, and so changes nothing.
        params = types.ExecuteCommandParams("unturn.blame", None)
        await self.editor.workspace_execute_command_async(params)
        return self
