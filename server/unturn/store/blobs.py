"""File contents by git blob id: raw bytes, with no filter applied."""

import contextlib
import os
import sys
import threading
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import pygit2
from isal import isal_zlib

from unturn import durable
from unturn.errors import Failure, about
from unturn.history.contents import blob_id, heading
from unturn.store.packs import PackWriter, hurried, indexes, link_packs, remove, room

# Past either limit a batch goes into a pack: one file to sync, and written without the GIL.
_MOST_LOOSE = 128
_LARGEST_LOOSE = 4 << 20
_CACHE_BYTES = 32 << 20
_MOST_NEW_SEALS = 1000
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)
_PARTS = (".idx", ".pack")
_UNREADABLE = (KeyError, OSError, ValueError, pygit2.GitError)

# By default libgit2 keeps gigabytes of every pack that it has read mapped into memory.
pygit2.settings.mwindow_size = 8 << 20
pygit2.settings.mwindow_mapped_limit = 16 << 20


def read_checked(backend: pygit2.OdbBackend, key: str) -> bytes | None:
    """None if the blob is not there, or is damaged."""
    with contextlib.suppress(*_UNREADABLE):
        if backend.exists(key) and blob_id(data := backend.read(key)[1]) == key:
            return data
    return None


def _seal(file: str | int) -> object:
    with contextlib.suppress(FileNotFoundError):
        status = os.stat(file)
        return status.st_size, status.st_mtime_ns
    return None


class Footprint(NamedTuple):
    """Bytes on disk."""

    loose: int
    packed: int
    shared: int
    """In packs that a repository has too."""


class Blobs:
    def __init__(self, store: Path) -> None:
        self._objects = store / "objects"
        self.own_packs, self.linked_packs = self._objects / "pack", store / "linked" / "pack"
        for folder in (self.own_packs, self.linked_packs):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        self._loose = pygit2.OdbBackendLoose(str(self._objects), 1, False)
        self._packs = self._open_packs()
        self._loose_bytes: int | None = None
        self._lock = threading.Lock()
        self._loose_allowance: int | None = None
        self._pack: PackWriter | None = None
        self._unsynced: set[str] = set()
        self._synced: set[str] = set()
        self._cache: dict[str, bytes] = {}
        self._cached_bytes = 0
        self._seals: dict[str, object] = {}
        """How each loose blob looked from outside when it was last known to be sound."""
        self._most_seals = _MOST_NEW_SEALS
        self.lost: set[str] = set()
        """Those that were asked for in vain."""

    def link(self, objects: str, worth: int) -> None:
        """Use the packs of a repository's object folder, so that their blobs take no space."""
        link_packs(Path(objects, "pack"), self.linked_packs, worth)
        self._packs[0].refresh()

    def borrows(self) -> bool:
        return bool(indexes(self.linked_packs))

    def room(self) -> int:
        return room(self._objects)

    @contextlib.contextmanager
    def batch(self, size: int = 0) -> Iterator[None]:
        """Writes in here may come from several threads, and can be read once it ends.

        `size` is the bytes that are to come, if that is known.
        """
        self._loose_allowance = _MOST_LOOSE if size <= _LARGEST_LOOSE else 0
        try:
            with about(self.own_packs):
                yield
                if self._pack:
                    self._pack.finish()
                    self._packs[1].refresh()
        finally:
            if self._pack:
                self._pack.abandon()
            self._pack = self._loose_allowance = None

    def write(self, data: bytes) -> str:
        key = blob_id(data)
        if self.has(key):
            return key
        with self._lock:
            if self._loose_allowance is not None:
                self._loose_allowance -= 1
                if not self._pack and (self._loose_allowance < 0 or len(data) > _LARGEST_LOOSE):
                    self._pack = PackWriter(self.own_packs, tight=False)
        if self._pack:
            self._pack.add(key, data)
        else:
            self._write_loose(key, data)
        return key

    def has(self, key: str) -> bool:
        """A pack's word is taken for it. A loose blob is read: a power cut can leave it empty."""
        try:
            if self._packs[0].exists(key) or self._packs[1].exists(key):
                return True
        except _UNREADABLE:
            pass
        if key in self._cache:
            return True
        return os.access(self._loose_path(key), os.F_OK) and self._read_loose(key) is not None

    def sealed(self) -> bool:
        """Whether each loose blob that has been written or read lately still looks the same."""
        seals = self._seals.items()
        return len(seals) <= self._most_seals and all(
            _seal(self._loose_path(key)) == seal for key, seal in seals
        )

    @contextlib.contextmanager
    def resealing(self) -> Iterator[None]:
        """From here on, only the blobs that this block looks at are watched, and new ones."""
        self._seals.clear()
        self.forget()
        yield
        self._most_seals = len(self._seals) + _MOST_NEW_SEALS

    def read(self, key: str) -> bytes:
        data = self._cache.get(key)
        if data is None and (data := self._read_back(key)) is None:
            message = f"The store has lost the content {key[:12]}."
            raise Failure("damaged", message, "`unturn doctor` may find it.", blob=key)
        return data

    def size(self, key: str) -> int | None:
        """None if the blob is lost."""
        for backend in (self._loose, *self._packs):
            with contextlib.suppress(*_UNREADABLE):
                return backend.read_header(key)[1]
        return None

    def intact(self, key: str) -> bool:
        return key in self._cache or self._read_back(key) is not None

    def repair(self, data: bytes) -> None:
        """Store `data` again, in place of a damaged copy."""
        self._write_loose(blob_id(data), data)

    def sync(self, also: Iterable[str] = ()) -> None:
        """Make all writes durable, and `also` these, which an earlier daemon may have written."""
        keys = self._unsynced.union(key for key in also if key not in self._synced)
        paths = [self._loose_path(key) for key in keys if self._loose.exists(key)]
        if paths:
            durable.sync([*paths, *{os.path.dirname(path) for path in paths}, str(self._objects)])
        self._synced = keys if len(self._synced) > 10_000 else self._synced | keys
        self._unsynced.clear()

    def loose(self) -> dict[str, int]:
        """The bytes that each loose blob takes."""
        return {
            folder.name + entry.name: entry.stat().st_size
            for folder in self._objects.glob("??")
            for entry in os.scandir(folder)
        }

    def footprint(self) -> Footprint:
        if self._loose_bytes is None:
            self._loose_bytes = sum(self.loose().values())
        folders = self.own_packs, self.linked_packs
        files = [index.with_suffix(end) for f in folders for index in indexes(f) for end in _PARTS]
        found = [file.stat() for file in files]
        shared = sum(status.st_size for status in found if status.st_nlink > 1)
        packed = sum(status.st_size for status in found) - shared
        return Footprint(self._loose_bytes, packed, shared)

    def exchange(self, loose: Iterable[str], packs: Iterable[Path], new: Collection[Path]) -> None:
        """Take in the `new` packs, then delete the rest. A pack is named by its index."""
        # libgit2 would go on saying that it has what a deleted pack held.
        self._packs, self._loose_bytes = [], None
        self._synced.clear()
        self.forget()
        try:
            for file in (index.with_suffix(end) for index in new for end in reversed(_PARTS)):
                file.replace(self.own_packs / file.name)
            durable.sync([str(self.own_packs)])
            for key in loose:
                self._seals.pop(key, None)
                remove(Path(self._loose_path(key)))
            for index in {*packs} - {self.own_packs / index.name for index in new}:
                for end in _PARTS:
                    remove(index.with_suffix(end))
            for folder in self._objects.glob("??"):
                with contextlib.suppress(OSError):
                    folder.rmdir()
        finally:
            self._packs = self._open_packs()

    def close(self) -> None:
        """Windows deletes no pack that is open."""
        self._packs = []

    def forget(self) -> None:
        """Drop what was read, so that the next command sees what the store really holds."""
        self._cache.clear()
        self._cached_bytes = 0

    def _open_packs(self) -> list[pygit2.OdbBackendPack]:
        folders = self.linked_packs, self.own_packs
        return [pygit2.OdbBackendPack(str(folder.parent)) for folder in folders]

    def _read_back(self, key: str) -> bytes | None:
        for backend in self._packs:
            if (data := read_checked(backend, key)) is not None:
                return self._cached(key, data)
        if (data := self._read_loose(key)) is None:
            self.lost.add(key)
        return data

    def _read_loose(self, key: str) -> bytes | None:
        try:
            with open(self._loose_path(key), "rb", buffering=0) as file:
                seal, packed = _seal(file.fileno()), file.read()
            data = isal_zlib.decompress(packed).partition(b"\0")[2]
        except (OSError, isal_zlib.error):  # type: ignore[misc]
            return None
        if blob_id(data) != key:
            return None
        self._seals[key] = seal
        return self._cached(key, data)

    def _cached(self, key: str, data: bytes) -> bytes:
        if self._cached_bytes > _CACHE_BYTES:
            self.forget()
        self._cache[key] = data
        self._cached_bytes += len(data)
        return data

    def _write_loose(self, key: str, data: bytes) -> None:
        """libgit2 would not say why it failed, nor replace a damaged copy."""
        path, draft = self._loose_path(key), f"{self._objects}/tmp_{threading.get_ident()}"
        packed = hurried(heading(data) + data)
        try:
            with about(self._objects), open(os.open(draft, _CREATE, 0o600), "wb") as file:
                file.write(packed)
            with contextlib.suppress(FileExistsError):
                os.mkdir(os.path.dirname(path), 0o700)
            if sys.platform == "win32":
                remove(Path(path))
            os.replace(draft, path)
        except OSError:
            remove(Path(draft))
            raise
        self._unsynced.add(key)
        self._seals[key] = _seal(path)
        if self._loose_bytes is not None:
            self._loose_bytes += len(packed)

    def _loose_path(self, key: str) -> str:
        return f"{self._objects}/{key[:2]}/{key[2:]}"
