"""Colour, patches and the progress bar."""

import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, TextIO

from unturn.protocol.channel import Message
from unturn.report.words import Paint, plain, unpainted

if TYPE_CHECKING:
    import rich.progress

_CODES = {"strong": 1, "faint": 2, "bad": 31, "good": 32, "notable": 33, "hunk": 36}
_PATCH_STYLES = {"+": "good", "-": "bad", "@": "hunk"}


def _coloured(style: str, text: str) -> str:
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if style and text else text


def paint_for(stream: TextIO) -> Paint:
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    # The old Windows console shows escape codes as text; Windows Terminal sets this variable.
    able = sys.platform != "win32" or "WT_SESSION" in os.environ
    return _coloured if wanted and able and stream.isatty() else unpainted


def show(lines: Iterable[str], stream: TextIO) -> None:
    stream.flush()
    text = "".join(f"{line}\n" for line in lines)
    stream.buffer.write(text.encode(stream.encoding, "backslashreplace"))
    stream.buffer.flush()


def show_patch(patch: str) -> None:
    """Byte for byte into a pipe or file; on a terminal, made harmless and coloured."""
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(patch.encode(errors="surrogateescape"))
        sys.stdout.buffer.flush()
        return
    paint, lines, in_header = paint_for(sys.stdout), [], False
    for line in patch.split("\n")[:-1]:
        in_header = line.startswith("diff ") or (in_header and not line.startswith(("@@", "GIT")))
        style = "strong" if in_header else _PATCH_STYLES.get(line[:1], "")
        lines.append(paint(style, plain(line.removesuffix("\r"), "\t")))
    show(lines, sys.stdout)


class ProgressBar:
    """Appears, on a terminal, once the daemon says that its work is taking a while."""

    def __init__(self) -> None:
        self.on_progress = self._update if sys.stderr.isatty() else None
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.stop()

    def _update(self, message: Message) -> None:
        if not self._bar:
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress

            columns = "{task.description}", BarColumn(), MofNCompleteColumn(), "files"
            self._bar = Progress(*columns, console=Console(stderr=True), transient=True)
            self._bar.start()
        for task in self._bar.tasks:
            if task.description != message["doing"]:
                self._bar.remove_task(task.id)
        if not self._bar.tasks:
            self._bar.add_task(message["doing"], total=message["total"])
        self._bar.update(self._bar.tasks[0].id, completed=message["done"])
