"""Power loss: the order of the flushes, and real disks that lose all that was not flushed."""

import itertools
import os
import shutil

import pytest

from tests.faults import scenes
from tests.faults.disks import Disk
from tests.faults.tracing import NAMING, SYNCS, WRITES, points, thinned, traced
from tests.support.project import Project
from tests.support.sandbox import SOAK
from tests.support.worker import DIED, Worker
from unturn import durable
from unturn.worktree.files import is_own_name

pytestmark = pytest.mark.faults

NO_FLUSHES = "from unturn import durable; durable.sync = lambda paths, **_: None"


def unflushed_when_needed(calls, project):
    """Goes by the least that POSIX promises: data needs its file flushed, and a name its folder."""
    root, store = str(project.root), str(project.store)
    data, folders, faults, touched = set(), set(), [], False
    for call in points(calls):
        path, last = call.paths[0], call.paths[-1]
        theirs = last.startswith(root) and not is_own_name(os.path.basename(last))
        if call.name in NAMING and theirs:
            needed = {each for each in data | folders if each.startswith(store)} | data & {path}
            faults += [f"{each}, before {last} changed" for each in sorted(needed)]
            touched = True
        if call.name in WRITES and path.endswith("-wal") and touched:
            changed = {folder for folder in folders if folder.startswith(root)}
            return faults + [f"{each}, before the restore was recorded" for each in sorted(changed)]
        if call.name in SYNCS:
            data.discard(path)
            folders.discard(path)
        elif call.name in WRITES and not path.endswith("-shm"):
            data.add(path)
        elif call.name in NAMING and not call.outcome.startswith("-1"):
            data |= {last} if path in data and len(call.paths) > 1 else set()
            data -= set() if call.name.startswith("link") else {path}
            folders = folders - {last} | {os.path.dirname(last)}
    raise AssertionError("no restore was recorded")


@pytest.mark.parametrize("code", ["", NO_FLUSHES], ids=["as it is", "without flushes"])
def test_what_is_overwritten_is_durable_first(own_home, root, code):
    with Worker(code) as worker:
        project = Project(root, worker)
        command, options = next(scenes.undo(project))
        with traced(worker.pid) as calls:
            assert worker(command, options, str(root))["ok"]
    faults = unflushed_when_needed(calls, project)
    assert any("/objects/" in fault for fault in faults) if code else faults == []


@pytest.fixture
def disks(tmp_path, own_home, monkeypatch):
    with Disk(tmp_path / "stores") as stores, Disk(tmp_path / "projects") as projects:
        monkeypatch.setenv("UNTURN_HOME", str(stores.place / "unturn"))
        yield {"store": stores, "project": projects}


def attempt(scene, disks, forgetful, step=None, code=""):
    """Power fails just before `step`, or else after all. One disk has saved more than it had to."""
    made = []
    with Worker(f"{scenes.SMALL_PACKS}\n{code}") as worker:
        project = Project(disks["project"].place / "around/project", worker)

        def act(command, options):
            scenes.later()
            for disk in disks.values():
                disk.cut_power(flushed=True)
            inject = step and f"{step.name}:signal=KILL:when={step.number}"
            with traced(worker.pid, inject) as calls:
                result = worker(command, options, str(project.root))
            made.extend(calls)
            worker.kill()
            for name, disk in disks.items():
                disk.cut_power(flushed=name != forgetful)
            return DIED if step else result

        try:
            scenes.play(scene, project, act)
        except AssertionError as error:
            error.add_note(str(step))
            raise
    shutil.rmtree(project.store)
    shutil.rmtree(project.root.parent)
    return made


@pytest.mark.parametrize(
    ("scene", "forgetful"),
    [
        *itertools.product([scenes.undo, scenes.recovery], ["store", "project"]),
        *itertools.product(
            [scenes.first_capture, scenes.end_of_a_turn, scenes.importing, scenes.gc], ["store"]
        ),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_a_power_cut(disks, record_figure, scene, forgetful):
    steps = thinned(points(attempt(scene, disks, forgetful)))
    steps = [step for step in steps if SOAK or step.name in SYNCS]
    for step in steps:
        attempt(scene, disks, forgetful, step)
    assert len(steps) > 3
    record_figure("power cuts", len(steps) + 1)


def test_those_disks_do_lose_what_is_not_flushed(disks):
    with pytest.raises(AssertionError):
        attempt(scenes.undo, disks, "project", code=NO_FLUSHES)


def test_files_are_protected_once_begin_has_returned(disks):
    with Worker("from unturn.workspace.slot import Slot; Slot.settle = lambda _: None") as worker:
        project = Project(disks["project"].place / "project", worker)
        before = scenes.stage(project)
        project.call("begin")
        scenes.busy(project)
        worker.kill()
        disks["store"].cut_power(flushed=False)
        scenes.do(project, "undo")
    assert project.exact() == before


def test_blobs_that_a_power_cut_left_empty_are_stored_again(disks):
    """The journal has reached the disk, and the contents that it names have not."""
    with Worker("from unturn.store.blobs import Blobs; Blobs.sync = lambda *_: None") as worker:
        project = Project(disks["project"].place / "project", worker)
        project.agent_writes({"a": "first"})
        worker.kill()
        durable.sync([str(project.blob_file(b"first").parent)])
        disks["store"].cut_power(flushed=False)
        assert project.blob_file(b"first").read_bytes() == b""
        project.agent_writes({"a": "second"})
        project.undo("a")
    assert project.tree() == {"a": "first"}
