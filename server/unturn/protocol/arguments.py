"""A request's options as command-line arguments."""

import argparse
import functools
from collections.abc import Sequence
from typing import Any, NoReturn

from unturn.errors import Failure
from unturn.protocol.requests import Request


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


def options_in(request: type[Request], words: Sequence[str]) -> dict[str, Any]:
    parser = Parser(prog=f"unturn {request.name}", add_help=False)
    add_options(parser, request)
    return request(**vars(parser.parse_args(words))).options()
