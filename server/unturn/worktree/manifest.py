"""Every entry of every captured folder, as last seen.

Ignored entries are in here too. That is what proves absence: a name that its folder does not list
was not there, whereas nothing is known about what lies below an entry that is not captured.
"""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from unturn.history.model import (
    ABSENT,
    LEFT_ALONE,
    Kind,
    State,
    Step,
    ancestors,
    child,
    name,
    parent,
)
from unturn.worktree.markers import is_marker


class Entry(Struct, frozen=True, gc=False):
    state: State
    stamp: bytes
    """Empty for what a restore has written and no capture has seen yet."""


Updates = dict[str, Entry | None]
"""Entries to set or remove; each new folder comes before what it holds."""


class Manifest:
    def __init__(self, rows: Iterable[tuple[str, State, bytes]]) -> None:
        self.folders: dict[str, dict[str, Entry]] = {"": {}}
        self.uncaptured: dict[str, Kind] = {}
        """Without what is merely ignored."""
        self.markers: set[str] = set()
        """Editors' swap files and locks."""
        for path, state, stamp in rows:
            self._set(path, Entry(state, stamp))

    def __len__(self) -> int:
        return sum(map(len, self.folders.values()))

    def get(self, path: str) -> Entry | None:
        folder, _, entry = path.rpartition("/")
        return self.folders.get(folder, {}).get(entry)

    def state(self, path: str) -> State:
        entry = self.get(path)
        return entry.state if entry else ABSENT

    def nearest(self, path: str) -> str:
        """`path` if its folder is captured, or else the folder above it of which that is true."""
        if parent(path) in self.folders:
            return path
        return next(above for above in ancestors(path) if parent(above) in self.folders)

    def below(self, folder: str) -> Iterator[tuple[str, Entry]]:
        pending = [folder]
        while pending:
            place = pending.pop()
            for entry_name, entry in self.folders.get(place, {}).items():
                yield (path := child(place, entry_name)), entry
                if entry.state.kind is Kind.FOLDER:
                    pending.append(path)

    def left_alone(self) -> list[tuple[str, Entry]]:
        return [
            (child(folder, entry_name), entry)
            for folder, entries in self.folders.items()
            for entry_name, entry in entries.items()
            if entry.state.kind in LEFT_ALONE
        ]

    def updates_after(self, steps: Iterable[Step]) -> Updates:
        """What a restore's steps, by path, come to."""
        updates: Updates = {}
        emptied: set[str] = set()
        for step in steps:
            above = updates.get(parent(step.path))
            known = self.state(step.path)
            if step.after == ABSENT:
                updates[step.path] = None
            elif known.kind is Kind.IGNORED:
                continue
            elif above or parent(step.path) in self.folders:
                updates[step.path] = Entry(step.after, b"")
            if known.kind is Kind.FOLDER != step.after.kind and step.path not in emptied:
                below = dict.fromkeys(path for path, _ in self.below(step.path))
                updates |= below
                emptied.update(below)
        return updates

    def update(self, updates: Updates) -> None:
        for path, entry in updates.items():
            self.uncaptured.pop(path, None)
            self.markers.discard(path)
            if entry is None or entry.state.kind is not Kind.FOLDER:
                self.folders.pop(path, None)
            if entry is None:
                self.folders.get(parent(path), {}).pop(name(path), None)
            else:
                self._set(path, entry)

    def _set(self, path: str, entry: Entry) -> None:
        folder, _, entry_name = path.rpartition("/")
        self.folders[folder][entry_name] = entry
        kind = entry.state.kind
        if is_marker(entry_name):
            self.markers.add(path)
        if kind is Kind.FOLDER:
            self.folders.setdefault(path, {})
        elif not entry.state.captured and kind not in LEFT_ALONE:
            self.uncaptured[path] = kind
