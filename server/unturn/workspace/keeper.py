"""Keep one workspace open, over a store that other programs may change or damage."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from unturn.store import salvage
from unturn.store.database import JOURNAL
from unturn.workspace import damage, stores
from unturn.workspace.locate import has_history, store_of
from unturn.workspace.workspace import Workspace

_MAPPED = f"{JOURNAL}-shm"

_Outline = dict[str, tuple[int, int, int]]


class Keeper:
    """For one thread at a time."""

    def __init__(self, root: str) -> None:
        self.workspace: Workspace | None = None
        self._root = root
        self._store = store_of(root)
        self._outline: _Outline = {}
        self._read_only = False

    @contextlib.contextmanager
    def opened(self) -> Iterator[Workspace]:
        try:
            yield self._open()
        except Exception as error:
            # SQLite opens a file that it may not write as read-only, and stays so.
            self._read_only = isinstance(error, sqlite3.Error) and "readonly" in str(error)
            if (better := damage.explained(error, self._store)) is error:
                raise
            raise better from error
        finally:
            if self.workspace:
                self.workspace.blobs.forget()
                self._outline = _outline(self._store)

    def salvage(self) -> list[str]:
        """Replace the journal if it is damaged. Says what came of that."""
        self.close()
        try:
            if not salvage.fault_of(self._store / JOURNAL):
                return []
            told = damage.replace_journal(self._store)
        except sqlite3.Error as error:
            raise damage.explained(error, self._store) from error
        with self.opened() as workspace:
            workspace.health.doubted, workspace.prompted = True, workspace.now()
        return [told]

    def close(self) -> None:
        if self.workspace:
            # Closing reads the mapped file, and to read past its end would kill the process.
            with contextlib.suppress(OSError, KeyError):
                if (self._store / _MAPPED).stat().st_size < (size := self._outline[_MAPPED][1]):
                    os.truncate(self._store / _MAPPED, size)
            self.workspace.close()
            self.workspace = None

    def _open(self) -> Workspace:
        old = self.workspace
        if old and not self._read_only and _outline(self._store) == self._outline:
            return old
        self.close()
        self._read_only = False
        new = self.workspace = Workspace(self._root)
        stores.note_seen(self._root)
        if old and has_history(self._root):
            new.health.doubted = True
            new.running, new.agents, new.prompted = old.running, old.agents, old.prompted
        return new


def _outline(store: Path) -> _Outline:
    """How the files that we keep open look from outside. An open file hides what befalls it."""
    found = {}
    for folder in ("", "objects/pack", "linked/pack"):
        with contextlib.suppress(OSError), os.scandir(f"{store}/{folder}") as entries:
            found[folder] = 0, 0, 0
            for entry in entries:
                if folder or entry.name.startswith(JOURNAL):
                    status = os.stat(entry)
                    # Git touches the packs that it shares with us, and readers the mapped file.
                    touched = folder == "linked/pack" or entry.name == _MAPPED
                    time = 0 if touched else status.st_mtime_ns
                    found[entry.name] = status.st_ino, status.st_size, time
    return found
