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
        # How every name that this matches starts and ends, and what it holds, as far as is literal.
        last = b"" if self.anchored and b"[" in body else body.rpartition(b"/")[2]
        self.start = _NOT_LITERAL.split(last)[0][:1]
        self.end = _NOT_LITERAL.split(body)[-1][-2:]
        self.inside = max(_NOT_LITERAL.split(re.split(rb"[\[\\]", last)[0]), key=len)

    @functools.cached_property
    def pattern(self) -> Pattern | None:
        return next(iter(IgnoreFilter([self._line], self._ignore_case).patterns), None)


class Patterns:
    def __init__(self, lines: Iterable[bytes], ignore_case: bool = False) -> None:
        self._rules = [_Rule(line, ignore_case) for line in lines][::-1]
        self.pieces = {rule.inside for rule in self._rules}
        self._by_outline: dict[bytes, list[_Rule]] = {}

    @classmethod
    def parse(cls, text: bytes, ignore_case: bool = False) -> "Patterns":
        return cls(
            read_ignore_patterns(io.BytesIO(text.removeprefix(codecs.BOM_UTF8))), ignore_case
        )

    def __bool__(self) -> bool:
        return bool(self._rules)

    def decide(self, path: bytes, name: bytes, is_folder: bool) -> bool | None:
        """True if the last pattern that matches is a plain one, False if negated, else None."""
        folded = name.lower()
        for rule in self.likely(folded):
            pattern = rule.inside in folded and rule.pattern
            if pattern and pattern.matches(path if rule.anchored else name, is_folder):
                return pattern.is_exclude
        return None

    def likely(self, name: bytes) -> list[_Rule]:
        """`name` is in lower case."""
        outline = name[:1] + name[-2:]
        rules = self._by_outline.get(outline)
        if rules is None:
            start, end = outline[:1], outline[1:]
            rules = self._by_outline[outline] = [
                rule
                for rule in self._rules
                if end.endswith(rule.end) and start.startswith(rule.start)
            ]
        return rules


class Sieve:
    """Tells at little cost that none of several lists matches a name, as is true of most."""

    def __init__(self, *lists: Patterns) -> None:
        self._lists = lists
        self._by_outline: dict[bytes, tuple[bytes, ...]] = {}

    def lets_all_through(self, names: bytes) -> bool:
        """`names` are joined by any character."""
        folded = names.lower()
        return not any(piece in folded for each in self._lists for piece in each.pieces)

    def holds_back(self, name: bytes) -> bool:
        """Whether a pattern might match."""
        name = name.lower()
        outline = name[:1] + name[-2:]
        pieces = self._by_outline.get(outline)
        if pieces is None:
            rules = (rule for each in self._lists for rule in each.likely(name))
            pieces = self._by_outline[outline] = (*{rule.inside for rule in rules},)
        return any(map(name.count, pieces))
