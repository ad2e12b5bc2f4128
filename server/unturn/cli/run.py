"""`unturn run`: one turn around a command, which gets the terminal, the signals and the exit."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Any

from unturn.cli import terminal
from unturn.cli.progress import ProgressBar
from unturn.errors import Failure, Result
from unturn.protocol import client
from unturn.protocol.channel import send
from unturn.protocol.requests import Pulse, Release, Run
from unturn.protocol.wire import INSIDE_RUN
from unturn.report.printout import Screen
from unturn.report.render import render

_FORWARDED = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGBREAK")


def run(
    program: list[str], options: dict[str, Any], directory: str, gap: float | None
) -> int | Result:
    """The command's exit status, or the result that says why it was not run."""
    program = program[1:] if program[:1] == ["--"] else program
    if not program:
        raise Failure("usage", "unturn run: a command is required.", "See `unturn run --help`.")
    os.chdir(directory)
    executable = _find(program[0])
    options["agent"] = options["agent"] or os.path.basename(program[0])
    with ProgressBar() as bar:
        begun, hold = client.call_and_hold(Run.name, options, directory, bar.on_progress)
    if not begun["ok"] or not hold:
        return begun

    def release(*, discard: bool) -> Result:
        request = Release(turn=begun["turn"], discard=discard)
        with ProgressBar() as bar:
            result = client.call(
                request.name, request.options(), begun["workspace"], bar.on_progress
            )
        with contextlib.suppress(OSError):
            send(hold, {})
        return result

    errors = Screen.of(terminal.describe(), wants_json=False).errors
    notes = render("begin", {}, begun, errors.paint)[1:]
    terminal.write(b"", errors.encode(f"unturn: {note}" for note in notes))
    os.environ[INSIDE_RUN] = begun["session"]
    try:
        with _splitting(begun, gap) if gap else contextlib.nullcontext():
            status = _wait_for(program, executable)
    except OSError as error:
        release(discard=True)
        why = (
            "its interpreter is missing" if isinstance(error, FileNotFoundError) else error.strerror
        )
        raise _cannot_start(program[0], why) from error
    ended = release(discard=False)
    first, *rest = render("end", {}, ended, errors.paint)
    if not ended["ok"]:
        rest.append(f"Turn {begun['turn']} is still open; `unturn end` or `unturn undo` closes it.")
    with contextlib.suppress(OSError):  # the terminal may have been closed
        terminal.write(b"", errors.encode([f"unturn: {first}", *rest]))
    if status < 0:
        # Die of the same signal: a shell stops a script for that, but not for a status.
        with contextlib.suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status if status >= 0 else 128 - status


@contextlib.contextmanager
def _splitting(begun: Result, gap: float) -> Iterator[None]:
    request, over = Pulse(turn=begun["turn"], gap=gap), threading.Event()

    def beat() -> None:
        wait = min(gap, 1) / 10
        while not over.wait(wait):
            wait = client.call(request.name, request.options(), begun["workspace"]).get("wait", gap)

    (thread := threading.Thread(target=beat, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _find(command: str) -> str:
    if executable := shutil.which(command):
        return executable
    exists = os.path.dirname(command) and os.path.exists(command)
    raise _cannot_start(command, "it is not executable" if exists else "command not found")


def _cannot_start(command: str, why: str | None) -> Failure:
    return Failure("cannot-start", f"Cannot run {command}: {why}. No turn was recorded.")


def _wait_for(program: list[str], executable: str) -> int:
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def forward(number: int, frame: object) -> None:
        if child is None:
            early.append(number)
        elif not _terminal_sent(number):
            child.send_signal(number)

    numbers = [getattr(signal, name) for name in _FORWARDED if hasattr(signal, name)]
    for number in numbers:
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, forward)
    child = subprocess.Popen(program, executable=executable, close_fds=False)
    for number in early:
        child.send_signal(number)
    return child.wait()


def _terminal_sent(number: int) -> bool:
    """Ctrl+C already reaches the command, and many agents quit if they get it twice."""
    if sys.platform == "win32":
        return True
    if number not in (signal.SIGINT, signal.SIGQUIT):
        return False
    try:
        with open("/dev/tty", "rb", buffering=0) as tty:
            return os.tcgetpgrp(tty.fileno()) == os.getpgrp()
    except OSError:
        return False
