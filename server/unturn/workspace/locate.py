"""Which workspace a directory belongs to, and where its store is."""

import hashlib
import os
from pathlib import Path

from unturn import durable
from unturn.errors import Failure, about, no_such_folder
from unturn.home import home
from unturn.work_trees import nearest_work_tree


def store_of(root: str) -> Path:
    return Path(marker_of(root)).parent


def marker_of(root: str) -> str:
    """A file in the store that exists once the workspace has history, and holds its path."""
    name = hashlib.sha256(os.fsencode(root)).hexdigest()[:24]
    return os.path.join(home(), "stores", name, "workspace")


def has_history(root: str) -> bool:
    return os.path.exists(marker_of(root))


def mark(root: str) -> None:
    """Give a workspace a history, or mend its marker."""
    store, marker = store_of(root), Path(marker_of(root))
    with about(marker):
        (draft := store / "draft").write_bytes(os.fsencode(root))
    durable.sync([str(draft)])
    draft.replace(marker)
    durable.sync([str(store), *map(str, store.parents[:3])])


def locate(directory: str, *, beginning: bool) -> str:
    """The root of the workspace. Only a turn that is `beginning` can found one."""
    if not os.path.isdir(directory):
        raise no_such_folder(directory, exists=os.path.exists(directory))
    places = [os.path.realpath(directory)]
    while (above := os.path.dirname(places[-1])) != places[-1]:
        places.append(above)
    work_tree = nearest_work_tree(places)
    if work_tree and (beginning or has_history(work_tree)):
        root = work_tree
    else:
        root = next(filter(has_history, places), work_tree or places[0])
    if beginning:
        _refuse_unfit(root)
    return root


def _refuse_unfit(root: str) -> None:
    if root == os.path.realpath(os.path.expanduser("~")):
        what = "your home folder"
    elif root == os.path.dirname(root):
        what = "the root of the file system"
    elif Path(root).is_relative_to(os.path.realpath(home())):
        what = "where unturn keeps its own files"
    else:
        return
    raise Failure(
        "refused-workspace",
        f"{root} is {what}, not a project, so unturn will not capture it.",
        "Go to the project's folder, or name it with -C.",
    )
