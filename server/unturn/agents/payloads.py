"""From an agent's payload to an event. A field goes by the same few names in all of them."""

import json
import math
import os
import re
from collections.abc import Iterator
from typing import Any, TypeVar

from unturn.agents.table import AGENTS, kind_of, role_of
from unturn.errors import Failure
from unturn.protocol.events import Event

Json = dict[str, Any]
T = TypeVar("T")

_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "target_file")
_TEXT_KEYS = ("new_string", "newString", "content", "contents", "new_source")
_LONGEST_TEXT = 20_000
_PATCH_HEADER = re.compile(
    r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$", re.MULTILINE
)
_ADDED_LINES = re.compile(r"(?:^\+.*\n?)+", re.MULTILINE)
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|<<.*""", re.DOTALL)


def parse(agent: str, payload: bytes, directory: str, time: int, inside: str) -> Event | None:
    """None for an event that does not matter. `directory` is where the hook was started."""
    if agent not in AGENTS:
        raise Failure("usage", f"There is no agent {agent}.", f"Choose from {', '.join(AGENTS)}.")
    try:
        data = json.loads(payload)
    except (ValueError, RecursionError) as error:
        raise _unreadable(f"it is not JSON ({error})") from error
    if not isinstance(data, dict) or not (
        name := _get(data, str, "hook_event_name", "hookEventName")
    ):
        raise _unreadable("it names no event")
    if not (kind := kind_of(name)) or data.get("tool_target_is_remote"):
        return None
    if _get(data, str, "notification_type") not in ("", "ToolPermission"):
        return None
    if not (session := _get(data, str, "conversation_id", "session_id", "sessionId")):
        raise _unreadable("it names no session")

    agent = _sender(agent, data)
    roots = [root for root in _get(data, list, "workspace_roots") if isinstance(root, str)]
    here = _get(data, str, "workspace_cwd", "cwd")
    start = os.path.join(directory, _native(roots[0] if roots else here))
    event = Event(kind, agent, session, start, time, inside=inside)
    event.prompt_id = _get(data, str, "prompt_id", "turn_id", "generation_id")
    event.stamp = _get(data, str, "timestamp")
    event.prompt = _get(data, str, "prompt")
    event.reply = _get(data, str, "last_assistant_message", "prompt_response", "text")
    event.fresh = kind == "session-start" and data.get("source") == "startup"
    event.continues = bool(data.get("agent_id")) or event.prompt.startswith("<task-notification>")
    event.takes_notice = name == "postToolUse" if agent == "cursor" else kind == "prompt"
    event.pid = _get(data, int, "agent_pid")
    if kind == "stop" and data.get("status") == "aborted":
        event.kind = "interrupt"
    if event.kind == "interrupt":
        event.denied = data["reason"] == "permission_denied" if "reason" in data else None
    elif kind in ("tool-start", "asking", "tool-end"):
        _add_call(event, data, os.path.join(directory, _native(here) or start))
        _add_end(event, data, name)
    return event


def _unreadable(why: str) -> Failure:
    return Failure("bad-payload", f"The agent's event cannot be read: {why}.")


def _get(data: Json, shape: type[T], *keys: str) -> T:
    """The first of `keys` with a value of that type, or else an empty one."""
    return next((data[key] for key in keys if type(data.get(key)) is shape and data[key]), shape())


def _sender(agent: str, data: Json) -> str:
    """Cursor and Copilot also run the hooks that were set up for Claude Code."""
    if agent == "claude" and "conversation_id" in data:
        return "cursor"
    if agent == "claude" and "timestamp" in data and "permission_mode" not in data:
        return "copilot"
    return agent


def _native(path: str) -> str:
    """Cursor writes Windows paths as `/c:/…`."""
    if re.search(r"[\0\ud800-\udc7f\udd00-\udfff]", path):
        raise _unreadable("a path in it holds a NUL, or half a character")
    return re.sub(r"^/(?=[A-Za-z]:/)", "", path) if os.name == "nt" else path


def _add_call(event: Event, data: Json, here: str) -> None:
    arguments = _get(data, dict, "tool_input", "toolInput")
    event.call = _get(data, str, "tool_use_id", "toolUseId")
    event.tool = _get(data, str, "tool_name", "toolName")
    event.role = role_of(event.tool)
    command = _get(arguments, str, "command")
    if re.match(r"\s*apply_patch\s*<<", command):
        event.role = "edit"  # Codex runs it as one, and reports no end for the command
    if event.role != "shell":
        for path, text in _named(arguments):
            place = os.path.join(here, os.path.expanduser(_native(path)))
            event.paths[os.path.normpath(place)] = text[:_LONGEST_TEXT]
    if event.role == "edit" and not event.paths:
        event.role = "shell"
    if event.role == "shell":
        flags = ("run_in_background", "is_background", "isBackground", "background")
        unawaited = re.split(r"\bwait\b", _QUOTED.sub("", command))[-1]
        detached = re.search(r"(?<![&|<>])&(?![&>])", unawaited)
        event.command = command
        event.background = _get(arguments, bool, *flags) or bool(detached)


def _named(arguments: Json) -> Iterator[tuple[str, str]]:
    for edit in (arguments, *_get(arguments, list, "replacements", "files")):
        if isinstance(edit, str) and edit:
            yield edit, ""
        elif isinstance(edit, dict) and (path := _get(edit, str, *_PATH_KEYS)):
            yield path, _get(edit, str, *_TEXT_KEYS)
    _, *parts = _PATCH_HEADER.split(_get(arguments, str, "command", "input", "patchText", "patch"))
    for path, body in zip(parts[::2], parts[1::2], strict=True):
        added = max(_ADDED_LINES.findall(body), key=len, default="")
        yield path.strip(), re.sub(r"(?m)^\+", "", added)


def _add_end(event: Event, data: Json, name: str) -> None:
    response = _get(data, dict, "tool_response")
    event.failed = name.endswith("Failure") or bool(response.get("error"))
    event.denied = name == "PermissionDenied" or data.get("failure_type") == "permission_denied"
    event.background |= "backgroundTaskId" in response
    milliseconds = data.get("duration_ms", data.get("duration"))
    # Where nobody is asked for permission, a call runs from its start event on.
    unasked = data.get("permission_mode") == "bypassPermissions"
    if isinstance(milliseconds, int | float) and 0 <= milliseconds < 1e9 and not unasked:
        event.duration = math.ceil(milliseconds * 1e6)
