"""What a project's own repositories say. Only ever reads them.

The answers come from `git` itself, because no library reads every kind of index, config and ref
store. Each answer is kept until a file that it depends on changes.
"""

import bisect
import os
import shutil
import subprocess
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from unturn.errors import Failure
from unturn.history.model import Head
from unturn.work_trees import git_folder
from unturn.worktree.files import read_if_file, stamp_at

T = TypeVar("T")

_KEPT_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
_HARMLESS = ("-c", "core.fsmonitor=false", "-c", "protocol.allow=never")
"""Whatever a repository's config says, git runs no program for us and fetches nothing."""


class Excludes(NamedTuple):
    """The ignore rules that are not in the work tree."""

    texts: tuple[bytes, ...]
    """Strongest first."""
    ignore_case: bool


class _Answer(Generic[T]):
    def __init__(self, ask: Callable[[], T]) -> None:
        self._ask = ask
        self._kept: tuple[list[bytes | None], T] | None = None

    def given(self, *paths: str) -> T:
        stamps = [*map(_stamp, paths)]
        if self._kept is None or self._kept[0] != stamps:
            self._kept = stamps, self._ask()
        return self._kept[1]


def _stamp(path: str) -> bytes | None:
    try:
        return stamp_at(os.path.realpath(path) if os.path.islink(path) else path)
    except OSError:
        return None


def _first_line(path: str) -> str:
    return os.fsdecode(read_if_file(path) or b"").partition("\n")[0].strip()


class Repository:
    def __init__(self, work_tree: str, folder: str) -> None:
        self._work_tree = work_tree
        self._folder = folder
        self._common = os.path.join(folder, _first_line(os.path.join(folder, "commondir")))
        self.objects = os.path.join(self._common, "objects")
        user = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        self._default_excludes = os.path.join(user, "git", "ignore")
        self._config_files = (
            os.path.join(self._common, "config"),
            os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig"),
            os.path.join(user, "git", "config"),
        )
        self._config = _Answer(self._ask_config)
        self._excludes = _Answer(self._ask_excludes)
        self._tracked = _Answer(self._ask_tracked)
        self._head = _Answer(self._ask_head)
        self._fold: Callable[[bytes], bytes] = bytes

    def excludes(self) -> Excludes:
        return self._excludes.given(*self._config_files, *self._exclude_files())

    def tracked(self) -> list[bytes]:
        """Sorted. The same object is returned for as long as the index stays the same."""
        return self._tracked.given(os.path.join(self._folder, "index"))

    def tracks(self, path: bytes, is_folder: bool) -> bool:
        """Whether `path` or, for a folder, anything below it is in the index."""
        tracked = self.tracked()
        path = self._fold(path)

        def first_from(start: bytes) -> bytes:
            at = bisect.bisect_left(tracked, start, key=self._fold)
            return self._fold(tracked[at]) if at < len(tracked) else b""

        below = path + b"/"
        return first_from(path) == path or (is_folder and first_from(below).startswith(below))

    def head(self) -> Head:
        head = os.path.join(self._folder, "HEAD")
        return self._head.given(
            head,
            os.path.join(self._folder, "reftable", "tables.list"),
            os.path.join(self._common, "reftable", "tables.list"),
            os.path.join(self._common, "packed-refs"),
            os.path.join(self._common, _first_line(head).removeprefix("ref: ")),
        )

    def _exclude_files(self) -> tuple[str, str]:
        chosen = self._config.given(*self._config_files).get("core.excludesfile")
        return (
            os.path.join(self._common, "info", "exclude"),
            self._default_excludes if chosen is None else os.path.join(self._work_tree, chosen),
        )

    def _ask_config(self) -> dict[str, str]:
        keys = r"^core\.(excludesfile|ignorecase)$"
        entries = os.fsdecode(self._git("config", "-z", "--get-regexp", keys)).split("\0")
        pairs = (entry.partition("\n") for entry in entries)
        return {key: os.path.expanduser(value) for key, _, value in pairs}

    def _ask_excludes(self) -> Excludes:
        texts = (read_if_file(os.path.realpath(path)) or b"" for path in self._exclude_files())
        ignore_case = self._config.given(*self._config_files).get("core.ignorecase", "false")
        return Excludes((*texts,), ignore_case.lower() in ("true", "yes", "on", "1", ""))

    def _ask_tracked(self) -> list[bytes]:
        self._fold = bytes.lower if self.excludes().ignore_case else bytes
        return sorted(self._git("ls-files", "-z").split(b"\0")[:-1], key=self._fold)

    def _ask_head(self) -> Head:
        commit = self._git("rev-parse", "--quiet", "--verify", "HEAD").decode().strip()
        branch = os.fsdecode(self._git("symbolic-ref", "--quiet", "HEAD")).strip()
        return Head(branch.removeprefix("refs/heads/") or commit, commit)

    def _git(self, *arguments: str) -> bytes:
        """Without git, or in a repository that git rejects, every answer is empty."""
        if not (git := shutil.which("git")):
            return b""
        # Our caller may have been a git hook of some other repository.
        environment = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith("GIT_") or key in _KEPT_VARIABLES
        }
        places = "-C", self._work_tree, "--git-dir", self._folder, "--work-tree", self._work_tree
        try:
            return subprocess.run(
                [git, *places, *_HARMLESS, *arguments],
                env=environment | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=60,
                check=False,
            ).stdout
        except subprocess.TimeoutExpired as error:
            raise Failure("git", f"git gives no answer in {self._work_tree}.") from error


class Repositories:
    """The repositories in one workspace, by the folder of each."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._known: dict[tuple[str, str], Repository] = {}

    def at(self, folder: str) -> Repository | None:
        work_tree = os.path.join(self._root, folder)
        if not (found := git_folder(work_tree)):
            return None
        if (folder, found) not in self._known:
            self._known[folder, found] = Repository(work_tree, found)
        return self._known[folder, found]
