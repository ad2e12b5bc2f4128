"""Read a JSON export, which may come from anybody. One fault refuses all of it."""

import json
import os
import re
import stat
import sys
from typing import NoReturn

import msgspec

from unturn.errors import Failure
from unturn.exchange.transcript import FORMAT, LARGEST, VERSION, Content, Side, Transcript
from unturn.history.contents import blob_id

_LONGEST_PATH = 4096


def read(file: str) -> tuple[Transcript, dict[str, bytes]]:
    """The transcript, and the contents that it names."""
    status = os.stat(file)
    try:
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("it is not a file")
        if status.st_size > LARGEST:
            raise ValueError(f"it is larger than {LARGEST >> 30} GiB")
        with open(file, "rb") as opened:
            document = json.load(opened)
        _check_version(document)
        transcript = msgspec.convert(document, Transcript)
        blobs = _blobs(transcript, document)
        _check_turns(transcript, blobs)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        refuse(file, f"it is cut short, or is not JSON ({error})")
    except ValueError as error:
        refuse(file, str(error))
    return transcript, blobs


def refuse(file: str, cause: str) -> NoReturn:
    hint = "Nothing was imported. `unturn export --format json` writes what `import` reads."
    raise Failure("bad-import", f"Cannot import {file}: {cause[:500]}.", hint)


def _check_version(document: object) -> None:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("it is not an export of unturn")
    if type(version := document.get("version")) is not int or version != VERSION:
        raise ValueError(f"it has the unknown version {version!r}; this unturn reads {VERSION}")


def _blobs(transcript: Transcript, document: dict[str, object]) -> dict[str, bytes]:
    if not isinstance(given := document.get("blobs"), dict):
        raise ValueError("it has no blobs")
    blobs = {}
    while given:
        key, entry = given.popitem()  # so that each content is in memory once
        content = msgspec.convert(entry, Content)
        blobs[key] = content.base64 or (content.text or "").encode()
        if blob_id(blobs[key]) != key:
            raise ValueError(f"the content of blob {key} does not match its hash")
    wanted = transcript.blobs()
    if missing := [key for key in wanted if key not in blobs]:
        raise ValueError(f"the content with the hash {missing[0]} is missing")
    return {key: blobs[key] for key in wanted}


def _check_turns(transcript: Transcript, blobs: dict[str, bytes]) -> None:
    for turn in transcript.turns:
        if not 0 <= turn.started.timestamp() < 2**33:
            raise ValueError(f"turn {turn.id} cannot have begun at {turn.started}")
        for change in turn.changes:
            faults = (_side_fault(side, blobs) for side in (change.before, change.after) if side)
            if fault := _path_fault(change.path) or next(filter(None, faults), None):
                raise ValueError(f'the path "{change.path[:200]}" of turn {turn.id} {fault}')


def _path_fault(path: str) -> str | None:
    from dulwich.index import validate_path_element_hfs, validate_path_element_ntfs

    try:
        raw = os.fsencode(path)
    except UnicodeEncodeError:
        raw = b""
    if not raw or b"\0" in raw or len(raw) > _LONGEST_PATH or os.fsdecode(raw) != path:
        return "is not a file's name"
    # A path that is harmful on any system is refused on all.
    if re.match(r"[/\\]|[A-Za-z]:[/\\]", path) or (sys.platform == "win32" and ":" in path):
        return "is absolute"
    if ".." in re.split(r"[/\\]", path):
        return "climbs out of the workspace"
    for part in raw.split(b"/"):
        if not part.strip(b". "):
            return "has a part that names no file"
        readable = part.decode(errors="replace").encode()
        if not (validate_path_element_ntfs(part) and validate_path_element_hfs(readable)):
            return "enters .git, or has a name that is reserved"
    return None


def _side_fault(side: Side, blobs: dict[str, bytes]) -> str | None:
    if (side.kind == "folder") == bool(side.blob):
        return f"is a {side.kind} with {'a' if side.blob else 'no'} blob"
    if side.kind == "link":
        target = blobs[side.blob]
        if not target or b"\0" in target or len(target) > _LONGEST_PATH:
            return "is a link to no path"
    return None
