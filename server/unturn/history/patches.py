"""Steps as patches, with the two halves of a rename as one."""

from collections.abc import Iterable
from typing import NamedTuple

from unturn.history.contents import Contents
from unturn.history.model import Kind, State, Step
from unturn.history.renames import find_renames
from unturn.text.patch import Side, file_patch


class FileChange(NamedTuple):
    step: Step
    source: str | None
    """Its earlier name, if it was renamed."""

    def patch(self, contents: Contents) -> bytes:
        step = self.step
        before = _side(self.source or step.path, step.before, contents)
        return file_patch(before, _side(step.path, step.after, contents))


def file_changes(steps: Iterable[Step], contents: Contents) -> list[FileChange]:
    changes = {step.path: FileChange(step, None) for step in steps}
    for old, new in find_renames([each.step for each in changes.values()], contents).items():
        step = Step(new, changes.pop(old).step.before, changes[new].step.after)
        changes[new] = FileChange(step, old)
    return [*changes.values()]


def _side(path: str, state: State, contents: Contents) -> Side | None:
    if not state.has_content:
        return None
    mode = 0o120000 if state.kind is Kind.LINK else 0o100755 if state.mode & 0o100 else 0o100644
    return Side(path, mode, state.key, contents.read(state.key))
