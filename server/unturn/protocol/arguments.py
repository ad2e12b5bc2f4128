"""A request's options as command-line arguments."""

import argparse
import functools
from collections.abc import Sequence
from typing import Any, NoReturn

from unturn.errors import Failure
from unturn.protocol.requests import COMMANDS, Log, Request


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # With a width of its own, argparse does not import shutil to ask the terminal.
        formatter = functools.partial(argparse.RawDescriptionHelpFormatter, width=80)
        super().__init__(formatter_class=formatter, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise Failure("usage", f"{self.prog}: {message}.", f"See `{self.prog} --help`.")


def add_options(parser: argparse.ArgumentParser, request: type[Request]) -> None:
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


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def options_of(request: type[Request], parsed: argparse.Namespace) -> dict[str, Any]:
    options = request(**vars(parsed)).options()
    if request is Log and not getattr(parsed, "json", True):
        options["brief"] = True  # tool calls are not printed
    return options


@functools.cache
def parser_for(command: str, *, with_json: bool = False) -> Parser:
    parser = Parser(prog=f"unturn {command}", add_help=False)
    add_options(parser, COMMANDS[command])
    if with_json:
        add_json(parser)
    return parser


def options_in(request: type[Request], words: Sequence[str]) -> dict[str, Any]:
    return options_of(request, parser_for(request.name).parse_args(words))
