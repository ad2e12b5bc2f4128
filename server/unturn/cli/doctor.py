"""`unturn doctor`."""

from unturn.cli.progress import ProgressBar
from unturn.errors import Result
from unturn.protocol import client
from unturn.protocol.requests import Check
from unturn.setup.connections import connections


def doctor(directory: str) -> Result:
    """Starts the daemon, as a hook would, to see that it can be."""
    with ProgressBar() as bar:
        checked = client.call(Check.name, {}, directory, bar.on_progress)
    daemon, error = client.daemon_status(), checked.get("error")
    return {
        "ok": True,
        "daemon": {key: daemon[key] for key in ("running", "pid")},
        "agents": connections(directory),
        "store": checked.get("store"),
        "repaired": checked.get("repaired", []),
        "problems": [f"{error['message']} {error['hint']}".strip()]
        if error
        else checked["problems"],
    }
