"""`unturn doctor`."""

from unturn.errors import Result
from unturn.protocol import client
from unturn.setup.connections import connections


def doctor(directory: str) -> Result:
    """Starts the daemon, as a hook would, to see that it can be."""
    started = client.call("ping", {}, "")
    daemon = client.daemon_status() if started["ok"] else {"running": False, "pid": None}
    error = started.get("error")
    return {
        "ok": True,
        "daemon": {key: daemon[key] for key in ("running", "pid")},
        "agents": connections(directory),
        "problems": [f"{error['message']} {error['hint']}".strip()] if error else [],
    }
