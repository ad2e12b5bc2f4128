"""The command line's grammar, built from the table of requests."""

import argparse
import functools
import os
from collections.abc import Sequence
from typing import Any, NoReturn

from unturn import __version__
from unturn.errors import Failure
from unturn.protocol.requests import COMMANDS, Request, Run

_REQUESTS = {Run.name: Run} | COMMANDS
_SERVICES = {
    "daemon": "Start or stop the daemon, or see whether it runs.",
    "lsp": "Run the language server on standard input and output.",
}
_EXIT_STATUSES = """exit status:
  0 done   1 failed   2 wrong usage   3 conflict   4 nothing to undo or redo
  5 done, except for the unprotected paths named
With 1 to 4, nothing was changed."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # With a width of its own, argparse does not import shutil to ask the terminal.
        formatter = functools.partial(argparse.RawDescriptionHelpFormatter, width=80)
        super().__init__(formatter_class=formatter, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise Failure("usage", f"{self.prog}: {message}.", f"See `{self.prog} --help`.")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="unturn",
        description="Undo and redo for what coding agents do to a project.",
        epilog=_EXIT_STATUSES,
    )
    parser.add_argument("--version", action="version", version=f"unturn {__version__}")
    parser.add_argument(
        "-C", dest="directory", metavar="DIR", default=os.curdir, help="act as if started in DIR"
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    summaries = {name: request.__doc__ for name, request in _REQUESTS.items()} | _SERVICES
    # Building every command's parser would take longer than most commands do.
    named = arguments[2:3] if arguments[:1] == ["-C"] else arguments[:1]
    for name in named if named and named[0] in summaries else summaries:
        command = commands.add_parser(name, help=summaries[name], description=summaries[name])
        if name in _REQUESTS:
            _add_options(command, _REQUESTS[name])
        if name == "run":
            command.usage = "%(prog)s [options] -- COMMAND [ARGUMENT ...]"
            command.add_argument("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
        elif name == "lsp":
            # Editors' client libraries pass this to every server.
            command.add_argument("--stdio", action="store_true", help=argparse.SUPPRESS)
        else:
            command.add_argument("--json", action="store_true", help="print one JSON object")
        if name == "daemon":
            command.add_argument("action", choices=["start", "stop", "status"])
    return parser.parse_args(arguments)


def _add_options(parser: argparse.ArgumentParser, request: type[Request]) -> None:
    for field, (kind, spec) in request.fields.items():
        options: dict[str, Any] = {"help": spec.help}
        if kind is bool:
            options["action"] = "store_true"
        else:
            options["metavar"] = spec.metavar
            options["type"] = int if kind in (int, int | None) else str
        if kind == list[str]:
            options["action"] = "append"
        if spec.flags:
            parser.add_argument(*spec.flags, dest=field, **options)
        else:
            parser.add_argument(field, nargs=None if spec.required else "?", **options)


def options_of(parsed: argparse.Namespace) -> dict[str, Any]:
    return _REQUESTS[parsed.command](**vars(parsed)).options()
