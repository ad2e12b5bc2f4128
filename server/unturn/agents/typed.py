"""`unturn undo` and `unturn redo`, typed as a prompt."""

import re
import shlex
from typing import Any

from unturn.errors import Failure
from unturn.protocol.arguments import options_in
from unturn.protocol.events import Event
from unturn.protocol.requests import COMMANDS

# "unturn undo fails here, why?" is a question for the model.
_COMMAND = re.compile(r"\s*(?:unturn +|/)(undo|redo)((?: +\d+)?(?: +--?[a-z].*)?)\s*")


def is_command(event: Event) -> bool:
    return event.kind == "prompt" and not event.continues and bool(_COMMAND.fullmatch(event.prompt))


def command_in(prompt: str) -> tuple[str, dict[str, Any]]:
    match = _COMMAND.fullmatch(prompt)
    assert match
    request = COMMANDS[match[1]]
    words = shlex.shlex(match[2], posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""  # as in `src\a.py`
    try:
        return request.name, options_in(request, [*words])
    except ValueError as error:
        raise Failure("usage", f"unturn {request.name}: {error}.") from error
