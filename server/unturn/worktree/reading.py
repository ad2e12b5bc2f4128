"""Read what a survey found, and put it in the store."""

import contextlib
import errno
import os
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import compress
from typing import Protocol

from unturn.history.contents import Contents
from unturn.history.model import ABSENT, WITH_CONTENT, Kind, child, parent
from unturn.worktree import files, limits
from unturn.worktree.git import Repositories
from unturn.worktree.hashing import BATCH, Hashers
from unturn.worktree.survey import Finding

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how much is done, and out of how much if that is known."""

# Threads pay only for large files: on small ones they mostly wait for each other's GIL.
_LARGE = 64 << 10
_WORTH_THREADS = 4 << 20
_WORTH_TRYING = 256 << 20


class Store(Contents, Protocol):
    def batch(self, size: int) -> contextlib.AbstractContextManager[None]: ...

    def has(self, key: str) -> bool: ...

    def link(self, objects: str, worth: int) -> None: ...

    def borrows(self) -> bool: ...

    def room(self) -> int: ...


class Reader:
    """For one survey. Close it afterwards."""

    def __init__(self, root: str, max_size: int, repositories: Repositories, store: Store) -> None:
        self._root = root
        self._max_size = max_size
        self._repositories = repositories
        self._store = store
        self._hashers = Hashers(max_size)
        self._expected: list[Finding] = []
        self._hashing: list[tuple[list[Finding], Future[list[str]]]] = []

    def close(self) -> None:
        self._hashers.stop()

    def expect(self, finding: Finding) -> None:
        """The survey has found a new file, which git's packs may hold."""
        self._expected.append(finding)
        if len(self._expected) >= BATCH:
            batch, self._expected = self._expected, []
            if self._repositories.at(""):
                places = [(files.place(self._root, each.path), each.stamp) for each in batch]
                self._hashing.append((batch, self._hashers.submit(places)))

    def read(self, findings: Collection[Finding], progress: Progress) -> None:
        """Fill in the state of each file and link."""
        unread = [finding for finding in findings if finding.kind in WITH_CONTENT]
        weights: Counter[str] = Counter()
        for finding in unread:
            weights[parent(finding.path)] += files.facts(finding.stamp).size
        if (size := weights.total()) > limits.MOST_BYTES:
            limit = f"{limits.MOST_BYTES >> 30} GiB"
            cause = f"{self._root} has more than {limit} to store, which is the limit."
            limits.refuse(cause, weights)
        self._link_packs(findings, weights)
        if not unread:
            return
        # It may fit all the same: compressed, or because a repository's packs hold most of it.
        tight = size > (room := self._store.room())
        if tight and size > _WORTH_TRYING and not self._store.borrows():
            limits.refuse_for_room(weights, room)
        try:
            with self._store.batch(size), contextlib.closing(self._each(unread)) as finished:
                for done, _ in enumerate(finished, 1):
                    progress("Storing", done, len(unread))
        except OSError as error:
            if tight and error.errno == errno.ENOSPC and size > _WORTH_THREADS:
                limits.refuse_for_room(weights, room)
            raise

    def _link_packs(self, findings: Iterable[Finding], weights: Counter[str]) -> None:
        for folder in [parent(found.path) for found in findings if found.kind is Kind.GIT]:
            if repository := self._repositories.at(folder):
                top = child(folder, "")
                worth = sum(size for each, size in weights.items() if f"{each}/".startswith(top))
                self._store.link(repository.objects, worth)

    def _each(self, unread: list[Finding]) -> Generator[None, None, None]:
        for batch, keys in self._hashing:
            for finding, key in zip(batch, keys.result(), strict=False):
                if key and self._store.has(key):
                    finding.state = files.stored(finding.kind, files.facts(finding.stamp), key)
                    yield
        left = [finding for finding in unread if finding.state is ABSENT]
        sizes = [files.facts(finding.stamp).size for finding in left]
        if sum(size for size in sizes if size > _LARGE) < _WORTH_THREADS:
            yield from map(self._read, left)
            return
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
        try:
            elsewhere = pool.map(self._read, compress(left, (size > _LARGE for size in sizes)))
            yield from map(self._read, compress(left, (size <= _LARGE for size in sizes)))
            yield from elsewhere
        finally:
            pool.shutdown(cancel_futures=True)

    def _read(self, finding: Finding) -> None:
        place = files.place(self._root, finding.path)
        finding.state, finding.stamp = files.capture(
            place, finding.stamp, self._max_size, self._store
        )
