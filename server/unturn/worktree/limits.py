"""How much one workspace can hold. Past that, capture is refused and the bulk is named."""

import contextlib
import json
import os
import re
from collections import Counter
from collections.abc import Mapping
from typing import NoReturn

from unturn.errors import Failure
from unturn.history.model import ancestors, child, parent
from unturn.home import home
from unturn.worktree import files
from unturn.worktree.rules import Rules

MOST_FILES = 1_000_000
"""In captured folders, ignored files included. There can be as many folders again."""
MOST_BYTES = 10 << 30
"""To be read in one capture."""
MANY = 100_000
"""New entries, past which it pays to count before going on."""


def refuse_too_many(root: str, rules: Rules, private: str | None) -> None:
    """Goes by the folders' listings alone, and keeps no file's name."""
    weights: Counter[str] = Counter()
    pending, folders, others = [""], 0, 0
    while pending:
        folder, before = pending.pop(), folders + others
        with contextlib.suppress(OSError), os.scandir(files.place(root, folder)) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders += 1
                    path = child(folder, entry.name)
                    if path != private and not rules.verdict(path, True):
                        pending.append(path)
                else:
                    others += 1
                if others > MOST_FILES or folders > MOST_FILES:
                    break
        weights[folder] = folders + others - before
        if max(folders, others) > MOST_FILES:
            refuse(f"{root} has more than {MOST_FILES:,} files, which is the limit.", weights)


def refuse_for_room(weights: Mapping[str, int], room: int) -> NoReturn:
    wanted, free = (f"{size >> 20:,} MiB" for size in (sum(weights.values()), room))
    cause = f"No space left in {home()}: there are {wanted} to store, and {free} to spare."
    refuse(cause, weights, "no-space")


def refuse(cause: str, weights: Mapping[str, int], code: str = "too-large") -> NoReturn:
    """`weights` say how much lies directly in each folder."""
    below: Counter[str] = Counter()
    for folder, weight in weights.items():
        for place in (folder, *ancestors(folder)) if folder else ():
            below[place] += weight
    total = sum(weights.values())
    most = [place for place, weight in below.items() if weight * 2 > total]
    tops = [place for place, _ in below.most_common() if not parent(place)]
    if most:
        where, bulk = "Most of it is in", [max(most, key=len)]
    elif weights.get("", 0) * 2 <= total:
        where, bulk = "The largest folders are", tops[:3]
    else:
        hint = "Move those files into a folder, and add it to `exclude` in .unturn.toml."
        raise Failure(code, f"{cause} Most of it is directly in the workspace's root.", hint)
    patterns = json.dumps([f"/{_literal(place)}/" for place in bulk], ensure_ascii=False)
    message = f"{cause} {where} {', '.join(f'{place}/' for place in bulk)}."
    hint = f"Leave that out with `exclude = {patterns}` in .unturn.toml, or in .gitignore."
    raise Failure(code, message, hint, folders=bulk)


def _literal(path: str) -> str:
    return re.sub(r"[*\\\0-\x1f]", "?", path).replace("[", "\\[")
