"""Git's delta format: a blob as copies from another one, and insertions."""

from collections.abc import Iterator
from itertools import accumulate

from unturn.text.lines import compare, split

_LONGEST_COPY = 0xFFFF
_LONGEST_INSERT = 0x7F


def delta(base: bytes, target: bytes) -> bytes:
    """Made of whole lines, which is how agents change files, and many times quicker to find."""
    old, new = ([0, *accumulate(map(len, split(data)))] for data in (base, target))
    parts, line = [_size(len(base)), _size(len(target))], 0
    for edit in compare(base, target):
        parts += _copies(old[line], old[edit.start])
        parts += _inserts(target[new[edit.new_start] : new[edit.new_end]])
        line = edit.end
    return b"".join([*parts, *_copies(old[line], len(base))])


def _size(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _size(number >> 7)


def _copies(start: int, end: int) -> Iterator[bytes]:
    for offset in range(start, end, _LONGEST_COPY):
        fields = offset.to_bytes(4, "little") + min(end - offset, _LONGEST_COPY).to_bytes(
            2, "little"
        )
        present = sum(1 << place for place, byte in enumerate(fields) if byte)
        yield bytes([0x80 | present, *filter(None, fields)])


def _inserts(data: bytes) -> Iterator[bytes]:
    for offset in range(0, len(data), _LONGEST_INSERT):
        part = data[offset : offset + _LONGEST_INSERT]
        yield bytes([len(part)]) + part
