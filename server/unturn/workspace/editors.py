"""Which files are open or unsaved in an editor, and telling editors what has happened."""

import os
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby

from unturn.errors import Failure, Result
from unturn.history.model import name, parent
from unturn.later import later
from unturn.processes import is_running
from unturn.protocol.editors import Editor, registered
from unturn.text.buffers import from_editor, shows
from unturn.workspace.lookup import relative_to
from unturn.workspace.workspace import Workspace
from unturn.worktree import files, markers
from unturn.worktree.markers import OpenFile

_PATIENCE = 2.0
_MOST_VERSIONS = 50
"""A stale buffer is recognised if its file has changed no more often than this since."""


def running(editors: Iterable[Editor] | None = None) -> Iterator[Editor]:
    for editor in registered() if editors is None else editors:
        if is_running(editor.pid, editor.since):
            yield editor
        else:
            editor.unregister()


def tell(root: str, command: str | None = None, result: Result | None = None) -> None:
    """A restore was made or, with no `command`, the turns have changed."""
    news = {"workspace": root, "command": command, "result": result}
    if editors := [*registered()]:
        later(lambda: [editor.send(news) for editor in running(editors)])


def unsaved(workspace: Workspace, paths: Collection[str]) -> dict[str, str]:
    """Those of `paths` that have unsaved edits, each with the editor's name."""
    if not paths:
        return {}
    places = {os.path.normcase(os.path.join(workspace.root, path)): path for path in paths}
    found, known = markers.elsewhere(), workspace.tracker.manifest.folders
    # A huge folder is only asked for the usual names, and a swap file can have another.
    found += filter(None, map(markers.read_marker, workspace.tracker.marker_places()))
    for folder, inside in groupby(sorted(paths, key=parent), parent):
        place, entries = os.path.join(workspace.root, folder), len(known.get(folder, ()))
        found += markers.beside(place, [*map(name, inside)], entries)
    return {
        places[place]: each.editor
        for each in _with_buffers(workspace.root, workspace, found, places)
        if each.unsaved and (place := os.path.normcase(each.path)) in places
    }


def listed(root: str, workspace: Workspace | None) -> list[Result]:
    in_project = workspace.tracker.marker_places() if workspace else ()
    found = [*filter(None, map(markers.read_marker, in_project)), *markers.elsewhere()]
    return [
        {"path": path, "editor": each.editor, "unsaved": each.unsaved}
        for each in sorted(_with_buffers(root, workspace, found, None))
        if (path := relative_to(root, each.path))
    ]


def _with_buffers(
    root: str, workspace: Workspace | None, found: Iterable[OpenFile], only: Collection[str] | None
) -> set[OpenFile]:
    """What language servers know, and of `found` whatever that does not cover."""
    buffers = set()
    for editor in registered():
        states = {
            place: state
            for place, state in editor.buffers.items()
            if (relative_to(root, place) if only is None else os.path.normcase(place) in only)
        }
        if not states or not is_running(editor.pid, editor.since):
            continue
        unknown = [place for place, state in states.items() if state.endswith("touched")]
        texts = unknown and editor.send({"texts": unknown}, _PATIENCE)
        for place, state in states.items():
            differs = state in ("unsaved", "touched")
            if texts and place in texts:
                differs = not _is_a_version(workspace, root, place, from_editor(texts[place]))
            buffers.add(OpenFile(place, editor.name, differs))
    covered = {(each.path, each.unsaved) for each in buffers}
    return buffers | {each for each in found if (each.path, each.unsaved) not in covered}


def _is_a_version(workspace: Workspace | None, root: str, place: str, text: bytes) -> bool:
    """Whether the text is the file's, or once was."""
    if shows(text, files.read_if_file(place) or b""):
        return True
    if not workspace or (path := relative_to(root, place)) is None:
        return False
    changes = workspace.journal.changes_of(path, most=_MOST_VERSIONS)[::-1]
    states = [workspace.tracker.manifest.state(path)]
    states += [state for change in changes for state in (change.after, change.before)]
    for key in dict.fromkeys(state.key for state in states if state.has_content):
        try:
            if shows(text, workspace.blobs.read(key)):
                return True
        except Failure:
            continue  # damage is reported by whatever needs the content
    return False
