"""All the stores of one user, and clearing those whose workspace has gone."""

import contextlib
import os
import shutil
import sqlite3
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from unturn.errors import Failure
from unturn.home import home
from unturn.store.database import JOURNAL, Database
from unturn.workspace import bindings
from unturn.workspace.locate import has_history, mark, store_of
from unturn.worktree.files import GONE
from unturn.worktree.settings import load_settings, settings_files

_DAY = 86400


def known_roots() -> Iterator[str]:
    for marker in Path(home(), "stores").glob("*/workspace"):
        with contextlib.suppress(FileNotFoundError):
            if store_of(root := os.fsdecode(marker.read_bytes())) == marker.parent:
                yield root


def is_gone(root: str) -> bool:
    """Other trouble with reaching it is no proof. Nor, unlike for a file, is another spelling."""
    try:
        os.stat(root)
    except OSError as error:
        return isinstance(error, GONE)
    return False


def note_seen(root: str) -> None:
    (store_of(root) / "gone").unlink(missing_ok=True)


def has_lapsed(root: str) -> bool:
    """Whether it has been gone for longer than `keep_days`, counted from when that was noticed.

    Its store must be closed.
    """
    with contextlib.closing(Database(store_of(root) / JOURNAL, founded=True)) as db:
        days = (db.note("own limits", dict[str, int]) or {}).get("keep_days")
    if not (marker := store_of(root) / "gone").exists():
        marker.touch()
    if days is None:
        days = load_settings(settings_files(root)).keep_days
    return max(_age(marker), 0) >= days * _DAY


def clear(root: str) -> None:
    """Its store must be closed."""
    shutil.rmtree(store_of(root))
    bindings.release(root)


def clear_unused(open_roots: Iterable[str]) -> None:
    """Stores that never got a history, as when the first command did not start."""
    for store in {*Path(home(), "stores").glob("*")} - {*map(store_of, open_roots)}:
        unmarked = store.is_dir() and not (store / "workspace").exists()
        if unmarked and _age(store) > _DAY and not _has_rows(store):
            shutil.rmtree(store.rename(store.with_suffix(".unused")))


def reclaim(root: str) -> bool:
    """Whether the workspace has history, also if its store has lost the marker that says so."""
    if not has_history(root) and _has_rows(store_of(root)):
        mark(root)
    return has_history(root)


def _has_rows(store: Path) -> bool:
    """Or may have, if the journal cannot be read."""
    if store.suffix or not (store / JOURNAL).exists():
        return False
    try:
        with contextlib.closing(Database(store / JOURNAL, read_only=True)) as db:
            query = "SELECT EXISTS (SELECT 1 FROM turn) OR EXISTS (SELECT 1 FROM change)"
            return bool(db.value("PRAGMA user_version") and db.value(query))
    except (sqlite3.Error, Failure):
        return True


def due_daily(root: str) -> bool:
    stamp = store_of(root) / "tidied"
    return _age(stamp if stamp.exists() else stamp.with_name("workspace")) > _DAY


def note_tidied(root: str) -> None:
    (store_of(root) / "tidied").touch()


def _age(file: Path) -> float:
    return time.time() - file.stat().st_mtime
