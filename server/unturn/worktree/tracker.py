"""Capture: bring the manifest up to date, by the watcher where it can and by a scan otherwise."""

import contextlib
import os
import time
from collections.abc import Collection, Iterable, Iterator
from enum import Enum, auto

from msgspec import Struct

from unturn.history.model import (
    LEFT_ALONE,
    Heads,
    Kind,
    Step,
    name,
    parent,
    within,
)
from unturn.home import home
from unturn.worktree import files
from unturn.worktree.dating import Dating
from unturn.worktree.git import Repositories
from unturn.worktree.lookout import Lookout
from unturn.worktree.manifest import Entry, Manifest, Updates
from unturn.worktree.markers import Typing, is_marker
from unturn.worktree.reading import Progress, Reader, Store
from unturn.worktree.rules import RULE_NAMES, Rules
from unturn.worktree.settings import Settings
from unturn.worktree.steps import Arrivals, release_of, step_of
from unturn.worktree.survey import Finding, Survey
from unturn.worktree.watcher import Report


class Depth(Enum):
    WATCHED = auto()
    """What the watcher reports, if it can be trusted."""
    SCAN = auto()
    AUDIT = auto()
    """A scan that also works out what the watcher missed."""


class Capture(Struct):
    updates: Updates
    steps: list[Step]
    released: list[Step]
    """Files that are no longer captured. Nobody changed them, but their last version counts."""
    ignored: set[str]
    """Ignored entries in which something changed."""
    scanned: bool
    unreported: dict[str, int]
    """In an audit: the steps for which no event came, and the latest that each can have been."""
    watched: bool
    """Whether events should have come for all steps."""
    listening: bool
    """Whether a watcher was running, reliable or not."""
    dating: Dating
    typed_in: set[str]
    """The steps whose file an editor has had unsaved since the last capture of the whole tree."""


class Tracker:
    def __init__(
        self, root: str, manifest: Manifest, store: Store, settings: Settings, pins: set[str]
    ) -> None:
        self.manifest = manifest
        self.pins = pins
        """Captured for now, although ignored."""
        self.last_look = self.last_scan = 0
        """When the last capture of the whole tree began, and the last that was a scan."""
        self._root = root
        self._store = store
        self._repositories = Repositories(root)
        self.rules = Rules(root, settings, self._repositories, pins)
        self._private = _relative(os.path.realpath(home()), root)
        self._typing = Typing()
        self.lookout = Lookout(root, self._private, manifest, self._typing)
        self._verdicts_doubted = True
        self._held: set[str] = set()
        self._arrivals: Arrivals | None = None

    def scanned_since(self, moment: int) -> bool:
        """Whether another scan would add nothing to the watcher's word."""
        return self.last_scan >= moment and not self._held

    def marker_places(self) -> list[str]:
        return [os.path.join(self._root, path) for path in self.manifest.markers]

    def configure(self, settings: Settings) -> None:
        if settings != self.rules.settings:
            self._renew_rules(settings)

    def heads(self) -> Heads:
        folders = (parent(p) for p, kind in self.manifest.uncaptured.items() if kind is Kind.GIT)
        found = ((folder, self._repositories.at(folder)) for folder in folders)
        return {folder: repository.head() for folder, repository in found if repository}

    @contextlib.contextmanager
    def capture(
        self,
        what: Depth | Collection[str],
        since: int | None,
        progress: Progress,
        first: bool,
        also: Collection[str] = (),
    ) -> Iterator[Capture]:
        """Store what changed. The manifest follows only if the caller's block succeeds.

        `since` is when the turn under way began. In the `first` capture nothing counts as a change.
        `also` has paths to look at whatever the watcher says.
        """
        try:
            started, listening = time.time_ns(), self.lookout.listening
            if isinstance(what, Depth):
                report, watched = self.lookout.drain(wait=what is not Depth.AUDIT)
                scan = what is not Depth.WATCHED or not watched
            else:
                report, watched, scan = Report(set(what)), False, False
                self.lookout.forget_times(what)
            paths = report.paths.union(also)
            while True:
                limit = self.rules.settings.max_file_size
                reader = Reader(self._root, limit, self._repositories, self._store)
                with contextlib.closing(reader):
                    hold = since is not None
                    survey, scan = self._survey(paths, scan, hold, progress, first, reader)
                    reader.read(findings := survey.findings.values(), progress)
                steps = self._steps(survey.findings, report, since)
                # What seems to come from nowhere may have left a place whose event was dropped.
                strange = any(step.before.kind is Kind.MOVED_IN for step in steps.values())
                if scan or not watched or not strange:
                    break
                scan = True
            capture = Capture(
                {path: _entry(found, started) for path, found in survey.findings.items()},
                [steps[path] for path in sorted(steps)],
                [s for each in findings if (s := release_of(each, steps.get(each.path)))],
                self._ignored(survey.findings, report) - steps.keys() if since else set(),
                scan,
                {},
                watched,
                listening,
                Dating(
                    self._root,
                    steps,
                    report.heard,
                    report.moved_folders,
                    self.last_look,
                    self.last_scan,
                    started,
                ),
                self._typed_in(survey.findings, steps, whole=isinstance(what, Depth)),
            )
            if what is Depth.AUDIT and steps:
                self._audit(capture, report)
            yield capture
            self.manifest.update(capture.updates)
            self._held = survey.held if scan else self._held | survey.held
            if isinstance(what, Depth):
                self.last_look = started
            if scan:
                self.last_scan = started
                self._verdicts_doubted = False
            self.lookout.after_capture(scanned=scan)
        except BaseException:
            self.lookout.scan_owed = self._verdicts_doubted = True
            raise

    def _survey(
        self,
        paths: set[str],
        scan: bool,
        hold: bool,
        progress: Progress,
        first: bool,
        reader: Reader,
    ) -> tuple[Survey, bool]:
        def attempt() -> Survey:
            survey = Survey(
                self._root,
                self.manifest,
                self.rules,
                self._private,
                hold=hold,
                before_listing=self.lookout.before_listing,
                progress=lambda seen: progress("Scanning", seen, None),
                on_new_file=reader.expect,
            )
            if not scan:
                survey.only(paths, reread=True)
                return survey
            survey.everything(doubt_verdicts=self._verdicts_doubted, first=first)
            doubted = self.rules.retracked() | self._held
            if not self._verdicts_doubted:
                survey.only(doubted, reread=False)
            return survey

        if self.rules.outdated(_with_rules(paths)):
            self._renew_rules(self.rules.settings)
            scan = True
        survey = attempt()
        if self.rules.outdated(_with_rules(survey.findings)):
            self._renew_rules(self.rules.settings)
            scan = True
            survey = attempt()
        return survey, scan

    def _renew_rules(self, settings: Settings) -> None:
        self.rules = Rules(self._root, settings, self._repositories, self.pins)
        self.lookout.scan_owed = self._verdicts_doubted = True

    def _steps(
        self, findings: dict[str, Finding], report: Report, since: int | None
    ) -> dict[str, Step]:
        found = (step_of(finding, since) for finding in findings.values())
        steps = {step.path: step for step in found if step}
        if since is not None and steps:
            if not self._arrivals or self._arrivals.since != since:
                self._arrivals = Arrivals(self._root, since)
            self._arrivals.correct(steps, findings, report.moves, self.manifest, self.rules)
        return steps

    def _ignored(self, findings: dict[str, Finding], report: Report) -> set[str]:
        changed = {
            path
            for path, found in findings.items()
            if not found.hidden_by
            and (found.kind in LEFT_ALONE or (found.old and found.old.state.kind in LEFT_ALONE))
            and not (found.old and files.same_stamp(found.old.stamp, found.stamp))
        }
        tops = (self.manifest.nearest(path) for path in report.paths if not self.manifest.get(path))
        changed |= {top for top in tops if self.manifest.state(top).kind in LEFT_ALONE}
        return {path for path in changed if not is_marker(name(path))}

    def _typed_in(self, findings: Iterable[str], steps: Iterable[str], *, whole: bool) -> set[str]:
        new = (os.path.join(self._root, path) for path in findings if is_marker(name(path)))
        places = self._typing.lately({*self.marker_places(), *new}, forget=whole)
        return {*filter(None, (_relative(place, self._root) for place in places))}.intersection(
            steps
        )

    def _audit(self, capture: Capture, report: Report) -> None:
        # Dated before any cookie is written, which may itself change a folder's time.
        unheard = (step.path for step in capture.steps if not within(step.path, report.paths))
        dates = {path: capture.dating.latest(path) for path in unheard}
        missed = self.lookout.missed(dates) if capture.watched else None
        capture.watched &= missed is not None
        capture.unreported = dates if missed is None else {path: dates[path] for path in missed}


def _entry(finding: Finding, started: int) -> Entry | None:
    if finding.state.kind is Kind.ABSENT:
        return None
    racy = finding.state.has_content and files.is_racy(files.facts(finding.stamp), started)
    return Entry(finding.state, files.distrusted(finding.stamp) if racy else finding.stamp)


def _with_rules(paths: Iterable[str]) -> set[str]:
    likely = (path for path in paths if path.endswith(RULE_NAMES))
    return {parent(path) for path in likely if name(path) in RULE_NAMES}


def _relative(path: str, root: str) -> str | None:
    prefix = os.path.join(root, "")
    return path[len(prefix) :].replace(os.sep, "/") if path.startswith(prefix) else None
