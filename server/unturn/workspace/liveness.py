"""Whether the agent of an open turn can be seen to be still at work."""

import contextlib
import re

import psutil

from unturn.errors import Failure
from unturn.history.calls import Call
from unturn.history.model import Turn
from unturn.processes import START_TIME_ERROR, is_running
from unturn.workspace.workspace import Workspace


def refuse_if_at_work(workspace: Workspace, turn: Turn) -> None:
    if turn.id in workspace.running:
        message = f"The command of turn {turn.id} is still running."
        raise Failure("busy", message, "Let it finish, or stop it.")
    who, hint = (
        f"{turn.agent} is still at work on turn {turn.id}",
        "Let it finish, or interrupt it.",
    )
    if (pid := workspace.agents.get(turn.id)) and is_running(pid):
        raise Failure("busy", f"{who}.", hint)
    for call in workspace.calls.unended(turn.id):
        if pid := process_of(call):
            command = " ".join(call.command.split())[:80]
            raise Failure("busy", f"{who}: `{command}` is running (pid {pid}).", hint)


def process_of(call: Call) -> int | None:
    """A process that began during the call, and has its command in its own command line."""
    # Agents wrap and quote commands in many ways, and a shell may replace itself by the program.
    if not (wanted := _words(call.command)).strip():
        return None
    me = psutil.Process().username()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            young = process.create_time() >= call.started / 1e9 - START_TIME_ERROR
            if young and process.username() == me and wanted in _words(" ".join(process.cmdline())):
                return process.pid
    return None


def _words(text: str) -> str:
    words = re.findall(r"\w+", text)
    return f" {' '.join(words)} "
