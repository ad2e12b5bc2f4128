"""The one applier: carries out steps, and is the only code that changes a project's files.

Each path is checked just before it is changed. No system call does both at once, so a write that
lands between the two, or in a replaced file that another program holds open, is not noticed.
"""

import contextlib
import errno
import os
import stat
import sys
import unicodedata
from collections.abc import Iterator, Sequence

from unturn import durable
from unturn.errors import Failure
from unturn.history.model import ABSENT, Contents, Kind, State, Step, child, parent
from unturn.worktree import files
from unturn.worktree.reading import Progress
from unturn.worktree.view import View

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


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
        things = sorted(
            {s.key for step in steps for s in (step.before, step.after) if not s.captured}
        )
        self._parking = {key: len(steps) + number for number, key in enumerate(things)}

    def check(self) -> None:
        """Refuse, before anything is written, what is sure to fail."""
        for step in self._steps:
            with self._at(step.path) as place:
                folder = parent(step.path)
                in_folder = not _same_content(step) and folder not in self._numbers
                if in_folder and not os.access(os.path.dirname(place), os.W_OK | os.X_OK):
                    raise PermissionError(errno.EACCES, "its folder is not writable")
                if step.before.kind is Kind.FILE and _is_locked(place):
                    raise PermissionError(errno.EPERM, "it is locked")

    def apply(self, view: View, progress: Progress) -> None:
        """`view` is the one that the steps were planned on. After a failure, call `roll_back`."""
        self._run(self._steps, view, progress, tolerant=False)

    def roll_back(self, view: View, progress: Progress) -> None:
        """Take back whatever part of the steps happened. A path edited since then is left alone."""
        for step in self._steps:
            if view.state(step.path).kind is not Kind.EXCLUDED and self._has_folder(step, view):
                with contextlib.suppress(*files.GONE):
                    if os.path.lexists(temporary := self._temporary(step.path)):
                        os.unlink(temporary)
        back = []
        for step in self._steps:
            now = view.state(step.path)
            if not step.before.captured and view.holds(step.path, step.before):
                continue
            if not step.after.captured and view.holds(step.path, step.after):
                now = step.after
            halfway = now == ABSENT and _goes_first(step)
            folder = now.kind is Kind.FOLDER and Kind.FOLDER in (step.before.kind, step.after.kind)
            if now != step.before and (now == step.after or halfway or folder):
                back.append(Step(step.path, now, step.before))
        self._run(back, view, progress, tolerant=True)

    @staticmethod
    def _has_folder(step: Step, view: View) -> bool:
        return not parent(step.path) or view.state(parent(step.path)).kind is Kind.FOLDER

    def _run(self, steps: Sequence[Step], view: View, progress: Progress, tolerant: bool) -> None:
        new_folders = {s.path for s in steps if s.after.kind is Kind.FOLDER != s.before.kind}
        if tolerant:
            steps = _reachable(steps, new_folders, view)
        writes = [step for step in steps if needs_content(step)]
        staged = 0

        def stage(batch: list[Step]) -> None:
            nonlocal staged
            for step in batch:
                self._stage(step)
                progress("Restoring", staged := staged + 1, len(writes))
            durable.sync([self._temporary(s.path) for s in batch if s.after.kind is Kind.FILE])

        for step in steps:
            if step.before.kind is Kind.FOLDER and ~step.before.mode & stat.S_IRWXU:
                with self._at(step.path) as place:
                    os.chmod(place, step.before.mode | stat.S_IRWXU)
        # As much as possible is written before anything is touched, in case the disk is full.
        stage([step for step in writes if parent(step.path) not in new_folders])
        kept = {
            s.path
            for s in reversed(steps)
            if _goes_first(s) and not self._remove(s, view, tolerant)
        }
        for step in steps:
            if step.path in new_folders:
                with self._at(step.path) as place:
                    os.mkdir(place, 0o700)
                    _inherit_owner(place, os.path.dirname(place))
        stage([step for step in writes if parent(step.path) in new_folders])
        for step in reversed(steps):
            if step.path in kept and needs_content(step):
                os.unlink(self._temporary(step.path))
            elif step.after != ABSENT and step.path not in kept:
                self._place(step, view)
        touched = {parent(step.path) for step in steps}
        touched.update(step.path for step in steps if _same_content(step))
        durable.sync([os.path.join(self._root, path) for path in touched if self._is_real(path)])

    def _is_real(self, path: str) -> bool:
        """Whether `path` is still something that can be opened without surprises."""
        with contextlib.suppress(OSError):
            mode = os.lstat(os.path.join(self._root, path)).st_mode
            return stat.S_ISDIR(mode) or stat.S_ISREG(mode)
        return False

    def _stage(self, step: Step) -> None:
        data, temporary = self._contents.read(step.after.key), self._temporary(step.path)
        with self._at(step.path) as place:
            if step.after.kind is Kind.LINK:
                os.symlink(os.fsdecode(data), temporary)
            else:
                with open(os.open(temporary, _CREATE, 0o600), "wb") as file:
                    file.write(data)
            replaces = step.before.kind is step.after.kind
            _inherit_owner(temporary, place if replaces else os.path.dirname(place), group=replaces)
            if replaces and step.after.kind is Kind.FILE:
                _copy_attributes(place, temporary)

    def _remove(self, step: Step, view: View, tolerant: bool) -> bool:
        with self._at(step.path) as place:
            if not step.before.captured:
                os.rename(place, self._parked(step.before))
            elif step.before.kind is not Kind.FOLDER:
                _expect(place, view.stamps[step.path], step.path)
                os.unlink(place)
            elif tolerant and os.listdir(place):
                return False
            else:
                os.rmdir(place)
        return True

    def _place(self, step: Step, view: View) -> None:
        with self._at(step.path) as place:
            if step.after.kind is Kind.FOLDER:
                os.chmod(place, step.after.mode)
                return
            source = self._temporary(step.path) if step.after.captured else self._parked(step.after)
            if needs_content(step) and step.after.kind is Kind.FILE:
                os.chmod(source, step.after.mode)
            stays = step.before != ABSENT and not _goes_first(step)
            _expect(place, view.stamps[step.path] if stays else None, step.path)
            if _same_content(step):
                os.chmod(place, step.after.mode)
            else:
                os.replace(source, place)

    def _temporary(self, path: str) -> str:
        temporary = child(parent(path), files.own_name(self._token, self._numbers[path]))
        return os.path.join(self._root, temporary)

    def _parked(self, thing: State) -> str:
        """Where something that is not stored waits between its old place and its new one."""
        return os.path.join(self._root, files.own_name(self._token, self._parking[thing.key]))

    @contextlib.contextmanager
    def _at(self, path: str) -> Iterator[str]:
        try:
            yield os.path.join(self._root, path)
        except OSError as error:
            message = f"Cannot write {path}: {error.strerror}."
            raise Failure("io", message, path=path) from error


def _reachable(steps: Sequence[Step], new_folders: set[str], view: View) -> list[Step]:
    """Without the steps whose folder has meanwhile been taken away."""
    folders = {""}
    reachable = []
    for step in steps:
        above = parent(step.path)
        if above in folders or view.state(above).kind is Kind.FOLDER:
            reachable.append(step)
            if step.path in new_folders:
                folders.add(step.path)
    return reachable


def _expect(place: str, stamp: bytes | None, path: str) -> None:
    """Raise unless `place` is as it was when it was read."""
    try:
        now = files.facts(files.stamp_of(os.lstat(place)))
    except FileNotFoundError:
        now = None
    then = files.facts(stamp) if stamp else None
    if now and not then and not _is_listed(place):
        return  # a network or FUSE disk still remembers another spelling of a name that we removed
    # Replacing one name of a hard-linked file moves the ctime of the others.
    if (now and now._replace(ctime=0)) != (then and then._replace(ctime=0)):
        raise Failure("changed", f"{path} changed during the restore.", "Try again.", path=path)
    if sys.platform == "win32" and now:
        os.chmod(place, stat.S_IWRITE)  # Windows neither replaces nor deletes a read-only file


def _is_listed(place: str) -> bool:
    def folded(name: str) -> str:
        return unicodedata.normalize("NFD", name).casefold()

    folder, name = os.path.split(place)
    return folded(name) in map(folded, os.listdir(folder))


def _is_locked(place: str) -> bool:
    """Immutable, or on a read-only mount: the mode lets us write, and yet we may not."""
    if sys.platform == "win32" or os.access(place, os.W_OK):
        return False
    status = os.lstat(place)
    return os.geteuid() == status.st_uid and bool(status.st_mode & stat.S_IWUSR)


def _inherit_owner(path: str, model: str, *, group: bool = False) -> None:
    """Give what we made the owner of `model`, as far as we may. Only root can give things away."""
    if sys.platform != "win32" and (group or os.geteuid() == 0):
        wanted, own = os.lstat(model), os.lstat(path)
        if (wanted.st_uid, wanted.st_gid) != (own.st_uid, own.st_gid):
            owner = wanted.st_uid if os.geteuid() == 0 else -1
            with contextlib.suppress(OSError):
                os.lchown(path, owner, wanted.st_gid)


def _copy_attributes(source: str, destination: str) -> None:
    """Extended attributes, and with them access control lists, outlive the replacement."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            for key in os.listxattr(source, follow_symlinks=False):
                with contextlib.suppress(OSError):
                    os.setxattr(destination, key, os.getxattr(source, key))
