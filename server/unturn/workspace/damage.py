"""Say what is wrong with a journal, replace a damaged one, and keep what is replaced."""

import contextlib
import errno
import os
import shutil
import sqlite3
import tempfile
import time
from pathlib import Path

from unturn import durable
from unturn.errors import Failure
from unturn.report.words import numbers
from unturn.store import rescue, salvage
from unturn.store.database import JOURNAL

_ASIDE, _REBUILT = "damaged", "rebuilt.sqlite"


class DamagedJournal(Failure):
    def __init__(self, store: Path, fault: str) -> None:
        message = f"The journal {store / JOURNAL} is damaged: {fault}."
        super().__init__("damaged", message, "`unturn doctor` saves what it can.")


def explained(error: Exception, store: Path) -> Exception:
    """An error that nobody expected may come from the disk, or from a garbled row."""
    if isinstance(error, Failure | OSError | MemoryError):
        return error
    if not salvage.is_about_surroundings(error):
        with contextlib.suppress(sqlite3.Error):
            fault = salvage.fault_of(store / JOURNAL)
            return DamagedJournal(store, fault) if fault else error
    cause = _why_unwritable(store) or str(error)
    return Failure("io", f"Cannot write the journal {store / JOURNAL}: {cause}.")


def _why_unwritable(store: Path) -> str | None:
    """SQLite keeps the system's reason to itself."""
    try:
        with tempfile.TemporaryFile(dir=store) as probe:
            probe.write(bytes(1 << 16))
    except OSError as error:
        return error.strerror
    closed = any(not os.access(file, os.R_OK | os.W_OK) for file in store.glob(f"{JOURNAL}*"))
    return os.strerror(errno.EACCES) if closed else None


def replace_journal(store: Path) -> str:
    """Says what came of it. The store must be closed."""
    aside, new = set_aside(store, *store.glob(f"{JOURNAL}*")), store / _REBUILT
    saved = salvage.rebuild(store / JOURNAL, new, time.time_ns())
    if not saved.whole:
        # The next `gc` deletes the contents that only lost rows named.
        shutil.copytree(store / "objects", aside / "objects", copy_function=_link_or_copy)
    for file in store.glob(f"{JOURNAL}-*"):
        file.unlink()
    new.replace(store / JOURNAL)
    durable.sync([str(store)])
    if saved.whole:
        return (
            f"The journal was damaged. It has been rebuilt, with every turn. The old is in {aside}."
        )
    lost = numbers(saved.lost_turns) if saved.lost_turns else "its turns"
    return (
        f"The journal was damaged, and {lost} can no longer be undone. `unturn versions` and"
        f" `unturn trash` have what could be read. The old store is in {aside}."
    )


def set_aside(store: Path, *files: Path) -> Path:
    """Keep a copy of what a repair is about to replace."""
    (store / "objects").mkdir(0o700, exist_ok=True)
    (aside := store / _ASIDE / str(time.time_ns())).mkdir(0o700, parents=True)
    try:
        for file in filter(Path.exists, files):
            keep = shutil.copyfile if file.name.startswith(JOURNAL) else _link_or_copy
            keep(str(file), str(aside / file.name))
    except OSError:
        shutil.rmtree(aside, ignore_errors=True)
        raise
    return aside


def expire_set_aside(store: Path, before: int) -> None:
    """With whatever a crash has left of a repair."""
    shutil.rmtree(store / rescue.SCRATCH, ignore_errors=True)
    for file in store.glob(f"{_REBUILT}*"):
        file.unlink()
    for aside in (store / _ASIDE).glob("*"):
        if aside.name.isdigit() and int(aside.name) < before:
            shutil.rmtree(aside, ignore_errors=True)


def _link_or_copy(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copyfile(source, destination)
