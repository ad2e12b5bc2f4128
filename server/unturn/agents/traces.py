"""What hooks leave behind: when each agent was last heard, and the events that no daemon took."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from unturn.home import home, write_private
from unturn.protocol.events import Event


def note_heard(agent: str, problem: str | None = None) -> None:
    """`problem` says why its turn is unprotected. It stands until another, or "", replaces it."""
    path = os.path.join(home(), "heard", agent)
    with contextlib.suppress(OSError):
        if problem is None and os.path.exists(path):
            os.utime(path)
        else:
            write_private("heard", agent, json.dumps(problem or ""))


def last_heard(agent: str) -> tuple[float | None, str]:
    path = Path(home(), "heard", agent)
    try:
        return path.stat().st_mtime, json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None, ""


def keep_missed(event: Event) -> None:
    late = replace(event, late=True, paths=dict.fromkeys(event.paths, ""))
    with contextlib.suppress(OSError):
        write_private("missed", f"{event.time}-{os.getpid()}", json.dumps(asdict(late)))


def take_missed() -> Iterator[Event]:
    """Oldest first. Each is forgotten once the next is asked for."""
    folder = os.path.join(home(), "missed")
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        if not name.startswith("."):
            with contextlib.suppress(ValueError, TypeError):
                yield Event(**json.loads(Path(folder, name).read_bytes()))
            os.unlink(os.path.join(folder, name))
