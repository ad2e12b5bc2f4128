"""`unturn setup`, and what `unturn doctor` says about agents."""

import os
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path

from unturn.agents import traces
from unturn.agents.table import AGENTS, Agent
from unturn.errors import Failure, Result, io_failure
from unturn.setup import hook_lists, neovim, notepad, opencode
from unturn.setup.files import Contents, put_all
from unturn.setup.settings_file import SettingsFile

EDITORS = {"neovim": ("Neovim", neovim), "notepad++": ("Notepad++", notepad)}
NAMES = [*AGENTS, *EDITORS]


def setup(name: str, directory: str, *, project: bool, remove: bool) -> Result:
    """Everything is worked out before anything is written."""
    program = None if remove else _program(shared=project)
    if agent := AGENTS.get(name):
        folder = _project_folder(agent, directory) if project else _user_folder(agent)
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


def connections(directory: str) -> list[Result]:
    return [_connection(agent, directory) for agent in AGENTS.values()]


def _connection(agent: Agent, directory: str) -> Result:
    heard, problem = traces.last_heard(agent.name)
    problems = [f"Its last turn was unprotected: {problem}"] if problem else []
    places = []
    for folder in dict.fromkeys([_user_folder(agent), _project_folder(agent, directory)]):
        try:
            if programs := _programs(agent, folder / agent.file):
                places.append(str(folder / agent.file))
                problems += _flaws(agent, programs)
        except Failure as failure:
            problems.append(failure.message)
        except OSError as error:
            problems.append(io_failure(error).message)
    return {
        "name": agent.name,
        "title": agent.title,
        "connected": bool(places),
        "settings": places,
        "lastHeard": heard and datetime.fromtimestamp(int(heard), UTC).isoformat(),
        "problems": problems,
    }


def _programs(agent: Agent, path: Path) -> dict[str, str]:
    if agent.layout != "plugin":
        return hook_lists.programs(agent, SettingsFile(path))
    return {"": program} if (program := opencode.program_in(path)) else {}


def _flaws(agent: Agent, programs: dict[str, str]) -> list[str]:
    flaws = [f"{each} is not there" for each in {*programs.values()} if not shutil.which(each)]
    if missing := [event for event in agent.events.split() if event not in programs]:
        flaws.append(f"Hooks are missing for {', '.join(missing)}")
    return [f"{flaw}. Run `unturn setup {agent.name}` again." for flaw in flaws]


def _user_folder(agent: Agent) -> Path:
    if agent.variable and (moved := os.environ.get(agent.variable[0])):
        return Path(moved, agent.variable[1]).absolute()
    return Path.home() / agent.folder


def _project_folder(agent: Agent, directory: str) -> Path:
    places = [Path(directory), *Path(directory).parents]
    tops = (place for place in places if place != Path.home() and (place / ".git").exists())
    return next(tops, places[0]) / agent.project_folder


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
    return [shutil.which(str(started_as)) or str(started_as)]  # which adds Windows' .exe
