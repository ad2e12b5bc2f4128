"""Install the OpenCode plugin, and turn off the snapshots that it replaces."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from unturn.errors import Failure
from unturn.setup.files import Contents, client
from unturn.setup.settings_file import SettingsFile

_FILES = {"plugins/unturn.js": "unturn.js", "plugins/unturn-tui/tui.js": "tui.js"}
_MARK = "// Installed by `unturn setup opencode`, which replaces this file. Settings before: "
_PROGRAM = re.compile(r"^const UNTURN = (\[.*\]);$", re.MULTILINE)
_SWITCHES = ("snapshot", "snapshots")
"""The name in 1.x, which 2.x reads as well, and the name in 2.x."""


def contents(folder: Path, program: Sequence[str] | None) -> Contents:
    """With no `program`, the plugin is removed."""
    settings = SettingsFile(folder / "opencode.json")
    installed = [_settings_before(folder / name) for name in _FILES]
    before = installed[0]
    if program:
        if before is None:
            before = {key: settings.values[key] for key in _SWITCHES if key in settings.values}
        settings.values |= dict.fromkeys(before or _SWITCHES[:1], False)
        settings.values.setdefault(_SWITCHES[0], False)
    elif before is not None:
        for key in _SWITCHES:
            if settings.values.get(key) is False and key in before:
                settings.values[key] = before[key]
            elif settings.values.get(key) is False:
                del settings.values[key]

    def text(source: str) -> bytes:
        line = f"const UNTURN = {json.dumps(program)};"
        code = _PROGRAM.sub(
            lambda _: line, (client("opencode") / source).read_text(encoding="utf-8")
        )
        return f"{_MARK}{json.dumps(before)}\n{code}".encode()

    files = {folder / name: text(source) if program else None for name, source in _FILES.items()}
    return files | {settings.path: settings.content()}


def program_in(path: Path) -> str | None:
    found = path.exists() and _PROGRAM.search(path.read_text(encoding="utf-8", errors="replace"))
    return str(json.loads(found[1])[0]) if found else None


def _settings_before(path: Path) -> dict[str, object] | None:
    if not path.exists():
        return None
    first_line = path.read_text(encoding="utf-8", errors="replace").partition("\n")[0]
    try:
        return dict(json.loads(first_line.removeprefix(_MARK)))
    except (ValueError, TypeError) as error:
        message = f"{path} is left alone: `unturn setup` did not put it there."
        raise Failure("bad-settings", message, "Move it away, then run this again.") from error
