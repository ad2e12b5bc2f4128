"""Read what a survey found, and put it in the store."""

import contextlib
import errno
import itertools
import os
from collections import Counter
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from unturn.history.model import Contents, Kind, child, parent
from unturn.worktree import files, limits
from unturn.worktree.git import Repositories
from unturn.worktree.survey import Finding

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how much is done, and out of how much if that is known."""

# Threads pay only for large files: on small ones they mostly wait for each other's GIL.
_LARGE = 32 << 10
_WORTH_THREADS = 4 << 20
_WORTH_TRYING = 256 << 20


class Store(Contents, Protocol):
    def batch(self, size: int) -> contextlib.AbstractContextManager[None]: ...

    def link(self, objects: str, worth: int) -> None: ...

    def borrows(self) -> bool: ...

    def room(self) -> int: ...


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
    weights: Counter[str] = Counter()
    small: list[Finding] = []
    large: list[Finding] = []
    large_bytes = 0
    for finding in unread:
        weights[parent(finding.path)] += (size := files.facts(finding.stamp).size)
        (large if size > _LARGE else small).append(finding)
        large_bytes += size if size > _LARGE else 0
    if weights.total() > limits.MOST_BYTES:
        limit = f"{limits.MOST_BYTES >> 30} GiB"
        limits.refuse(f"{root} has more than {limit} to store, which is the limit.", weights)
    for found in findings:
        if found.kind is Kind.GIT and (repository := repositories.at(parent(found.path))):
            top = child(parent(found.path), "")
            worth = sum(size for folder, size in weights.items() if f"{folder}/".startswith(top))
            store.link(repository.objects, worth)
    room = store.room() if unread else 0
    # It may fit all the same: compressed, or because a repository's packs hold most of it.
    tight = weights.total() > room
    if tight and weights.total() > _WORTH_TRYING and not store.borrows():
        limits.refuse_for_room(weights, room)

    def read(each: Finding) -> None:
        place = files.place(root, each.path)
        each.state, each.stamp = files.capture(place, each.stamp, max_size, store)

    if large_bytes < _WORTH_THREADS:
        small, large = unread, []
    try:
        with store.batch(weights.total()):
            pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
            try:
                elsewhere = pool.map(read, large)
                for done, _ in enumerate(itertools.chain(map(read, small), elsewhere), 1):
                    progress("Storing", done, len(unread))
            finally:
                pool.shutdown(cancel_futures=True)
    except OSError as error:
        if tight and error.errno == errno.ENOSPC and weights.total() > _WORTH_THREADS:
            limits.refuse_for_room(weights, room)
        raise
