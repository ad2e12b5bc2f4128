"""Do to a store's files what failing disks and careless programs do."""

import contextlib
import os
import random
import sqlite3


def _overwrite(path, start, data):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(data)


def _scribble(path):
    size = path.stat().st_size
    _overwrite(path, size // 2, random.Random(size).randbytes(max(size // 8, 4)))


KINDS = {
    "deleted": os.unlink,
    "emptied": lambda path: os.truncate(path, 0),
    "halved": lambda path: os.truncate(path, path.stat().st_size // 2),
    "scribbled": _scribble,
    "garbage": lambda path: _overwrite(path, 0, b"garbage " * (path.stat().st_size // 8 + 1)),
}


def damage(kind, paths):
    paths = [path for path in paths if path.is_file()]
    assert paths
    for path in paths:
        path.chmod(0o600)
        KINDS[kind](path)


def zero_table(project, name):
    """Wipe the first page of one of the journal's tables or indexes. Nothing may have it open."""
    journal = project.store / "journal.sqlite"
    with contextlib.closing(sqlite3.connect(journal)) as db:
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", (name,))
        [(size,)] = db.execute("PRAGMA page_size")
    _overwrite(journal, (page - 1) * size, bytes(size))
