"""The one planner: merge a selection onto what is on disk, and say what must be written."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Protocol

from msgspec import Struct, field

from unturn.history.contents import Contents
from unturn.history.model import ABSENT, Heads, Kind, State, Step, ancestors, parent
from unturn.history.renames import find_renames
from unturn.history.resolve import Clash, OnConflict, Resolution, resolve
from unturn.history.selection import Delta, Group
from unturn.history.work import uncaptured
from unturn.text.merge import LineRange


class Disk(Protocol):
    """The workspace as it is now. Nothing is seen through a symlink."""

    def state(self, path: str) -> State: ...

    def children(self, folder: str) -> Iterable[str]: ...

    def holds(self, path: str, state: State) -> bool:
        """Whether the uncaptured thing that `state` describes is at `path`."""

    def folder_mode(self, path: str) -> int:
        """The mode for a missing folder that no selected change describes."""

    def heads(self) -> Heads: ...


class Plan(Struct):
    steps: list[Step] = field(default_factory=list)
    """What to write, by path, each path once."""
    effects: list[list[Step]] = field(default_factory=list)
    """Each group's share of that."""
    conflicts: dict[str, Clash] = field(default_factory=dict)
    unprotected: dict[str, str] = field(default_factory=dict)
    merged: set[str] = field(default_factory=set)
    forced: set[str] = field(default_factory=set)
    """Where a conflict was overruled, by force or with markers."""
    marked: dict[str, tuple[LineRange, ...]] = field(default_factory=dict)
    kept: set[str] = field(default_factory=set)
    """Folders that stay because they hold something else."""


def plan(
    groups: Sequence[Group], disk: Disk, contents: Contents, on_conflict: OnConflict, verb: str
) -> Plan:
    planner = _Planner(disk, contents, on_conflict)
    for group in groups:
        planner.add(group, f"{verb} of turn {group.turn}")
    return planner.finish()


class _Planner:
    """Applies groups, one after the other, to a draft of the disk."""

    def __init__(self, disk: Disk, contents: Contents, on_conflict: OnConflict) -> None:
        self._disk = disk
        self._contents = contents
        self._on_conflict = on_conflict
        self._plan = Plan()
        self._found: dict[str, State] = {}
        self._draft: dict[str, State] = {}
        self._drafted_in: defaultdict[str, set[str]] = defaultdict(set)
        self._before_group: dict[str, State] = {}

    def add(self, group: Group, label: str) -> None:
        self._before_group = {}
        steps = {delta.step.path: delta.step for delta in group.deltas}
        done = self._move_uncaptured(steps)
        renames = cache(lambda: find_renames(steps.values(), self._contents))
        # Removals come first: one may carry later edits over to the other half of a rename.
        repeated = len(steps) < len(group.deltas)
        for delta in sorted(group.deltas, key=lambda d: not repeated and d.step.after.has_content):
            if delta.step.path not in done and delta.step.path not in self._plan.conflicts:
                done.update(self._merge(delta, group, steps, renames, label))
        self._empty_folders()
        self._provide_folders()
        self._plan.effects.append(_steps(self._before_group, self._draft))

    def finish(self) -> Plan:
        self._plan.steps = _steps(self._found, self._draft)
        self._plan.kept = {path for path in self._plan.kept if self._now(path).kind is Kind.FOLDER}
        return self._plan

    def _now(self, path: str) -> State:
        return self._draft.get(path) or self._disk.state(path)

    def _set(self, path: str, state: State) -> None:
        self._before_group.setdefault(path, self._now(path))
        self._found.setdefault(path, self._now(path))
        self._draft[path] = state
        self._drafted_in[parent(path)].add(path)

    def _overruled(self, path: str, clash: Clash, marked: bool = False) -> bool:
        if marked:
            self._plan.marked[path] = clash.lines
        elif self._on_conflict is not OnConflict.FORCE:
            self._plan.conflicts.setdefault(path, clash)
            return False
        self._plan.forced.add(path)
        return True

    def _move_uncaptured(self, steps: dict[str, Step]) -> set[str]:
        """What is not stored can still be renamed back, as long as it is there."""
        opaque = [step for step in steps.values() if uncaptured(step.before, step.after)]
        done = set()
        for old, new in find_renames(opaque, None).items():
            thing = steps[old].before
            here = self._draft[old] == thing if old in self._draft else self._disk.holds(old, thing)
            if thing.kind is not Kind.GIT and here and self._now(new) == ABSENT:
                self._found.setdefault(old, thing)
                self._draft[old] = thing
                self._set(old, steps[old].after)
                self._set(new, thing)
                done |= {old, new}
        return done

    def _merge(
        self,
        delta: Delta,
        group: Group,
        steps: dict[str, Step],
        renames: Callable[[], dict[str, str]],
        label: str,
    ) -> list[str]:
        """Draft one delta. Returns the other paths that this took care of."""
        path, base, target = delta.step.path, delta.step.before, delta.step.after
        if base == target:
            return []
        if reason := uncaptured(base, target):
            if target != ABSENT or self._now(path) != ABSENT:
                self._plan.unprotected[path] = reason
            return []
        now = self._now(path)
        if now.kind is Kind.EXCLUDED:
            self._plan.unprotected[path] = now.kind
            return []
        if not now.captured:
            self._plan.conflicts[path] = _unstorable(now)
            return []
        if (clash := self._doubt(delta, now, steps)) and not self._overruled(path, clash):
            return []

        destination = path
        if now.kind is Kind.FILE and base.kind is Kind.FILE and now != base and not target.key:
            other = renames().get(path)
            if other and self._now(other) == steps[other].before:
                destination, target = other, steps[other].after
        resolution = self._resolve(path, base, target, now, group, label)
        if resolution.clash and not self._overruled(path, resolution.clash, resolution.marked):
            return []
        if resolution.state not in (target, now) or destination != path:
            self._plan.merged.add(destination)
        self._set(destination, resolution.state)
        if destination == path:
            return []
        self._set(path, delta.step.after)
        if resolution.marked:
            self._plan.marked[destination] = self._plan.marked.pop(path)
        if path in self._plan.forced:
            self._plan.forced.remove(path)
            self._plan.forced.add(destination)
        return [destination]

    def _doubt(self, delta: Delta, now: State, steps: dict[str, Step]) -> Clash | None:
        if now == ABSENT:
            for above in ancestors(delta.step.path):
                if above not in steps and self._now(above).kind is Kind.LINK:
                    return Clash("blocked", f"lies behind {above}, which is now a link")
        if delta.uncertain and now != delta.step.after:
            return Clash("uncertain", "changed during the turn, but maybe not through it")
        return None

    def _resolve(
        self, path: str, base: State, target: State, now: State, group: Group, label: str
    ) -> Resolution:
        if now.kind is Kind.FILE and now not in (base, target):
            repository = next((above for above in ancestors(path) if above in group.heads), "")
            then, today = group.heads.get(repository), self._disk.heads().get(repository)
            if then and today and then.branch != today.branch:
                return Resolution(target, Clash("edited", "is different on this branch"))
        marking = self._on_conflict is OnConflict.MARK
        return resolve(base, target, now, self._contents, label if marking else None)

    def _children(self, folder: str) -> list[str]:
        paths = {*self._disk.children(folder), *self._drafted_in[folder]}
        return sorted(path for path in paths if self._draft.get(path) != ABSENT)

    def _empty_folders(self) -> None:
        """A folder goes only when nothing is left in it."""
        for path, before in sorted(self._before_group.items(), reverse=True):
            wanted = self._draft[path]
            if before.kind is not Kind.FOLDER or wanted.kind is Kind.FOLDER:
                continue
            if not self._children(path):
                continue
            if wanted == ABSENT:
                self._draft[path] = before
                self._plan.kept.add(path)
            elif self._overruled(path, Clash("blocked", "is a folder that holds other files")):
                self._clear(path)

    def _clear(self, folder: str) -> None:
        for path in self._children(folder):
            if (now := self._now(path)).kind is Kind.FOLDER:
                self._clear(path)
            if now.captured:
                self._set(path, ABSENT)
            else:
                self._plan.conflicts[path] = _unstorable(now)

    def _provide_folders(self) -> None:
        """Whatever is written needs real folders above it."""
        for path in sorted(self._before_group):
            if self._draft[path] == ABSENT:
                continue
            for above in reversed([*ancestors(path)]):
                now = self._now(above)
                if now.kind is Kind.FOLDER:
                    continue
                if not now.captured:
                    self._plan.conflicts[above] = _unstorable(now)
                    break
                clash = Clash("blocked", f"needs the folder {above}, which is now a {now.kind}")
                if now != ABSENT and not self._overruled(path, clash):
                    break
                self._set(above, State(Kind.FOLDER, self._disk.folder_mode(above)))


def _steps(before: dict[str, State], after: dict[str, State]) -> list[Step]:
    return [Step(p, before[p], after[p]) for p in sorted(before) if before[p] != after[p]]


def _unstorable(state: State) -> Clash:
    return Clash("blocked", f"cannot be stored ({state.kind}), so not even force overwrites it")
