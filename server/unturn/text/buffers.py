"""Compare a file with the text that an editor shows for it."""

import re


def as_shown(data: bytes) -> bytes:
    """Without what editors add, drop or even out. The lines stay as many, bar a final empty one."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = data.decode("utf-16", "replace").encode()
    data = data.removeprefix(b"\xef\xbb\xbf")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
        # As in `lines.split`, a lone CR ends a line only in a text that has no LF.
        data = data if b"\n" in data else data.replace(b"\r", b"\n")
    return data.removesuffix(b"\n") + b"\n"


def from_editor(text: str) -> bytes:
    return as_shown(text.encode(errors="replace"))


def shows(text: bytes, data: bytes) -> bool:
    """Whether `text`, which is `from_editor`, is what an editor would show for `data`."""
    if (shown := as_shown(data)) == text:
        return True
    if b"\r" in shown and shown.replace(b"\r", b"\n") == text:  # VS Code ends a line there too
        return True
    # Which other encoding the editor read it in is not known, but they agree on ASCII.
    other_encoding = shown.decode(errors="replace").encode() != shown
    return other_encoding and _ascii(shown) == _ascii(text)


def _ascii(data: bytes) -> bytes:
    return re.sub(rb"[\x80-\xff]+", b"?", data)
