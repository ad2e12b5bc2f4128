"""Keep a watcher running, and say whether its word can be taken."""

import sys
from collections.abc import Collection

from unturn.history.model import LEFT_ALONE
from unturn.worktree import files
from unturn.worktree.manifest import Manifest
from unturn.worktree.markers import Typing
from unturn.worktree.watcher import Report, Watcher

_PATIENCE = 0.25
"""Seconds to wait for the watcher, before scanning instead."""


class Lookout:
    def __init__(self, root: str, private: str | None, manifest: Manifest, typing: Typing) -> None:
        self.scan_owed = True
        self.scan_reason: str | None = None
        """Why the watcher was last passed over."""
        self._root = root
        self._private = private
        self._manifest = manifest
        self._typing = typing
        self._watcher: Watcher | None = None
        self._unwatchable = "macOS drops events silently" if sys.platform == "darwin" else None

    @property
    def able(self) -> bool:
        return not self._unwatchable

    @property
    def listening(self) -> bool:
        return bool(self._watcher)

    def stop(self) -> None:
        """The next capture starts again, with a scan."""
        if self._watcher:
            self._watcher.source.stop()
            self._watcher = None

    def still(self) -> bool:
        """Whether a capture would be pointless, as far as the watcher has heard."""
        return bool(self._watcher and not self.scan_owed and self._watcher.silent())

    def drain(self, *, wait: bool) -> tuple[Report, bool]:
        """The watcher's report, and whether it can be relied on. Restarts it if need be."""
        report, reason = Report(), self._unwatchable
        if self._watcher and self._watcher.healthy():
            report = self._watcher.drain(_PATIENCE if wait else None)
            astray = () if self._watcher.source.follows_folders else report.moved_folders
            if report.lost:
                reason = "the watcher lost events"
            elif any(map(self._is_in_captured_folder, astray)):
                reason = "a folder was moved"
        elif self._watcher:
            reason = "the watcher stopped"
        if reason:
            self.stop()
        elif report.late:
            reason = "the watcher was late"
        if not self._watcher and not self._unwatchable:
            self.scan_owed = True
            try:
                self._watcher = Watcher(self._root, self._private, self._typing)
            except files.GONE:
                raise
            except (OSError, RecursionError) as error:
                reason = self._unwatchable = f"cannot watch: {error}"
        self.scan_reason = reason or self.scan_reason
        return report, not reason and not self.scan_owed

    def forget_times(self, paths: Collection[str]) -> None:
        if self._watcher:
            self._watcher.forget_times(paths)

    def before_listing(self, folder: str) -> None:
        if self._watcher:
            self._watcher.source.watch(folder, captured=True)

    def after_capture(self, *, scanned: bool) -> None:
        if self._watcher and (refusal := self._watcher.source.refusal):
            self.scan_reason = self._unwatchable = f"cannot watch: {refusal}"
            self.stop()
        if scanned and self._watcher and self.scan_owed:
            for path, entry in self._manifest.left_alone():
                if entry.stamp and files.is_folder(entry.stamp):
                    self._watcher.source.watch(path, captured=False)
        if scanned:
            self.scan_owed = self._watcher is None

    def missed(self, changed: Collection[str]) -> list[str] | None:
        """Those for which no event has come; None if that cannot be told."""
        missed = self._watcher.unreported(changed, _PATIENCE) if self._watcher else None
        if missed:
            self.scan_reason = "the watcher missed a change"
            self.stop()
        return missed

    def _is_in_captured_folder(self, path: str) -> bool:
        return self._manifest.state(self._manifest.nearest(path)).kind not in LEFT_ALONE
