"""A command line that is parsed here: all but those that a running daemon takes as they are."""

import argparse
import contextlib
import os
import sys

from unturn.cli import terminal
from unturn.cli.parser import REQUESTS, parse
from unturn.cli.progress import ProgressBar
from unturn.errors import Failure, Result, io_failure, no_such_folder
from unturn.protocol import client
from unturn.protocol.arguments import options_of
from unturn.report.printout import Screen, exit_status


def carry_out(arguments: list[str]) -> int:
    command, options, wants_json = "", {}, _flag(arguments, "--json")
    try:
        parsed = parse(arguments)
        command, wants_json = parsed.command, getattr(parsed, "json", False)
        options = options_of(REQUESTS[command], parsed) if command in REQUESTS else {}
        outcome = _perform(parsed, options)
    except Failure as failure:
        outcome = failure.result()
    except OSError as error:
        outcome = io_failure(error).result()
    if isinstance(outcome, int):
        return outcome
    terminal.write(*Screen.of(terminal.describe(), wants_json).printout(command, options, outcome))
    return exit_status(command, outcome)


def report_no_answer(arguments: list[str]) -> int:
    screen = Screen.of(terminal.describe(), _flag(arguments, "--json"))
    terminal.write(*screen.printout("", {}, result := client.no_answer()))
    return exit_status("", result)


def pause_if_asked(arguments: list[str]) -> None:
    if _flag(arguments, "--pause") and sys.stdin and sys.stdin.isatty():
        with contextlib.suppress(EOFError, KeyboardInterrupt):
            input("\nPress Enter to close this window.")


def _flag(arguments: list[str], flag: str) -> bool:
    """Known even if the rest cannot be parsed."""
    return flag in arguments[: [*arguments, "--"].index("--")]


def _perform(parsed: argparse.Namespace, options: Result) -> Result | int:
    if parsed.command == "daemon":
        if parsed.action == "start" and not (started := client.call("ping", {}, ""))["ok"]:
            return started
        return client.stop_daemon() if parsed.action == "stop" else client.daemon_status()
    if parsed.command == "hook":
        from unturn.cli.hook import hook

        hook(" ".join(parsed.agent), parsed.directory)
    if not os.path.isdir(parsed.directory):
        raise no_such_folder(parsed.directory, exists=os.path.exists(parsed.directory))
    try:
        directory = os.path.realpath(parsed.directory)
    except FileNotFoundError as error:
        hint = "Change to a folder that exists."
        raise Failure("no-such-folder", "The current folder has been deleted.", hint) from error
    if parsed.command == "lsp":
        from unturn.lsp.server import serve

        serve(directory)
        return 0
    if parsed.command == "run":
        from unturn.cli.run import run

        return run(parsed.program, options, directory, parsed.split)
    if parsed.command == "setup":
        from unturn.setup.commands import setup

        return setup(parsed.agent, directory, project=parsed.project, remove=parsed.remove)
    if parsed.command == "doctor":
        from unturn.cli.doctor import doctor

        return doctor(directory)
    if parsed.command == "completion":
        from unturn.cli.completion import script

        return {"ok": True, "script": script(parsed.shell)}
    if options.get("output") in ("-", "/dev/stdout"):
        options["output"] = None
    for key in ("output", "file"):
        if options.get(key):
            options[key] = _real_file(os.path.join(directory, options[key]))
    with ProgressBar() as bar:
        return client.call(parsed.command, options, directory, bar.on_progress)


def _real_file(path: str) -> str:
    """A name such as /dev/stdin would mean something else to the daemon."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise Failure("not-a-file", f"{path} is a folder, a pipe or a device, not a file.")
    return os.path.realpath(path)
