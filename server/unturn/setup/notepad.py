"""Our entries in Notepad++'s Run menu. The file is edited as text, so every other byte stays."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from unturn.errors import Failure
from unturn.setup.files import Contents, client

LEFT_TO_DO = (
    "Restart Notepad++, then pick Run > Validate shortcuts.xml if it is offered: until then"
    " Notepad++ blocks all Run entries and macros."
)
_NEW_FILE = b"""<?xml version="1.0" encoding="UTF-8" ?>
<NotepadPlus>
    <UserDefinedCommands>
    </UserDefinedCommands>
</NotepadPlus>
""".replace(b"\n", b"\r\n")
_OURS = re.compile(rb'\s*<Command name="unturn: .*?</Command>', re.DOTALL)
_SKIPPED = rb"<!--.*?-->|"
_KEYS = ("Ctrl", "Alt", "Shift", "Key")


def folder() -> Path:
    if not (base := os.environ.get("APPDATA")):
        message = "Notepad++'s settings cannot be found, because APPDATA is not set."
        raise Failure("no-such-folder", message, "Run this on Windows.")
    return Path(base, "Notepad++")


def contents(program: Sequence[str] | None) -> Contents:
    path = folder() / "shortcuts.xml"
    old = path.read_bytes() if path.exists() else None
    before = _parse(path, old or _NEW_FILE)
    text = _OURS.sub(b"", old or _NEW_FILE)
    if not program:
        return {path: None if text == _NEW_FILE else text}
    newline = b"\r\n" if b"\r\n" in text else b"\n"
    entries = b"".join(newline + b" " * 8 + each for each in _entries(before, program))
    opening, closing = b"<UserDefinedCommands>", b"</UserDefinedCommands>"
    section = opening + entries + newline + b"    " + closing
    for pattern, replace in (
        (rb"(\s*" + closing + rb")", lambda found: entries + found),
        (rb"(<UserDefinedCommands\s*/>)", lambda _: section),
        (rb"(\s*</NotepadPlus>)", lambda found: newline + b"    " + section + found),
    ):
        matches = (each for each in re.finditer(_SKIPPED + pattern, text, re.DOTALL) if each[1])
        if match := next(matches, None):
            return {path: text[: match.start()] + replace(match[1]) + text[match.end() :]}
    raise _unusable(path, "it has no place for Run entries")


def _parse(path: Path, text: bytes) -> ElementTree.Element:
    try:
        # Macros record control characters, which strict XML does not allow.
        return ElementTree.fromstring(re.sub(rb"&#(x\w+|\d+);", b"", text).strip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise _unusable(path, f"it is not XML ({error})") from error


def _unusable(path: Path, why: str) -> Failure:
    return Failure(
        "bad-settings", f"{path} is left alone: {why}.", "Correct it, then run this again."
    )


def _entries(settings: ElementTree.Element, program: Sequence[str]) -> list[bytes]:
    """A shortcut that the user has changed stays so, and one that is in use is not taken."""
    ours = {each.get("name"): each for each in settings.iter("Command")}
    taken = {tuple(map(each.get, _KEYS)) for each in settings.iter()}
    entries = []
    for command in ElementTree.parse(client("notepad++") / "commands.xml").iter("Command"):
        if (known := ours.get(command.get("name"))) is not None:
            command.attrib |= {key: known.get(key, "") for key in _KEYS}
        elif tuple(map(command.get, _KEYS)) in taken:
            command.attrib |= {"Ctrl": "no", "Alt": "no", "Shift": "no", "Key": "0"}
        line = " ".join([f'"{program[0]}"', *program[1:]]) + (command.text or "").removeprefix(
            "unturn"
        )
        quotes = {'"': "&quot;"}
        attributes = "".join(f' {key}="{escape(value, quotes)}"' for key, value in command.items())
        entries.append(f"<Command{attributes}>{escape(line, quotes)}</Command>")
    return [each.encode("ascii", "xmlcharrefreplace") for each in entries]
