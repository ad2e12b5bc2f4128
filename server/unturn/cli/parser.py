"""The command line's grammar, built from the table of requests."""

import argparse
import contextlib
import os
from collections.abc import Sequence

from unturn import __version__
from unturn.protocol.arguments import Parser, add_json, add_options
from unturn.protocol.requests import COMMANDS, Run

REQUESTS = {Run.name: Run} | COMMANDS
_SERVICES = {
    "setup": "Connect an agent or an editor. An agent's prompts then become turns.",
    "doctor": "Check and repair the store, and show which agents are connected.",
    "hook": "Take one event from an agent. `setup` makes the agent call this.",
    "daemon": "Start or stop the daemon, or see whether it runs.",
    "completion": "Print the script that makes a shell complete commands, options and sessions.",
    "lsp": "Run the language server on standard input and output.",
}
_EXIT_STATUSES = """exit status:
  0 done   1 failed   2 wrong usage   3 conflict   4 nothing to undo or redo
  5 done, except for the unprotected paths named
With 1 to 4, nothing was changed."""


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    if "_ARGCOMPLETE" in os.environ:
        from unturn.cli.completion import complete

        complete(_parser([]))
    # Building every command's parser would take longer than most commands do.
    return _parser(arguments[2:3] if arguments[:1] == ["-C"] else arguments[:1]).parse_args(
        arguments
    )


def _parser(named: Sequence[str]) -> Parser:
    parser = Parser(
        prog="unturn",
        description="Undo and redo for what coding agents do to a project.",
        epilog=_EXIT_STATUSES,
    )
    parser.add_argument("--version", action="version", version=f"unturn {__version__}")
    parser.add_argument(
        "-C", dest="directory", metavar="DIR", default=os.curdir, help="act as if started in DIR"
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    summaries = {name: request.__doc__ for name, request in REQUESTS.items()} | _SERVICES
    for name in named if named and named[0] in summaries else summaries:
        command = commands.add_parser(name, help=summaries[name], description=summaries[name])
        if name in REQUESTS:
            add_options(command, REQUESTS[name])
        _add_particulars(command, name)
    return parser


def _add_particulars(command: argparse.ArgumentParser, name: str) -> None:
    if name not in ("run", "hook", "lsp"):
        add_json(command)
        stay = "wait for Enter at the end, to keep a console window open"
        command.add_argument("--pause", action="store_true", help=stay)
    if name == "run":
        command.usage = "%(prog)s [options] -- COMMAND [ARGUMENT ...]"
        gap = "start a new turn whenever no file has changed for this long"
        command.add_argument("--split", type=_seconds, metavar="SECONDS", help=gap)
        command.add_argument("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    elif name == "lsp":
        # Editors' client libraries pass this to every server.
        command.add_argument("--stdio", action="store_true", help=argparse.SUPPRESS)
    elif name == "daemon":
        command.add_argument("action", choices=["start", "stop", "status"])
    elif name == "completion":
        command.add_argument("shell", choices=["bash", "zsh", "fish", "powershell"])
    elif name == "hook":
        command.add_argument("agent", metavar="AGENT", nargs="*", help="its name, as for `setup`")
    elif name == "setup":
        from unturn.setup.commands import NAMES

        command.add_argument("agent", metavar="NAME", choices=NAMES, help=", ".join(NAMES))
        shared = "change this project's settings instead of your own"
        command.add_argument("--project", action="store_true", help=shared)
        command.add_argument("--remove", action="store_true", help="disconnect it again")


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0.1 <= float(text) <= 86400:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text} is not a number from 0.1 to 86400")
