"""Read what a survey found, and put it in the store."""

import contextlib
import itertools
import os
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from unturn.history.model import Contents, Kind, parent
from unturn.worktree import files
from unturn.worktree.git import Repositories
from unturn.worktree.survey import Finding

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how much is done, and out of how much if that is known."""

# Threads pay only for large files: on small ones they mostly wait for each other's GIL.
_LARGE = 32 << 10
_WORTH_THREADS = 4 << 20


class Store(Contents, Protocol):
    def batch(self) -> contextlib.AbstractContextManager[None]: ...

    def link(self, objects: str, worth: int) -> None: ...


def read_findings(
    root: str,
    findings: Collection[Finding],
    max_size: int,
    repositories: Repositories,
    store: Store,
    progress: Progress,
) -> None:
    """Fill in the state of each file and link."""
    unread = [finding for finding in findings if finding.kind in (Kind.FILE, Kind.LINK)]
    for found in findings:
        if found.kind is Kind.GIT and (repository := repositories.at(parent(found.path))):
            store.link(repository.objects, _bytes_below(parent(found.path), unread))

    prefix = os.path.join(root, "")

    def read(each: Finding) -> None:
        each.state, each.stamp = files.capture(prefix + each.path, each.stamp, max_size, store)

    small: list[Finding] = []
    large: list[Finding] = []
    for finding in unread:
        (large if files.facts(finding.stamp).size > _LARGE else small).append(finding)
    if _bytes_below("", large) < _WORTH_THREADS:
        small, large = unread, []
    with store.batch():
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
        try:
            elsewhere = pool.map(read, large)
            for done, _ in enumerate(itertools.chain(map(read, small), elsewhere), 1):
                progress("Storing", done, len(unread))
        finally:
            pool.shutdown(cancel_futures=True)


def _bytes_below(folder: str, findings: Sequence[Finding]) -> int:
    prefix = f"{folder}/" if folder else ""
    return sum(files.facts(each.stamp).size for each in findings if each.path.startswith(prefix))
