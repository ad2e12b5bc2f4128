"""What must not leave the store: private files, copies of them, and the values in them."""

import functools
import os
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from unturn.exchange.masking import Masker, Source
from unturn.history.contents import blob_id
from unturn.history.model import Author, Change, Kind, State, ancestors, child, name, parent
from unturn.text.lines import is_binary
from unturn.workspace.workspace import Workspace
from unturn.worktree.files import facts, read_if_file, stamp_at
from unturn.worktree.git import Repositories
from unturn.worktree.patterns import Patterns, Sieve
from unturn.worktree.rules import Rules

_SMALLEST_COPY = 8
_SMALLEST_PART = 16
_MOST_ENTRIES = 5000
_MOST_OF_ONE = 500
_MOST_BYTES = 4 << 20
"""Of the ignored files that nothing points to, together. A project may have gigabytes of them."""
_FOREIGN = re.compile(r"node_modules|bower_components|vendor|.*cache_*")
_BUILT = re.compile(r"(^|/)(dist|build|out|target|\.next)/.*\.([cm]?js|ts|py|css|html|map|[chd])$")
_TEMPLATE = re.compile(r"example|sample|template|\.dist$")


class Privacy:
    def __init__(self, workspace: Workspace, masker: Masker, named: Collection[str]) -> None:
        """Teaches `masker`. `named` are the paths that the turns are known to have met."""
        self._workspace = workspace
        self._masker = masker
        settings = replace(workspace.settings, include=())
        self._rules = Rules(workspace.root, settings, Repositories(workspace.root))
        self._includes = [Patterns(map(os.fsencode, each)) for each in {*workspace.includes()}]
        self._sieve = Sieve(*self._includes)
        self._pinned = workspace.journal.private_paths()
        self._captured_since: dict[str, int] = {}
        """When a private file was first seen with each content."""
        self._on_disk_since: dict[str, int] = {}
        """The same for files that are not captured, going by their own times."""
        self._settings_since: dict[bytes, int] = {}
        self._included_folders: dict[str, bool] = {"": False}
        self._verdict = functools.cache(self._rules.verdict)
        self._holds_copy = functools.cache(self._ever_got_copy)
        self._learn_stored()
        self._learn_on_disk(named)

    def reason(self, path: str, is_folder: bool) -> str | None:
        """Why no version of `path` may be exported, if that is so."""
        return self._private(path, is_folder) or ("copy" if self._holds_copy(path) else None)

    def _private(self, path: str, is_folder: bool = False) -> str | None:
        above = (self._verdict(folder, True) for folder in reversed([*ancestors(path)]))
        verdict = next(filter(None, above), None) or self._verdict(path, is_folder)
        if verdict in (None, Kind.IGNORED) and self._included(path, is_folder):
            return "private"
        return verdict or (Kind.IGNORED if path in self._pinned and not is_folder else None)

    def _included(self, path: str, is_folder: bool) -> bool:
        if (folder := parent(path)) not in self._included_folders:
            for above in reversed([*ancestors(path)]):
                if above not in self._included_folders:
                    self._included_folders[above] = self._included(above, True)
        raw = os.fsencode(path), os.fsencode(name(path))
        matches = (patterns.decide(*raw, is_folder) for patterns in self._includes)
        return self._included_folders[folder] or any(matches)

    def _ever_got_copy(self, path: str) -> bool:
        return any(map(self._is_copy, self._workspace.journal.changes_of(path)))

    def _is_copy(self, change: Change) -> bool:
        """A build's ignored copy of a source file came later, and does not make that private."""
        key = change.after.key
        if change.author is Author.RESTORE or change.before.key == key:
            return False
        if key in self._captured_since:
            return self._captured_since[key] <= change.time
        if key not in self._on_disk_since:
            return self._takes_in_settings(change)
        turn = self._workspace.journal.turn(change.turn or 0)
        return self._on_disk_since[key] <= (turn.started if turn else change.time)

    def _takes_in_settings(self, change: Change) -> bool:
        """As `cat .env >> notes` does."""

        def holds(state: State, text: bytes) -> bool:
            blobs = self._workspace.blobs
            return state.has_content and blobs.intact(state.key) and text in blobs.read(state.key)

        return any(
            since <= change.time and holds(change.after, text) and not holds(change.before, text)
            for text, since in self._settings_since.items()
        )

    def _learn_stored(self) -> None:
        journal, blobs = self._workspace.journal, self._workspace.blobs
        for path in filter(self._private, journal.changed_paths()):
            for change in journal.changes_of(path):
                for state, time in ((change.before, 0), (change.after, change.time)):
                    if state.kind is Kind.FILE and blobs.intact(state.key):
                        self._learn(path, blobs.read(state.key), self._captured_since, time)

    def _learn_on_disk(self, named: Collection[str]) -> None:
        manifest = self._workspace.tracker.manifest
        for folder, entries in manifest.folders.items():
            wholly = bool(folder) and self._included(folder, True)
            if wholly or not self._sieve.lets_all_through(os.fsencode("/".join(entries))):
                for each, entry in entries.items():
                    if entry.state.has_content and (
                        wholly or self._sieve.holds_back(os.fsencode(each))
                    ):
                        self._learn_included(child(folder, each))
        ignored = [
            path for path, entry in manifest.left_alone() if entry.state.kind is Kind.IGNORED
        ]
        for path in filter(self._private, named):
            self._learn_ignored(path)
        budget = _MOST_BYTES
        # Secrets are small.
        for size, path in sorted((self._size(path), path) for path in self._walk(ignored)):
            if (budget := budget - size) >= 0:
                self._learn_ignored(path)

    def _walk(self, ignored: Iterable[str]) -> Iterator[str]:
        """The files among the nearest entries."""
        pending = deque(sorted(ignored, key=lambda path: path.count("/")))
        for _ in range(_MOST_ENTRIES):
            if not pending:
                return
            place = os.path.join(self._workspace.root, path := pending.popleft())
            if not os.path.isdir(place):
                yield path
            elif self._worth_entering(path, place):
                pending += (child(path, each) for each in sorted(os.listdir(place))[:_MOST_OF_ONE])

    def _worth_entering(self, folder: str, place: str) -> bool:
        foreign = _FOREIGN.fullmatch(name(folder)) or self._rules.is_generated(os.fsencode(folder))
        closed = os.path.islink(place) or not os.access(place, os.R_OK | os.X_OK)
        return not (foreign or closed or self._rules.forbids(folder, True))

    def _size(self, path: str) -> int:
        place = os.path.join(self._workspace.root, path)
        return os.path.getsize(place) if os.path.isfile(place) else 0

    def _read(self, path: str, largest: int) -> bytes:
        """A `.env` is often a link to the real one."""
        if self._size(path) > largest or self._rules.forbids_file(path):
            return b""
        return read_if_file(os.path.realpath(os.path.join(self._workspace.root, path))) or b""

    def _learn_included(self, path: str) -> None:
        if self._included(path, False):
            data = self._read(path, self._workspace.settings.max_file_size)
            self._learn(path, data, self._captured_since, 0)

    def _learn_ignored(self, path: str) -> None:
        if data := self._read(path, _MOST_BYTES):
            written = facts(
                stamp_at(os.path.realpath(os.path.join(self._workspace.root, path)))
            ).changed
            self._learn(path, data, self._on_disk_since, written)

    def _learn(self, path: str, data: bytes, since: dict[str, int], time: int) -> None:
        if len(data.strip()) >= _SMALLEST_COPY:
            since.setdefault(blob_id(data), time)
        if (included := self._included(path, False)) and _TEMPLATE.search(name(path)):
            self._masker.learn(data, Source.TEMPLATE)
        elif included:
            self._masker.learn(data, Source.SETTINGS)
            if len(data.strip()) >= _SMALLEST_PART:
                self._settings_since.setdefault(data.strip(), time)
        elif not is_binary(data):
            self._masker.learn(data, Source.BUILT if _BUILT.search(path) else Source.IGNORED)
