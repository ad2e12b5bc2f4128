"""What `unturn doctor` says about agents."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

from unturn.agents import traces
from unturn.agents.table import AGENTS, Agent
from unturn.errors import Failure, Result, io_failure
from unturn.setup import hook_lists, opencode
from unturn.setup.places import project_folder, user_folder
from unturn.setup.settings_file import SettingsFile


def connections(directory: str) -> list[Result]:
    return [_connection(agent, directory) for agent in AGENTS.values()]


def _connection(agent: Agent, directory: str) -> Result:
    heard, problem = traces.last_heard(agent.name)
    problems = [f"Its last turn was unprotected: {problem}"] if problem else []
    places = []
    for folder in dict.fromkeys([user_folder(agent), project_folder(agent, directory)]):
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
