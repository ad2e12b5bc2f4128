"""Find damaged packs, and get out of them what can still be read."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

import pygit2

from unturn.errors import about
from unturn.store.blobs import Blobs, read_checked
from unturn.store.packs import PackWriter, entry_sizes, header, indexes

SCRATCH = "rescuing"
_CHECKSUM = hashlib.sha1().digest_size


def is_sound(index: Path, *, thorough: bool) -> bool:
    """Unless `thorough`, the pack itself is only seen to end as its index says."""
    pack = index.with_suffix(".pack")
    matching = _tail(index, 2 * _CHECKSUM)[:_CHECKSUM] == _tail(pack, _CHECKSUM)
    return matching and _adds_up(index) and (not thorough or _adds_up(pack))


def unindexed(blobs: Blobs) -> list[Path]:
    """The names that their indexes would have. A crash can leave such a pack, too."""
    packs = (*blobs.own_packs.glob("*.pack"), *blobs.linked_packs.glob("*.pack"))
    return [index for pack in packs if not (index := pack.with_suffix(".idx")).exists()]


def replace_pack(blobs: Blobs, index: Path, wanted: Collection[str]) -> int:
    """Put a new pack in the place of a damaged one. Returns how many of `wanted` that holds."""
    scratch = blobs.own_packs.parent.with_name(SCRATCH)
    shutil.rmtree(scratch, ignore_errors=True)
    for folder in (scratch / "pack", scratch / "new"):
        folder.mkdir(0o700, parents=True)
    writer, count = PackWriter(scratch / "new", tight=False), 0
    try:
        with about(scratch):
            for key, data in _readable(index, scratch, wanted):
                writer.add(key, data)
                count += 1
            if count:
                writer.finish()
        blobs.exchange([], [index], indexes(scratch / "new"))
    finally:
        writer.abandon()
        shutil.rmtree(scratch, ignore_errors=True)
    return count


def in_repository(objects: str, keys: Collection[str]) -> Iterator[bytes]:
    """The contents that a repository's object folder has, too."""
    with contextlib.suppress(OSError, KeyError, pygit2.GitError):
        backends = pygit2.OdbBackendLoose(objects, 1, False), pygit2.OdbBackendPack(objects)
        for key in keys:
            found = (read_checked(backend, key) for backend in backends)
            yield from [data for data in found if data is not None][:1]


def _readable(index: Path, scratch: Path, wanted: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """libgit2 opens only a pack whose two ends agree with its index, so a copy is made to."""
    from dulwich.object_format import SHA1
    from dulwich.pack import PackData

    copy = scratch / "pack" / index.name
    shutil.copyfile(index.with_suffix(".pack"), pack := copy.with_suffix(".pack"))
    if index.exists() and _adds_up(index):
        shutil.copyfile(index, copy)
        with pack.open("r+b") as file:
            file.write(header(len(entry_sizes(index))))
            file.seek(0, os.SEEK_END)
            file.write(_tail(index, 2 * _CHECKSUM)[:_CHECKSUM])
    elif _adds_up(pack):
        with PackData(pack, SHA1) as data:
            data.create_index_v2(str(copy))
    backend = pygit2.OdbBackendPack(str(scratch))
    for key in wanted:
        if (content := read_checked(backend, key)) is not None:
            yield key, content


def _tail(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - count, 0))
        return file.read()


def _adds_up(path: Path) -> bool:
    """A pack and an index each end with the hash of all that comes before."""
    digest, left = hashlib.sha1(), path.stat().st_size - _CHECKSUM
    with path.open("rb") as file:
        while left > 0 and (part := file.read(min(left, 1 << 20))):
            digest.update(part)
            left -= len(part)
        return file.read() == digest.digest()
