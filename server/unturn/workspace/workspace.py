"""One open workspace: its store and its files."""

import functools
import time
from dataclasses import dataclass, field
from pathlib import Path

from unturn.errors import Failure
from unturn.history.model import Kind, Turn
from unturn.home import make_folder
from unturn.store.blobs import Blobs
from unturn.store.calls import Calls
from unturn.store.database import JOURNAL, Database
from unturn.store.differences import Differences
from unturn.store.erasure import Erasure
from unturn.store.journal import Journal
from unturn.store.restores import Restores
from unturn.store.sessions import Sessions
from unturn.workspace.locate import has_history, mark, store_of
from unturn.worktree.git import Repositories
from unturn.worktree.manifest import Manifest, Updates
from unturn.worktree.reading import Progress
from unturn.worktree.settings import Settings, load_settings, own_limits, settings_files
from unturn.worktree.tracker import Tracker
from unturn.worktree.view import View

LONGEST_PULSE = 10
"""Seconds between two looks of a `run --split`."""


def no_progress(doing: str, done: int, total: int | None) -> None:
    """For work that nobody is waiting for."""


@dataclass
class Split:
    """A `run --split`."""

    waiting: Turn
    """The turn that the next change will open. Its id is the first turn's, negated."""
    turn: int | None
    """Its open turn, once there is one."""
    last: int | None = None


@dataclass
class Health:
    """What is known of the store's condition."""

    checked: bool
    """It has been seen to hold the current files."""
    doubted: bool = False
    """Another program has changed it."""
    sound_packs: set[Path] = field(default_factory=set)
    lost: set[str] = field(default_factory=set)
    """The blobs that were missed before the last check."""


class Workspace:
    def __init__(self, root: str) -> None:
        self.root = root
        self.store = store_of(root)
        make_folder("stores")
        self.health = Health(checked=not self.store.exists())
        self.store.mkdir(0o700, exist_ok=True)
        self.db = Database(self.store / JOURNAL, founded=has_history(root))
        self.blobs = Blobs(self.store)
        self.journal = Journal(self.db)
        self.restores = Restores(self.db)
        self.sessions = Sessions(self.db)
        self.calls = Calls(self.db)
        self.erasure = Erasure(self.db)
        self.differences = Differences(self.db, self.blobs)
        self.progress: Progress = no_progress
        self.running: set[int] = set()
        """The open turns whose `run` is known to be alive."""
        self.agents: dict[int, int] = {}
        """The open turns whose agent will report their end, with its process."""
        self.splits: dict[int, Split] = {}
        self.asked = 0
        """When the request that is being answered came."""
        self.prompted = 0
        """When a hook last opened a turn. No tool may write before a scan that began after that."""
        self.captured = bool(self.db.note("captured", bool))
        self._settings_files = settings_files(root)
        self.settings = self.db.note("settings", Settings) or Settings()
        self._clock = 0

    @functools.cached_property
    def tracker(self) -> Tracker:
        pins = self.db.note("pins", set[str]) or set()
        return Tracker(self.root, Manifest(self.db.manifest()), self.blobs, self.settings, pins)

    def found(self) -> None:
        """Give it a history, if it has none."""
        if not has_history(self.root):
            self.db.sync()  # from here on, an empty journal counts as damage
            mark(self.root)

    def at_work(self) -> list[Turn]:
        """The turns that can get a change: the open ones, and those that wait for one."""
        waiting = [split.waiting for split in self.splits.values() if not split.turn]
        return self.journal.open_turns() + waiting

    def open_if_waiting(self, number: int) -> int:
        if number > 0:
            return number
        split = self.splits[-number]
        if not split.turn:
            turn, heads = split.waiting, self.tracker.heads()
            # It may have waited for hours, but its first change came after the last few pulses.
            started = max(turn.started, self.now() - 3 * LONGEST_PULSE * 10**9)
            split.turn = self.journal.add_turn(
                turn.session, turn.agent, turn.prompt, started, heads
            ).id
            self.sessions.touch(turn.session, started)
            self.running.add(split.turn)
        return split.turn

    def close(self) -> None:
        if "tracker" in vars(self):
            self.tracker.lookout.stop()
        self.blobs.close()
        self.db.close()

    def read_settings(self, *, strict: bool = False) -> None:
        """Unless `strict`, the last good settings stand in for ones that a turn has broken."""
        try:
            settings = load_settings(self._settings_files)
        except Failure:
            if strict:
                raise
            return
        if settings != self.settings:
            self.db.set_note("includes", sorted({*self.includes(), settings.include}))
            self.db.set_note("settings", settings)
            if (limits := own_limits(self.root)) is not None:
                self.db.set_note("own limits", limits)  # for when that file has gone
            self.settings = settings
        if "tracker" in vars(self):
            self.tracker.configure(settings)

    def includes(self) -> list[tuple[str, ...]]:
        """Every value that the setting `include` has had, and its default."""
        past = self.db.note("includes", list[tuple[str, ...]])
        return past or [Settings().include, self.settings.include]

    def now(self) -> int:
        """The time, never the same twice: it also tells which changes were recorded together."""
        self._clock = max(time.time_ns(), self._clock + 1)
        return self._clock

    def view(self) -> View:
        return View(self.root, self.tracker, self.blobs, self._past_mode)

    def object_folders(self) -> list[str]:
        """Those of the project's repositories."""
        found = map(Repositories(self.root).at, {"", *self.erasure.repositories()})
        return [repository.objects for repository in found if repository]

    def save_manifest(self, updates: Updates) -> None:
        self.db.update_manifest(
            # In the table's own order, which is quicker.
            ((p, entry.state, entry.stamp) for p in sorted(updates) if (entry := updates[p])),
            (path for path, entry in updates.items() if not entry),
        )

    def _past_mode(self, folder: str) -> int | None:
        changes = reversed(self.journal.changes_of(folder))
        states = [self.tracker.manifest.state(folder), *(change.before for change in changes)]
        return next((state.mode for state in states if state.kind is Kind.FOLDER), None)
