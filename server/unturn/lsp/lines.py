"""Hover and code actions: the turn behind a line."""

import os
import re

from lsprotocol import types

from unturn.errors import Result
from unturn.lsp.session import LONGEST_TEXT, Session, path_of
from unturn.protocol.requests import Glance
from unturn.report import words

_KIND = "refactor.rewrite.unturn"


def register(session: Session) -> None:
    async def glance(uri: str, line: int, *, gaps: bool) -> Result | None:
        text = session.buffers.texts.get(path := path_of(uri) or "")
        if not path or len(text or "") > LONGEST_TEXT:
            return None
        options = {"path": path, "line": line + 1, "gaps": gaps, "text": text}
        found = await session.ask(Glance.name, options, os.path.dirname(path))
        return found if found.get("turn") else None

    @session.feature(types.TEXT_DOCUMENT_HOVER)
    async def hover(params: types.HoverParams) -> types.Hover | None:
        if not session.settings["hover"]:
            return None
        if not (found := await glance(params.text_document.uri, params.position.line, gaps=False)):
            return None
        text = f"Written by {words.turn_title(found['turn'])}"
        documents = session.client_capabilities.text_document
        formats = documents and documents.hover and documents.hover.content_format
        if formats and types.MarkupKind.PlainText not in formats:
            escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)
            return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, escaped))
        return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, text))

    @session.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([_KIND]))
    async def code_actions(
        params: types.CodeActionParams,
    ) -> list[types.Command | types.CodeAction]:
        kinds, line = params.context.only, params.range.start.line
        wanted = not kinds or any(f"{_KIND}.".startswith(f"{_plain(kind)}.") for kind in kinds)
        if not wanted or not session.settings["codeActions"]:
            return []
        found = await glance(params.text_document.uri, line, gaps=True)
        if not found or found["turn"]["state"] == "undone":
            return []
        number, prompt = found["turn"]["id"], words.excerpt(found["turn"]["prompt"], 40)
        turn = {"directory": found["workspace"], "turn": number}
        file = turn | {"paths": [found["path"]]}
        # A hunk is found by its line on disk, so that must be the line in the buffer.
        choices = (
            {f"Undo this hunk of turn {number}": file | {"line": line + 1}}
            if found["onDisk"]
            else {}
        )
        choices[f"Undo turn {number} in this file"] = file
        choices[f"Undo all of turn {number}" + f': "{prompt}"' * bool(prompt)] = turn
        commands = [
            types.Command(title, command="unturn.undo", arguments=[options])
            for title, options in choices.items()
        ]
        # Every client takes a bare command, but one that asked for a kind must be given it.
        return [types.CodeAction(c.title, _KIND, command=c) if kinds else c for c in commands]


def _plain(kind: types.CodeActionKind | str) -> str:
    return kind.value if isinstance(kind, types.CodeActionKind) else kind
