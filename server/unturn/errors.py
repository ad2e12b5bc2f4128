"""The one exception that users get to see."""

import contextlib
from collections.abc import Iterator
from typing import Any

Result = dict[str, Any]
"""The object that `--json` prints."""


class Failure(Exception):
    """A refusal or a fault: a stable code, what happened, and what to do next."""

    def __init__(self, code: str, message: str, hint: str = "", **fields: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint
        self.fields = fields

    def result(self) -> Result:
        error = {"code": self.code, "message": self.message, "hint": self.hint}
        return {"ok": False, **self.fields, "error": error}


def no_such_folder(path: str, *, exists: bool) -> Failure:
    return Failure("no-such-folder", f"{path} {'is not a folder' if exists else 'does not exist'}.")


def io_failure(error: OSError) -> Failure:
    where = f"{error.filename}: " if error.filename else ""
    return Failure("io", f"{where}{error.strerror or error}.")


@contextlib.contextmanager
def about(path: object) -> Iterator[None]:
    """An error in writing to an open file does not say which file it was."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise
