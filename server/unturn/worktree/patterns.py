"""A list of gitignore patterns. dulwich does the matching; this spares it most of the tries."""

import codecs
import functools
import io
import re
from collections.abc import Iterable

from dulwich.ignore import IgnoreFilter, Pattern, read_ignore_patterns

_NOT_LITERAL = re.compile(rb"[*?\[\]\\/]")


class _Rule:
    def __init__(self, line: bytes, ignore_case: bool) -> None:
        self._line = line
        self._ignore_case = ignore_case
        body = line.removeprefix(b"!").rstrip(b"/").lower()
        self.anchored = b"/" in body
        # How every name that this matches starts and ends, as far as that is literal.
        last = b"" if self.anchored and b"[" in body else body.rpartition(b"/")[2]
        self.start = _NOT_LITERAL.split(last)[0][:1]
        self.end = _NOT_LITERAL.split(body)[-1][-2:]

    @functools.cached_property
    def pattern(self) -> Pattern | None:
        return next(iter(IgnoreFilter([self._line], self._ignore_case).patterns), None)


class Patterns:
    def __init__(self, lines: Iterable[bytes], ignore_case: bool = False) -> None:
        self._rules = [_Rule(line, ignore_case) for line in lines][::-1]
        self._candidates: dict[bytes, list[tuple[Pattern, bool]]] = {}

    @classmethod
    def parse(cls, text: bytes, ignore_case: bool = False) -> "Patterns":
        return cls(
            read_ignore_patterns(io.BytesIO(text.removeprefix(codecs.BOM_UTF8))), ignore_case
        )

    def __bool__(self) -> bool:
        return bool(self._rules)

    def decide(self, path: bytes, name: bytes, is_folder: bool) -> bool | None:
        """True if the last pattern that matches is a plain one, False if negated, else None."""
        for pattern, anchored in self.candidates(name):
            if pattern.matches(path if anchored else name, is_folder):
                return pattern.is_exclude
        return None

    def candidates(self, name: bytes) -> list[tuple[Pattern, bool]]:
        """The patterns that might match such a name, each with whether it is anchored."""
        outline = name[:1] + name[-2:]
        candidates = self._candidates.get(outline)
        if candidates is None:
            start, end = outline[:1].lower(), outline[1:].lower()
            candidates = self._candidates[outline] = [
                (rule.pattern, rule.anchored)
                for rule in self._rules
                if end.endswith(rule.end) and start.startswith(rule.start) and rule.pattern
            ]
        return candidates
