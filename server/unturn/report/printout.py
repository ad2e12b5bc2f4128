"""What the command line prints for a result, and the status that it exits with."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from unturn.report.history import left_out_of_diff
from unturn.report.render import left_something, render
from unturn.report.words import Json, plain

_CODES = {"strong": 1, "faint": 2, "bad": 31, "good": 32, "notable": 33, "hunk": 36}
_PATCH_STYLES = {"+": "good", "-": "bad", "@": "hunk"}


class Stream(NamedTuple):
    """Standard output or error."""

    kind: str
    """`colour` or `terminal`, or `file` for anything else."""
    encoding: str

    def paint(self, style: str, text: str) -> str:
        coloured = self.kind == "colour" and style and text
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if coloured else text

    def encode(self, lines: Iterable[str]) -> bytes:
        return "".join(f"{line}\n" for line in lines).encode(self.encoding, "backslashreplace")


class Screen(NamedTuple):
    output: Stream
    errors: Stream
    wants_json: bool

    @classmethod
    def of(cls, description: str, wants_json: bool) -> "Screen":
        words = description.split()
        return cls(Stream(*words[:2]), Stream(*words[2:]), wants_json)

    def printout(self, command: str, options: Json, result: Json) -> tuple[bytes, bytes]:
        """For standard output, and for standard error."""
        output, errors, wants_json = self
        if wants_json:
            return output.encode([json.dumps(result)]), b""
        if result.get("patch"):
            notes = left_out_of_diff(result, errors.paint)
            return _patch(result["patch"], output), errors.encode(notes)
        if result["ok"] and not {"patch", "content"} & result.keys():
            return output.encode(render(command, options, result, output.paint)), b""
        said = render(command, options, result, errors.paint)
        return result.get("content", "").encode(), errors.encode(said)


def exit_status(command: str, result: Json) -> int:
    if result["ok"]:
        return 5 if left_something(command, result) else 0
    code = result["error"]["code"]
    return 4 if code.startswith("nothing-to-") else {"usage": 2, "conflict": 3}.get(code, 1)


def _patch(patch: str, stream: Stream) -> bytes:
    """Byte for byte into a pipe or file; on a terminal, made harmless and coloured."""
    if stream.kind == "file":
        return patch.encode(errors="surrogateescape")
    lines, in_header = [], False
    for line in patch.split("\n")[:-1]:
        in_header = line.startswith("diff ") or (in_header and not line.startswith(("@@", "GIT")))
        style = "strong" if in_header else _PATCH_STYLES.get(line[:1], "")
        lines.append(stream.paint(style, plain(line.removesuffix("\r"), "\t")))
    return stream.encode(lines)
