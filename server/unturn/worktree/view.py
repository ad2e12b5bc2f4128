"""The disk as a restore sees it: each path read afresh, once, and never through a link."""

import os
import stat
import time
from collections.abc import Callable

from unturn.history.contents import Contents
from unturn.history.model import Heads, Kind, State, ancestors, child, parent
from unturn.worktree import files
from unturn.worktree.tracker import Tracker


class View:
    def __init__(
        self,
        root: str,
        tracker: Tracker,
        contents: Contents,
        past_mode: Callable[[str], int | None],
    ) -> None:
        """`past_mode` tells the mode that a folder last had."""
        self.root = root
        self.states: dict[str, State] = {}
        self.stamps: dict[str, bytes] = {}
        self.began = time.time_ns()
        self._tracker = tracker
        self._contents = contents
        self._past_mode = past_mode
        self._heads: Heads | None = None

    def state(self, path: str) -> State:
        if path not in self.states:
            for place in reversed([path, *ancestors(path)]):
                if place not in self.states:
                    self.states[place] = self._read(place)
        return self.states[path]

    def children(self, folder: str) -> list[str]:
        if self.state(folder).kind is not Kind.FOLDER:
            return []
        return [child(folder, entry) for entry in os.listdir(files.place(self.root, folder))]

    def holds(self, path: str, state: State) -> bool:
        self.state(path)
        return path in self.stamps and files.is_same_thing(state, self.stamps[path])

    def folder_mode(self, path: str) -> int:
        """The mode that it last had, or else that of the nearest folder above."""
        for place in (path, *ancestors(path)):
            if (now := self.state(place)).kind is Kind.FOLDER:
                return now.mode
            if (mode := self._past_mode(place)) is not None:
                return mode
        return stat.S_IMODE(os.stat(self.root).st_mode)

    def heads(self) -> Heads:
        if self._heads is None:
            self._heads = self._tracker.heads()
        return self._heads

    def _read(self, path: str) -> State:
        above = self.states[parent(path)].kind if parent(path) else Kind.FOLDER
        if above in (Kind.EXCLUDED, Kind.UNREADABLE, Kind.GIT):
            return State(above)
        rules, place = self._tracker.rules, files.place(self.root, path)
        try:
            stamp = files.look(place) if above is Kind.FOLDER else None
        except OSError:
            return State(Kind.UNREADABLE)
        if stamp is None:
            return State(rules.forbids_file(path) or Kind.ABSENT)
        self.stamps[path] = stamp
        found = files.facts(stamp)
        is_folder = stat.S_ISDIR(found.mode)
        if kind := rules.forbids(path, is_folder):
            return files.describe(kind, found)
        if is_folder:
            readable = os.access(place, os.R_OK | os.X_OK)
            return files.describe(Kind.FOLDER if readable else Kind.UNREADABLE, found)
        state, self.stamps[path] = files.capture(
            place, stamp, rules.settings.max_file_size, self._contents
        )
        return state
