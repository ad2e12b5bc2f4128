"""Where an agent keeps its settings."""

import os
from pathlib import Path

from unturn.agents.table import Agent


def user_folder(agent: Agent) -> Path:
    if agent.variable and (moved := os.environ.get(agent.variable[0])):
        return Path(moved, agent.variable[1]).absolute()
    return Path.home() / agent.folder


def project_folder(agent: Agent, directory: str) -> Path:
    places = [Path(directory), *Path(directory).parents]
    tops = (place for place in places if place != Path.home() and (place / ".git").exists())
    return next(tops, places[0]) / agent.project_folder
