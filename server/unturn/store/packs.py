"""Git packs: written for bulk captures, and linked from the project's own repositories."""

import contextlib
import hashlib
import os
import shutil
import struct
import threading
import zlib
from pathlib import Path

from unturn import durable

_BLOB = 3
_SHA1_PACK = "*-" + "[0-9a-f]" * 40 + ".idx"


class PackWriter:
    """One pack of whole blobs. libgit2 can only pack what it has first written loose."""

    def __init__(self, folder: Path) -> None:
        self._partial = folder / "incoming"
        self._file = self._partial.open("w+b")
        self._file.write(self._header(0))
        self._entries: dict[bytes, tuple[int, int]] = {}
        self._lock = threading.Lock()

    def add(self, key: str, data: bytes) -> None:
        """Safe to call from several threads, which then compress in parallel."""
        entry = _entry_header(len(data)) + zlib.compress(data, 1)
        with self._lock:
            if (raw := bytes.fromhex(key)) not in self._entries:
                offset = self._file.tell()
                self._file.write(entry)
                self._entries[raw] = offset, zlib.crc32(entry)

    def finish(self) -> None:
        from dulwich.pack import write_pack_index_v2  # slow to import, and seldom needed

        with self._file as file:
            file.seek(0)
            file.write(self._header(len(self._entries)))
            file.seek(0)
            checksum = hashlib.file_digest(file, "sha1").digest()
            file.write(checksum)
        index = self._partial.with_suffix(".part")
        with index.open("wb") as file:
            entries = [(key, *place) for key, place in sorted(self._entries.items())]
            write_pack_index_v2(file, entries, checksum)
        final = self._partial.with_name(f"pack-{checksum.hex()}")
        durable.sync([str(self._partial), str(index)])
        self._partial.replace(final.with_suffix(".pack"))
        index.replace(final.with_suffix(".idx"))
        durable.sync([str(final.parent)])

    def abandon(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()
        self._partial.unlink(missing_ok=True)

    @staticmethod
    def _header(count: int) -> bytes:
        return struct.pack(">4sII", b"PACK", 2, count)


def _entry_header(size: int) -> bytes:
    header = bytearray([_BLOB << 4 | size & 0x0F])
    size >>= 4
    while size:
        header[-1] |= 0x80
        header.append(size & 0x7F)
        size >>= 7
    return bytes(header)


def link_packs(source: Path, folder: Path, worth: int) -> None:
    """Hard-link a repository's packs into `folder`; across disks, copy up to `worth` bytes."""
    for index in source.glob(_SHA1_PACK):
        pack = index.with_suffix(".pack")
        # A pack that git removes meanwhile, or that cannot be had, costs only space.
        with contextlib.suppress(OSError):
            if (folder / index.name).exists():
                continue
            try:
                for file in (pack, index):
                    os.link(file, folder / file.name)
            except OSError:
                if (worth := worth - pack.stat().st_size) < 0:
                    return
                for file in (pack, index):
                    shutil.copyfile(file, partial := folder / "incoming")
                    durable.sync([str(partial)])
                    partial.replace(folder / file.name)
    durable.sync([str(folder)])
