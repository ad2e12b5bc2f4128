"""Completion in shells. argcomplete knows the grammar; this adds sessions and turns."""

import argparse
import os
import re
from typing import Any

import argcomplete
from argcomplete.completers import BaseCompleter, FilesCompleter

from unturn.protocol import client
from unturn.report.words import excerpt

_HARMLESS = re.compile(r"[\w.@+-]+")


def script(shell: str) -> str:
    return str(argcomplete.shellcode(["unturn"], use_defaults=False, shell=shell))


def complete(parser: argparse.ArgumentParser) -> None:
    """Answers the shell, and exits."""
    argcomplete.autocomplete(parser, always_complete_options=False, default_completer=_Values())


class _Values(BaseCompleter):
    def __call__(self, **given: Any) -> Any:
        action, directory = given["action"], os.path.realpath(given["parsed_args"].directory)
        if action.metavar == "ID":
            sessions = client.call("sessions", {}, directory).get("sessions", [])
            titles = {each["id"]: excerpt(each["title"], 50) for each in sessions}
            return {name: title for name, title in titles.items() if _HARMLESS.fullmatch(name)}
        if action.metavar == "TURN":
            options = {"all": True, "brief": True, "limit": 30}
            turns = client.call("log", options, directory).get("turns", [])
            return {str(turn["id"]): excerpt(turn["prompt"], 50) for turn in turns}
        if action.metavar in ("PATH", "FILE", "DIR") or action.dest == "program":
            return FilesCompleter()(**given)
        return action.metavar.split("|") if "|" in str(action.metavar) else []
