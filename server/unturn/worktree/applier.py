"""The one applier: carries out steps, and is the only code that changes a project's files.

Each path is checked just before it is changed. No system call does both at once, so a write that
lands between the two, or in a replaced file that another program holds open, is not noticed.
"""

import contextlib
import os
import stat
import unicodedata
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from unturn import durable
from unturn.errors import Failure
from unturn.history.contents import Contents
from unturn.history.model import ABSENT, Kind, State, Step, ancestors, child, name, parent
from unturn.worktree import files, locks, ownership
from unturn.worktree.reading import Progress
from unturn.worktree.view import View


def needs_content(step: Step) -> bool:
    """Whether a file or link is written, and not just given another mode."""
    return step.after.has_content and not _same_content(step)


def loses_content(step: Step) -> bool:
    return step.before.has_content and not _same_content(step)


def _same_content(step: Step) -> bool:
    return (step.before.kind, step.before.key) == (step.after.kind, step.after.key)


def _goes_first(step: Step) -> bool:
    """Whether what is there must be removed, because a rename cannot replace it."""
    replaced = step.before.has_content and step.after.has_content
    return step.before != ABSENT and not replaced and not _same_content(step)


class Applier:
    """For one list of steps, sorted by path. `token` makes its temporary names its own."""

    def __init__(self, root: str, steps: Sequence[Step], token: str, contents: Contents) -> None:
        self._root = root
        self._steps = steps
        self._token = token
        self._contents = contents
        self._numbers = {step.path: number for number, step in enumerate(steps)}
        self._written = {s.path for s in steps if needs_content(s) or loses_content(s)}
        self._staged: dict[str, str] = {}
        things = sorted(
            {s.key for step in steps for s in (step.before, step.after) if not s.captured}
        )
        self._parking = {key: len(steps) + number for number, key in enumerate(things)}

    def check(self) -> None:
        """Refuse, before anything is written, what is sure to fail."""
        writable = set()
        for step in self._steps:
            with self._at(step.path) as place:
                folder = parent(step.path)
                in_folder = not _same_content(step) and folder not in self._numbers
                if in_folder and folder not in writable:
                    locks.refuse_if_closed(os.path.dirname(place))
                    writable.add(folder)
                if step.before.kind is Kind.FILE:
                    locks.refuse_if_locked(place)

    def stage(self, view: View, progress: Progress) -> int:
        """Write all that needs room, beside its place. Returns the newest mtime among that.

        `view` is the one that the steps were planned on. After a failure of this or of `finish`,
        call `roll_back`.
        """
        self._expect_folders(view)
        return self._stage_all(self._steps, progress)

    def finish(self, view: View) -> None:
        self._expect_folders(view)
        replaced = (s.path for s in self._steps if needs_content(s) and loses_content(s))
        with locks.freeing_later([files.place(self._root, path) for path in replaced]):
            self._switch(self._steps, view, tolerant=False)

    def roll_back(self, view: View, staged: int, progress: Progress) -> None:
        """Take back whatever part of the steps happened. A path edited since then is left alone.

        `staged` is what `stage` returned, or 0 if `finish` is sure not to have begun.
        """
        for step in self._steps:
            for folder in (*ancestors(step.path), "") if step.path in self._written else ():
                if not folder or view.state(folder).kind is Kind.FOLDER:
                    with self._at(step.path), contextlib.suppress(*files.GONE):
                        locks.unlink(self._temporary(step.path, folder))
        states = ((step, _our_doing(step, view, staged)) for step in self._steps)
        back = _reachable([Step(step.path, now, step.before) for step, now in states if now], view)
        self._stage_all(back, progress)
        self._switch(back, view, tolerant=True)
        for step in self._steps:
            if not step.before.captured and os.path.lexists(parked := self._parked(step.before)):
                # Its place has been taken, and under our name nobody would find it.
                with self._at(f"{name(step.path)}.recovered-{self._token}") as place:
                    os.rename(parked, place)

    def _stage_all(self, steps: Sequence[Step], progress: Progress) -> int:
        for step in steps:
            if step.before.kind is Kind.FOLDER and ~step.before.mode & stat.S_IRWXU:
                with self._at(step.path) as place:
                    os.chmod(place, step.before.mode | stat.S_IRWXU)
        writes, new_folders = [*filter(needs_content, steps)], _new_folders(steps)
        newest = 1
        for done, step in enumerate(writes, 1):
            folder = next((each for each in ancestors(step.path) if each not in new_folders), "")
            self._staged[step.path] = self._temporary(step.path, folder)
            newest = max(newest, self._stage(step))
            progress("Restoring", done, len(writes))
        durable.sync(
            [self._staged[s.path] for s in writes if s.after.kind is Kind.FILE], begun=True
        )
        return newest

    def _switch(self, steps: Sequence[Step], view: View, tolerant: bool) -> None:
        kept = {
            s.path
            for s in reversed(steps)
            if _goes_first(s) and not locks.patiently(self._remove, s, view, tolerant)
        }
        for folder in sorted(_new_folders(steps)):
            locks.patiently(self._make_folder, folder)
        for step in reversed(steps):
            if step.path in kept and needs_content(step):
                os.unlink(self._staged[step.path])
            elif step.after != ABSENT and step.path not in kept:
                locks.patiently(self._place, step, view)
        touched = {parent(step.path) for step in steps}
        touched.update(step.path for step in steps if _same_content(step))
        durable.sync(
            [files.place(self._root, path) for path in touched if self._is_real(path)], begun=True
        )

    def _is_real(self, path: str) -> bool:
        """Whether `path` is still something that can be opened without surprises."""
        with contextlib.suppress(OSError):
            mode = os.lstat(files.place(self._root, path)).st_mode
            return stat.S_ISDIR(mode) or stat.S_ISREG(mode)
        return False

    def _stage(self, step: Step) -> int:
        data, temporary = self._contents.read(step.after.key), self._staged[step.path]
        with self._at(step.path) as place:
            if step.after.kind is Kind.LINK:
                os.symlink(os.fsdecode(data), temporary)
            else:
                files.write_new(temporary, data, to_disk=len(self._steps) <= durable.MANY)
            made, old = os.lstat(temporary), None
            if step.before.kind is step.after.kind:
                with contextlib.suppress(*files.GONE):
                    old = os.lstat(place)
            ownership.inherit_owner(temporary, made, old)
            if old and step.after.kind is Kind.FILE:
                ownership.copy_attributes(place, temporary)
            return made.st_mtime_ns

    def _remove(self, step: Step, view: View, tolerant: bool) -> bool:
        with self._at(step.path) as place:
            if not step.before.captured:
                os.rename(place, self._parked(step.before))
            elif step.before.kind is not Kind.FOLDER:
                self._expect(step, place, view)
                locks.unlink(place)
            elif tolerant and os.listdir(place):
                return False
            else:
                os.rmdir(place)
        return True

    def _make_folder(self, path: str) -> None:
        with self._at(path) as place:
            os.mkdir(place, 0o700)
            ownership.inherit_owner(place, os.lstat(place), None)

    def _place(self, step: Step, view: View) -> None:
        with self._at(step.path) as place:
            if step.after.kind is Kind.FOLDER:
                os.chmod(place, step.after.mode)
                return
            if needs_content(step) and step.after.kind is Kind.FILE:
                os.chmod(self._staged[step.path], step.after.mode)
            if step.before != ABSENT and not _goes_first(step):
                self._expect(step, place, view)
            elif os.path.lexists(place) and _is_listed(place):
                raise _changed(step.path)
            if _same_content(step):
                os.chmod(place, step.after.mode)
                return
            source = self._staged[step.path] if step.after.captured else self._parked(step.after)
            with locks.released(place):
                os.replace(source, place)

    def _expect_folders(self, view: View) -> None:
        """One that has become a link would lead our writes out of the workspace."""
        parents = {parent(step.path) for step in self._steps}
        for folder in sorted(
            {each for path in parents for each in (path, *ancestors(path))} - {""}
        ):
            if view.state(folder).kind is Kind.FOLDER:
                with self._at(folder) as place:
                    if not files.is_folder(files.stamp_at(place)):
                        raise _changed(folder)

    def _expect(self, step: Step, place: str, view: View) -> None:
        """Raise unless `place` is as it was when it was read."""
        then = files.facts(view.stamps[step.path])
        with contextlib.suppress(FileNotFoundError):
            now = files.facts(files.stamp_at(place))
            if now == then and not files.is_racy(then, view.began):
                return
            # Replacing one name of a hard-linked file moves the change time of the others.
            alike = replace(now, changed=then.changed) == then
            if alike and files.read_bytes(place, now) == self._contents.read(step.before.key):
                return
        raise _changed(step.path)

    def _temporary(self, path: str, folder: str) -> str:
        temporary = files.own_name(self._token, self._numbers[path])
        return files.place(self._root, child(folder, temporary))

    def _parked(self, thing: State) -> str:
        """Where something that is not stored waits between its old place and its new one."""
        return files.place(self._root, files.own_name(self._token, self._parking[thing.key]))

    @contextlib.contextmanager
    def _at(self, path: str) -> Iterator[str]:
        try:
            yield files.place(self._root, path)
        except OSError as error:
            message = f"Cannot write {path}: {error.strerror}."
            raise Failure("io", message, path=path) from error


def _new_folders(steps: Sequence[Step]) -> set[str]:
    return {step.path for step in steps if step.after.kind is Kind.FOLDER != step.before.kind}


def _our_doing(step: Step, view: View, staged: int) -> State | None:
    """What is at the step's path, if that is the work of all or part of the step."""
    now, before, after = view.state(step.path), step.before, step.after
    if now == before or (not before.captured and view.holds(step.path, before)):
        return None
    # While a folder's entries change, it is open to its owner. A new one is open to no other.
    sides = (before, after) if staged else (before,)
    modes = {side.mode | stat.S_IRWXU for side in sides if side.kind is Kind.FOLDER}
    if staged and modes:
        modes |= {stat.S_IRWXU, stat.S_IRWXU | stat.S_ISGID}
    if now.kind is Kind.FOLDER and now.mode in modes:
        return now
    if not staged:
        return None
    if not after.captured and view.holds(step.path, after):
        return after
    if now == after:
        # A later file with the same bytes is the user's, who has finished the job by hand.
        later = needs_content(step) and files.facts(view.stamps[step.path]).mtime > staged
        return None if later else now
    return now if now == ABSENT and _goes_first(step) else None


def _reachable(steps: Sequence[Step], view: View) -> list[Step]:
    """Without the steps whose folder has meanwhile been taken away."""
    folders, new_folders = {""}, _new_folders(steps)
    reachable = []
    for step in steps:
        above = parent(step.path)
        if above in folders or view.state(above).kind is Kind.FOLDER:
            reachable.append(step)
            if step.path in new_folders:
                folders.add(step.path)
    return reachable


def _changed(path: str) -> Failure:
    return Failure("changed", f"{path} changed during the restore.", "Try again.", path=path)


def _is_listed(place: str) -> bool:
    """A network or FUSE disk may still answer to another spelling of a name that we removed."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFD", name).casefold()

    folder, name = os.path.split(place)
    return folded(name) in map(folded, os.listdir(folder))
