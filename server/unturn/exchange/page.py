"""A transcript as one HTML page, with no script and nothing to fetch."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from unturn.exchange.diffs import FileDiff
from unturn.exchange.transcript import Transcript, Turn
from unturn.report import words

MOST_LINES = 2000
"""Of one file's diff. A browser takes seconds to lay out a lock file that nobody reads."""
_WIDEST = 2000
_STARTS = re.compile(r"@@ -(\d+)\S* \+(\d+)")


class _Row(NamedTuple):
    kind: str
    old: int | None
    new: int | None
    text: str


def as_page(
    transcript: Transcript, diffs: Callable[[Turn], Iterable[FileDiff]], masked: Callable[[], int]
) -> Iterator[str]:
    import jinja2  # slow to import, and seldom needed

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("unturn.exchange", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {name: getattr(words, name) for name in ("plain", "block", "excerpt")}
    page = environment.get_template("page.html").stream(
        session=transcript.session,
        turns=transcript.turns,
        left_out=transcript.left_out,
        diffs=diffs,
        rows=lambda diff: islice(_rows(diff.lines), MOST_LINES),
        masked=masked,
        words=words,
        most_lines=MOST_LINES,
    )
    page.enable_buffering(1000)
    return page


def _rows(lines: Iterable[str]) -> Iterator[_Row]:
    old = new = 0
    for line in lines:
        sign, text = line[:1], line[1:_WIDEST] + "…" * (len(line) > _WIDEST)
        if starts := _STARTS.match(line):
            old, new = map(int, starts.groups())
        if sign not in " +-":
            yield _Row("hunk", None, None, sign + text)
            continue
        kind = {"+": "add", "-": "del"}.get(sign, "")
        yield _Row(kind, None if sign == "+" else old, None if sign == "-" else new, text)
        old, new = old + (sign != "+"), new + (sign != "-")
