"""Find the values in private files, and hide them where they are quoted."""

import re
from collections.abc import Iterable, Iterator

MASK = "[masked]"

_SHORTEST_VALUE = 4
_SHORTEST_SECRET = 8
_LONGEST_LINE = 20_000
_ASSIGNMENT = re.compile(
    r"""(?:[#-]\s*)?(?:export\s+)?["']?([\w./@:-]+?)["']?\s*(?:=|:(?=[\s"']))\s*(.*)"""
)
_JSON_PAIR = re.compile(r'"([\w.-]+)"\s*:\s*"((?:[^"\\]|\\.)+)"')
_QUOTED = re.compile(r"""(["'`])((?:\\.|(?!\1).)*)\1""")
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/]+)@")
_TOKEN = re.compile(r"[\w+/=.~-]{16,}")
_SECRET_NAME = re.compile(r"key|secret|token|pass|pwd|credential|auth|salt", re.IGNORECASE)
_NO_SECRET = re.compile(r"\s|^[$<{(]|^\w+://|^[./~]*/[a-z]+/")
_WORD = re.compile(r"\w+")
_COMMONPLACE = frozenset(
    """true false null none debug info warn error test local localhost 127.0.0.1 0.0.0.0 default
    development production staging postgres postgresql mysql redis root admin user password secret
    changeme example""".split()  # noqa: SIM905
)


class Masker:
    """Show it every private file with `learn`, before the first `mask`."""

    def __init__(self, messages: Iterable[str]) -> None:
        self._said = "\n".join(messages)
        self._words = set(_WORD.findall(self._said))
        self._tried: set[str] = set()
        self._quoted: set[str] = set()
        self._secrets: set[bytes] = set()
        self._patterns: dict[bool, re.Pattern[str]] = {}
        self.masked: set[str] = set()
        """The values that it has hidden."""

    def learn(self, data: bytes, *, settings: bool, template: bool) -> None:
        """A file of `settings`, such as `.env`, is taken to hold nothing but values.

        A `template` has no secret of its own: the project's code may well have the same words.
        """
        text = data.replace(b"\0", b"").decode("utf-8-sig", "ignore")
        for line in {line.strip()[:_LONGEST_LINE] for line in text.splitlines()}:
            for name, value in _values(line):
                if value.lower() in _COMMONPLACE or len(value) < _SHORTEST_VALUE:
                    # On its own it says nothing, but it does beside its name.
                    value = line if value and name and settings else ""  # noqa: PLW2901
                elif not template and _is_secret(name, value, settings):
                    self._secrets.add(value.encode())
                if len(value) >= (_SHORTEST_VALUE if settings and name else _SHORTEST_SECRET):
                    self._look_for(value, settings)

    def holds_secret(self, data: bytes) -> bool:
        return any(secret in data for secret in self._secrets)

    def mask(self, text: str, *, secrets_only: bool = False) -> str:
        """In code only secrets are hidden: its other words were not taken from a private file."""
        if secrets_only not in self._patterns:
            values = {*map(bytes.decode, self._secrets), *(() if secrets_only else self._quoted)}
            choices = map(_pattern, sorted(values, key=len, reverse=True))
            self._patterns[secrets_only] = re.compile("|".join(choices) or "(?!)")
        return self._patterns[secrets_only].sub(self._hide, text)

    def _hide(self, match: re.Match[str]) -> str:
        self.masked.add(match[0])
        return MASK

    def _look_for(self, value: str, everywhere: bool) -> None:
        # Searching all that was said for each line of each ignored file would take minutes.
        words = _WORD.findall(value)
        if words and (everywhere or self._words.issuperset(words)) and value not in self._tried:
            self._tried.add(value)
            if value in self._said:
                self._quoted.add(value)


def _pattern(value: str) -> str:
    escaped = re.escape(value)
    return escaped if len(value) >= _SHORTEST_SECRET else rf"(?<![^\W_]){escaped}(?![^\W_])"


def _values(line: str) -> Iterator[tuple[str, str]]:
    """Each with its name, if it has one."""
    if assignment := _ASSIGNMENT.fullmatch(line):
        name, rest = assignment.groups()
        if quoted := _QUOTED.match(rest):
            yield name, quoted[2]
            yield from ((name, part) for part in quoted[2].split("\\n"))
        else:
            yield name, re.split(r"\s#", rest)[0].strip("\"' \t,;")
    if not assignment or not assignment[2].strip("="):  # which may be the padding of base64
        yield "", line.strip("\"'") if not assignment or len(line) >= 20 else ""
    yield from _JSON_PAIR.findall(line)
    yield from (("password", password) for password in _URL_PASSWORD.findall(line))
    for token in _TOKEN.findall(assignment[2] if assignment else line):
        if _looks_random(token):
            yield "", token


def _is_secret(name: str, value: str, settings: bool) -> bool:
    if len(value) < _SHORTEST_SECRET or _NO_SECRET.search(value):
        return False
    if _SECRET_NAME.search(name):
        return settings or (any(map(str.isdigit, value)) and not re.search(r"[(\[]", value))
    return settings and _looks_random(value)


def _looks_random(value: str) -> bool:
    runs = re.findall(r"[A-Za-z0-9]{16,}", value)
    return any(not run.isalpha() and not run.isdigit() for run in runs)
