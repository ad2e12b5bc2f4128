"""File contents go by their git blob ids, so that a repository's own packs can hold them."""

import hashlib
from typing import Protocol


class Keeps(Protocol):
    def write(self, data: bytes) -> str: ...


class Contents(Keeps, Protocol):
    def read(self, key: str) -> bytes: ...


def heading(data: bytes) -> bytes:
    return b"blob %d\0" % len(data)


def blob_id(data: bytes) -> str:
    digest = hashlib.sha1(heading(data))
    digest.update(data)
    return digest.hexdigest()
