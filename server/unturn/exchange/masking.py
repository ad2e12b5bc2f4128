"""Find the values in private files, and hide them where they are quoted."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto

MASK = "[masked]"

_SHORTEST_VALUE = 4
_SHORTEST_SECRET = 8
_LONGEST_LINE = 20_000
_ASSIGNMENT = re.compile(
    r"""(?:[#-]\s*)?(?:export\s+)?["']?([\w./@:-]+?)["']?\s*(?:=|:(?=[\s"']))\s*(.*)"""
)
_JSON_PAIR = re.compile(r'"([\w.-]+)"\s*:\s*"((?:[^"\\]|\\.)+)"')
_QUOTED = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\])*)\1""")
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/]+)@")
_FIELD = re.compile(r"[\w@!#$%*+-][\w@!#$%*+.-]{6,200}[\w!#$%*]")
_NETRC_OR_XML = re.compile(r"(?:^|login \S+ |<)(password|\w*(?:[Tt]oken|Key))[> ]([^\s<]+)(?:$|<)")
_TOKEN = re.compile(r"[\w+/=.~-]{16,}")
_SECRET_NAME = re.compile(
    r"(key|secret|token|pass(word|wd|phrase)?|pwd|credentials?|auth|salt)(_base|_?\d+)?$",
    re.IGNORECASE,
)
_WORDLIKE = re.compile(r"[A-Za-z_-]{,15}")
_NO_SECRET = re.compile(r"\s|^[$<{(]|^\w+://|^[./~]*/[a-z]+/")
_WORD = re.compile(r"\w+")
_COMMONPLACE = frozenset(
    """true false null none debug info warn error test local localhost 127.0.0.1 0.0.0.0 default
    development production staging postgres postgresql mysql redis root admin user password secret
    changeme example""".split()  # noqa: SIM905
)


class Source(Enum):
    SETTINGS = auto()
    """Such as `.env`: it holds nothing but values."""
    TEMPLATE = auto()
    """Such as `.env.example`: it has no secret, and the code may well have the same words."""
    IGNORED = auto()
    BUILT = auto()
    """Its lines come from the project's code, so only what looks like a key counts."""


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

    def learn(self, data: bytes, source: Source) -> None:
        text = data.replace(b"\0", b"").decode("utf-8-sig", "ignore")
        settings = source in (Source.SETTINGS, Source.TEMPLATE)
        for field in {*_FIELD.findall(text)}:
            if _is_telling(field):
                self._look_for(field, settings)
        lines = {line.strip()[:_LONGEST_LINE] for line in text.splitlines()}
        for line in lines if source is not Source.BUILT else ():
            for name, value in _values(line):
                if value.lower() in _COMMONPLACE or len(value) < _SHORTEST_VALUE:
                    if value and name and settings:  # it says something only beside its name
                        self._look_for(line, settings)
                    continue
                if source is not Source.TEMPLATE and _is_secret(name, value, settings):
                    # A word, such as the project's name, may be all over the code by chance.
                    self._secrets.add((line if _WORDLIKE.fullmatch(value) else value).encode())
                if (settings and name) or len(value) >= _SHORTEST_SECRET:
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
    is_remark = line.startswith("#") and "=" not in line
    if assignment := None if is_remark else _ASSIGNMENT.fullmatch(line):
        name, rest = assignment.groups()
        if quoted := _QUOTED.match(rest):
            yield name, quoted[2]
            yield from ((name, part) for part in quoted[2].split("\\n"))
        else:
            yield name, re.split(r"\s#", rest)[0].strip("\"' \t,;")
    if not assignment or not assignment[2].strip("="):  # which may be the padding of base64
        yield "", line.strip("\"'") if not assignment or len(line) >= 20 else ""
    yield from _JSON_PAIR.findall(line)
    yield from _NETRC_OR_XML.findall(line)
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


def _is_telling(field: str) -> bool:
    """An address, or letters with digits that are no file's name or version."""
    if "." in field:
        return bool(re.fullmatch(r"[\w.+-]+@[A-Za-z][\w.-]+", field))
    return bool(re.search(r"\d", field) and re.search(r"[^\W\d_]", field))


def _looks_random(value: str) -> bool:
    runs = re.findall(r"[A-Za-z0-9]{16,}", value)
    return any(not run.isalpha() and not run.isdigit() for run in runs)
