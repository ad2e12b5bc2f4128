"""`unturn setup`."""

import os
import shutil
import sys
from pathlib import Path

from unturn.agents.table import AGENTS, Agent
from unturn.errors import Failure, Result
from unturn.setup import hook_lists, neovim, notepad, opencode
from unturn.setup.files import Contents, put_all
from unturn.setup.places import project_folder, user_folder
from unturn.setup.settings_file import SettingsFile

EDITORS = {"neovim": ("Neovim", neovim), "notepad++": ("Notepad++", notepad)}
NAMES = [*AGENTS, *EDITORS]


def setup(name: str, directory: str, *, project: bool, remove: bool) -> Result:
    """Everything is worked out before anything is written."""
    program = None if remove else _program(shared=project)
    if agent := AGENTS.get(name):
        folder = project_folder(agent, directory) if project else user_folder(agent)
        title, left_to_do, place = agent.title, agent.left_to_do, folder / agent.file
        contents = _agent_contents(agent, folder, program)
    elif project:
        raise Failure("usage", f"--project is for agents, and {name} is an editor.")
    else:
        title, editor = EDITORS[name]
        left_to_do, folder, contents = editor.LEFT_TO_DO, editor.folder(), editor.contents(program)
        place = folder
    return {
        "ok": True,
        "name": name,
        "title": title,
        "connected": not remove,
        "settings": str(place),
        "changed": put_all(folder, contents),
        "events": agent.events.split() if agent else None,
        "next": [] if remove else [left_to_do],
    }


def _agent_contents(agent: Agent, folder: Path, program: list[str] | None) -> Contents:
    if agent.layout == "plugin":
        return opencode.contents(folder, program)
    settings = SettingsFile(folder / agent.file)
    if program:
        hook_lists.install(agent, settings, program)
    else:
        hook_lists.remove(agent, settings)
    return {settings.path: settings.content()}


def _program(*, shared: bool) -> list[str]:
    """A full path, since an agent started from the desktop may have another PATH.

    Settings that are `shared` with other people get the bare name, if that finds us.
    """
    started_as = Path(os.path.abspath(sys.argv[0]))
    if started_as.stem != "unturn":
        return [sys.executable, "-m", "unturn"]
    found = shutil.which("unturn")
    if (
        shared
        and found
        and Path(found).resolve().with_suffix("") == started_as.resolve().with_suffix("")
    ):
        return ["unturn"]
    return [str(started_as.with_suffix(".exe") if sys.platform == "win32" else started_as)]
