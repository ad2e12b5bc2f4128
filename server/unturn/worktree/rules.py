"""Which paths are captured: what git would track or show, as adjusted by the settings."""

import os
from collections.abc import Container, Iterable
from itertools import chain, takewhile
from typing import NamedTuple

from unturn.history.model import Kind, ancestors, child, name, parent
from unturn.worktree import files
from unturn.worktree.git import Excludes, Repositories, Repository
from unturn.worktree.patterns import Patterns, Sieve
from unturn.worktree.settings import Settings

RULE_NAMES = (".gitignore", ".git")
"""The names whose appearing, changing or going can change a verdict."""

_GIT = Patterns([b".git"])
_ALWAYS_SKIPPED = Patterns(b".*.sw[a-p] .#* \\#*# .hg/ .svn/ .jj/".split())
_SKIPPED_WITHOUT_RULES = Patterns(
    b"""node_modules/ bower_components/ .venv/ __pycache__/ .tox/ .nox/ .mypy_cache/
    .pytest_cache/ .ruff_cache/ .cache/ .gradle/ .next/ .DS_Store""".split()
)
_GENERATED_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG")


class _Scope(NamedTuple):
    """The rules for the entries of one folder. Offsets cut a path down to where rules are from."""

    layers: tuple[tuple[int, Patterns], ...] = ((0, _ALWAYS_SKIPPED),)
    """Strongest first."""
    repository: Repository | None = None
    repository_offset: int = 0
    has_ignore_file: bool = False
    ignored: bool = False
    """Ignored, but entered for something that it holds."""
    included: bool = False
    sieve: Sieve | None = None
    """A file that it lets through is captured."""


class Rules:
    """Reads ignore files as they are needed. Once `outdated`, it must be replaced."""

    def __init__(
        self, root: str, settings: Settings, repositories: Repositories, pins: Container[str] = ()
    ) -> None:
        """`pins` are captured although they are ignored; a folder's other entries are not."""
        self.settings = settings
        self._pins = pins
        self._root = root
        self._repositories = repositories
        self._exclude = Patterns(map(os.fsencode, settings.exclude))
        self._include = Patterns(map(os.fsencode, settings.include))
        self._leads_to_include = Patterns(_leading_folders(settings.include))
        self._scopes: dict[str, _Scope] = {}
        self._sources: dict[str, tuple[bytes | None, Repository | None]] = {}
        self._excludes: dict[Repository, Excludes] = {}
        self._tracked: dict[str, tuple[Repository, list[bytes]]] = {}

    def verdict(self, path: str, is_folder: bool) -> Kind | None:
        """Why an entry of a captured folder is not captured, or None if it is."""
        folder, _, entry_name = path.rpartition("/")
        scope, entry = self._scopes.get(folder), os.fsencode(entry_name)
        if scope and scope.sieve and not is_folder and not scope.sieve.holds_back(entry):
            return None
        if (kind := self.forbids(path, is_folder)) or path in self._pins:
            return kind
        raw, scope = os.fsencode(path), self._scope(folder)
        if not self._ignores(scope, raw, entry, is_folder) or self._includes(raw, entry, is_folder):
            return None
        if is_folder and self._leads_to_include.decide(raw, entry, True):
            return None
        if repository := scope.repository:
            prefix = os.fsdecode(raw[: scope.repository_offset])
            self._tracked.setdefault(prefix, (repository, repository.tracked()))
            if repository.tracks(raw[scope.repository_offset :], is_folder):
                return None
        return Kind.IGNORED

    def forbids(self, path: str, is_folder: bool) -> Kind | None:
        """Why an entry must not even be read, which holds for a restore too."""
        entry = name(path)
        if entry.lower() == ".git":
            return Kind.GIT
        if self._exclude and self._exclude.decide(os.fsencode(path), os.fsencode(entry), is_folder):
            return Kind.EXCLUDED
        return None

    def forbids_file(self, path: str) -> Kind | None:
        """As `forbids`, for a file that is not there, in folders that may not be either."""
        above = (self.forbids(folder, True) for folder in ancestors(path))
        return self.forbids(path, False) or next(filter(None, above), None)

    def in_the_way(self, path: str) -> list[str]:
        """What must be pinned for a file to be captured, whether or not it is there."""
        places = reversed([path, *ancestors(path)])
        return [place for place in places if self.verdict(place, place != path) is Kind.IGNORED]

    def forget(self, folder: str) -> None:
        """Read the rules of a folder afresh, because it is a new one."""
        self._scopes.pop(folder, None)
        self._sources.pop(folder, None)

    def outdated(self, folders: Iterable[str]) -> bool:
        """Whether the rules in one of `folders`, or outside the work tree, have changed."""
        return any(
            self._sources[folder] != self._read_sources(folder)
            for folder in folders
            if folder in self._sources
        ) or any(repository.excludes() != known for repository, known in self._excludes.items())

    def retracked(self) -> set[str]:
        """The paths that entered or left an index since a verdict or this last consulted it."""
        paths: set[str] = set()
        for prefix, (repository, known) in self._tracked.items():
            if (tracked := repository.tracked()) is not known:
                self._tracked[prefix] = repository, tracked
                if tracked != known:
                    paths.update(prefix + os.fsdecode(path) for path in {*tracked} ^ {*known})
        return paths

    def _ignores(self, scope: _Scope, path: bytes, entry: bytes, is_folder: bool) -> bool:
        if scope.included or scope.ignored:
            return not scope.included
        for offset, patterns in scope.layers:
            if (ignored := patterns.decide(path[offset:], entry, is_folder)) is not None:
                return ignored
        if scope.has_ignore_file:
            return False
        skipped = _SKIPPED_WITHOUT_RULES.decide(path, entry, is_folder)
        return skipped or (is_folder and self.is_generated(path))

    def _includes(self, path: bytes, entry: bytes, is_folder: bool) -> bool:
        # A virtual environment is often called `.env`, too.
        matches = bool(self._include.decide(path, entry, is_folder))
        return matches and not (is_folder and self.is_generated(path))

    def is_generated(self, folder: bytes) -> bool:
        place = files.place(self._root, os.fsdecode(folder))
        return any(os.path.lexists(os.path.join(place, marker)) for marker in _GENERATED_MARKERS)

    def _scope(self, folder: str) -> _Scope:
        if folder not in self._scopes:
            places = chain([folder], ancestors(folder), [""] if folder else [])
            for place in reversed([*takewhile(lambda place: place not in self._scopes, places)]):
                self._scopes[place] = self._new_scope(place)
        return self._scopes[folder]

    def _new_scope(self, folder: str) -> _Scope:
        raw = os.fsencode(folder)
        offset = len(raw) + 1 if folder else 0
        scope = self._scopes[parent(folder)] if folder else _Scope()
        if folder:
            entry = raw.rpartition(b"/")[2]
            if self._includes(raw, entry, True):
                scope = scope._replace(included=True)
            elif self._ignores(scope, raw, entry, True):
                scope = scope._replace(ignored=True)
        text, repository = self._sources[folder] = self._read_sources(folder)
        if repository:
            texts, ignore_case = self._excludes[repository] = repository.excludes()
            outside = [(offset, Patterns.parse(each, ignore_case)) for each in texts]
            layers = (*(layer for layer in outside if layer[1]), *_Scope().layers)
            scope = _Scope(layers, repository, offset, included=scope.included)
        if text is not None:
            ignore_case = bool(scope.repository and self._excludes[scope.repository].ignore_case)
            layers = ((offset, Patterns.parse(text, ignore_case)), *scope.layers)
            scope = scope._replace(layers=layers, has_ignore_file=True)
        if scope.ignored:
            return scope._replace(sieve=None)
        if scope.sieve and text is None:
            return scope
        layers_alone = (patterns for _, patterns in scope.layers)
        return scope._replace(
            sieve=Sieve(_GIT, self._exclude, _SKIPPED_WITHOUT_RULES, *layers_alone)
        )

    def _read_sources(self, folder: str) -> tuple[bytes | None, Repository | None]:
        text = files.read_if_file(files.place(self._root, child(folder, ".gitignore")))
        return text, self._repositories.at(folder)


def _leading_folders(patterns: Iterable[str]) -> Iterable[bytes]:
    """For `a/b/c`, the folders `/a/` and `/a/b/`: they are entered even if they are ignored."""
    for pattern in patterns:
        if not pattern.startswith(("!", "**")):
            parts = os.fsencode(pattern).strip(b"/").split(b"/")
            if parts[-1] == b"**":
                parts.append(b"*")
            yield from (b"/%s/" % b"/".join(parts[:depth]) for depth in range(1, len(parts)))
