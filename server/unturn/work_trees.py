"""Where a git work tree begins. An empty `.git`, as Codex's sandbox leaves behind, is none."""

import os
from collections.abc import Iterable


def git_folder(work_tree: str) -> str | None:
    """The repository of which `work_tree` is the root, if it is one."""
    folder = os.path.join(work_tree, ".git")
    if os.path.isfile(folder) and os.access(folder, os.R_OK):
        with open(folder, "rb") as file:
            pointer = os.fsdecode(file.readline(8192)).strip()
        if not pointer.startswith("gitdir: "):
            return None
        folder = os.path.join(work_tree, pointer.removeprefix("gitdir: "))
    return folder if os.path.lexists(os.path.join(folder, "HEAD")) else None


def nearest_work_tree(places: Iterable[str]) -> str | None:
    """The first that is one, other than the home folder."""
    user_home = os.path.realpath(os.path.expanduser("~"))
    return next((place for place in places if place != user_home and git_folder(place)), None)
