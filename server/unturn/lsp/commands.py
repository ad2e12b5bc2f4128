"""Offers each request as the workspace command `unturn.NAME`."""

import os
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from pygls.uris import to_fs_path

from unturn.errors import Failure, Result
from unturn.lsp.messages import for_own_client, message_for, restore_in
from unturn.lsp.session import Json, Session
from unturn.protocol.arguments import options_in
from unturn.protocol.requests import COMMANDS, Activity, Sides


def register(session: Session) -> None:
    for name in COMMANDS:
        session.command(f"unturn.{name}")(_handler(session, name))

    @session.feature("unturn/sides")
    async def sides(params: Any) -> Result:
        options = {"turn": params.turn, "path": params.path}
        return Json(await session.ask(Sides.name, options, params.directory))


def _handler(session: Session, name: str) -> Callable[..., Coroutine[Any, Any, Result]]:
    async def handle(*arguments: Any) -> Result:
        options: Result = {}
        try:
            options = _options(arguments)
            if session.settings["ownClient"] and "arguments" in options:
                options = options_in(COMMANDS[name], options.pop("arguments")) | options
            async with session.in_order:
                directory = await _directory(session, name, options)
                result = await session.ask_with_progress(name, options, directory)
                if result["ok"] and "changed" in result and not options.get("dryRun"):
                    session.own_restores.append(restore_in(name, result))
        except Failure as failure:
            result = failure.result()
        if session.settings["ownClient"]:
            return Json(for_own_client(name, options, result))
        session.window_show_message(message_for(name, options, result))
        return Json(result)

    return handle


def _options(arguments: tuple[Any, ...]) -> Result:
    given = [argument for argument in arguments if argument is not None]
    if len(given) > 1 or not all(isinstance(argument, dict) for argument in given):
        raise Failure("usage", "A command takes no argument, or one object of options.")
    options: Result = dict(*given)
    if not isinstance(options.get("directory") or "", str):
        raise Failure("usage", "Wrong value for directory: it must be a path or a file URI.")
    for key in options.keys() & {"directory", "path", "paths", "output", "file"}:
        value = options[key]
        options[key] = [*map(_path, value)] if isinstance(value, list) else _path(value)
    return options


def _path(value: Any) -> Any:
    return to_fs_path(value) if isinstance(value, str) and value.startswith("file://") else value


async def _directory(session: Session, name: str, options: Result) -> str:
    """The folder that is named, or that holds the path, or else the one that was last active."""
    folders = session.folders()
    if named := options.pop("directory", None):
        return os.path.join(folders[0], named)
    if len(folders) == 1:
        return folders[0]
    paths = options.get("paths")
    path = options.get("path") or (paths[0] if isinstance(paths, list) and paths else None)
    if isinstance(path, str) and (holding := [f for f in folders if Path(path).is_relative_to(f)]):
        return max(holding, key=len)
    if name in ("begin", "new", "import"):
        return folders[0]
    times = {f: (await session.ask(Activity.name, {}, f)).get("time", 0) for f in folders}
    return max(folders, key=times.__getitem__)
