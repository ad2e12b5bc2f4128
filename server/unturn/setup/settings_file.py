"""Edit somebody else's JSON settings, and keep all that is not ours."""

import json
import re
from pathlib import Path
from typing import Any

from unturn.errors import Failure

Json = dict[str, Any]


class SettingsFile:
    """Keeps the order of keys, the indent, the line endings and a byte order mark."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._text = path.read_bytes().decode() if path.exists() else ""
            self.values: Json = self._parse()
        except (ValueError, RecursionError) as error:
            raise self.unusable(f"it is not plain JSON in UTF-8 ({error})") from error
        if not isinstance(self.values, dict):
            raise self.unusable("it is not a JSON object")

    def unusable(self, why: str) -> Failure:
        hint = "Correct it, then run this again. Comments have to go too."
        return Failure("bad-settings", f"{self.path} is left alone: {why}.", hint)

    def content(self) -> bytes | None:
        """What the file should now hold. None if nothing is left of it."""
        if self.values == self._parse():
            return self._text.encode() if self.path.exists() else None
        if not self.values and not self.path.is_symlink():
            return None
        indent = re.search(r"^[ \t]+(?=\S)", self._text, re.MULTILINE)
        text = json.dumps(self.values, indent=indent[0] if indent else 2, ensure_ascii=False)
        text += "\n" if self._text.endswith("\n") or not self._text else ""
        text = text.replace("\n", "\r\n") if "\r\n" in self._text else text
        mark = "\ufeff" if self._text.startswith("\ufeff") else ""
        return (mark + text).encode(errors="backslashreplace")

    def _parse(self) -> Any:
        return json.loads(self._text.removeprefix("\ufeff").strip() or "{}")
