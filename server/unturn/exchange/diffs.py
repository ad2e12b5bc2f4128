"""A turn's changes as people read them, for Markdown and for the page."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from unturn.exchange.masking import Masker
from unturn.exchange.transcript import Turn
from unturn.history.contents import Contents
from unturn.history.model import Kind, Step
from unturn.history.patches import FileChange, file_changes
from unturn.history.work import status_of, worth_listing
from unturn.report.words import block, plain
from unturn.text.lines import is_binary

_HUNK = re.compile(rb"^(@@ [^@]+@@).*", re.MULTILINE)


class FileDiff(NamedTuple):
    """All of its text is free of control characters."""

    path: str
    source: str | None
    status: str
    notes: list[str]
    lines: list[str]
    """Hunks, with their `@@` lines."""

    def count(self, sign: str) -> int:
        return sum(line.startswith(sign) for line in self.lines)


def diffs(turn: Turn, contents: Contents, masker: Masker) -> Iterator[FileDiff]:
    steps = worth_listing([change.step for change in turn.changes])
    doubted = {change.path for change in turn.changes if change.uncertain}
    if len({step.path for step in steps}) == len(steps):
        changes = file_changes(steps, contents)
    else:
        changes = [FileChange(step, None) for step in steps]
    for change in changes:
        step, source = change
        notes = [*_notes(step), *["maybe not by the agent"] * (step.path in doubted)]
        lines = []
        if any(is_binary(contents.read(s.key)) for s in (step.before, step.after) if s.key):
            notes.append("binary")
        elif first := _HUNK.search(patch := change.patch(contents)):
            # What follows a hunk's numbers is a line cut short, in which no secret would be found.
            text = _HUNK.sub(rb"\1", patch[first.start() : -1]).decode(errors="surrogateescape")
            lines = block(masker.mask(text, secrets_only=True)).split("\n")
        status = "renamed" if source else status_of(step)
        yield FileDiff(plain(step.path), source and plain(source), status, notes, lines)


def _notes(step: Step) -> Iterator[str]:
    before, after = step.before, step.after
    yield from (kind for kind in (Kind.FOLDER, Kind.LINK) if kind in (before.kind, after.kind))
    if before.kind is after.kind and before.mode != after.mode:
        yield f"mode {before.mode:o} to {after.mode:o}"
