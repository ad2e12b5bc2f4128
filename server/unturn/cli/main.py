"""Parse, ask the daemon, print, exit."""

import argparse
import contextlib
import json
import os
import sys

from unturn.cli.parser import options_of, parse
from unturn.cli.terminal import ProgressBar, paint_for, show, show_patch
from unturn.errors import Failure, Result, io_failure, no_such_folder
from unturn.protocol import client
from unturn.report.history import left_out_of_diff
from unturn.report.render import left_something, render


def main() -> None:
    try:
        status = _main(sys.argv[1:])
    except KeyboardInterrupt:
        show(["Interrupted. The daemon finishes what it began; see `unturn status`."], sys.stderr)
        status = 130
    if _flag(sys.argv[1:], "--pause") and sys.stdin and sys.stdin.isatty():
        with contextlib.suppress(EOFError, KeyboardInterrupt):
            input("\nPress Enter to close this window.")
    # Everything is flushed, and tearing down the interpreter would take a tenth of our time.
    os._exit(status)


def _flag(arguments: list[str], flag: str) -> bool:
    """Known even if the rest cannot be parsed."""
    return flag in arguments[: [*arguments, "--"].index("--")]


def _main(arguments: list[str]) -> int:
    command, options = "", {}
    wants_json = _flag(arguments, "--json")
    try:
        parsed = parse(arguments)
        command, wants_json = parsed.command, getattr(parsed, "json", False)
        options = options_of(parsed)
        if command == "log" and not wants_json:
            options["brief"] = True
        outcome = _perform(parsed, options)
    except Failure as failure:
        outcome = failure.result()
    except OSError as error:
        outcome = io_failure(error).result()
    if isinstance(outcome, int):
        return outcome
    try:
        if wants_json:
            show([json.dumps(outcome)], sys.stdout)
        else:
            _print(command, options, outcome)
    except BrokenPipeError:
        pass  # as with `| head`; the command itself was done
    return _exit_status(command, outcome)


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


def _print(command: str, options: Result, result: Result) -> None:
    stream = sys.stdout if result["ok"] else sys.stderr
    if "patch" in result:
        show_patch(result["patch"])
        notes = left_out_of_diff(result, paint_for(sys.stderr))
        show(notes if result["patch"] else render(command, options, result), sys.stderr)
    elif "content" in result:
        sys.stdout.buffer.write(result["content"].encode())
        sys.stdout.buffer.flush()
        show(render(command, options, result, paint_for(sys.stderr)), sys.stderr)
    else:
        show(render(command, options, result, paint_for(stream)), stream)


def _exit_status(command: str, result: Result) -> int:
    if result["ok"]:
        return 5 if left_something(command, result) else 0
    code = result["error"]["code"]
    return 4 if code.startswith("nothing-to-") else {"usage": 2, "conflict": 3}.get(code, 1)
