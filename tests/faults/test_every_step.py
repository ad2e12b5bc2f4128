"""A crash, or an error, at every system call that changes a file."""

import contextlib
import itertools
import shutil

import pytest

from tests.faults import scenes
from tests.faults.tracing import SYNCS, WRITES, points, thinned, traced
from tests.support.project import Project
from tests.support.sandbox import SOAK
from tests.support.worker import Worker

pytestmark = pytest.mark.faults

FAULTS = {
    "killed": "signal=KILL:when={}",
    "one error": "error=EIO:when={}",
    "disk full": "error=ENOSPC:when={}+",
}
CAUSES = {
    # All but the first of each are SQLite's words.
    "one error": ("Input/output error", "I/O error", "unable to open", "readonly"),
    "disk full": ("No space", "disk is full", "I/O error"),
}


class Astray(Exception):
    """Calls are picked by number, and how many files a command reads depends on timing."""


def attempt(scene, place, inject=None):
    """The calls that the scene's command made, and its result."""
    seen = []
    with Worker(scenes.SMALL_PACKS) as worker:
        project = Project(place / "project", worker)

        def act(command, options):
            scenes.later()
            with traced(worker.pid, inject) as calls:
                result = worker(command, options, str(project.root))
            if "EIO" in str(inject) and any(c.broken and not points([c]) for c in calls):
                raise Astray
            seen.extend([calls, result])
            return result

        try:
            scenes.play(scene, project, act)
        except AssertionError as error:
            error.add_note(f"{inject}: {[c for c in seen[0] if c.broken][:1]} {seen[1]}")
            raise
    shutil.rmtree(project.store)
    shutil.rmtree(place)
    return seen


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("scene", scenes.SCENES, ids=lambda scene: scene.__name__)
def test_every_step(own_home, tmp_path, record_figure, scene, fault):
    places = (tmp_path / str(number) for number in itertools.count())
    calls, result = attempt(scene, next(places))
    assert result["ok"]
    lasting = (*WRITES, *SYNCS, "mkdir", "mkdirat", "symlink", "symlinkat")
    steps = [call for call in points(calls) if fault != "disk full" or call.name in lasting]
    if fault != "killed" and not SOAK:
        steps = thinned(steps)
    hit = failed = 0
    for step in steps:
        inject = f"{step.name}:{FAULTS[fault].format(step.number)}"
        for _ in range(5):
            with contextlib.suppress(Astray):
                calls, result = attempt(scene, next(places), inject)
                break
        else:
            continue
        hit += any(call.broken for call in calls)
        failed += not result["ok"]
        if not result["ok"] and fault != "killed":
            message = result["error"]["message"]
            assert any(cause in message for cause in CAUSES[fault]), (step, message)
            assert str(tmp_path) in message or "Cannot write " in message, (step, message)
    # A row that is a byte longer can move a page, and so the number of calls.
    assert hit >= len(steps) - 4
    assert failed > 4
    record_figure(f"{fault} at every step", hit)
