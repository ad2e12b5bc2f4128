"""The one line that the editor shows after a command."""

import json

from lsprotocol.types import MessageType, ShowMessageParams

from unturn.errors import Result
from unturn.report import words
from unturn.report.render import left_something, render
from unturn.report.restores import lasting_commands, left_alone


def message_for(command: str, options: Result, result: Result) -> ShowMessageParams:
    text = render(command, options, result)[0]
    kind = MessageType.Info
    if not result["ok"]:
        expected = result["error"]["code"].startswith(("conflict", "nothing-to-"))
        kind = MessageType.Warning if expected else MessageType.Error
        if len(conflicts := result.get("conflicts", [])) > 1:
            text += f" In conflict: {_paths(conflicts)}."
    elif "changed" in result:
        # Some editors do not reload by themselves, so their user must hear which files changed.
        text += f". Files: {_paths(result['changed']) or 'none'}."
        text += _remains(result.get("details", [])) if command == "undo" else ""
    elif command in ("export", "share") and result["leftOut"]["files"]:
        text += f" Left out: {_paths(result['leftOut']['files'])}."
    elif command == "gc":
        text = " ".join(render(command, options, result))
    if left_something(command, result) or (command == "end" and result.get("unprotected")):
        kind = MessageType.Warning
        text += f" Unprotected: {_paths(result['unprotected'])}."
    # VS Code turns `[text](command:…)` in a message into a link that runs the command.
    return ShowMessageParams(kind, text.replace("](", "] ("))


def for_own_client(command: str, options: Result, result: Result) -> Result:
    """Our clients show results in their own way, and at their own time."""
    message = message_for(command, options, result)
    lines = render(command, options, result)
    shown = {"line": message.message, "level": message.type.name.lower(), "lines": lines}
    # Neovim cannot read the escapes that stand for bytes which are not UTF-8.
    text = json.dumps(result | {"shown": shown}, ensure_ascii=False).encode(errors="replace")
    return dict(json.loads(text))


def restore_in(command: str, result: Result) -> object:
    return command, result["turns"], result["changed"]


def _remains(turns: list[Result]) -> str:
    others, commands = left_alone(turns), lasting_commands(turns)
    text = f" Left alone as somebody else's: {words.some(others)}." if others else ""
    remain = f" Other effects of {words.count(len(commands), 'command')} remain."
    return text + remain * bool(commands)


def _paths(entries: list[Result]) -> str:
    return words.some([*map(words.path_of, entries)])
