"""A transcript as Markdown. All foreign text stands in code spans and fences, so it stays text."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from unturn.exchange.diffs import FileDiff
from unturn.exchange.transcript import Omission, Transcript, Turn
from unturn.report import words
from unturn.report.words import block, plain


def as_markdown(
    transcript: Transcript, diffs: Callable[[Turn], Iterable[FileDiff]], masked: Callable[[], int]
) -> Iterator[str]:
    """`masked` counts the hidden values, some of which are only met in the diffs."""
    session = transcript.session
    yield f"# {_span(words.excerpt(session.title, 100)) if session.title else 'Session'}\n\n"
    turns = words.count(len(transcript.turns), "turn")
    yield f"Session {_span(session.id)} in {_span(session.project)}: {turns}.\n\n"
    for turn in transcript.turns:
        yield "".join(f"{part}\n\n" for part in _turn(turn, diffs(turn)))
    left_out = transcript.left_out
    general = words.also_left_out(left_out.undone_turns, masked(), left_out.always)
    yield "## Left out\n\n"
    yield from (f"- {line}\n" for line in (*map(_omission, left_out.files), *general))


def _turn(turn: Turn, diffs: Iterable[FileDiff]) -> Iterator[str]:
    yield f"## Turn {turn.id}" + (f" ({turn.state})" if turn.state != "applied" else "")
    yield f"{turn.started:%Y-%m-%d %H:%M} UTC" + (f", {_span(turn.agent)}" if turn.agent else "")
    for label, text in (("Prompt", turn.prompt), ("Reply", turn.reply)):
        if text.strip():
            yield f"**{label}**\n\n{_fence(block(text), 'text')}"
    if turn.tools:
        calls = (" ".join(map(_span, (tool.name, *tool.paths))) for tool in turn.tools)
        counted = ((call, len([*alike])) for call, alike in groupby(calls))
        lines = (f"- {call}" + f" ({times} times)" * (times > 1) for call, times in counted)
        yield "**Tools**\n\n" + "\n".join(lines)
    for diff in diffs:
        source = f"{_span(diff.source)} to " if diff.source else ""
        notes = f" ({', '.join(diff.notes)})" if diff.notes else ""
        yield f"**{diff.status.title()}** {source}{_span(diff.path)}{notes}"
        if diff.lines:
            yield _fence("\n".join(diff.lines), "diff")
    yield from (f"**Left out** {_omission(each)}" for each in turn.left_out)
    if not turn.changes and not turn.left_out:
        yield "No files changed."


def _omission(omission: Omission) -> str:
    return f"{_span(omission.path)}: {words.LEFT_OUT[omission.reason]}"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _span(text: str) -> str:
    ticks = _ticks(text := plain(text), 1)
    padding = " " * (len(ticks) > 1 or not text)
    return f"{ticks}{padding}{text}{padding}{ticks}"


def _fence(text: str, language: str) -> str:
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"
