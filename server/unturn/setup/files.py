"""The files that we ship, and writing into other programs' folders."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from unturn import durable
from unturn.errors import Result

Contents = Mapping[Path, bytes | None]
"""What each file should hold. None removes it."""


def client(name: str) -> Path:
    package = Path(__file__).parents[1]
    in_wheel, in_checkout = package / "clients", package.parents[1] / "clients"
    return (in_wheel if in_wheel.exists() else in_checkout) / name


def put_all(folder: Path, contents: Contents) -> list[Result]:
    """Says what changed. Folders up to `folder` go with their last file."""
    changed = []
    for path, content in contents.items():
        if action := _put(path, content):
            changed.append({"path": str(path), "action": action})
        if action == "removed":
            for above in path.parents[: len(path.relative_to(folder).parts)]:
                with contextlib.suppress(OSError):
                    above.rmdir()
    return changed


def _put(path: Path, content: bytes | None) -> str | None:
    """Replace a file at one stroke, through any link. Says what became of it, if anything."""
    before = path.read_bytes() if path.exists() else None
    if content == before:
        return None
    if content is None:
        path.unlink()
        return "removed"
    real = path.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unturn-", dir=real.parent) as folder:
        (draft := Path(folder, real.name)).write_bytes(content)
        if before is not None:
            shutil.copymode(real, draft)
        durable.sync([str(draft)])
        os.replace(draft, real)
    return "created" if before is None else "updated"
