"""The progress bar."""

import sys
from typing import TYPE_CHECKING

from unturn.protocol.channel import Message

if TYPE_CHECKING:
    import rich.progress


class ProgressBar:
    """Appears, on a terminal, once the daemon says that its work is taking a while."""

    def __init__(self) -> None:
        self.on_progress = self.update if sys.stderr.isatty() else None
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.stop()

    def update(self, message: Message) -> None:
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
