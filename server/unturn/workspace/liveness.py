"""Whether the agent of an open turn can be seen to be still at work."""

import contextlib
import re

import psutil

from unturn.errors import Failure
from unturn.history.calls import Call
from unturn.history.model import Turn
from unturn.processes import START_TIME_ERROR, is_running
from unturn.protocol.requests import Run
from unturn.workspace.workspace import Workspace


def note_run(workspace: Workspace, turn: Turn, pid: int) -> None:
    """For a later daemon, to which the `run` of this turn has no connection."""
    still_open = {each.id for each in workspace.journal.open_turns()}
    runs = {number: each for number, each in _runs(workspace).items() if number in still_open}
    with contextlib.suppress(psutil.Error, OSError, ValueError, OverflowError):
        if Run.name in psutil.Process(pid).cmdline():  # in a sandbox, it has an id of its own
            runs[turn.id] = pid
    workspace.db.set_note("runs", runs or None)


def _runs(workspace: Workspace) -> dict[int, int]:
    return {int(n): pid for n, pid in (workspace.db.note("runs", dict[str, int]) or {}).items()}


def refuse_if_at_work(workspace: Workspace, turn: Turn) -> None:
    run = _runs(workspace).get(turn.id)
    if turn.id in workspace.running or (run and is_running(run, turn.started / 1e9)):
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
        with contextlib.suppress(psutil.Error, OSError):
            young = process.create_time() >= call.started / 1e9 - START_TIME_ERROR
            if young and process.username() == me and wanted in _words(" ".join(process.cmdline())):
                return process.pid
    return None


def _words(text: str) -> str:
    words = re.findall(r"\w+", text)
    return f" {' '.join(words)} "
