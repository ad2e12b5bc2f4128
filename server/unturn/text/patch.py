"""One file's part of a patch that `git apply` accepts."""

import re
from typing import NamedTuple

import pygit2
from pygit2.enums import DiffOption

_BODY = re.compile(rb"^(@@ |GIT binary patch$)", re.MULTILINE)
_SPECIAL = re.compile(rb'[^ -~]|["\\]')
_NO_BLOB = "0" * 40


class Side(NamedTuple):
    path: str
    mode: int
    """As git spells it: 0o100644, 0o100755 or 0o120000."""
    blob: str
    data: bytes


def file_patch(old: Side | None, new: Side | None) -> bytes:
    """The patch from `old` to `new`; empty if git's format cannot express the difference."""
    if old and new and (old.mode == 0o120000) != (new.mode == 0o120000):
        return file_patch(old, None) + file_patch(None, new)
    source, destination = old or new, new or old
    if source is None or destination is None or old == new:
        return b""
    old_name, new_name = _quoted("a/" + source.path), _quoted("b/" + destination.path)
    head = [f"diff --git {old_name} {new_name}"]
    if old is None:
        head.append(f"new file mode {destination.mode:o}")
    elif new is None:
        head.append(f"deleted file mode {source.mode:o}")
    elif old.mode != new.mode:
        head += [f"old mode {old.mode:o}", f"new mode {new.mode:o}"]
    if source.path != destination.path:
        head += [f"rename from {_quoted(source.path)}", f"rename to {_quoted(destination.path)}"]
    blobs = old.blob if old else _NO_BLOB, new.blob if new else _NO_BLOB
    if blobs[0] != blobs[1]:
        mode = f" {old.mode:o}" if old and new and old.mode == new.mode else ""
        head.append(f"index {blobs[0]}..{blobs[1]}{mode}")
    body = _body(old.data if old else b"", new.data if new else b"")
    if body.startswith(b"@@"):
        head += [_file_line("---", old_name, old), _file_line("+++", new_name, new)]
    return "\n".join([*head, ""]).encode() + body


def _body(old: bytes, new: bytes) -> bytes:
    flag = DiffOption.SHOW_BINARY | DiffOption.INDENT_HEURISTIC
    if b"\0" in old or b"\0" in new:
        flag |= DiffOption.FORCE_BINARY
    else:
        flag |= DiffOption.FORCE_TEXT
    patch = pygit2.Patch.create_from(old, new, flag=flag).data if old != new else b""
    start = _BODY.search(patch)
    return patch[start.start() :] if start else b""


def _file_line(sign: str, name: str, side: Side | None) -> str:
    if side is None:
        return f"{sign} /dev/null"
    return f"{sign} {name}\t" if " " in name else f"{sign} {name}"


def _quoted(path: str) -> str:
    raw = path.encode(errors="surrogateescape")
    escaped = _SPECIAL.sub(lambda match: b"\\%03o" % match[0][0], raw).decode()
    return path if escaped == path else f'"{escaped}"'
