"""Our entries in an agent's lists of hooks."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath
from typing import Any

from unturn.agents.table import Agent, kind_of
from unturn.setup.settings_file import Json, SettingsFile

_TIMEOUT = 70
"""Seconds, for the events that may wait for a capture or a restore. The hook gives up sooner."""


def install(agent: Agent, settings: SettingsFile, program: Sequence[str]) -> None:
    words = [*program, "hook", agent.name]
    command = " ".join(map(_for_windows, words)) if os.name == "nt" else shlex.join(words)
    wanted = {event: _entry(agent, event, command) for event in agent.events.split()}
    if sorted(_ours(agent, settings), key=str) == sorted(wanted.items(), key=str):
        return
    remove(agent, settings)
    for key, value in agent.preamble:
        settings.values.setdefault(key, value)
    hooks = settings.values.setdefault("hooks", {})
    for event, entry in wanted.items():
        if not isinstance(hooks.setdefault(event, []), list):
            raise settings.unusable(f"hooks.{event} is not a list")
        hooks[event].append(entry if agent.layout == "flat" else {"hooks": [entry]})


def remove(agent: Agent, settings: SettingsFile) -> None:
    """Lists and groups go too, if ours were all that they held."""
    if not (events := {event for event, _ in _ours(agent, settings)}):
        return
    hooks = settings.values["hooks"]
    for event in events:
        hooks[event] = [rest for item in hooks[event] for rest in _without_ours(agent, item)]
        if not hooks[event]:
            del hooks[event]
    if not hooks:
        del settings.values["hooks"]
    if settings.values == dict(agent.preamble):
        settings.values.clear()


def programs(agent: Agent, settings: SettingsFile) -> dict[str, str]:
    """The program that each hooked event runs."""
    return {event: shlex.split(entry["command"])[0] for event, entry in _ours(agent, settings)}


def _entry(agent: Agent, event: str, command: str) -> Json:
    entry: Json = {"type": "command", "command": command}
    if kind_of(event) in ("prompt", "tool-start", "tool-end"):
        entry["timeout"] = _TIMEOUT * agent.second
    return entry


def _for_windows(word: str) -> str:
    """Agents use bash, cmd or PowerShell there. A path with `/` and no quotes suits them all."""
    word = word.replace("\\", "/")
    return word if re.fullmatch(r"[\w./:-]+", word) else f'"{word}"'


def _ours(agent: Agent, settings: SettingsFile) -> Iterator[tuple[str, Json]]:
    if not isinstance(hooks := settings.values.get("hooks", {}), dict):
        raise settings.unusable("hooks is not an object")
    for event, items in hooks.items():
        for item in items if isinstance(items, list) else ():
            yield from ((event, entry) for entry in _entries(item) if _is_ours(agent, entry))


def _entries(item: Any) -> list[Any]:
    grouped = isinstance(item, dict) and isinstance(item.get("hooks"), list)
    return item["hooks"] if grouped else [item]


def _without_ours(agent: Agent, item: Any) -> list[Any]:
    entries = _entries(item)
    others = [entry for entry in entries if not _is_ours(agent, entry)]
    if others == entries:
        return [item]
    return [item | {"hooks": others}] if others else []


def _is_ours(agent: Agent, entry: Any) -> bool:
    """A longer command that merely calls us is the user's."""
    if isinstance(entry, dict) and isinstance(entry.get("command"), str):
        with contextlib.suppress(ValueError):
            program, *rest = shlex.split(entry["command"])
            if PureWindowsPath(program).stem == "unturn":
                return rest == ["hook", agent.name]
            return rest == ["-m", "unturn", "hook", agent.name]
    return False
