"""Turn findings into steps, without ever taking "not captured" for "absent"."""

import os
from collections import Counter
from collections.abc import Sequence

from unturn.history.model import ABSENT, LEFT_ALONE, Kind, State, Step, parent
from unturn.worktree import files
from unturn.worktree.manifest import Manifest
from unturn.worktree.rules import Rules
from unturn.worktree.survey import Finding


def step_of(finding: Finding, since: int | None) -> Step | None:
    """What a finding means for history. `since` is when the turn under way began, if one is."""
    old, after = finding.old, finding.state
    before = old.state if old else ABSENT
    if finding.hidden_by:
        # Newly hidden is not deleted, and newly visible is not created.
        if old or since is None or after.kind in (*LEFT_ALONE, Kind.FOLDER, Kind.ABSENT):
            return None
        changed = files.facts(finding.stamp).changed
        fresh = changed + files.slack(changed) >= since
        return Step(finding.path, State(finding.hidden_by), after) if fresh else None
    if before == after or {before.kind, after.kind} <= {*LEFT_ALONE, Kind.ABSENT}:
        return None
    if old and after != ABSENT and not (before.captured and after.captured):
        if files.same_stamp(old.stamp, finding.stamp):
            return None  # a rule or a limit has changed, the file has not
        kinds = {before.kind, after.kind}
        if kinds & {*LEFT_ALONE} and (not old.stamp or (Kind.FOLDER in kinds and _stayed(finding))):
            return None
    return Step(finding.path, before, after)


def release_of(finding: Finding, step: Step | None) -> Step | None:
    """Keeps in history a file's last captured version, if `step` does not start from it."""
    if not finding.old or not (last := finding.old.state).has_content:
        return None
    if step:
        return None if step.before == last else Step(finding.path, last, step.before)
    if finding.state.has_content:
        return None
    return Step(finding.path, last, State(finding.hidden_by or finding.state.kind))


def _stayed(finding: Finding) -> bool:
    """Whether the same inode is still at the path."""
    old = finding.old
    if not old or not old.stamp or finding.state == ABSENT:
        return False
    return files.facts(old.stamp).inode == files.facts(finding.stamp).inode


class Arrivals:
    """Tells what a turn made from what it only moved here out of an uncaptured place."""

    def __init__(self, root: str, since: int) -> None:
        self.since = since
        self._root = root
        self._captured_inodes: set[int] = set()

    def correct(
        self,
        steps: dict[str, Step],
        findings: dict[str, Finding],
        moves: Sequence[tuple[str, str]],
        manifest: Manifest,
        rules: Rules,
    ) -> None:
        """Amend `steps`. `moves` come from the watcher; `manifest` is still the old one."""
        changed = [finding for finding in findings.values() if not _stayed(finding)]
        departed_ignored: dict[int, Finding] = {}
        for finding in changed:
            if (old := finding.old) and old.stamp and not finding.hidden_by:
                if old.state.kind is Kind.IGNORED:
                    departed_ignored[files.facts(old.stamp).inode] = finding
                elif old.state.has_content:
                    self._captured_inodes.add(files.facts(old.stamp).inode)

        origins, replaced = _follow(moves, manifest)
        for finding in changed:
            path, state = finding.path, finding.state
            if finding.hidden_by or not (state.has_content or state.kind is Kind.IGNORED):
                continue
            found = files.facts(finding.stamp)
            departed = departed_ignored.get(found.inode)
            if state.kind is Kind.IGNORED:
                if departed and not finding.old and self._carried(departed, findings, path):
                    steps[departed.path] = Step(departed.path, state, departed.state)
                    steps[path] = Step(path, ABSENT, state)
                continue
            if path not in steps or found.inode in self._captured_inodes:
                continue
            is_old = files.existed_before(files.place(self._root, path), self.since)
            if files.NAMES_KEEP_BIRTH and finding.old:
                is_old &= found.mtime < self.since
            if not is_old and path not in replaced:
                continue
            source = departed.path if departed else origins.get(path)
            as_it_was = is_old and found.mtime < self.since
            if as_it_was and source and self._can_return_to(source, rules):
                steps[source] = Step(source, state, ABSENT)
            else:
                steps[path] = Step(path, State(Kind.MOVED_IN), state)

    def _carried(self, departed: Finding, findings: dict[str, Finding], path: str) -> bool:
        """Whether an ignored entry came to `path` because its folder was moved."""
        folder = findings.get(parent(departed.path))
        folder_left = folder is not None and not _stayed(folder) and departed.state == ABSENT
        return folder_left and files.existed_before(files.place(self._root, path), self.since)

    def _can_return_to(self, source: str, rules: Rules) -> bool:
        free = not os.path.lexists(files.place(self._root, source))
        return free and not rules.forbids_file(source)


def _follow(
    moves: Sequence[tuple[str, str]], manifest: Manifest
) -> tuple[dict[str, str], set[str]]:
    """Where in an ignored place each file came from, and which of those were then replaced.

    `sed -i` and many editors replace a file by a new one, which wipes out the evidence of its age.
    """
    origins: dict[str, str] = {}
    arrivals: Counter[str] = Counter()
    for source, destination in moves:
        if source in origins:
            origins[destination], arrivals[destination] = origins.pop(source), arrivals.pop(source)
            continue
        if manifest.state(manifest.nearest(source)).kind is Kind.IGNORED:
            origins.setdefault(destination, source)
        arrivals[destination] += destination in origins
    return origins, {path for path in origins if arrivals[path] > 1}
