"""Small pieces of wording, and the escaping that keeps foreign text from acting on a terminal."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

Json = dict[str, Any]
Paint = Callable[[str, str], str]
"""Gives text a style: `strong`, `faint`, `good`, `bad` or `notable`."""

# Control characters, marks that reorder text, and bytes that are not UTF-8.
_UNSAFE = "[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_MOST_ROWS = 40
_UNITS = ((86400, "day"), (3600, "hour"), (60, "minute"))

REASONS = {
    "too-large": "larger than max_file_size",
    "unreadable": "cannot be read",
    "unstable": "kept changing while it was read",
    "special": "not a file, folder or link",
    "git": "a .git is never touched",
    "ignored": "was ignored, so its earlier state is not stored",
    "excluded": "excluded in the settings",
    "moved-in": "moved here from a place that is not captured",
    "outside": "outside the workspace",
    "not-exported": "left out of the export that this turn was imported from",
    "not-captured": "unturn could not capture before the agent wrote",
}


LEFT_OUT = REASONS | {
    "ignored": "ignored",
    "private": "matches the setting include",
    "copy": "holds a copy of a private file",
    "secret": "holds a secret from a private file",
}
"""Why an export does not have a file's contents."""


def unpainted(style: str, text: str) -> str:
    return text


def plain(text: str, keep: str = " ") -> str:
    """`text`, with every unsafe character but `keep` spelled out."""
    if text.replace(keep, " ").isprintable():
        return text
    return re.sub(_UNSAFE, lambda match: keep if match[0] == keep else _spelled(match[0]), text)


def block(text: str) -> str:
    """As `plain`, for many lines."""
    return "\n".join(plain(line.removesuffix("\r"), "\t") for line in text.split("\n"))


def _spelled(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character.encode("unicode_escape").decode()


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ago(timestamp: str) -> str:
    from datetime import UTC, datetime

    seconds = (datetime.now(UTC) - datetime.fromisoformat(timestamp)).total_seconds()
    for length, unit in _UNITS:
        if seconds >= length:
            return f"{count(int(seconds // length), unit)} ago"
    return "just now"


def size(number: int | None) -> str:
    if number is None:
        return "lost"
    for power, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if number >> power:
            return f"{number / (1 << power):.1f} {unit}"
    return f"{number} B"


def excerpt(text: str, width: int = 72) -> str:
    line = " ".join(text[: width * 10].split())
    return plain(line if len(line) <= width else line[: width - 1] + "…")


def turn_title(turn: Json) -> str:
    """`turn 12 (claude in s1, 2 minutes ago): "Add retries"`"""
    who = f"{turn['agent']} in {turn['session']}" if turn["agent"] else f"session {turn['session']}"
    prompt = f': "{excerpt(turn["prompt"])}"' if turn["prompt"].strip() else ""
    return f"turn {turn['id']} ({plain(who)}, {ago(turn['started'])}){prompt}"


def path_of(entry: Json) -> str:
    path = plain(entry["path"]) + ("/" if entry.get("folder") else "")
    return f"{plain(entry['from'])} -> {path}" if "from" in entry else path


def argument(text: str) -> str:
    """`text` as it can be pasted into a shell."""
    import shlex

    return plain(shlex.quote(f"./{text}" if text.startswith("-") else text))


def some(names: Sequence[str], most: int = 3) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def table(rows: Iterable[Sequence[tuple[str, str]]], paint: Paint, indent: str = "  ") -> list[str]:
    """Rows of (style, text) cells, in columns. A very long cell does not widen its column."""
    rows = list(rows)
    widths = [
        max((len(text) for _, text in column if len(text) <= 60), default=0)
        for column in zip(*rows, strict=True)
    ]
    return [
        indent
        + "  ".join(
            paint(style, text) + " " * (width - len(text))
            for (style, text), width in zip(row, widths, strict=True)
            if width or text
        ).rstrip()
        for row in rows
    ]


def shortened(lines: list[str]) -> list[str]:
    if len(lines) <= _MOST_ROWS + 1:
        return lines
    return [*lines[:_MOST_ROWS], f"  and {len(lines) - _MOST_ROWS:,} more; --json lists them all"]


def line_change(counts: Json | None) -> str:
    if not counts:
        return ""
    return f"+{counts['added']} -{counts['removed']}" if any(counts.values()) else ""


def unprotected(entries: Sequence[Json], title: str, paint: Paint) -> list[str]:
    rows = [[("", plain(each["path"])), ("faint", REASONS[each["reason"]])] for each in entries]
    return [paint("notable", title), *shortened(table(rows, paint))] if rows else []


def numbers(turns: Sequence[int]) -> str:
    """`turn 3`, or `turns 1-4, 7`"""
    spans: list[list[int]] = []
    for number in turns:
        if spans and spans[-1][-1] == number - 1:
            spans[-1][1:] = [number]
        else:
            spans.append([number])
    return f"turn{'s' * (len(turns) > 1)} " + some(["-".join(map(str, s)) for s in spans], 8)


def also_left_out(undone: Sequence[int], masked: int, always: str) -> list[str]:
    """What an export lacks, apart from files."""
    lines = [f"{numbers(undone).capitalize()}: undone"] if undone else []
    lines += [f"{count(masked, 'value')} from private files: masked"] if masked else []
    return [*lines, always.capitalize()]
