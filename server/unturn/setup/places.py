"""Where an agent keeps its settings."""

import os
from pathlib import Path

from unturn.agents.table import Agent
from unturn.work_trees import nearest_work_tree


def user_folder(agent: Agent) -> Path:
    if agent.variable and (moved := os.environ.get(agent.variable[0])):
        return Path(moved, agent.variable[1]).absolute()
    return Path.home() / agent.folder


def project_folder(agent: Agent, directory: str) -> Path:
    top = nearest_work_tree([directory, *map(str, Path(directory).parents)])
    return Path(top or directory, agent.project_folder)
