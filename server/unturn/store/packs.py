"""Git packs: our own, and those linked from the project's repositories.

dulwich is imported where it is used, because that is slow and most commands need no pack.
"""

import contextlib
import errno
import functools
import hashlib
import io
import os
import shutil
import struct
import sys
import threading
import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from isal import isal_zlib

from unturn import durable

if TYPE_CHECKING:
    from dulwich.pack import PackIndex

TIGHT = "tight"

_BLOB, _DELTA = 3, 6
_LARGEST_TIGHT = 8 << 20
"""zlib takes seconds for a larger blob, which is seldom text."""
_RESERVE = 64 << 20
_SHA1_PACK = "*-" + "[0-9a-f]" * 40 + ".idx"


def hurried(data: bytes) -> bytes:
    """As small as zlib's fastest level makes it, in a quarter of the time."""
    return isal_zlib.compress(data, 2)


def room(folder: Path) -> int:
    """The bytes that packs may take. They leave some for the journal, and for other programs."""
    total, _, free = shutil.disk_usage(folder)
    return max(free - min(total // 20, _RESERVE), 0) if total else 2**63


class PackWriter:
    """One pack. libgit2 can only pack what it has first written loose, and blind to its path."""

    def __init__(self, folder: Path, *, tight: bool) -> None:
        """One that is not `tight` is written in a hurry, and `gc` writes it again."""
        from dulwich.object_format import SHA1
        from dulwich.pack import pack_object_header

        self._heading = functools.partial(pack_object_header, object_format=SHA1)
        self._partial = folder / "incoming"
        self._tight = tight
        self._file = io.BufferedRandom(io.FileIO(self._partial, "w+"), 1 << 18)
        self._end = self._file.write(header(0))
        self._entries: dict[bytes, tuple[int, int]] = {}
        self._room = 0
        self._lock = threading.Lock()

    def add(self, key: str, data: bytes, base: str | None = None) -> None:
        """`data` is the blob, or a delta from `base`, which must have been added.

        Safe to call from several threads, which then compress in parallel.
        """
        body = zlib.compress(data) if self._tight and len(data) <= _LARGEST_TIGHT else hurried(data)
        with self._lock:
            if (raw := bytes.fromhex(key)) not in self._entries:
                offset = self._end
                back = offset - self._entries[bytes.fromhex(base)][0] if base else None
                entry = self._heading(_DELTA if base else _BLOB, back, len(data)) + body
                self._make_sure_of(len(entry))
                self._end += self._file.write(entry)
                self._entries[raw] = offset, isal_zlib.crc32(entry)

    def _make_sure_of(self, size: int) -> None:
        """Others use the disk too, so it is asked again after each mebibyte."""
        if size > self._room:
            if (free := room(self._partial.parent)) < size:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            self._room = min(free, size + (1 << 20))
        self._room -= size

    def finish(self) -> None:
        from dulwich.pack import write_pack_index_v2

        with self._file as file:
            file.seek(0)
            file.write(header(len(self._entries)))
            file.seek(0)
            checksum = hashlib.file_digest(file, "sha1").digest()
            file.write(checksum)
        index = self._partial.with_suffix(".part")
        with index.open("wb") as file:
            entries = [(key, *place) for key, place in sorted(self._entries.items())]
            write_pack_index_v2(file, entries, checksum)
        final = self._partial.with_name(f"{TIGHT if self._tight else 'pack'}-{checksum.hex()}")
        durable.sync([str(self._partial), str(index)])
        self._partial.replace(final.with_suffix(".pack"))
        index.replace(final.with_suffix(".idx"))
        durable.sync([str(final.parent)])

    def abandon(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()
        with contextlib.suppress(OSError):  # the next pack, or `gc`, clears it away
            self._partial.unlink()


def header(count: int) -> bytes:
    return struct.pack(">4sII", b"PACK", 2, count)


def indexes(folder: Path) -> list[Path]:
    return [index for index in folder.glob(_SHA1_PACK) if index.with_suffix(".pack").exists()]


@contextlib.contextmanager
def _opened(index: Path) -> Iterator["PackIndex"]:
    from dulwich.object_format import SHA1
    from dulwich.pack import load_pack_index

    with contextlib.closing(load_pack_index(index, SHA1)) as opened:
        yield opened


def entry_sizes(index: Path) -> dict[str, int]:
    """The bytes that each object takes in a pack."""
    with _opened(index) as opened:
        places = sorted((offset, key.hex()) for key, offset, _ in opened.iterentries())
    end = index.with_suffix(".pack").stat().st_size - hashlib.sha1().digest_size
    return {key: after - start for (start, key), (after, _) in pairwise([*places, (end, "")])}


def held(index: Path, keys: Iterable[str]) -> set[str]:
    """Those of `keys` that are in a pack, which may have millions of others."""
    from dulwich.objects import RawObjectID

    found = set()
    with _opened(index) as opened:
        for key in keys:
            with contextlib.suppress(KeyError):
                opened.object_offset(RawObjectID(bytes.fromhex(key)))
                found.add(key)
    return found


def link_packs(source: Path, folder: Path, worth: int) -> None:
    """Hard-link a repository's packs into `folder`; across disks, copy up to `worth` bytes."""
    for index in indexes(source):
        pack, partial = index.with_suffix(".pack"), folder / "incoming"
        # A pack that git removes meanwhile, or that cannot be had, costs only space.
        with contextlib.suppress(OSError):
            if (folder / index.name).exists() or _linked(pack, index, folder):
                continue
            if (size := pack.stat().st_size) <= min(worth, room(folder) // 2):
                worth -= size
                for file in (pack, index):
                    shutil.copyfile(file, partial)
                    durable.sync([str(partial)])
                    partial.replace(folder / file.name)
        partial.unlink(missing_ok=True)
    durable.sync([str(folder)])


def _linked(pack: Path, index: Path, folder: Path) -> bool:
    # On Windows, git may be unable to delete a pack that we have open under any name.
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            for file in (pack, index):
                (folder / file.name).unlink(missing_ok=True)
                os.link(file, folder / file.name)
            return True
    return False


def remove(file: Path) -> None:
    """Git's files are read-only, and Windows deletes none such."""
    with contextlib.suppress(FileNotFoundError):
        if sys.platform == "win32":
            file.chmod(0o600)
        file.unlink()
