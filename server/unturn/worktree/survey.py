"""Compare the disk with the manifest by stat alone. No content is read here."""

import os
import sys
from collections.abc import Callable, Iterable
from itertools import filterfalse

from msgspec import Struct

from unturn.history.model import ABSENT, WITH_CONTENT, Kind, State, ancestors, child, name
from unturn.worktree import files, limits
from unturn.worktree.manifest import Entry, Manifest
from unturn.worktree.rules import Rules


class Finding(Struct, gc=False):
    """A path that is not as the manifest says."""

    path: str
    old: Entry | None
    kind: Kind
    stamp: bytes
    hidden_by: Kind | None = None
    """Set if an uncaptured folder above hides what was here before, or what is here now."""
    state: State = ABSENT
    """For a file or link, filled in when it is read."""


class Survey:
    def __init__(
        self,
        root: str,
        manifest: Manifest,
        rules: Rules,
        private: str | None,
        *,
        hold: bool,
        before_listing: Callable[[str], None],
        progress: Callable[[int], None],
        on_new_file: Callable[[Finding], None],
    ) -> None:
        """With `hold`, what was captured stays so even if it is ignored now."""
        self.findings: dict[str, Finding] = {}
        self.held: set[str] = set()
        self._root = root
        self._manifest = manifest
        self._rules = rules
        self._private = private
        self._hold = hold
        self._before_listing = before_listing
        self._progress = progress
        self._on_new_file = on_new_file
        self._pending: list[Finding] = []
        self._seen = self._known = self._growth = 0
        self._counted = False

    def everything(self, *, doubt_verdicts: bool, first: bool) -> None:
        self._list("", self._stamps(""), Kind.IGNORED if first else None, doubt_verdicts)
        self._descend(doubt_verdicts)

    def only(self, paths: Iterable[str], *, reread: bool) -> None:
        """Look at `paths`, and at everything below those that are folders."""
        tops = {self._manifest.nearest(path) for path in paths}
        for path in sorted(tops):
            if path in self.findings or any(
                above in tops or self._replaced(above) for above in ancestors(path)
            ):
                continue
            old = self._manifest.get(path)
            try:
                stamp = files.look(files.place(self._root, path))
            except OSError:
                # Its folder has become unreadable, or else the next scan will tell.
                continue
            if stamp:
                self._examine(path, stamp, old, None, reread)
            elif old:
                self._note(Finding(path, old, Kind.ABSENT, b""))
        self._descend(doubt_verdicts=True)

    def _replaced(self, folder: str) -> bool:
        return folder in self.findings and self.findings[folder].kind is not Kind.FOLDER

    def _descend(self, doubt_verdicts: bool) -> None:
        while self._pending:
            folder = self._pending.pop()
            old = folder.old
            try:
                stamps = self._stamps(folder.path)
            except OSError as error:
                folder.kind = Kind.ABSENT if isinstance(error, files.GONE) else Kind.UNREADABLE
                folder.stamp = files.distrusted(folder.stamp)
                self._note(folder)
                continue
            hidden_by = folder.hidden_by
            if not old or old.state.kind is not Kind.FOLDER:
                self._rules.forget(folder.path)
                if old and not old.state.captured and _was_folder(old):
                    hidden_by = old.state.kind
            if not old or not _same_folder(old, folder.stamp):
                self._note(folder)
            self._list(folder.path, stamps, hidden_by, doubt_verdicts)

    def _stamps(self, folder: str) -> dict[str, bytes]:
        """The entries of a folder. This loop is most of the time that a scan takes."""
        self._before_listing(folder)
        place, descriptor, prefix = files.place(self._root, folder), None, ""
        if sys.platform == "win32":
            prefix = os.path.join(place, "")
        else:
            descriptor = os.open(place, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            names = os.listdir(place if descriptor is None else descriptor)
            self._expect(len(names) - len(self._manifest.folders.get(folder, ())))
            stamps, stamp_at = {}, files.stamp_at
            for entry in names:
                try:
                    stamps[entry] = stamp_at(prefix + entry, descriptor)
                except FileNotFoundError:
                    continue
            return stamps
        finally:
            if descriptor is not None:
                os.close(descriptor)

    def _expect(self, more: int) -> None:
        """Counting is so much cheaper than surveying that a large tree is counted first."""
        if more > 0:
            self._growth += more
            self._known = self._known or len(self._manifest)
            large = self._growth > limits.MANY or self._known + self._growth > limits.MOST_FILES
            if large and not self._counted:
                self._counted = True
                limits.refuse_too_many(self._root, self._rules, self._private)

    def _list(
        self, folder: str, stamps: dict[str, bytes], hidden_by: Kind | None, doubt_verdicts: bool
    ) -> None:
        known = self._manifest.folders.get(folder, {})
        get, a_folder = known.get, Kind.FOLDER  # looked up once: this runs for every file
        for entry, stamp in stamps.items():
            old = get(entry)
            if old is None or old.stamp != stamp or doubt_verdicts:
                self._examine(child(folder, entry), stamp, old, hidden_by, False)
            elif old.state.kind is a_folder:
                self._pending.append(Finding(child(folder, entry), old, Kind.FOLDER, stamp))
        for entry in filterfalse(stamps.__contains__, known):
            self._note(Finding(child(folder, entry), known[entry], Kind.ABSENT, b""))
        self._seen += len(stamps)
        self._progress(self._seen)

    def _examine(
        self, path: str, stamp: bytes, old: Entry | None, hidden_by: Kind | None, reread: bool
    ) -> None:
        if path == self._private or files.is_own_name(name(path)):
            return
        kind = files.kind_of(files.facts(stamp), self._rules.settings.max_file_size)
        verdict = self._rules.verdict(path, kind is Kind.FOLDER)
        if verdict is Kind.IGNORED and self._hold and old and old.state.kind is kind:
            self.held.add(path)
        elif verdict:
            kind = verdict
        finding = Finding(path, old, kind, stamp, hidden_by)
        if not old and kind in WITH_CONTENT:
            self.findings[path] = finding
            self._on_new_file(finding)
        elif kind is Kind.FOLDER:
            self._pending.append(finding)
        elif kind is Kind.GIT and old and old.state.kind is kind:
            if not files.is_same_thing(old.state, stamp):
                self._note(finding)
        else:
            same = old and old.stamp == stamp and old.state.kind is kind
            if not same or (reread and kind in WITH_CONTENT):
                self._note(finding)

    def _note(self, finding: Finding) -> None:
        if finding.kind not in (Kind.ABSENT, Kind.FILE, Kind.LINK):
            finding.state = files.describe(finding.kind, files.facts(finding.stamp))
        self.findings[finding.path] = finding
        if finding.old and finding.old.state.kind is Kind.FOLDER != finding.kind:
            still_there = finding.kind is not Kind.ABSENT and files.is_folder(finding.stamp)
            hidden_by = finding.kind if still_there else None
            for path, old in self._manifest.below(finding.path):
                self.findings[path] = Finding(path, old, Kind.ABSENT, b"", hidden_by)


def _was_folder(old: Entry) -> bool:
    return not old.stamp or files.is_folder(old.stamp)


def _same_folder(old: Entry, stamp: bytes) -> bool:
    if old.stamp == stamp:
        return old.state.kind is Kind.FOLDER
    if old.state.kind is not Kind.FOLDER or not old.stamp:
        return False
    before, now = files.facts(old.stamp), files.facts(stamp)
    return (before.inode, before.mode) == (now.inode, now.mode)
