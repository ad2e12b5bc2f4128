"""One open workspace: its store and its files."""

import functools
import time

from unturn.errors import Failure
from unturn.history.model import Kind
from unturn.store.blobs import Blobs
from unturn.store.database import Database
from unturn.store.differences import Differences
from unturn.store.journal import Journal
from unturn.store.restores import Restores
from unturn.workspace.locate import store_of
from unturn.worktree.manifest import Manifest, Updates
from unturn.worktree.reading import Progress
from unturn.worktree.settings import Settings, load_settings, settings_files
from unturn.worktree.tracker import Tracker
from unturn.worktree.view import View


def no_progress(doing: str, done: int, total: int | None) -> None:
    """For work that nobody is waiting for."""


class Workspace:
    def __init__(self, root: str) -> None:
        self.root = root
        self.store = store_of(root)
        self.store.parent.mkdir(0o700, parents=True, exist_ok=True)
        self.store.mkdir(0o700, exist_ok=True)
        self.db = Database(self.store / "journal.sqlite")
        self.blobs = Blobs(self.store)
        self.journal = Journal(self.db)
        self.restores = Restores(self.db)
        self.differences = Differences(self.db, self.blobs)
        self.progress: Progress = no_progress
        self.running: set[int] = set()
        """The open turns whose `run` is known to be alive."""
        self._settings_files = settings_files(root)
        self._settings = self.db.note("settings", Settings) or Settings()
        self._clock = 0

    @functools.cached_property
    def tracker(self) -> Tracker:
        return Tracker(self.root, Manifest(self.db.manifest()), self.blobs, self._settings)

    def close(self) -> None:
        if "tracker" in vars(self):
            self.tracker.stop_watching()
        self.db.close()

    def read_settings(self, *, strict: bool = False) -> None:
        """Unless `strict`, the last good settings stand in for ones that a turn has broken."""
        try:
            settings = load_settings(self._settings_files)
        except Failure:
            if strict:
                raise
            return
        if settings != self._settings:
            self.db.set_note("settings", settings)
            self._settings = settings
        self.tracker.configure(settings)

    def now(self) -> int:
        """The time, never the same twice: it also tells which changes were recorded together."""
        self._clock = max(time.time_ns(), self._clock + 1)
        return self._clock

    def view(self) -> View:
        return View(self.root, self.tracker, self.blobs, self._past_mode)

    def save_manifest(self, updates: Updates) -> None:
        self.db.update_manifest(
            ((path, entry.state, entry.stamp) for path, entry in updates.items() if entry),
            (path for path, entry in updates.items() if not entry),
        )

    def _past_mode(self, folder: str) -> int | None:
        changes = reversed(self.journal.changes_of(folder))
        states = [self.tracker.manifest.state(folder), *(change.before for change in changes)]
        return next((state.mode for state in states if state.kind is Kind.FOLDER), None)
