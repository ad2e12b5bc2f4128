"""Any exception as something that a user can be told."""

import logging
import sqlite3

from unturn.errors import Failure, io_failure
from unturn.home import daemon_file

log = logging.getLogger(__name__)


def as_failure(error: Exception, doing: str) -> Failure:
    """Logs those that nobody expected."""
    if isinstance(error, Failure):
        return error
    if isinstance(error, OSError):
        return io_failure(error)
    if isinstance(error, MemoryError):
        return Failure("no-memory", f"There is not enough memory for this {doing}.")
    log.error("%s failed", doing, exc_info=error)
    if isinstance(error, sqlite3.Error):
        return Failure("store", f"Cannot use the journal: {error}.")
    hint = f"This is a bug in unturn; {daemon_file('log')} has the details."
    return Failure("internal", f"{doing} failed: {error!r}.", hint)
