"""Move the blobs that are needed into one pack, and delete what held them."""

import contextlib
import shutil
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import pygit2

from unturn.errors import Failure, about
from unturn.store.blobs import Blobs, read_checked
from unturn.store.deltas import delta
from unturn.store.packs import TIGHT, PackWriter, entry_sizes, held, indexes, remove
from unturn.text.lines import is_binary

_LONGEST_CHAIN = 50
_LARGEST_COMPARED = 8 << 20
_SMALL_PACK = 32 << 20
_MOST_PACKS = 8


def stored_sizes(blobs: Blobs) -> dict[str, int]:
    """The bytes that each blob takes, apart from those in linked packs."""
    packed = (entry_sizes(index).items() for index in indexes(blobs.own_packs))
    return {key: size for entries in packed for key, size in entries} | blobs.loose()


class Compaction:
    """Make it and `finish` it as the store's only writer. Others may write during `pack`."""

    def __init__(
        self, blobs: Blobs, lineages: list[list[str]], released: Collection[Path], *, thorough: bool
    ) -> None:
        """`lineages` have the needed versions of each path, and `released` linked packs go too.

        Unless `thorough`, a pack is rewritten only where that saves much.
        """
        self._staging = blobs.own_packs.parent.with_name("compacting")
        self._lineages = lineages
        self._needed = {key for keys in lineages for key in keys}
        self._loose = blobs.loose().keys()
        self._released = released
        self._sources: dict[Path, Collection[str]] = {}
        self._staying = [*{*indexes(blobs.linked_packs)} - {*released}]
        self._own = indexes(blobs.own_packs)
        self._thorough = thorough
        self._packed: set[str] = set()
        shutil.rmtree(self._staging, ignore_errors=True)
        _clear_remains(blobs)

    def pack(self) -> None:
        for index in self._own:
            sizes = entry_sizes(index)
            if self._worth_rewriting(index, sizes):
                self._sources[index] = sizes.keys()
            else:
                self._staying.append(index)
        self._write(self._lineages, self._to_move(self._needed))

    def finish(self, blobs: Blobs, lineages: list[list[str]]) -> None:
        """A blob that nothing needed when this began may be needed by now."""
        needed = {key for keys in lineages for key in keys}
        self._write(lineages, self._to_move(needed - self._needed))
        # Whatever could not be read stays where it is, for a repair.
        lost = needed - self._packed
        packs = [index for index, keys in self._sources.items() if lost.isdisjoint(keys)]
        packs += [i for i in self._released if not self._not_staying(held(i, lost))]
        blobs.exchange(self._loose - lost, packs, indexes(self._staging / "pack"))
        shutil.rmtree(self._staging, ignore_errors=True)

    def _worth_rewriting(self, index: Path, sizes: dict[str, int]) -> bool:
        whole = sum(sizes.values())
        waste = sum(size for key, size in sizes.items() if key not in self._needed)
        small = whole < _SMALL_PACK
        if not self._loose.isdisjoint(sizes):
            return True  # a blob is stored twice only as a repair
        if not self._thorough:
            return waste * 4 > whole or (small and len(self._own) > _MOST_PACKS)
        mergeable = small and (bool(self._loose) or len(self._own) > 1)
        return bool(waste) or mergeable or not index.name.startswith(TIGHT)

    def _to_move(self, needed: set[str]) -> set[str]:
        linked = {key for index in self._released for key in held(index, needed)}
        own = (needed.intersection(keys) for keys in (self._loose, *self._sources.values()))
        return self._not_staying(linked).union(*own)

    def _not_staying(self, keys: set[str]) -> set[str]:
        return keys.difference(*(held(index, keys) for index in self._staying if keys))

    def _write(self, lineages: Iterable[Sequence[str]], keys: set[str]) -> None:
        if not keys:
            return
        (folder := self._staging / "pack").mkdir(0o700, parents=True, exist_ok=True)
        reader, pack = Blobs(self._staging.parent), PackWriter(folder, tight=True)
        added: dict[str, None] = {}
        try:
            with about(folder):
                for versions in lineages:
                    _add(pack, reader, [k for k in versions if k in keys and k not in added], added)
                pack.finish()
        finally:
            pack.abandon()
        written = pygit2.OdbBackendPack(str(self._staging))
        if any(read_checked(written, key) is None for key in added):
            raise Failure("io", f"A new pack in {folder} does not read back. The old ones stay.")
        self._packed.update(added)


def _add(pack: PackWriter, reader: Blobs, versions: Sequence[str], added: dict[str, None]) -> None:
    """The newest whole, and each older one as a delta from the one after it."""
    base_key, base, chain = "", b"", 0
    for key in versions:
        with contextlib.suppress(Failure):
            data = reader.read(key)
            is_text = len(data) <= _LARGEST_COMPARED and not is_binary(data)
            short = delta(base, data) if base and is_text and chain < _LONGEST_CHAIN else data
            if len(short) < len(data) // 2:
                pack.add(key, short, base_key)
                chain += 1
            else:
                pack.add(key, data)
                chain = 0
            base_key, base = key, data if is_text else b""
            added[key] = None


def _clear_remains(blobs: Blobs) -> None:
    """What a crash left of a pack or a blob that was being written or deleted."""
    for folder in (blobs.own_packs, blobs.linked_packs):
        whole = {index.stem for index in indexes(folder)}
        for file in folder.iterdir():
            if file.stem not in whole:
                remove(file)
    for file in blobs.own_packs.parent.glob("tmp_*"):
        remove(file)
