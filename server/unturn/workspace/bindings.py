"""A session stays in the workspace where it began, wherever its agent goes."""

import hashlib
import os
from pathlib import Path

from unturn.errors import about
from unturn.home import home, make_folder
from unturn.protocol.events import Event
from unturn.workspace.locate import locate


def workspace_of(event: Event) -> str:
    name = hashlib.sha256(event.session.encode(errors="surrogatepass")).hexdigest()[:24]
    binding = Path(home(), "sessions", name)
    root = os.fsdecode(binding.read_bytes()) if binding.exists() and not event.fresh else ""
    if os.path.isdir(root):
        return root
    root = locate(event.directory, beginning=True)
    with about(make_folder("sessions")):
        binding.write_bytes(os.fsencode(root))
    return root


def release(root: str) -> None:
    for binding in Path(home(), "sessions").glob("*"):
        if binding.read_bytes() == os.fsencode(root):
            binding.unlink()
